//! The replies to changes of asks.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ask::Ask;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AskChanged {
    pub ask: Ask,
    /// This had been done before, and nothing changed now.
    pub replayed: bool,
}

/// The reply to a request.
#[derive(Serialize, ToSchema)]
pub struct Requested {
    #[serde(flatten)]
    pub ask: Ask,
    /// Present only if this request's `consume` has consumed the ask. Only then may the action run.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub receipt: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Receipted {
    pub ask: Ask,
    /// A compact JWS (EdDSA; keys at `/.well-known/jwks.json`) with the claims `jti` (the ask's id), `iss`,
    /// `workspace`, `kind`, `digest`, `via`, `sub` (the agent), `approved_by`, `iat` and `exp`.
    pub receipt: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Consumed {
    pub ask: Ask,
    /// A signed proof of the consume, as in `Receipted`.
    pub receipt: String,
    /// This `attempt` had consumed it before.
    pub replayed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AllConsumed {
    /// In the order given.
    pub items: Vec<Receipted>,
    pub replayed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AllCancelled {
    pub cancelled: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AllRevoked {
    /// How many asks ended.
    pub revoked: usize,
    pub grants_revoked: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AllErased {
    /// How many asks were erased now.
    pub erased: usize,
    /// How many asks were still live, and ended.
    pub revoked: usize,
    pub grants_revoked: usize,
}
