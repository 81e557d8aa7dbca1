//! The pattern of a grant, which says what it covers.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::fields::{Field, Read};
use super::string_enum::string_enum;
use super::text_schema::TextSchema;

const TEXT_CHARS: usize = 4096;

type Item = TextSchema<TEXT_CHARS>;

/// What a grant covers. All but `exact` and `command` are wide: they cover parts of a call that no rule matches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Pattern {
    /// The same action with the same binding.
    #[default]
    Exact,
    /// The same shell command, whatever its timeout, in the same folder of any worktree of the project.
    Command,
    /// Commands that start with one of these, and name no path outside the project.
    Prefixes {
        #[schema(value_type = Vec<Item>, inline, min_items = 1, max_items = 16)]
        prefixes: Vec<String>,
    },
    /// Reading this file, or the files under this folder that are not hidden.
    Reads {
        #[schema(min_length = 1, max_length = 4096)]
        under: String,
    },
    /// Editing this file, or the files under this folder that are not hidden.
    Edits {
        #[schema(min_length = 1, max_length = 4096)]
        under: String,
    },
    /// The same tool with the same values of these arguments, and any other arguments.
    Arguments {
        #[schema(value_type = Vec<Item>, inline, max_items = 16)]
        fixed: Vec<String>,
    },
}

string_enum! {
    PatternKind {
        Exact = "exact",
        Command = "command",
        Prefixes = "prefixes",
        Reads = "reads",
        Edits = "edits",
        Arguments = "arguments",
    }
}

impl Pattern {
    /// The most prefixes, or fixed arguments, in one pattern.
    pub const MAX_ITEMS: usize = 16;

    pub fn read(field: Field<'_>) -> Read<Self> {
        let kind = field.value.get("kind").and_then(|kind| kind.as_str());
        let known: &[&str] = match kind {
            Some("prefixes") => &["kind", "prefixes"],
            Some("reads" | "edits") => &["kind", "under"],
            Some("arguments") => &["kind", "fixed"],
            Some("exact" | "command") => &["kind"],
            _ => &["kind", "prefixes", "under", "fixed"],
        };
        let mut fields = field.object(known)?;
        let text = |field: Field<'_>| field.text(1..=TEXT_CHARS);
        let folder = |field: Field<'_>| Ok(text(field)?.trim_end_matches('/').to_owned());
        Ok(match fields.required("kind", Field::variant)? {
            PatternKind::Exact => Self::Exact,
            PatternKind::Command => Self::Command,
            PatternKind::Prefixes => Self::Prefixes {
                prefixes: fields.required("prefixes", |all| all.list(1..=Self::MAX_ITEMS, text))?,
            },
            PatternKind::Reads => Self::Reads { under: fields.required("under", folder)? },
            PatternKind::Edits => Self::Edits { under: fields.required("under", folder)? },
            PatternKind::Arguments => Self::Arguments {
                fixed: fields.required("fixed", |all| all.list(0..=Self::MAX_ITEMS, text))?,
            },
        })
    }

    pub fn kind(&self) -> PatternKind {
        match self {
            Self::Exact => PatternKind::Exact,
            Self::Command => PatternKind::Command,
            Self::Prefixes { .. } => PatternKind::Prefixes,
            Self::Reads { .. } => PatternKind::Reads,
            Self::Edits { .. } => PatternKind::Edits,
            Self::Arguments { .. } => PatternKind::Arguments,
        }
    }

    pub fn is_wide(&self) -> bool {
        !matches!(self, Self::Exact | Self::Command)
    }

    /// Removes the text that came from the agent.
    pub fn erase(&mut self) {
        match self {
            Self::Prefixes { prefixes: items } | Self::Arguments { fixed: items } => items.clear(),
            Self::Reads { under } | Self::Edits { under } => under.clear(),
            Self::Exact | Self::Command => {}
        }
    }
}
