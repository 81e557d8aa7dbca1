//! Policies, and the results of testing one against history, as JSON.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ask::Ask;
use super::request_body::RequestBody;
use crate::model::fields::{Field, Read};
use crate::model::{Digest, Limits, Timestamp};
use crate::policy::backtest::{Counts, Finding};
use crate::policy::{PolicyVersion, Rule, Rules};

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPolicy {
    /// The first that matches decides. If none does, one operator decides.
    #[schema(max_items = 500)]
    pub rules: Vec<Rule>,
}

impl RequestBody for NewPolicy {
    fn read(body: Field<'_>, _: &Limits) -> Read<Self> {
        Ok(Self { rules: Rules::read(body)?.0 })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Policy {
    /// Counts from 1. It is 0 if no policy was ever applied, and the other fields are then null or empty.
    pub version: i64,
    /// Of the canonical JSON of `{"rules": […]}`. The `policy.applied` event has it too.
    #[schema(required)]
    pub digest: Option<Digest>,
    #[schema(required)]
    pub created_at: Option<Timestamp>,
    #[schema(required, example = "root")]
    pub created_by: Option<String>,
    pub rules: Vec<Rule>,
}

impl From<PolicyVersion> for Policy {
    fn from(stored: PolicyVersion) -> Self {
        Self {
            version: stored.version,
            digest: Some(stored.digest),
            created_at: Some(stored.created_at),
            created_by: Some(stored.created_by),
            rules: stored.rules.0,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PolicyApplied {
    #[serde(flatten)]
    pub policy: Policy,
    /// These rules were in force already, and no version was made.
    pub replayed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PolicyFinding {
    #[schema(inline)]
    pub finding: Finding,
    /// The draft's rule that decides, or fails.
    #[schema(required, example = "reads")]
    pub rule: Option<String>,
    /// Why it fails.
    #[schema(required)]
    pub error: Option<String>,
    pub ask: Ask,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PolicyTestPage {
    pub counts: Counts,
    /// Those of the page's asks that deserve a look.
    pub items: Vec<PolicyFinding>,
    /// Null on the last page.
    #[schema(required)]
    pub next_cursor: Option<String>,
}
