//! A JSON representation that loses nothing. Numbers keep their digits, objects keep their order, and ambiguous input
//! is refused. `serde_json::Value` does none of these, so an agent's JSON never passes through it.

mod deserialize;
mod number;
mod parse;
#[cfg(any(test, fuzzing))]
pub mod round_trip;
mod serialize;
#[cfg(test)]
mod tests;
mod text;
mod walk;
mod write;

use std::borrow::Cow;

pub use deserialize::from_bytes;
pub use parse::{SyntaxError, parse, parse_bytes};
pub use serialize::{to_bytes, to_string};
pub use text::JsonText;
pub use walk::{Token, Walk};

/// The highest value that the nesting setting accepts. Parsing, writing and dropping JSON recurse this deep.
pub const NESTING_CEILING: usize = 256;

pub type Members<'a> = Vec<(Cow<'a, str>, Json<'a>)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Json<'a> {
    Null,
    Bool(bool),
    /// The number exactly as it was written.
    Number(Cow<'a, str>),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    /// The members in their original order. No key appears twice.
    Object(Members<'a>),
}

impl<'a> Json<'a> {
    pub fn object(members: impl IntoIterator<Item = (&'a str, Json<'a>)>) -> Self {
        Self::Object(members.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub fn string(text: impl Into<Cow<'a, str>>) -> Self {
        Self::String(text.into())
    }

    /// Returns `value` as a string, or `null` if there is none.
    pub fn string_or_null(value: Option<impl ToString>) -> Self {
        value.map_or(Self::Null, |value| Self::string(value.to_string()))
    }

    pub fn strings(items: &'a [String]) -> Self {
        Self::Array(items.iter().map(Self::string).collect())
    }

    pub fn integer(value: impl Into<i64>) -> Self {
        Self::Number(value.into().to_string().into())
    }

    /// Returns the value of a whole number that fits in an `i64`, however it is written: `60`, `60.0` or `6e1`.
    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Number(_) => self.canonical().parse().ok(),
            _ => None,
        }
    }

    /// Returns the member named `key`, if this is an object that has one.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        members.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// Returns the same value without borrowing from the text that it was parsed from.
    pub fn into_owned(self) -> Json<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Json::Null,
            Self::Bool(value) => Json::Bool(value),
            Self::Number(spelling) => Json::Number(own(spelling)),
            Self::String(text) => Json::String(own(text)),
            Self::Array(items) => Json::Array(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(members) => {
                Json::Object(members.into_iter().map(|(key, value)| (own(key), value.into_owned())).collect())
            }
        }
    }

    /// The name of this value's type, for an error message.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::Array(_) => "an array",
            Self::Object(_) => "an object",
        }
    }

    /// The form that is hashed: RFC 8785, except that a number keeps its exact decimal value.
    pub fn canonical(&self) -> String {
        let mut out = String::with_capacity(256);
        write::value(&mut out, self, write::Form::Canonical);
        out
    }

    /// The form that is stored and shown: one line, with the key order and number spellings that were sent.
    pub fn to_text(&self) -> JsonText {
        let mut out = String::with_capacity(64);
        write::value(&mut out, self, write::Form::AsSent);
        JsonText(out.into())
    }
}

pub fn repeated_key<'a, T>(members: &'a [(Cow<'_, str>, T)]) -> Option<&'a str> {
    let mut keys: Vec<&str> = members.iter().map(|(key, _)| key.as_ref()).collect();
    keys.sort_unstable();
    keys.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}

/// Appends one step to an RFC 6901 pointer.
pub fn pointer_to(parent: &str, step: &str) -> String {
    format!("{parent}/{}", step.replace('~', "~0").replace('/', "~1"))
}

/// Shortens and quotes a caller's text, so that it can go in an error message.
pub fn excerpt(text: &str) -> String {
    const CHARS: usize = 60;
    match text.char_indices().nth(CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
