//! The schema of a list's items, which an attribute on the list cannot bound.

use utoipa::openapi::schema::{ObjectBuilder, Type};
use utoipa::openapi::{RefOr, Schema};

/// A string of 1 to `MAX` characters.
pub struct TextSchema<const MAX: usize>;

impl<const MAX: usize> utoipa::PartialSchema for TextSchema<MAX> {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new().schema_type(Type::String).min_length(Some(1)).max_length(Some(MAX)).into()
    }
}

impl<const MAX: usize> utoipa::ToSchema for TextSchema<MAX> {}
