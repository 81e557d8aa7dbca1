//! Conversions between the model's values and database columns.

use askd_core::json::{self, JsonText};
use askd_core::model::{Binding, Digest, Filter, Rights, StringEnum, Timestamp};
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Result, StoreError};

/// Collects one field of each row into the array that a statement unnests.
///
/// `array!(rows, |row| expression)` is for a plain column. With `as _` after it, sqlx's macros accept borrowed or
/// optional values too.
macro_rules! array {
    ($rows:expr, |$row:pat_param| $value:expr) => {
        &$rows.iter().map(|$row| $value).collect::<Vec<_>>()
    };
}
pub(super) use array;

pub(super) fn instant(timestamp: Timestamp) -> OffsetDateTime {
    timestamp.into()
}

pub(super) fn before(timestamp: Timestamp, seconds: u32) -> OffsetDateTime {
    instant(timestamp).saturating_sub(time::Duration::seconds(seconds.into()))
}

pub(super) fn term(digest: Digest) -> Uuid {
    Uuid::from_bytes(digest.prefix())
}

pub(super) fn terms(filter: &Filter) -> Vec<Uuid> {
    filter.terms().map(|wanted| term(wanted.digest())).collect()
}

pub(super) fn as_strs<W: StringEnum>(values: &[W]) -> Vec<&'static str> {
    values.iter().map(|value| value.as_str()).collect()
}

pub(super) fn read_enum<W: StringEnum>(text: &str) -> Result<W> {
    W::parse(text).ok_or_else(|| StoreError::corrupt(std::any::type_name::<W>()))
}

pub(super) fn read_digest(bytes: &[u8]) -> Result<Digest> {
    bytes.try_into().map(Digest).map_err(|_| StoreError::corrupt("digest"))
}

pub(super) fn read_count(count: i32) -> Result<u32> {
    count.try_into().map_err(|_| StoreError::corrupt("count"))
}

pub(super) fn read_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|_| StoreError::corrupt("JSON value"))
}

pub(super) fn read_json_text(text: String) -> Result<JsonText> {
    JsonText::new(text).ok_or_else(|| StoreError::corrupt("JSON text"))
}

pub(super) fn read_binding(text: &str) -> Result<Binding> {
    json::parse(text, 1).ok().and_then(Binding::from_json).ok_or_else(|| StoreError::corrupt("binding"))
}

pub(super) fn read_rights(
    role: &str,
    groups: Vec<String>,
    other_names: Vec<String>,
    version: i32,
) -> Result<Rights> {
    Ok(Rights { role: read_enum(role)?, groups, other_names, version })
}
