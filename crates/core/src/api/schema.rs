//! Names for the OpenAPI schemas of types that are serialised by hand.

use utoipa::openapi::schema::{AdditionalProperties, ObjectBuilder, Type};
use utoipa::openapi::{RefOr, Schema};

/// For what the derive cannot say.
macro_rules! by_hand {
    ($($name:ident = $schema:expr;)+) => {$(
        pub struct $name;

        impl utoipa::ToSchema for $name {}

        impl utoipa::PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                $schema.into()
            }
        }
    )+};
}

by_hand! {
    Binding = entries()
        .description(Some(
            "Where and for whom an action runs. `session` and `call` have a meaning for grants; all other keys \
             are the caller's. The limit of each key and value is in bytes of UTF-8.",
        ))
        .examples([serde_json::json!({"user": "u-7", "session": "s-81", "call": "call_4"})]);
    BindingFilter = entries()
        .description(Some("Matches a binding that has each of these entries, exactly."))
        .min_properties(Some(1))
        .examples([serde_json::json!({"user": "u-7"})]);
    Group = ObjectBuilder::new()
        .schema_type(Type::String)
        .description(Some("A group's name. No control or invisible characters, and no space at either end."))
        .min_length(Some(1))
        .max_length(Some(200))
        .examples(["finance"]);
    // Some generators take a bare `type: object` for one with no members.
    JsonObject = ObjectBuilder::new()
        .description(Some("Any JSON object."))
        .additional_properties(Some(AdditionalProperties::FreeForm(true)));
}

fn entries() -> ObjectBuilder {
    let text = || ObjectBuilder::new().schema_type(Type::String).max_length(Some(4096));
    ObjectBuilder::new()
        .property_names(Some(Schema::Object(text().build())))
        .additional_properties(Some(text()))
        .max_properties(Some(32))
}

/// The states that a pending ask can go to.
#[derive(utoipa::ToSchema)]
#[schema(rename_all = "lowercase")]
pub enum Resolution {
    Approved,
    Denied,
    Expired,
}

/// The recorded answer to one question.
#[derive(utoipa::ToSchema)]
#[expect(dead_code)]
pub struct RecordedSelection {
    header: String,
    /// Empty if the note is the whole answer.
    selected: Vec<String>,
    #[schema(nullable = false)]
    note: Option<String>,
}

/// `sha256:` and 64 hex digits.
#[derive(utoipa::ToSchema)]
#[schema(
    pattern = "^sha256:[0-9a-fA-F]{64}$",
    example = "sha256:250f99ff0f95086cafaec0dc5c8f855367d112b17f49365e24c1b8540c5b4f4f"
)]
pub struct Digest(#[expect(dead_code)] String);

/// RFC 3339, in UTC, by the database's clock.
#[derive(utoipa::ToSchema)]
#[schema(format = DateTime, example = "2026-03-01T09:30:00.000000Z")]
pub struct Time(#[expect(dead_code)] String);
