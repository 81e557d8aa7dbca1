//! A binding says where and for whom an action runs.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::fields::{Field, Invalid, Read};
use super::limits::Limits;
use crate::json::{Json, pointer_to};

/// The entry that names a conversation. A session grant covers only the asks with the same value here.
pub const SESSION: &str = "session";
/// The entry that distinguishes one tool call from the next. Grants ignore it.
pub const CALL: &str = "call";
/// The entry that names the person for whom the agent acts. A policy can bar them from answering.
pub const USER: &str = "user";

/// The entry that names the folder that a call runs in.
pub const CWD: &str = "cwd";
/// The entry that names the project's folder. Without it, the project is [`CWD`].
pub const PROJECT_ROOT: &str = "project_root";
/// The entry that names the main worktree of the project's git repository, if the project is another worktree.
pub const MAIN_WORKTREE: &str = "main_worktree";
/// The entries that say where a call runs.
pub const PLACE: [&str; 3] = [CWD, PROJECT_ROOT, MAIN_WORKTREE];

/// String entries with distinct keys, in the order that they were sent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Binding(Vec<(String, String)>);

impl Binding {
    pub fn read(field: Field<'_>, limits: &Limits) -> Read<Self> {
        let pointer = field.pointer.clone();
        let members = field.members()?;
        if members.len() > limits.binding_entries {
            let reason =
                format!("has {} entries, over the limit of {}", members.len(), limits.binding_entries);
            return Err(Invalid::at(&pointer, reason));
        }
        let entry = |(key, value): (Cow<'_, str>, Json<'_>)| {
            let reason = match value {
                Json::String(value) if key.len().max(value.len()) <= limits.binding_bytes => {
                    return Ok((key.into_owned(), value.into_owned()));
                }
                Json::String(_) => {
                    format!("has a key or value over the limit of {} bytes", limits.binding_bytes)
                }
                other => format!("must be a string, not {}", other.type_name()),
            };
            Err(Invalid::at(&pointer_to(&pointer, &key), reason))
        };
        members.into_iter().map(entry).collect()
    }

    /// Reads a binding that is used as a filter. It must have at least one entry.
    pub fn read_filter(field: Field<'_>, limits: &Limits) -> Read<Self> {
        let pointer = field.pointer.clone();
        let filter = Self::read(field, limits)?;
        filter.check_filter(&pointer).map(|()| filter)
    }

    /// Refuses an empty filter, which would match every ask.
    pub fn check_filter(&self, pointer: &str) -> Read<()> {
        if self.0.is_empty() {
            return Err(Invalid::at(
                pointer,
                "must have at least one entry: an empty filter would match everything",
            ));
        }
        Ok(())
    }

    /// Parses the output of [`Binding::to_json`].
    pub fn from_json(json: Json<'_>) -> Option<Self> {
        let Json::Object(members) = json else { return None };
        let entry =
            |(key, value): (Cow<'_, str>, Json<'_>)| Some((key.into_owned(), value.as_str()?.to_owned()));
        members.into_iter().map(entry).collect()
    }

    pub fn to_json(&self) -> Json<'_> {
        Json::object(self.entries().map(|(key, value)| (key, Json::string(value))))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub fn size_bytes(&self) -> usize {
        self.entries().map(|(key, value)| key.len() + value.len()).sum()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.entries().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// Whether this binding contains every entry of `filter`, exactly.
    pub fn matches(&self, filter: &Self) -> bool {
        filter.entries().all(|(key, value)| self.get(key) == Some(value))
    }

    pub fn without(&self, keys: &[&str]) -> Self {
        self.0.iter().filter(|(key, _)| !keys.contains(&key.as_str())).cloned().collect()
    }
}

impl FromIterator<(String, String)> for Binding {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl serde::Serialize for Binding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.entries())
    }
}

impl<'de> serde::Deserialize<'de> for Binding {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(IndexMap::<String, String>::deserialize(deserializer)?.into_iter().collect())
    }
}
