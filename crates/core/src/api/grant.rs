//! Grants as JSON.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::ask::Action;
use crate::model::{Binding, Decision, FullGrant, GrantState, Pattern, Scope, Timestamp};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    pub id: Uuid,
    pub state: GrantState,
    /// `deny` for a denial that stands for a session.
    pub decision: Decision,
    pub scope: Scope,
    pub pattern: Pattern,
    #[schema(example = "builder")]
    pub agent: String,
    pub action: Action,
    /// Without `call`, and for the scope `always` without `session`.
    pub binding: Binding,
    /// The ask whose answer made it.
    pub ask_id: Uuid,
    #[schema(example = "ops")]
    pub granted_by: String,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    #[schema(required)]
    pub max_uses: Option<u32>,
    /// The asks that it has answered after the first.
    pub uses: i64,
    #[schema(required)]
    pub revoked_at: Option<Timestamp>,
    #[schema(required)]
    pub revoked_by: Option<String>,
    #[schema(required)]
    pub erased_at: Option<Timestamp>,
}

impl From<FullGrant> for Grant {
    fn from(FullGrant { grant, state, arguments }: FullGrant) -> Self {
        Self {
            id: grant.id.0,
            state,
            decision: grant.decision,
            scope: grant.scope,
            pattern: grant.pattern,
            agent: grant.agent,
            action: Action { name: grant.action_name, arguments, effect: grant.effect },
            binding: grant.binding,
            ask_id: grant.ask_id.0,
            granted_by: grant.granted_by,
            created_at: grant.created_at,
            expires_at: grant.expires_at,
            max_uses: grant.max_uses,
            uses: grant.uses,
            revoked_at: grant.revoked_at,
            revoked_by: grant.revoked_by,
            erased_at: grant.erased_at,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GrantRevoked {
    pub grant: Grant,
    pub replayed: bool,
    /// How many approvals expired with it.
    pub revoked: usize,
}

/// A grant that can be given with an approval.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GrantChoice {
    pub pattern: Pattern,
    /// Exactly what it covers, in words.
    #[schema(example = "run commands that start with `cargo test` and name no path outside the project")]
    pub covers: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GrantChoices {
    /// The first is the default. The list is empty if the caller can give no grant with this ask.
    pub items: Vec<GrantChoice>,
}
