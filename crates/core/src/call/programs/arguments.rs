//! Turns a program's arguments into the paths that it reads and writes.

use super::TABLE;
use super::entry::{Kind, Role};
use crate::call::part::{Doubt, Part, quote};
use crate::call::path::{self, WILDCARDS};
use crate::call::word::{Expansion, Word};

/// Whether this is a device that anything may use.
pub fn is_device(path: &str) -> bool {
    matches!(path, "/dev/null" | "/dev/stdout" | "/dev/stderr")
}

/// Records what a word of this kind makes a part do. The paths stay relative.
pub(super) fn record(part: &mut Part, word: &Word, kind: &Kind) {
    let (text, is_glob) = (word.text.as_str(), word.expansion == Expansion::Glob);
    // Many programs read more arguments from the file in `@file`.
    let names_argument_file = text.starts_with('@') && matches!(kind.role, Role::Read | Role::Write);
    if word.expansion == Expansion::Output && kind.role != Role::Printed {
        doubt_word(part, word);
    } else if !kind.accepts(text) || (is_glob && kind.has_patterns()) || names_argument_file {
        part.doubt(Doubt::Unlisted(text.to_owned()));
    }
    match kind.role {
        _ if is_device(text) => {}
        Role::Read => part.reads.push(text.to_owned()),
        Role::Write => part.writes.push(text.to_owned()),
        Role::List => part.reads.push(path::fixed_start(text).to_owned()),
        Role::Paths => {
            let pieces = text.split([':', ')']).map(|piece| piece.trim_start_matches(['!', '^']));
            part.reads.extend(pieces.filter(|piece| !piece.is_empty()).map(str::to_owned));
            // In a git pathspec, a wildcard also stands for the dot of a hidden file.
            part.reads.extend(if text.contains(WILDCARDS) && !is_glob {
                filtered_paths(text)
            } else {
                Vec::new()
            });
        }
        Role::Filter => part.reads.extend(filtered_paths(text)),
        Role::Dir => part.dir = part.dir.as_ref().map(|dir| path::join(dir, text)),
        _ if is_glob && !text.starts_with('-') => part.reads.push(path::fixed_start(text).to_owned()),
        _ => {}
    }
}

pub(super) fn doubt_word(part: &mut Part, word: &Word) {
    part.doubt(Doubt::NotUnderstood(format!("{} is only known when it runs", quote(&word.text))));
}

/// The names that a search's filter may pick out. One that only chooses a type of source file, or that excludes files,
/// picks out none.
pub fn filtered_paths(filter: &str) -> Vec<String> {
    if TABLE.kinds["source_filter"].accepts(filter) {
        return Vec::new();
    }
    let filter = match (filter.find('{'), filter.rfind('}')) {
        (Some(open), Some(close)) if open < close => format!("{}*{}", &filter[..open], &filter[close + 1..]),
        _ => filter.to_owned(),
    };
    let globs = filter.split([' ', ',']).filter(|glob| !glob.is_empty() && !glob.starts_with('!'));
    let mut paths = Vec::new();
    for glob in globs.map(|glob| glob.trim_start_matches('/').replace('\\', "")) {
        let name = glob.rsplit('/').next().unwrap_or_default();
        let folder = &glob[..glob.len() - name.len()];
        if name.starts_with(WILDCARDS) {
            // The wildcard may stand for a leading dot.
            paths.push(format!("{folder}.*{}", name.trim_start_matches(['*', '?'])));
        }
        paths.push(glob);
    }
    paths
}

/// The paths that a word may name, for a program that askd does not know.
pub(super) fn possible_paths(word: &str) -> impl Iterator<Item = &str> {
    let attached =
        word.strip_prefix('-').filter(|flag| !flag.starts_with('-')).and_then(|flag| flag.get(1..));
    let is_web = word.starts_with("http://") || word.starts_with("https://");
    // Go writes `./...` for all the packages under a folder.
    let pieces =
        word.strip_suffix("/...").unwrap_or(word).split(['=', ':', '@', ',']).filter(move |_| !is_web);
    pieces.chain(attached.filter(|value| value.contains(['/', '.']))).filter(|piece| {
        let is_name = !piece.is_empty() && !piece.starts_with('-') && !piece.contains(char::is_whitespace);
        !is_device(piece) && (is_name || piece.starts_with(['/', '~']) || piece.contains("../"))
    })
}
