//! One part of a call, which a policy judges by itself.

use super::path;
use crate::model::string_enum::string_enum;

/// The most characters of a part that a sentence quotes.
const QUOTED_CHARS: usize = 120;

string_enum! {
    /// What a part is known to do: only read, edit files, run the project's code, or something else.
    PartEffect { Read = "read", Edit = "edit", Run = "run", Other = "other" }
}

/// Why askd cannot vouch for a part. Each holds the words that explain it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The program's entry in the table does not list this flag or operand.
    Unlisted(String),
    /// What would run cannot be known without running it.
    NotUnderstood(String),
}

/// A simple command, a redirection, an assignment, or the whole call of any other tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The program, `>` or `<` for a redirection, `export` for an assignment, or nothing for a tool.
    pub program: String,
    /// All of its words, without their quotes.
    pub words: Vec<String>,
    /// The names of its flags. `-rf` counts as `-r` and `-f`.
    pub flags: Vec<String>,
    /// The words after the program that are neither flags nor their values. Subcommands come first.
    pub operands: Vec<String>,
    pub assignments: Vec<String>,
    pub redirections: Vec<String>,
    /// The folder that a command runs in. A part that runs no program has none.
    pub dir: Option<String>,
    /// The paths that it reads. They keep any `..`, because a symbolic link can change its meaning.
    pub reads: Vec<String>,
    /// The paths that it writes. For a program that askd does not know, this is every word that may be a path.
    pub writes: Vec<String>,
    pub effect: PartEffect,
    pub doubt: Option<Doubt>,
    /// The leading words that a grant can cover it by, if there are any.
    pub prefix: Option<String>,
}

impl Part {
    pub(super) fn new(program: &str, effect: PartEffect) -> Self {
        let (words, flags, operands, assignments, redirections, reads, writes) = Default::default();
        let (program, dir, doubt, prefix) = (program.to_owned(), None, None, None);
        Self {
            program,
            words,
            flags,
            operands,
            assignments,
            redirections,
            dir,
            reads,
            writes,
            effect,
            doubt,
            prefix,
        }
    }

    pub(super) fn not_understood(cause: impl Into<String>) -> Self {
        Self { doubt: Some(Doubt::NotUnderstood(cause.into())), ..Self::new("", PartEffect::Other) }
    }

    /// Records a doubt, unless there is an earlier one that weighs as much.
    pub(super) fn doubt(&mut self, doubt: Doubt) {
        (self.effect, self.prefix) = (PartEffect::Other, None);
        if self.doubt.is_none() || (self.is_understood() && matches!(doubt, Doubt::NotUnderstood(_))) {
            self.doubt = Some(doubt);
        }
    }

    pub fn is_understood(&self) -> bool {
        !matches!(self.doubt, Some(Doubt::NotUnderstood(_)))
    }

    /// Its folder and the paths that it reads and writes, in normal form.
    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.dir.iter().chain(&self.reads).chain(&self.writes).map(|it| path::normalize(it))
    }

    /// How a sentence names it, such as "`git push`".
    pub fn quoted(&self) -> String {
        let spell = |word: &String| match word.is_empty() || word.contains(char::is_whitespace) {
            true => format!("'{word}'"),
            false => word.clone(),
        };
        match self.words.iter().map(spell).collect::<Vec<_>>().join(" ") {
            text if text.is_empty() => "this call".to_owned(),
            text => quote(&text),
        }
    }
}

/// Shortens an agent's text for a sentence, and marks it as code.
pub fn quote(text: &str) -> String {
    let end = text.char_indices().nth(QUOTED_CHARS).map_or(text.len(), |(end, _)| end);
    format!("`{}{}`", text[..end].replace('`', "'"), if end < text.len() { "…" } else { "" })
}
