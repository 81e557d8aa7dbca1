//! What askd itself tells the people who answer an ask.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::time::Timestamp;

/// It is fixed when the ask is requested, and stored as JSON in this shape. It can quote the agent, so retention erases
/// it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Context {
    /// Which part of the call decided its route, or what is left of a budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denied_before: Option<EarlierDenial>,
}

/// A person's denial of the same action by the same agent, in the hour before this ask.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct EarlierDenial {
    pub ask_id: Uuid,
    #[schema(example = "ops")]
    pub by: String,
    pub at: Timestamp,
    /// The first 500 characters of the reason.
    #[schema(required)]
    pub reason: Option<String>,
}

impl EarlierDenial {
    pub const WITHIN_SECONDS: u32 = 3600;
    pub const REASON_CHARS: usize = 500;
}
