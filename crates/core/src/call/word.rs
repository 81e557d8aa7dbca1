//! One word of a command.

/// How much is known of what a word becomes when the command runs, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Expansion {
    Literal,
    /// It becomes the names of the files that match it.
    Glob,
    /// It stays one word, and holds another command's output or exit status.
    Output,
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) struct Word {
    /// The word without its quotes. Anything that is not expanded stays as it was written.
    pub(super) text: String,
    pub(super) expansion: Expansion,
}

impl Word {
    pub(super) fn literal(text: &str) -> Self {
        Self { text: text.to_owned(), expansion: Expansion::Literal }
    }

    /// The variable's name, if the word has the form `NAME=value`.
    pub(super) fn assigned_name(&self) -> Option<&str> {
        let (name, _) = self.text.split_once('=')?;
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then_some(name)
    }
}
