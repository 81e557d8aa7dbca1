//! What askd knows about programs. The knowledge is data, in `table.toml`, and a policy can add to it.

mod arguments;
mod entry;
mod judge;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock, OnceLock};

pub(super) use arguments::{filtered_paths, is_device};
pub use entry::Program;
use entry::{Kinds, Usage};
pub(super) use judge::Wrapped;
use serde::Deserialize;

use crate::model::fields::{Invalid, Read};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TableFile {
    takes_any_flag: String,
    takes_source_globs: String,
    needs_more_words: String,
    no_prefix: Vec<String>,
    kinds: HashMap<String, entry::Kind>,
    /// Lists of flags that entries include as `@name`.
    flags: HashMap<String, String>,
    /// Lists of the ways to start a tool, which commands include as `@name tool`.
    launchers: HashMap<String, Vec<String>>,
    programs: Vec<Program>,
}

struct Table {
    takes_any_flag: HashSet<String>,
    takes_source_globs: HashSet<String>,
    needs_more_words: HashSet<String>,
    no_prefix: Vec<String>,
    kinds: Kinds,
    flags: HashMap<String, String>,
    launchers: HashMap<String, Vec<String>>,
    programs: Vec<Program>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let file: TableFile = toml::from_str(include_str!("table.toml")).expect("a test reads the table");
    let words = |list: &str| list.split_whitespace().map(str::to_owned).collect();
    Table {
        takes_any_flag: words(&file.takes_any_flag),
        takes_source_globs: words(&file.takes_source_globs),
        needs_more_words: words(&file.needs_more_words),
        no_prefix: file.no_prefix,
        kinds: file.kinds.into_iter().map(|(name, kind)| (name, Arc::new(kind))).collect(),
        flags: file.flags,
        launchers: file.launchers,
        programs: file.programs,
    }
});

static BUILT_IN: LazyLock<Programs> = LazyLock::new(|| Programs(Arc::default()).with_valid(&TABLE.programs));

/// The entries for one command, such as `git log`. A command that only leads to others, such as `uv`, may have none.
#[derive(Clone, Debug, Default)]
struct Command {
    entries: Vec<Arc<Program>>,
    /// They are compiled when they are first needed, because a hook starts anew for each call.
    usages: OnceLock<Vec<Usage>>,
}

#[derive(Clone, Debug)]
pub struct Programs(Arc<HashMap<String, Command>>);

impl Programs {
    pub fn built_in() -> &'static Self {
        &BUILT_IN
    }

    /// Returns this table with more entries.
    pub fn with(&self, programs: &[Program]) -> Read<Self> {
        for (index, program) in programs.iter().enumerate() {
            compile(program)
                .map_err(|(field, why)| Invalid::at(&format!("/programs/{index}/{field}"), why))?;
        }
        Ok(self.clone().with_valid(programs))
    }

    fn with_valid(mut self, programs: &[Program]) -> Self {
        for program in programs.iter().cloned().map(Arc::new) {
            for name in program.commands.iter().flat_map(|command| spellings(command)) {
                let commands = Arc::make_mut(&mut self.0);
                for (space, _) in name.match_indices(' ') {
                    if !commands.contains_key(&name[..space]) {
                        commands.insert(name[..space].to_owned(), Command::default());
                    }
                }
                let command = commands.entry(name).or_default();
                command.entries.push(program.clone());
                command.usages.take();
            }
        }
        self
    }

    fn usages(&self, command: &str) -> Option<&[Usage]> {
        let Command { entries, usages } = self.0.get(command)?;
        Some(usages.get_or_init(|| {
            let mut usages = Vec::<Usage>::new();
            for program in entries {
                let extends = |known: &Usage| program.operands.is_none() && known.effect == program.effect;
                let added = match usages.iter().any(extends) {
                    true => {
                        usages.iter_mut().filter(|it| extends(it)).try_for_each(|it| add_flags(it, program))
                    }
                    false => compile(program).map(|usage| usages.push(usage)),
                };
                // Every entry has been compiled once already. Without usages, a command is not understood.
                if added.is_err() {
                    return Vec::new();
                }
            }
            usages
        }))
    }
}

/// The field of an entry that is wrong, and why.
type EntryError = (&'static str, String);

fn compile(program: &Program) -> Result<Usage, EntryError> {
    let mut usage = Usage::new(program.effect);
    add_flags(&mut usage, program)?;
    let operands = program.operands.as_deref().unwrap_or_default();
    usage.add_operands(operands, &TABLE.kinds).map_err(|why| ("operands", why))?;
    Ok(usage)
}

fn add_flags(usage: &mut Usage, program: &Program) -> Result<(), EntryError> {
    let flags = program.flags.iter().flat_map(|flags| flags.split_whitespace());
    let flags =
        flags.map(|spec| spec.strip_prefix('@').and_then(|it| TABLE.flags.get(it)).map_or(spec, |list| list));
    usage.add_flags(&flags.collect::<Vec<_>>().join(" "), &TABLE.kinds).map_err(|why| ("flags", why))
}

/// The command with single spaces, once for each of its launchers.
fn spellings(command: &str) -> Vec<String> {
    let command = command.split_whitespace().collect::<Vec<_>>().join(" ");
    let launched = command.strip_prefix('@').and_then(|rest| rest.split_once(' '));
    match launched.and_then(|(name, tool)| Some((TABLE.launchers.get(name)?, tool))) {
        Some((launchers, tool)) => launchers.iter().map(|launcher| format!("{launcher}{tool}")).collect(),
        None => vec![command],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_and_all_of_its_patterns_compile() {
        Programs(Arc::default()).with(&TABLE.programs).unwrap();
        let accepting = TABLE.kinds.values().filter(|kind| kind.accepts("test")).count();
        assert!(accepting > 0 && accepting < TABLE.kinds.len());
        assert!(Programs::built_in().0.keys().all(|command| !command.contains('@')));
    }
}
