//! An entry of the table of programs, as it is written and as it is compiled. docs/reference/programs.md describes the
//! notation.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use regex_automata::meta::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::call::part::PartEffect;
use crate::json::excerpt;
use crate::model::fields::{Field, Read};
use crate::model::text_schema::TextSchema;

type Command = TextSchema<200>;

/// What askd knows about one way of running a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Program {
    /// Each is a program's name, followed by any subcommands.
    #[schema(value_type = Vec<Command>, inline, min_items = 1, max_items = 50, example = json!(["bazel test"]))]
    pub commands: Vec<String>,
    #[schema(inline)]
    pub effect: PartEffect,
    /// The flags that are harmless, with spaces between them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 4096, example = "-k --jobs=number")]
    pub flags: Option<String>,
    /// The kinds of its operands, in order. Without this, the flags are added to any entry that askd has for the same
    /// command and effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 200, example = "text*")]
    pub operands: Option<String>,
}

impl Program {
    pub fn read(field: Field<'_>) -> Read<Self> {
        let mut fields = field.object(&["commands", "effect", "flags", "operands"])?;
        Ok(Self {
            commands: fields.required("commands", |all| all.list(1..=50, |one| one.text(1..=200)))?,
            effect: fields.required("effect", Field::variant)?,
            flags: fields.optional("flags", |flags| flags.text(0..=4096))?,
            operands: fields.optional("operands", |operands| operands.text(0..=200))?,
        })
    }
}

/// What a program does with a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    /// It opens no file by this word.
    #[default]
    Text,
    /// It only prints the word, which may therefore be anything.
    Printed,
    Read,
    /// It shows the file's name or size, and not its contents.
    List,
    Write,
    /// It reads each path in a word such as `HEAD:src/main.rs`.
    Paths,
    /// It reads the files that this glob selects, at any depth.
    Filter,
    /// It runs in this folder.
    Dir,
    /// It runs this word and those after it.
    Command,
    /// It does the same, and adds words from its input.
    CommandWithInput,
    /// It runs the word as a shell script.
    Script,
    /// The word is not harmless. The table lists its flag only to say that the flag takes a value.
    Unsafe,
}

/// A kind of word: its role, and the patterns that it must and must not match.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Kind {
    pub(super) role: Role,
    is: Option<String>,
    is_not: Option<String>,
    /// Whether the word says what will run, as a task's name does, and so belongs in a grant's prefix.
    pub(super) is_task: bool,
    /// The patterns are compiled when they are first needed, because a hook starts anew for each call.
    #[serde(skip)]
    compiled: OnceLock<[Option<Regex>; 2]>,
}

impl Kind {
    pub(super) fn has_patterns(&self) -> bool {
        self.is.is_some() || self.is_not.is_some()
    }

    pub(super) fn accepts(&self, text: &str) -> bool {
        let compile = |source: String| Regex::new(&source).expect("a test compiles the table's patterns");
        let [is, is_not] = self.compiled.get_or_init(|| {
            [self.is.as_ref().map(|is| compile(format!("^(?:{is})$"))), self.is_not.clone().map(compile)]
        });
        self.role != Role::Unsafe
            && is.as_ref().is_none_or(|is| is.is_match(text))
            && !is_not.as_ref().is_some_and(|is_not| is_not.is_match(text))
    }
}

pub(super) type Kinds = HashMap<String, Arc<Kind>>;

#[derive(Clone, Debug)]
pub(super) enum Flag {
    Switch,
    /// A switch that makes a program reach the hidden files in its folders.
    Hidden,
    Values(Vec<Arc<Kind>>),
    /// It takes a value only within the same word.
    OptionalValue(Arc<Kind>),
}

#[derive(Clone, Debug)]
pub(super) struct Operand {
    pub(super) kind: Arc<Kind>,
    pub(super) is_required: bool,
    pub(super) repeats: bool,
}

/// A compiled [`Program`].
#[derive(Clone, Debug)]
pub(super) struct Usage {
    pub(super) effect: PartEffect,
    pub(super) flags: HashMap<String, Flag>,
    /// The flags that may come only after an operand. Before it, the program could take their values for a subcommand.
    pub(super) later_flags: HashSet<String>,
    pub(super) operands: Vec<Operand>,
    /// Whether short flags can share one word. They cannot if any long flag has a single dash.
    pub(super) has_clusters: bool,
}

impl Usage {
    pub(super) fn new(effect: PartEffect) -> Self {
        let (flags, later_flags, operands) = Default::default();
        Self { effect, flags, later_flags, operands, has_clusters: true }
    }

    pub(super) fn add_flags(&mut self, written: &str, kinds: &Kinds) -> Result<(), String> {
        if let Some((anywhere, later)) =
            written.split_once("then ").filter(|(it, _)| it.is_empty() || it.ends_with(' '))
        {
            self.add_flags(anywhere, kinds)?;
            let earlier: HashSet<_> = self.flags.keys().cloned().collect();
            self.add_flags(&later.replace("then ", ""), kinds)?;
            self.later_flags.extend(self.flags.keys().filter(|name| !earlier.contains(*name)).cloned());
            return Ok(());
        }
        for spec in written.split_whitespace() {
            if let Some(letters) = spec.strip_prefix("-[").and_then(|rest| rest.strip_suffix(']')) {
                self.flags.extend(letters.chars().map(|letter| (format!("-{letter}"), Flag::Switch)));
                continue;
            }
            let (name, flag) =
                if let Some((name, value)) = spec.strip_suffix(']').and_then(|it| it.split_once("[=")) {
                    (name, Flag::OptionalValue(kind(value, kinds)?))
                } else if let Some((name, values)) = spec.split_once('=') {
                    (
                        name,
                        Flag::Values(
                            values.split(',').map(|value| kind(value, kinds)).collect::<Result<_, _>>()?,
                        ),
                    )
                } else {
                    spec.strip_suffix(":hidden").map_or((spec, Flag::Switch), |name| (name, Flag::Hidden))
                };
            if name.contains(['[', ']', ',']) || !(name.starts_with('-') || matches!(flag, Flag::Values(_))) {
                return Err(format!("has {}, which is not a flag", excerpt(spec)));
            }
            self.has_clusters &= name.len() <= 2 || !name.starts_with('-') || name.starts_with("--");
            self.flags.insert(name.to_owned(), flag);
        }
        Ok(())
    }

    pub(super) fn add_operands(&mut self, written: &str, kinds: &Kinds) -> Result<(), String> {
        for spec in written.split_whitespace() {
            if self.operands.last().is_some_and(|last| last.repeats) {
                return Err(format!("has {} after an operand that repeats", excerpt(spec)));
            }
            self.operands.push(Operand {
                kind: kind(spec.trim_end_matches(['*', '?']), kinds)?,
                is_required: !spec.ends_with(['*', '?']),
                repeats: spec.ends_with('*'),
            });
        }
        Ok(())
    }
}

fn kind(name: &str, kinds: &Kinds) -> Result<Arc<Kind>, String> {
    kinds.get(if name.is_empty() { "text" } else { name }).cloned().ok_or_else(|| {
        format!(
            "has the unknown kind {}; the usual ones are text, number, read, write, dir and task",
            excerpt(name)
        )
    })
}
