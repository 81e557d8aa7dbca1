//! The schema of the stream's frames. OpenAPI 3.1 has no way to describe a sequence, so the response's schema is
//! that of one frame, which is how tools for Server-Sent Events read it.

use serde_json::json;
use utoipa::openapi::schema::{ObjectBuilder, OneOfBuilder, Type};
use utoipa::openapi::{Ref, RefOr, Schema};

use super::examples;

pub(in crate::http) struct Frame;

impl utoipa::ToSchema for Frame {}

impl utoipa::PartialSchema for Frame {
    fn schema() -> RefOr<Schema> {
        let id = "8-9d2e47b01a6cf358e3b0c44298fc1c14";
        let frames = OneOfBuilder::new()
            .description(Some("One frame of the stream: its `event:`, `data:` and `id:` lines."))
            .item(frame(&["pending"], Ref::from_schema_name("Ask")))
            .item(frame(&["resolved"], Ref::from_schema_name("Resolved")).required("id"))
            .item(frame(&["reset", "ready", "heartbeat"], ObjectBuilder::new()).required("id"))
            .examples([
                json!({"event": "pending", "data": examples::pending()}),
                json!({"event": "resolved", "data": examples::resolved(), "id": id}),
                json!({"event": "heartbeat", "data": "{}", "id": id}),
            ]);
        Schema::OneOf(frames.build()).into()
    }
}

fn frame(events: &[&str], data: impl Into<RefOr<Schema>>) -> ObjectBuilder {
    let text = || ObjectBuilder::new().schema_type(Type::String);
    let mut json = text().content_media_type("application/json").build();
    json.content_schema = Some(Box::new(data.into()));
    ObjectBuilder::new()
        .property("event", text().enum_values(Some(events.iter().copied())))
        .property("data", json)
        .property("id", text().description(Some("Opaque. Resume from the last one.")))
        .required("event")
        .required("data")
}
