//! The people who sign in through an OpenID Connect provider.

use uuid::Uuid;

use super::digest::Digest;
use super::principal::Caller;
use super::role::Role;
use super::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccountId(pub Uuid);

/// A name, and the one account at a provider that may sign in under it.
#[derive(Clone, Debug)]
pub struct Account {
    pub id: AccountId,
    /// The `seq` of its first `account.signed_in` event.
    pub seq: i64,
    /// With the role and groups of the latest sign-in.
    pub holder: Caller,
    pub issuer: String,
    pub subject: String,
    /// Of the settings that gave it that role and those groups.
    pub terms: Digest,
    pub signed_in_at: Timestamp,
    /// Those that have not ended.
    pub sessions: i64,
    pub is_suspended: bool,
}

/// Someone whom the provider has vouched for, and the settings admit.
#[derive(Debug)]
pub struct Admission {
    pub workspace_name: String,
    pub issuer: String,
    pub subject: String,
    pub name: String,
    pub role: Role,
    pub groups: Vec<String>,
    pub terms: Digest,
    /// How long the session lasts.
    pub seconds: u32,
    /// The hash of the attempt's `state`, which admits once.
    pub state: Digest,
}

impl Admission {
    /// How long a person may take at the provider.
    pub const ATTEMPT_SECONDS: u32 = 15 * 60;
}
