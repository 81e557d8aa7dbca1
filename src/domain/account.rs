//! The people who sign in through an OpenID Connect provider.

use uuid::Uuid;

use super::digest::Digest;
use super::principal::{Caller, Role};
use super::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AccountId(pub(crate) Uuid);

/// A name, and the one account at a provider that may sign in under it.
#[derive(Clone, Debug)]
pub(crate) struct Account {
    pub(crate) id: AccountId,
    /// The `seq` of its first `account.signed_in` event.
    pub(crate) seq: i64,
    /// With the role and groups of the latest sign-in.
    pub(crate) holder: Caller,
    pub(crate) issuer: String,
    pub(crate) subject: String,
    /// Of the settings that gave it that role and those groups.
    pub(crate) terms: Digest,
    pub(crate) signed_in_at: Timestamp,
    /// Those that have not ended.
    pub(crate) sessions: i64,
    pub(crate) is_suspended: bool,
}

/// Someone whom the provider has vouched for, and the settings admit.
#[derive(Debug)]
pub(crate) struct Admission {
    pub(crate) workspace_name: String,
    pub(crate) issuer: String,
    pub(crate) subject: String,
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) groups: Vec<String>,
    pub(crate) terms: Digest,
    /// How long the session lasts.
    pub(crate) seconds: u32,
    /// The hash of the attempt's `state`, which admits once.
    pub(crate) state: Digest,
}

impl Admission {
    /// How long a person may take at the provider.
    pub(crate) const ATTEMPT_SECONDS: u32 = 15 * 60;
}
