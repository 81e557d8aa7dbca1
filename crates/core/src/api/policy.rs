//! Policies, and the results of testing one against history, as JSON.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ask::Ask;
use super::request_body::RequestBody;
use crate::call::Program;
use crate::model::fields::{Field, Read};
use crate::model::{Digest, Limits, Timestamp};
use crate::policy::backtest::{Counts, Finding};
use crate::policy::suggest::Suggestion;
use crate::policy::{Definition, PolicyVersion, Rule};

impl RequestBody for Definition {
    fn read(body: Field<'_>, _: &Limits) -> Read<Self> {
        Ok(Self::read(body)?)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Policy {
    /// Counts from 1. It is 0 if no policy was ever applied, and the other fields are then null or empty.
    pub version: i64,
    /// Of the canonical JSON of `{"rules": […]}`, with `programs` if there are any. The `policy.applied` event has it too.
    #[schema(required)]
    pub digest: Option<Digest>,
    #[schema(required)]
    pub created_at: Option<Timestamp>,
    #[schema(required, example = "root")]
    pub created_by: Option<String>,
    pub rules: Vec<Rule>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<Program>,
}

impl From<PolicyVersion> for Policy {
    fn from(stored: PolicyVersion) -> Self {
        Self {
            version: stored.version,
            digest: Some(stored.digest),
            created_at: Some(stored.created_at),
            created_by: Some(stored.created_by),
            rules: stored.definition.rules,
            programs: stored.definition.programs,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PolicyApplied {
    #[serde(flatten)]
    pub policy: Policy,
    /// These rules were in force already, and no version was made.
    pub replayed: bool,
    /// The groups that the rules name, and in which nobody can answer now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub empty_groups: Vec<String>,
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
    /// The groups that the rules name, and in which nobody can answer now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub empty_groups: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PolicySuggestions {
    /// The latest asks that people approved, from which the suggestions were made.
    pub approvals_read: usize,
    pub items: Vec<Suggestion>,
}
