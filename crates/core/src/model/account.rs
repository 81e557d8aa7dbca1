//! The people who sign in through an OpenID Connect provider.

use super::digest::Digest;
use super::id::AccountId;
use super::limits::DAY_SECONDS;
use super::principal::Caller;
use super::role::Role;
use super::time::Timestamp;

/// A name, and the one account at a provider that may sign in under it.
#[derive(Clone, Debug)]
pub struct Account {
    pub id: AccountId,
    /// The `seq` of its first `account.signed_in` event.
    pub seq: i64,
    pub holder: Caller,
    /// The role that the provider's claims gave at the latest sign-in. An admin may have changed the person's since.
    pub claimed_role: Role,
    pub claimed_groups: Vec<String>,
    pub claimed_email: Option<String>,
    pub issuer: String,
    pub subject: String,
    /// The digest of the single sign-on settings at the latest sign-in. It is zero if the provider's claims have been
    /// refused since.
    pub settings_digest: Digest,
    pub signed_in_at: Timestamp,
    /// The number of its sessions that have not ended.
    pub sessions: i64,
    pub is_suspended: bool,
}

impl Account {
    /// How long after a sign-in the account lets its person answer in Slack and be notified. askd learns only at a
    /// sign-in that the provider has taken someone's access away.
    pub const TRUSTED_SECONDS: u32 = 30 * DAY_SECONDS;
}

/// A person whom the provider has authenticated, and whom the settings allow to sign in.
#[derive(Debug)]
pub struct VerifiedSignIn {
    pub workspace_name: String,
    pub issuer: String,
    pub subject: String,
    pub name: String,
    pub role: Role,
    pub groups: Vec<String>,
    /// The person's address, if the provider has verified it.
    pub email: Option<String>,
    pub settings_digest: Digest,
    /// How long the session lasts.
    pub seconds: u32,
    /// The hash of the attempt's `state` parameter. Each can be used for only one sign-in.
    pub state: Digest,
}

impl VerifiedSignIn {
    /// How long a person may take to sign in at the provider.
    pub const ATTEMPT_SECONDS: u32 = 15 * 60;
}
