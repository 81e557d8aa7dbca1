//! Declaring a request's body once, for the server, the client and OpenAPI.

use crate::json::JsonText;
use crate::model::Limits;
use crate::model::fields::{Field, Read};

/// A body that the server reads from exact JSON. It refuses unknown fields, and each error names its field.
pub trait RequestBody: Sized {
    fn read(body: Field<'_>, limits: &Limits) -> Read<Self>;
}

/// Declares structs that implement [`RequestBody`], `Serialize` and `ToSchema`.
///
/// The first word names the server's [`Limits`] for the readers to use. Each field ends with the method of
/// [`Fields`](crate::model::fields::Fields) that reads it. A function after `where` checks the fields together.
macro_rules! request_bodies {
    ($limits:ident; $(
        $(#[$meta:meta])*
        pub struct $name:ident {
            $($(#[$attribute:meta])* $field:ident: $type:ty = $method:ident($reader:expr),)+
        } $(where $check:ident;)?
    )+) => {$(
        #[derive(Clone, utoipa::ToSchema)]
        $(#[$meta])*
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$attribute])* pub $field: $type,)+
        }

        impl $crate::api::RequestBody for $name {
            fn read(body: Field<'_>, #[allow(unused)] $limits: &$crate::model::limits::Limits) -> Read<Self> {
                let mut fields = body.object(&[$(stringify!($field)),+])?;
                let body = Self { $($field: fields.$method(stringify!($field), $reader)?,)+ };
                $($check(&body, &fields)?;)?
                Ok(body)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap as _;
                let mut map = serializer.serialize_map(None)?;
                $(if request_bodies!(@is_given $method self.$field) {
                    map.serialize_entry(stringify!($field), &self.$field)?;
                })+
                map.end()
            }
        }
    )+};
    (@is_given required $value:expr) => { true };
    (@is_given $method:ident $value:expr) => { $value.is_some() };
}
pub(super) use request_bodies;

/// This route takes no fields.
#[derive(serde::Serialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({}))]
pub struct Nothing {}

impl RequestBody for Nothing {
    fn read(body: Field<'_>, _: &Limits) -> Read<Self> {
        body.object(&[]).map(|_| Self {})
    }
}

/// Any JSON object.
impl RequestBody for JsonText {
    fn read(body: Field<'_>, _: &Limits) -> Read<Self> {
        body.any_object()
    }
}
