//! The log's events, its checkpoints and the public keys that verify them. Webhooks send the same events.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::json::JsonText;
use crate::model::event;
use crate::model::{Digest, EventType, PublicKey, Timestamp};

// Every member but `hash` is hashed, so none can be added here: see `Log::append`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// 1, 2, 3 in each workspace, with no gap.
    pub seq: i64,
    pub workspace: String,
    #[schema(value_type = EventType)]
    pub r#type: String,
    pub at: Timestamp,
    /// Null when nobody acted: a deadline, retention, or a new root key.
    #[schema(required)]
    pub actor: Option<String>,
    #[schema(required)]
    pub ask_id: Option<Uuid>,
    /// Of what would run.
    #[schema(required)]
    pub digest: Option<Digest>,
    /// Details by type. Never arguments, titles, reasons or notes.
    pub data: JsonText,
    /// Over the 32 bytes of the hash before (zeros at first), then this event's canonical JSON without `hash`.
    pub hash: Digest,
}

impl Event {
    pub fn new(workspace: &str, event: event::Event) -> Self {
        Self {
            seq: event.position.seq,
            workspace: workspace.to_owned(),
            r#type: event.kind,
            at: event.at,
            actor: event.actor,
            ask_id: event.ask_id.map(|id| id.0),
            digest: event.digest,
            data: event.data,
            hash: event.position.hash,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Checkpoint {
    pub workspace: String,
    pub seq: i64,
    pub hash: Digest,
    /// A compact JWS (EdDSA, `typ` `askd-checkpoint+jwt`) with the claims `iss`, `workspace`, `kind`, `seq`, `hash`
    /// and `iat`.
    pub checkpoint: String,
}

/// An Ed25519 public key (RFC 8037). `kid` is its RFC 7638 thumbprint.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Jwk {
    #[schema(example = "OKP")]
    pub kty: String,
    #[schema(example = "Ed25519")]
    pub crv: String,
    #[schema(example = "EdDSA")]
    pub alg: String,
    #[schema(example = "sig")]
    pub r#use: String,
    pub kid: String,
    pub x: String,
}

impl From<PublicKey> for Jwk {
    fn from(key: PublicKey) -> Self {
        let [kty, crv, alg, r#use] = ["OKP", "Ed25519", "EdDSA", "sig"].map(str::to_owned);
        Self { kty, crv, alg, r#use, kid: key.kid(), x: key.x() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Jwks {
    pub keys: Vec<Jwk>,
}
