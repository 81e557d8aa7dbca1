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
    /// The caller has lost their last key, or their account, since it was checked.
    NoAccess,
    /// The root key's principal cannot be suspended.
    IsRoot,
    /// The request or the grant reaches beyond the key's `only` filter.
    OutsideFilter,
    /// Only the root key may name a workspace that is not its own.
    OtherWorkspace,
    /// The ask is for these groups, and the caller is in none.
    NotInGroup(Vec<String>),
    /// The ask is not for the principal that its `binding.user` names.
    IsRequester,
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
