//! An event as JSON, for the log's pages and for webhooks.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::api::schema;
use crate::json::JsonText;
use crate::model::digest::Digest;
use crate::model::event::{Event, EventType};
use crate::model::time::Timestamp;

// Every member but `hash` is hashed, so none can be added here: see `Log::append`.
#[derive(Serialize, ToSchema)]
#[schema(as = Event)]
pub struct EventView<'a> {
    /// 1, 2, 3 in each workspace, with no gap.
    seq: i64,
    workspace: &'a str,
    #[schema(value_type = EventType)]
    r#type: &'a str,
    #[schema(value_type = schema::Time)]
    at: Timestamp,
    /// Null when nobody acted: a deadline, retention, or a new root key.
    #[schema(required)]
    actor: Option<&'a str>,
    #[schema(required)]
    ask_id: Option<Uuid>,
    /// Of what would run.
    #[schema(required, value_type = Option<schema::Digest>)]
    digest: Option<Digest>,
    /// Details by type. Never arguments, titles, reasons or notes.
    #[schema(value_type = schema::JsonObject)]
    data: &'a JsonText,
    /// Over the 32 bytes of the hash before (zeros at first), then this event's canonical JSON without `hash`.
    #[schema(value_type = schema::Digest)]
    hash: Digest,
}

impl<'a> EventView<'a> {
    pub fn new(workspace: &'a str, event: &'a Event) -> Self {
        Self {
            seq: event.position.seq,
            workspace,
            r#type: &event.kind,
            at: event.at,
            actor: event.actor.as_deref(),
            ask_id: event.ask_id.map(|id| id.0),
            digest: event.digest,
            data: &event.data,
            hash: event.position.hash,
        }
    }
}
