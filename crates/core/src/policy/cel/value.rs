//! CEL's values. Those from the ask or the rule are borrowed, and read only as far as the rule goes.

use std::borrow::Cow;
use std::rc::Rc;

use super::error::{EvalResult, Fuel};
use super::number::Number;
use super::types::Type;
use crate::json::Json;

#[derive(Clone, Debug)]
pub(super) enum Value<'a> {
    Null,
    Bool(bool),
    Number(Number),
    String(Cow<'a, str>),
    List(List<'a>),
    Map(Map<'a>),
    Type(Type),
    Timestamp(jiff::Timestamp),
    Duration(jiff::SignedDuration),
}

#[derive(Clone, Debug)]
pub(super) enum List<'a> {
    Json(&'a [Json<'a>]),
    Built(Rc<[Value<'a>]>),
}

#[derive(Clone, Debug)]
pub(super) enum Map<'a> {
    Json(&'a [(Cow<'a, str>, Json<'a>)]),
    Built(Rc<[(Value<'a>, Value<'a>)]>),
}

impl<'a> Value<'a> {
    pub(super) fn of(json: &'a Json<'a>) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(spelling) => Self::Number(Number::of_json(spelling)),
            Json::String(text) => Self::text(text),
            Json::Array(items) => Self::List(List::Json(items)),
            Json::Object(members) => Self::Map(Map::Json(members)),
        }
    }

    /// Does the same as [`Self::of`], and charges fuel for it.
    fn read(json: &'a Json<'a>, fuel: &mut Fuel) -> EvalResult<'a, Self> {
        match json {
            Json::Number(spelling) => Ok(Self::Number(Number::read(spelling, fuel)?)),
            other => Ok(Self::of(other)),
        }
    }

    pub(super) fn text(text: &'a str) -> Self {
        Self::String(Cow::Borrowed(text))
    }

    pub(super) fn kind(&self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool(_) => Type::Bool,
            Self::Number(number) => number.kind(),
            Self::String(_) => Type::String,
            Self::List(_) => Type::List,
            Self::Map(_) => Type::Map,
            Self::Type(_) => Type::Meta,
            Self::Timestamp(_) => Type::Timestamp,
            Self::Duration(_) => Type::Duration,
        }
    }

    /// Clones the value, and charges fuel for any text that is copied.
    pub(super) fn copy(&self, fuel: &mut Fuel) -> EvalResult<'a, Self> {
        if let Self::String(Cow::Owned(text)) = self {
            fuel.write(text.len())?;
        }
        Ok(self.clone())
    }

    /// Values of different types are unequal, but numbers compare by value.
    pub(super) fn equals(&self, other: &Self, fuel: &mut Fuel) -> EvalResult<'a, bool> {
        match (self, other) {
            (Self::Null, Self::Null) => Ok(true),
            (Self::Bool(left), Self::Bool(right)) => Ok(left == right),
            (Self::Type(left), Self::Type(right)) => Ok(left == right),
            (Self::Timestamp(left), Self::Timestamp(right)) => Ok(left == right),
            (Self::Duration(left), Self::Duration(right)) => Ok(left == right),
            (Self::Number(left), Self::Number(right)) => Ok(left.compare(*right)?.is_eq()),
            (Self::String(left), Self::String(right)) if left.len() == right.len() => {
                fuel.scan(left.len())?;
                Ok(left == right)
            }
            (Self::List(left), Self::List(right)) if left.len() == right.len() => {
                for index in 0..left.len() {
                    if !left.item(index, fuel)?.equals(&right.item(index, fuel)?, fuel)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Self::Map(left), Self::Map(right)) if left.len() == right.len() => {
                for index in 0..left.len() {
                    let Some(twin) = right.find(&left.key(index, fuel)?, fuel)? else { return Ok(false) };
                    if !left.value(index, fuel)?.equals(&right.value(twin, fuel)?, fuel)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            _ => Ok(false),
        }
    }
}

impl<'a> List<'a> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Json(items) => items.len(),
            Self::Built(items) => items.len(),
        }
    }

    /// Returns the item at `index`, which must be below the length.
    pub(super) fn item(&self, index: usize, fuel: &mut Fuel) -> EvalResult<'a, Value<'a>> {
        fuel.spend(1)?;
        match self {
            Self::Json(items) => Value::read(&items[index], fuel),
            Self::Built(items) => items[index].copy(fuel),
        }
    }
}

impl<'a> Map<'a> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Json(members) => members.len(),
            Self::Built(entries) => entries.len(),
        }
    }

    /// The index of the entry with this key.
    pub(super) fn find(&self, key: &Value<'a>, fuel: &mut Fuel) -> EvalResult<'a, Option<usize>> {
        match (self, key) {
            (Self::Json(members), Value::String(key)) => {
                fuel.scan(members.len().saturating_mul(key.len() + 8))?;
                Ok(members.iter().position(|(name, _)| name == key))
            }
            (Self::Json(_), _) => Ok(None),
            (Self::Built(entries), _) => position(entries, key, fuel),
        }
    }

    pub(super) fn key(&self, index: usize, fuel: &mut Fuel) -> EvalResult<'a, Value<'a>> {
        fuel.spend(1)?;
        match self {
            Self::Json(members) => Ok(Value::text(&members[index].0)),
            Self::Built(entries) => entries[index].0.copy(fuel),
        }
    }

    pub(super) fn value(&self, index: usize, fuel: &mut Fuel) -> EvalResult<'a, Value<'a>> {
        match self {
            Self::Json(members) => Value::read(&members[index].1, fuel),
            Self::Built(entries) => entries[index].1.copy(fuel),
        }
    }
}

pub(super) fn position<'a>(
    entries: &[(Value<'a>, Value<'a>)],
    key: &Value<'a>,
    fuel: &mut Fuel,
) -> EvalResult<'a, Option<usize>> {
    fuel.spend(entries.len())?;
    for (index, (candidate, _)) in entries.iter().enumerate() {
        if candidate.equals(key, fuel)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
