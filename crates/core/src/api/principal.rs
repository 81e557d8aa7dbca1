//! Accounts and suspensions as JSON.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::model::{Role, Timestamp, account};

/// Someone who has come in by single sign-on. The role and groups are those of the latest sign-in.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Account {
    pub id: Uuid,
    /// The principal.
    #[schema(example = "ana@example.com")]
    pub name: String,
    pub role: Role,
    pub groups: Vec<String>,
    #[schema(example = "default")]
    pub workspace: String,
    pub issuer: String,
    /// The provider's `sub`.
    pub subject: String,
    pub signed_in_at: Timestamp,
    /// How many have not ended.
    #[schema(minimum = 0)]
    pub sessions: i64,
    /// Present, and true, while the principal is suspended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspended: bool,
}

impl From<account::Account> for Account {
    fn from(account: account::Account) -> Self {
        Self {
            id: account.id.0,
            name: account.holder.name,
            role: account.holder.role,
            groups: account.holder.groups,
            workspace: account.holder.workspace_name,
            issuer: account.issuer,
            subject: account.subject,
            signed_in_at: account.signed_in_at,
            sessions: account.sessions,
            suspended: account.is_suspended,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AccountSignedOut {
    pub account: Account,
    pub ended_sessions: i64,
}

impl AccountSignedOut {
    /// `before` is the account as it was before its sessions ended.
    pub fn new(before: account::Account) -> Self {
        Self { ended_sessions: before.sessions, account: Account { sessions: 0, ..before.into() } }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PrincipalChanged {
    #[schema(example = "builder")]
    pub name: String,
    pub suspended: bool,
    /// It was so before, and nothing changed now.
    pub replayed: bool,
    /// How many asks ended.
    pub revoked: usize,
    pub grants_revoked: usize,
}
