//! Writing `serde` types that hold exact JSON.

use std::io;

use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::write::misleads_readers;
use super::{Json, JsonText};

impl Serialize for JsonText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serde_json::from_str::<&RawValue>(self.as_str()) {
            Ok(raw) => raw.serialize(serializer),
            // A raw value cannot have `serde_json`'s own private name as a key, and an agent may send that key.
            Err(_) => self.parse().map_err(S::Error::custom)?.serialize(serializer),
        }
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(digits) => {
                serde_json::from_str::<&RawValue>(digits).map_err(S::Error::custom)?.serialize(serializer)
            }
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(members) => serializer.collect_map(members.iter().map(|(key, value)| (key, value))),
        }
    }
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
