//! Reading `serde` types that hold exact JSON.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Error as _, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};
use serde_json::value::RawValue;
use serde_json::{Error, Number};

use super::parse::{Outer, decode, outer};
use super::text::MAX_NESTING;
use super::{Json, JsonText};

/// [`JsonText`] asks for a newtype of this name, and [`Unparsed`] answers with its text.
const JSON_TEXT: &str = "askd::JsonText";

/// Reads one of askd's own types with the strict parser. Unlike `serde_json`, it can read any JSON that an agent sent.
pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    T::deserialize(Unparsed(decode(bytes).map_err(Error::custom)?.trim_matches([' ', '\t', '\r', '\n'])))
}

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(JSON_TEXT, TextVisitor)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = JsonText;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<JsonText, E> {
        text.parse().map_err(E::custom)
    }

    /// This is what `serde_json` calls.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<JsonText, D::Error> {
        self.visit_str(Box::<RawValue>::deserialize(deserializer)?.get())
    }
}

/// A value's text. It is parsed one level at a time, so an agent's JSON inside it never becomes a tree.
struct Unparsed<'a>(&'a str);

impl<'de> Deserializer<'de> for Unparsed<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match outer(self.0, MAX_NESTING).map_err(Error::custom)? {
            Outer::Array(items) => visitor.visit_seq(SeqDeserializer::new(items.into_iter().map(Self))),
            Outer::Object(members) => visitor
                .visit_map(MapDeserializer::new(members.into_iter().map(|(key, text)| (key, Self(text))))),
            Outer::Scalar(Json::Bool(value)) => visitor.visit_bool(value),
            Outer::Scalar(Json::Number(digits)) => digits.parse::<Number>()?.deserialize_any(visitor),
            Outer::Scalar(Json::String(text)) => visitor.visit_string(text.into_owned()),
            Outer::Scalar(_) => visitor.visit_unit(),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0 == "null" { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Error> {
        if name == JSON_TEXT { visitor.visit_str(self.0) } else { visitor.visit_newtype_struct(self) }
    }

    /// Every enum on the wire is a string.
    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(String::deserialize(self)?.into_deserializer())
    }

    /// The value was checked along with the one that holds it.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct
        map struct identifier
    }
}

impl IntoDeserializer<'_, Error> for Unparsed<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
