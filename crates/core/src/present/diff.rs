//! Line-by-line diffs. No line is left out, because an approval also covers an edit's unchanged lines.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::shape::{Piece, Source};
use super::{Field, json};
use crate::json::Json;

/// The limits on the work of matching lines. Past either limit a diff is still correct, but it shows some unchanged
/// lines as replaced.
const TIME_TO_MATCH: Duration = Duration::from_millis(200);
const MAX_LINES_TO_MATCH: usize = 10_000;

#[derive(Debug, PartialEq)]
pub struct Diff {
    pub lines: Vec<DiffLine>,
    /// The other fields of this edit, if it is one of several in a list.
    pub fields: Vec<Field>,
}

#[derive(Debug, PartialEq)]
pub struct DiffLine {
    pub change: Change,
    /// The line's text, without its sign and its newline.
    pub text: String,
    /// Whether this is the last line of its side and has no newline, while the other side does not end that way.
    pub no_newline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Same,
    Removed,
    Added,
    /// A line of a patch that is not content, such as `@@ -1 +1 @@`.
    Header,
}

impl Change {
    pub fn sign(self) -> &'static str {
        match self {
            Self::Same => " ",
            Self::Removed => "-",
            Self::Added => "+",
            Self::Header => "",
        }
    }
}

/// Compares the arguments that the agent requested with the edited ones that would be approved instead.
pub fn edit_diff(original: &Json<'_>, edited: &Json<'_>) -> Vec<DiffLine> {
    compare(&json::outline(original), &json::outline(edited), Instant::now() + TIME_TO_MATCH)
}

pub(super) fn all(pieces: Vec<Piece<'_>>) -> Vec<Diff> {
    let deadline = Instant::now() + TIME_TO_MATCH;
    let diff = |Piece { source, rest }| {
        let lines = match source {
            Source::Pair { old, new } => compare(old, new, deadline),
            Source::Patch(patch) => read_patch(patch),
        };
        Diff { lines, fields: rest.fields() }
    };
    pieces.into_iter().map(diff).collect()
}

fn compare(old: &str, new: &str, deadline: Instant) -> Vec<DiffLine> {
    // Most edits replace one fragment of a line with another, so a missing newline on both sides is not worth pointing
    // out.
    let are_fragments = [old, new].iter().all(|side| !side.is_empty() && !side.ends_with('\n'));
    let [old, new] = [old, new].map(|side| match are_fragments {
        true => side.split('\n').collect::<Vec<_>>(),
        false => side.split_inclusive('\n').collect(),
    });
    let mut lines = Vec::new();
    let mut add = |change, texts: &[&str]| {
        lines.extend(texts.iter().map(|text| DiffLine {
            change,
            text: text.trim_end_matches('\n').to_owned(),
            no_newline: !are_fragments && !text.ends_with('\n'),
        }));
    };

    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (before, after) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    add(Change::Same, &old[..head]);
    if before.len() + after.len() > MAX_LINES_TO_MATCH || Instant::now() > deadline {
        add(Change::Removed, before);
        add(Change::Added, after);
    } else {
        for step in capture_diff_slices_deadline(Algorithm::Myers, before, after, Some(deadline)) {
            match step.as_tag_tuple() {
                (DiffTag::Equal, same, _) => add(Change::Same, &before[same]),
                (_, removed, added) => {
                    add(Change::Removed, &before[removed]);
                    add(Change::Added, &after[added]);
                }
            }
        }
    }
    add(Change::Same, &old[old.len() - tail..]);
    lines
}

/// Classifies the lines of a patch. A line's sign and text together are the line as it was sent, so a wrong guess here
/// changes only a colour.
fn read_patch(patch: &str) -> Vec<DiffLine> {
    let lines: Vec<&str> = patch.split_terminator('\n').collect();
    let names_files = |at: usize| {
        matches!(lines.get(at..at + 3), Some([old, new, hunk])
            if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@"))
    };
    let read = |(at, line): (usize, &&str)| {
        let change = match line.as_bytes().first() {
            _ if names_files(at) || at.checked_sub(1).is_some_and(names_files) => Change::Header,
            Some(b' ') => Change::Same,
            Some(b'-') => Change::Removed,
            Some(b'+') => Change::Added,
            _ => Change::Header,
        };
        DiffLine { change, text: line[change.sign().len()..].to_owned(), no_newline: false }
    };
    lines.iter().enumerate().map(read).collect()
}
