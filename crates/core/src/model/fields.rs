//! Reading typed values out of a caller's JSON, so that every refusal points at its field.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use uuid::Uuid;

use super::digest::Digest;
use super::string_enum::StringEnum;
use crate::json::{Json, JsonText, Members, excerpt, pointer_to};

/// What is wrong with one field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    pub pointer: String,
    pub detail: String,
    /// Whether the field's name is unknown, as opposed to its value being wrong.
    pub unknown: bool,
}

impl Invalid {
    /// Describes the field at `pointer`. `reason` continues a sentence whose subject is the field, such as "must be a
    /// string".
    pub fn at(pointer: &str, reason: impl AsRef<str>) -> Self {
        let subject = match pointer.strip_prefix('/') {
            Some(path) => excerpt(path),
            None => "The body".to_owned(),
        };
        Self {
            pointer: pointer.to_owned(),
            detail: format!("{subject} {}.", reason.as_ref()),
            unknown: false,
        }
    }

    pub fn unknown(pointer: &str, known: &[&str]) -> Self {
        let reason = match known {
            [] => "is not known here, where nothing is expected; leave it out".to_owned(),
            _ => format!("is not known here; the choices are {}", known.join(", ")),
        };
        Self { unknown: true, ..Self::at(pointer, reason) }
    }
}

pub type Read<T> = Result<T, Invalid>;

/// A value and its place in the body.
pub struct Field<'a> {
    pub value: Json<'a>,
    pub pointer: String,
}

impl<'a> Field<'a> {
    pub fn new(value: Json<'a>, pointer: &str) -> Self {
        Self { value, pointer: pointer.to_owned() }
    }

    /// Parses JSON that was kept as text.
    pub fn parse(text: &'a JsonText, pointer: &str) -> Read<Self> {
        let json = text.parse().map_err(|error| Invalid::at(pointer, format!("cannot be read: {error}")))?;
        Ok(Self::new(json, pointer))
    }

    pub fn invalid(&self, reason: impl AsRef<str>) -> Invalid {
        Invalid::at(&self.pointer, reason)
    }

    fn wrong_type(&self, wanted: &str) -> Invalid {
        self.invalid(format!("must be {wanted}, not {}", self.value.type_name()))
    }

    pub fn as_str(&self) -> Read<&str> {
        match &self.value {
            Json::String(text) => Ok(text),
            _ => Err(self.wrong_type("a string")),
        }
    }

    pub fn text(self, chars: RangeInclusive<usize>) -> Read<String> {
        let text = self.as_str()?;
        let length = text.chars().count();
        if length > *chars.end() {
            Err(self.invalid(format!("has {length} characters, over the limit of {}", chars.end())))
        } else if length == 0 && *chars.start() == 1 {
            Err(self.invalid("must not be empty"))
        } else if length < *chars.start() {
            Err(self.invalid(format!("must have {} to {} characters", chars.start(), chars.end())))
        } else {
            Ok(text.to_owned())
        }
    }

    pub fn boolean(self) -> Read<bool> {
        match self.value {
            Json::Bool(value) => Ok(value),
            _ => Err(self.wrong_type("true or false")),
        }
    }

    pub fn integer(self, range: RangeInclusive<u32>) -> Read<u32> {
        let wanted = || format!("a whole number from {} to {}", range.start(), range.end());
        if !matches!(self.value, Json::Number(_)) {
            return Err(self.wrong_type(&wanted()));
        }
        let value = self.value.as_integer().and_then(|value| u32::try_from(value).ok());
        value
            .filter(|value| range.contains(value))
            .ok_or_else(|| self.invalid(format!("must be {}", wanted())))
    }

    pub fn variant<W: StringEnum>(self) -> Read<W> {
        let text = self.as_str()?;
        W::parse(text)
            .ok_or_else(|| self.invalid(format!("must be one of {}, not {}", W::choices(), excerpt(text))))
    }

    /// Reads a UUID in any letter case, with or without hyphens.
    pub fn uuid(self) -> Read<Uuid> {
        Some(self.as_str()?)
            .filter(|text| matches!(text.len(), 32 | 36))
            .and_then(|text| Uuid::try_parse(text).ok())
            .ok_or_else(|| self.invalid("must be a UUID: 32 hex digits, with or without hyphens"))
    }

    pub fn digest(self) -> Read<Digest> {
        Digest::parse(self.as_str()?).ok_or_else(|| self.invalid("must be \"sha256:\" and 64 hex digits"))
    }

    pub fn items(self, count: RangeInclusive<usize>) -> Read<Vec<Field<'a>>> {
        let Json::Array(items) = self.value else { return Err(self.wrong_type("an array")) };
        if !count.contains(&items.len()) {
            let reason = format!("must have {} to {} items, not {}", count.start(), count.end(), items.len());
            return Err(Invalid::at(&self.pointer, reason));
        }
        let place = |(index, value)| Field { value, pointer: format!("{}/{index}", self.pointer) };
        Ok(items.into_iter().enumerate().map(place).collect())
    }

    /// Reads an array, using `read` for each item.
    pub fn list<T>(self, count: RangeInclusive<usize>, read: impl FnMut(Self) -> Read<T>) -> Read<Vec<T>> {
        self.items(count)?.into_iter().map(read).collect()
    }

    /// Reads an object that may have any members.
    pub fn any_object(self) -> Read<JsonText> {
        Ok(Json::Object(self.members()?).to_text())
    }

    pub fn members(self) -> Read<Members<'a>> {
        match self.value {
            Json::Object(members) => Ok(members),
            _ => Err(self.wrong_type("an object")),
        }
    }

    /// Reads an object, and refuses any member that is not in `known`.
    pub fn object(self, known: &[&str]) -> Read<Fields<'a>> {
        let Json::Object(members) = self.value else { return Err(self.wrong_type("an object")) };
        match members.iter().find(|(key, _)| !known.contains(&key.as_ref())) {
            Some((key, _)) => Err(Invalid::unknown(&pointer_to(&self.pointer, key), known)),
            None => Ok(Fields { members, pointer: self.pointer }),
        }
    }
}

/// The members of an object that has been checked for unknown fields.
pub struct Fields<'a> {
    members: Vec<(Cow<'a, str>, Json<'a>)>,
    pointer: String,
}

impl<'a> Fields<'a> {
    pub fn invalid(&self, name: &str, reason: impl AsRef<str>) -> Invalid {
        Invalid::at(&pointer_to(&self.pointer, name), reason)
    }

    /// Reads the member `name` if it is present. `null` counts as absent.
    pub fn optional<T>(&mut self, name: &str, read: impl FnOnce(Field<'a>) -> Read<T>) -> Read<Option<T>> {
        let Some(index) = self.members.iter().position(|(key, _)| key == name) else { return Ok(None) };
        match self.members.swap_remove(index).1 {
            Json::Null => Ok(None),
            value => read(Field { value, pointer: [&self.pointer, "/", name].concat() }).map(Some),
        }
    }

    /// Reads a member that can be left out to keep a value, or be `null` or empty to clear it.
    pub fn clearable<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(Field<'a>) -> Read<T>,
    ) -> Read<Option<Option<T>>> {
        let is_given = self.members.iter().any(|(key, _)| key == name);
        let value = self.optional(name, |field| match field.value.as_str() {
            Some("") => Ok(None),
            _ => read(field).map(Some),
        })?;
        Ok(is_given.then_some(value.flatten()))
    }

    pub fn required<T>(&mut self, name: &str, read: impl FnOnce(Field<'a>) -> Read<T>) -> Read<T> {
        self.optional(name, read)?.ok_or_else(|| self.invalid(name, "is required"))
    }

    /// Reads optional text. An empty string also counts as absent.
    pub fn note(&mut self, name: &str, max_chars: usize) -> Read<Option<String>> {
        Ok(self.optional(name, |field| field.text(0..=max_chars))?.filter(|text| !text.is_empty()))
    }
}
