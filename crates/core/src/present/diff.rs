//! Line-by-line diffs. No line is left out, because an approval also covers an edit's unchanged lines.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::shape::{Piece, Source};
use super::{Field, json};
use crate::json::Walk;

/// The limits on the work of matching lines. Past either limit a diff is still correct, but it shows some unchanged
/// lines as replaced.
const TIME_TO_MATCH: Duration = Duration::from_millis(200);
const MAX_LINES_TO_MATCH: usize = 10_000;

#[derive(Debug, PartialEq)]
pub struct Diff<'a> {
    pub lines: DiffLines,
    /// The other fields of this edit, if it is one of several in a list.
    pub fields: Vec<Field<'a>>,
}

/// A diff can have millions of short lines, so they share one string.
#[derive(Debug, Default, PartialEq)]
pub struct DiffLines {
    /// Each line's text, followed by a newline.
    text: String,
    /// Each line's `change` and `no_newline`.
    marks: Vec<(Change, bool)>,
}

impl DiffLines {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = DiffLine<'_>> + Clone {
        let mut texts = self.text.split('\n');
        self.marks.iter().map(move |&(change, no_newline)| DiffLine {
            change,
            text: texts.next().unwrap_or_default(),
            no_newline,
        })
    }
}

impl<'a> Extend<DiffLine<'a>> for DiffLines {
    fn extend<I: IntoIterator<Item = DiffLine<'a>>>(&mut self, lines: I) {
        for DiffLine { change, text, no_newline } in lines {
            self.text.extend([text, "\n"]);
            self.marks.push((change, no_newline));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DiffLine<'a> {
    pub change: Change,
    /// The line's text, without its sign and its newline.
    pub text: &'a str,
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
pub fn edit_diff(original: &impl Walk, edited: &impl Walk) -> DiffLines {
    compare(&json::outline(original), &json::outline(edited), Instant::now() + TIME_TO_MATCH)
}

pub(super) fn all(pieces: Vec<Piece<'_>>) -> Vec<Diff<'_>> {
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

fn compare<'a>(old: &'a str, new: &'a str, deadline: Instant) -> DiffLines {
    // Most edits replace one fragment of a line with another, so a missing newline on both sides is not worth pointing
    // out.
    let are_fragments = [old, new].iter().all(|side| !side.is_empty() && !side.ends_with('\n'));
    let mut lines = DiffLines { text: String::with_capacity(old.len() + new.len() + 2), marks: Vec::new() };
    let [mut old, new] = [old, new].map(|side| {
        side.split_inclusive('\n')
            .map(move |line| if are_fragments { line.trim_end_matches('\n') } else { line })
    });

    let mut add = |change, texts: &mut dyn Iterator<Item = &'a str>| {
        lines.extend(texts.map(|text| DiffLine {
            change,
            text: text.trim_end_matches('\n'),
            no_newline: !are_fragments && !text.ends_with('\n'),
        }));
    };

    let head = old.clone().zip(new.clone()).take_while(|(a, b)| a == b).count();
    let [old_left, new_left] = [&old, &new].map(|side| side.clone().count() - head);
    let from_ends = old.clone().rev().zip(new.clone().rev()).take(old_left.min(new_left));
    let tail = from_ends.take_while(|(a, b)| a == b).count();

    add(Change::Same, &mut old.by_ref().take(head));
    let (mut before, mut after) = (old.by_ref().take(old_left - tail), new.skip(head).take(new_left - tail));
    if old_left + new_left - 2 * tail > MAX_LINES_TO_MATCH || Instant::now() > deadline {
        add(Change::Removed, &mut before);
        add(Change::Added, &mut after);
    } else {
        let (before, after) = (Vec::from_iter(before), Vec::from_iter(after));
        for step in capture_diff_slices_deadline(Algorithm::Myers, &before, &after, Some(deadline)) {
            match step.as_tag_tuple() {
                (DiffTag::Equal, same, _) => add(Change::Same, &mut before[same].iter().copied()),
                (_, removed, added) => {
                    add(Change::Removed, &mut before[removed].iter().copied());
                    add(Change::Added, &mut after[added].iter().copied());
                }
            }
        }
    }
    add(Change::Same, &mut old);
    lines
}

/// Classifies the lines of a patch. A line's sign and text together are the line as it was sent, so a wrong guess here
/// changes only a colour.
fn read_patch(patch: &str) -> DiffLines {
    let lines: Vec<&str> = patch.split_terminator('\n').collect();
    let names_files = |at: usize| {
        matches!(lines.get(at..at + 3), Some([old, new, hunk])
            if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@"))
    };
    let mut read = DiffLines::default();
    read.extend(lines.iter().enumerate().map(|(at, line)| {
        let change = match line.as_bytes().first() {
            _ if names_files(at) || at.checked_sub(1).is_some_and(names_files) => Change::Header,
            Some(b' ') => Change::Same,
            Some(b'-') => Change::Removed,
            Some(b'+') => Change::Added,
            _ => Change::Header,
        };
        DiffLine { change, text: &line[change.sign().len()..], no_newline: false }
    }));
    read
}
