//! What askd knows about programs. The knowledge is data, in `table.toml`, and a policy can add to it.

mod arguments;
mod entry;
mod judge;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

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

static BUILT_IN: LazyLock<Programs> =
    LazyLock::new(|| Programs(Arc::default()).with(&TABLE.programs).expect("a test reads the table"));

/// The usages of each command, such as `git log`. A command that only leads to others, such as `uv`, may have none.
#[derive(Clone, Debug)]
pub struct Programs(Arc<HashMap<String, Vec<Arc<Usage>>>>);

impl Programs {
    pub fn built_in() -> &'static Self {
        &BUILT_IN
    }

    /// Returns this table with more entries.
    pub fn with(&self, programs: &[Program]) -> Read<Self> {
        let mut table = self.clone();
        for (index, program) in programs.iter().enumerate() {
            let invalid = |field: &str, reason| Invalid::at(&format!("/programs/{index}/{field}"), reason);
            let flags = program.flags.iter().flat_map(|flags| flags.split_whitespace());
            let flags = flags.map(|spec| {
                spec.strip_prefix('@').and_then(|it| TABLE.flags.get(it)).map_or(spec, |list| list)
            });
            let flags = flags.collect::<Vec<_>>().join(" ");
            let add_flags =
                |usage: &mut Usage| usage.add_flags(&flags, &TABLE.kinds).map_err(|it| invalid("flags", it));
            let mut usage = Usage::new(program.effect);
            add_flags(&mut usage)?;
            let operands = program.operands.as_deref();
            usage
                .add_operands(operands.unwrap_or_default(), &TABLE.kinds)
                .map_err(|it| invalid("operands", it))?;

            let usage = Arc::new(usage);
            for command in program.commands.iter().flat_map(|command| spellings(command)) {
                let commands = Arc::make_mut(&mut table.0);
                for (space, _) in command.match_indices(' ') {
                    commands.entry(command[..space].to_owned()).or_default();
                }
                let usages = commands.entry(command).or_default();
                let extends = |known: &Arc<Usage>| operands.is_none() && known.effect == program.effect;
                if usages.iter().any(extends) {
                    usages
                        .iter_mut()
                        .filter(|it| extends(it))
                        .try_for_each(|it| add_flags(Arc::make_mut(it)))?;
                } else {
                    usages.push(usage.clone());
                }
            }
        }
        Ok(table)
    }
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
        let accepting = TABLE.kinds.values().filter(|kind| kind.accepts("test")).count();
        assert!(accepting > 0 && accepting < TABLE.kinds.len());
        assert!(Programs::built_in().0.keys().all(|command| !command.contains('@')));
    }
}
