//! Exact JSON that is kept as text.

use std::sync::Arc;

use serde::Serialize;

use super::{Json, NESTING_CEILING, SyntaxError, parse};

/// Valid JSON on one line, with the key order and number spellings that were sent. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JsonText(pub(super) Arc<String>);

impl JsonText {
    /// Wraps text that [`Json::to_text`] produced earlier. Returns `None` if it is not valid JSON on one line.
    pub fn new(text: String) -> Option<Self> {
        let text = Self(text.into());
        (text.parse().is_ok() && !text.0.contains('\n') && !text.0.contains('\r')).then_some(text)
    }

    /// Serialises any value that `serde` can write.
    pub fn of(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::to_string(value)?.parse().map_err(serde::ser::Error::custom)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn parse(&self) -> Result<Json<'_>, SyntaxError> {
        parse(self.as_str(), MAX_NESTING)
    }

    /// Parses the text for display to a person. Text that cannot be parsed is shown as a string, so nothing is hidden.
    pub fn to_json(&self) -> Json<'_> {
        self.parse().unwrap_or_else(|_| Json::object([("unreadable", Json::string(self.as_str()))]))
    }
}

/// The nesting limit for stored JSON. It is above the ceiling, because a reply nests an agent's arguments a few levels
/// deeper than its request did.
pub(super) const MAX_NESTING: usize = NESTING_CEILING + 4;

/// The default is the empty object, `{}`.
impl Default for JsonText {
    fn default() -> Self {
        Json::object([]).to_text()
    }
}

impl std::str::FromStr for JsonText {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Ok(parse(text, MAX_NESTING)?.to_text())
    }
}
