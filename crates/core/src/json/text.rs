//! Exact JSON as a field of a `serde` type, and the functions that write and read such types.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use serde::de::{DeserializeOwned, Error as _};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::write::misleads_readers;
use super::{Json, NESTING_CEILING, SyntaxError, parse};

/// `serde_json` refuses a raw value that has a key of this name, and an agent may send one. The second spelling is
/// the same JSON string, and `serde_json` accepts it.
const RESERVED_KEY: &str = r#""$serde_json::private::RawValue"#;
const RESERVED_KEY_ESCAPED: &str = r#""\u0024serde_json::private::RawValue"#;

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
const MAX_NESTING: usize = NESTING_CEILING + 4;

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

impl Serialize for JsonText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = replace(&self.0, RESERVED_KEY, RESERVED_KEY_ESCAPED);
        serde_json::from_str::<&RawValue>(&text).map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer)?.get().parse().map_err(D::Error::custom)
    }
}

fn replace<'a>(text: &'a str, from: &str, to: &str) -> Cow<'a, str> {
    if text.contains(from) { text.replace(from, to).into() } else { text.into() }
}

/// Reads one of askd's own types.
pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let text = str::from_utf8(bytes).map_err(serde::de::Error::custom)?;
    serde_json::from_str(&replace(text, RESERVED_KEY, RESERVED_KEY_ESCAPED))
}

/// Writes one of askd's own types on one line, with the same escapes as [`Json::to_text`].
pub fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    serialise(value, Vec::with_capacity(1024))
}

/// Does the same as [`to_bytes`], and returns a string.
pub fn to_string(value: &impl Serialize) -> String {
    String::from_utf8(serialise(value, Vec::with_capacity(96))).expect("serde_json writes UTF-8")
}

fn serialise(value: &impl Serialize, mut out: Vec<u8>) -> Vec<u8> {
    value
        .serialize(&mut serde_json::Serializer::with_formatter(&mut out, Formatter))
        .expect("askd's types have string keys and infallible serialisers");
    out
}

struct Formatter;

impl serde_json::ser::Formatter for Formatter {
    fn write_raw_fragment<W: ?Sized + io::Write>(&mut self, out: &mut W, json: &str) -> io::Result<()> {
        out.write_all(replace(json, RESERVED_KEY_ESCAPED, RESERVED_KEY).as_bytes())
    }

    fn write_string_fragment<W: ?Sized + io::Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        let mut written = 0;
        if text.bytes().fold(0, u8::max) >= 0x7f {
            for (at, character) in text.char_indices().filter(|(_, character)| misleads_readers(*character)) {
                out.write_all(&text.as_bytes()[written..at])?;
                write!(out, "\\u{:04x}", u32::from(character))?;
                written = at + character.len_utf8();
            }
        }
        out.write_all(&text.as_bytes()[written..])
    }
}
