//! The OpenAPI schemas that cannot be derived.

use std::borrow::Cow;

use utoipa::openapi::schema::{
    AdditionalProperties, ArrayBuilder, KnownFormat, ObjectBuilder, SchemaFormat, SchemaType, Type,
};
use utoipa::openapi::{Ref, RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::Page;
use crate::json::JsonText;
use crate::model::{Binding, Digest, Timestamp};

/// A binding that is used as a filter.
pub struct BindingFilter;
/// The name of a group.
pub struct Group;

macro_rules! schemas {
    ($($type:ty as $name:literal = $schema:expr;)+) => {$(
        impl ToSchema for $type {
            fn name() -> Cow<'static, str> {
                $name.into()
            }
        }

        impl PartialSchema for $type {
            fn schema() -> RefOr<Schema> {
                $schema.into()
            }
        }
    )+};
}

schemas! {
    Digest as "Digest" = ObjectBuilder::new()
        .schema_type(Type::String)
        .description(Some("`sha256:` and 64 hex digits."))
        .pattern(Some("^sha256:[0-9a-fA-F]{64}$"))
        .examples(["sha256:250f99ff0f95086cafaec0dc5c8f855367d112b17f49365e24c1b8540c5b4f4f"]);
    Timestamp as "Time" = ObjectBuilder::new()
        .schema_type(Type::String)
        .format(Some(SchemaFormat::KnownFormat(KnownFormat::DateTime)))
        .description(Some("RFC 3339, in UTC, by the database's clock."))
        .examples(["2026-03-01T09:30:00.000000Z"]);
    Binding as "Binding" = entries()
        .description(Some(
            "Where and for whom an action runs. `session` and `call` have a meaning for grants; all other keys \
             are the caller's. The limit of each key and value is in bytes of UTF-8.",
        ))
        .examples([serde_json::json!({"user": "u-7", "session": "s-81", "call": "call_4"})]);
    BindingFilter as "BindingFilter" = entries()
        .description(Some("Matches a binding that has each of these entries, exactly."))
        .min_properties(Some(1))
        .examples([serde_json::json!({"user": "u-7"})]);
    Group as "Group" = ObjectBuilder::new()
        .schema_type(Type::String)
        .description(Some("A group's name. No control or invisible characters, and no space at either end."))
        .min_length(Some(1))
        .max_length(Some(200))
        .examples(["finance"]);
    // Some generators take a bare `type: object` for one with no members.
    JsonText as "JsonObject" = ObjectBuilder::new()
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

/// A page of `Ask` has the name `AskPage`.
impl<T: ToSchema> ToSchema for Page<T> {
    fn name() -> Cow<'static, str> {
        format!("{}Page", T::name()).into()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        schemas.push((T::name().into(), T::schema()));
        T::schemas(schemas);
    }
}

impl<T: ToSchema> PartialSchema for Page<T> {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .property("items", ArrayBuilder::new().items(Ref::from_schema_name(T::name())))
            .required("items")
            .property(
                "next_cursor",
                ObjectBuilder::new()
                    .schema_type(SchemaType::from_iter([Type::String, Type::Null]))
                    .description(Some("Null on the last page.")),
            )
            .required("next_cursor")
            .into()
    }
}
