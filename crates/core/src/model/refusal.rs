//! Why askd refuses a request that is well formed.

use super::fields::Invalid;
use super::role::Right;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotFound,
    /// The caller's role lacks the right.
    Forbidden(Right),
    /// The caller is suspended.
    Suspended,
    /// The caller has lost their last key, or their account, since they were authenticated.
    NoAccess,
    /// The root key's principal cannot be suspended.
    IsRoot,
    /// The request or the grant reaches beyond the key's `only` filter.
    OutsideFilter,
    /// Only the root key may name a workspace that is not its own.
    OtherWorkspace,
    /// The ask needs approval from one of these groups, and the caller is in none of them.
    NotInGroup(Vec<String>),
    /// The policy bars the principal in the ask's `binding.user` from answering, and that is the caller.
    IsRequester,
    /// The only approval that the ask lacks is its end user's.
    NeedsEndUser,
    /// An end user's token cannot send this field or parameter.
    NotForEndUsers(&'static str),
    /// The policy denies the edited action, for this reason.
    DeniedByPolicy(String),
    /// The request or the edit was not routed by the current policy. Route it again.
    StalePolicy,
    Invalid(Invalid),
    TooManyPending(u32),
    TooManyGranted,
    TooManyBulk,
    IdConflict,
    AlreadyDecided,
    StillPending,
    Denied,
    Expired,
    AlreadyConsumed,
    DigestMismatch,
    ActionEdited,
    NotConsumed,
    AlreadyReported,
    Erased,
}

impl From<Invalid> for Refusal {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(invalid)
    }
}
