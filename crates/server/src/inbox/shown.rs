//! An action's arguments, shown for what they are: a command, a diff, a plan, questions or fields.

use std::ops::Range;

use askd_core::json::{Json, JsonText};
use askd_core::model::{Kind, Selection};
use askd_core::present::{self, Change, DiffLine, DiffLines, Field, Question, Shown, Value, View};
use maud::{Markup, html};

use super::markdown;
use super::text::{BoundedWriter, Flow};

/// Deeper values are shown as a flat list, since each level of a table takes width from the next.
const TABLE_DEPTH: usize = 2;
/// This many arguments are shown however large those before them are.
const ALWAYS_SHOWN_FIELDS: usize = 64;
/// Changes within a line are looked for in this many lines of a diff, which is more than a page can show.
const COMPARED_LINES: usize = 20_000;

/// Renders every argument of an action, read-only.
pub(super) fn action(kind: Kind, name: &str, arguments: &JsonText) -> Markup {
    self::arguments(&mut BoundedWriter::new(), &present::action(kind, name, &arguments.to_json()), false)
}

/// Renders an action's arguments. If `is_open` is true, questions and modes can be filled in.
pub(super) fn arguments(writer: &mut BoundedWriter, shown: &Shown, is_open: bool) -> Markup {
    html! { (writer.without_spending(|writer| view(writer, shown, is_open))) (fields(writer, &shown.fields)) }
}

fn view(writer: &mut BoundedWriter, shown: &Shown, is_open: bool) -> Markup {
    html! {
        @match &shown.view {
            View::Command { line, cwd } => div.command {
                @if let Some(cwd) = cwd { p.cwd { "in " (writer.line(cwd)) } }
                pre dir="ltr" { code { (writer.text(line, Flow::Command)) } }
            },
            View::Edit { path, diffs } => div.file {
                @let count = |change| diffs.iter().flat_map(|it| it.lines.iter()).filter(|it| it.change == change).count();
                p.path {
                    @if let Some(path) = path { span dir="ltr" { (writer.line(path)) } }
                    span.tally { ins { "+" (count(Change::Added)) } " " del { "−" (count(Change::Removed)) } }
                }
                (writer.each(diffs.iter(), "more edits", |writer, it| html! {
                    (diff(writer, &it.lines)) (fields(writer, &it.fields))
                }))
            },
            View::Plan { markdown, modes } => {
                (markdown::plan(writer, markdown))
                @if !modes.is_empty() { (self::modes(writer, modes, is_open)) }
            },
            View::Questions(questions) => {
                @for (index, it) in questions.iter().enumerate() { (question(writer, index, it, is_open)) }
            },
            View::Fields => { @if shown.fields.is_empty() { p.none { "No arguments" } } },
        }
    }
}

pub(super) fn diff(writer: &mut BoundedWriter, lines: &DiffLines) -> Markup {
    let mut changed = changed_ranges(&Vec::from_iter(lines.iter().take(COMPARED_LINES))).into_iter();
    let line = |writer: &mut BoundedWriter, line: DiffLine| {
        let text = html! {
            @if let Some(Range { start, end }) = changed.next().flatten() {
                (writer.text(&line.text[..start], Flow::Code))
                mark { (writer.text(&line.text[start..end], Flow::Code)) }
                (writer.text(&line.text[end..], Flow::Code))
            } @else {
                (writer.text(line.text, Flow::Code))
            }
            @if line.no_newline { span.aside { "no newline at the end" } }
        };
        match line.change {
            Change::Added => html! { ins { (text) } },
            Change::Removed => html! { del { (text) } },
            Change::Same => html! { div { (text) } },
            Change::Header => html! { div.hunk { (text) } },
        }
    };
    html! { div.diff dir="ltr" { (writer.each(lines.iter(), "more lines", line)) } }
}

/// Returns the range of each line that differs from its counterpart. A line has a counterpart only if its run replaces
/// a run of equal length.
fn changed_ranges(lines: &[DiffLine]) -> Vec<Option<Range<usize>>> {
    let runs: Vec<_> = lines.chunk_by(|a, b| a.change == b.change).collect();
    let mut marked = Vec::with_capacity(lines.len());
    for (index, run) in runs.iter().enumerate() {
        let other = match run[0].change {
            Change::Removed => runs.get(index + 1).filter(|next| next[0].change == Change::Added),
            Change::Added => runs[..index].last().filter(|last| last[0].change == Change::Removed),
            Change::Same | Change::Header => None,
        };
        let other = other.filter(|other| other.len() == run.len());
        let highlight = |(at, line): (usize, &DiffLine)| differing(line.text, other?[at].text);
        marked.extend(run.iter().enumerate().map(highlight));
    }
    marked
}

/// Returns the range of `text` that differs from `other`. It works only on ASCII, which can be split anywhere, and only
/// if the two have enough in common for a highlight to help.
fn differing(text: &str, other: &str) -> Option<Range<usize>> {
    if !text.is_ascii() {
        return None;
    }
    let start = text.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let from_ends = text.bytes().skip(start).rev().zip(other.bytes().skip(start).rev());
    let end = text.len() - from_ends.take_while(|(a, b)| a == b).count();
    Some(start..end).filter(|part| !part.is_empty() && 3 * part.len() < 2 * text.trim_start().len())
}

pub(super) fn fields(writer: &mut BoundedWriter, fields: &[Field]) -> Markup {
    html! { @if !fields.is_empty() { (table(writer, fields, 0)) } }
}

fn table(writer: &mut BoundedWriter, fields: &[Field], depth: usize) -> Markup {
    let row = |writer: &mut BoundedWriter, field: &Field| {
        html! { dl { dt { (writer.line(field.key)) } dd { (value(writer, field.value, depth + 1)) } } }
    };
    let (always_shown, rest) =
        fields.split_at(if depth == 0 { fields.len().min(ALWAYS_SHOWN_FIELDS) } else { 0 });
    html! {
        div.fields.deep[depth >= TABLE_DEPTH] {
            @for field in always_shown { (row(writer, field)) }
            (writer.each(rest.iter(), "more fields", row))
        }
    }
}

fn value(writer: &mut BoundedWriter, value: &Json<'_>, depth: usize) -> Markup {
    html! {
        @match &Value::of(value) {
            Value::Text(text) if text.contains('\n') => pre.lines { (writer.text(text, Flow::Prose)) },
            Value::Text(text) => span.string { (writer.line(text)) },
            Value::Literal(literal) => span.literal { (writer.text(literal, Flow::Line)) },
            Value::Fields(fields) => (table(writer, fields, depth)),
            Value::List(items) => div.items {
                (writer.each(items.iter(), "more items", |writer, item| html! {
                    div { (self::value(writer, item, depth + 1)) }
                }))
            },
        }
    }
}

/// Encodes text for an attribute that the script sends back. It uses JSON, because HTML would alter a NUL or a carriage
/// return.
pub(super) fn json_attribute(text: &str) -> String {
    present::pretty(&Json::string(text))
}

fn question(writer: &mut BoundedWriter, index: usize, question: &Question, is_open: bool) -> Markup {
    let name = format!("question-{index}");
    let kind = if question.multi_select { "checkbox" } else { "radio" };
    html! {
        fieldset.question data-header=(json_attribute(&question.header)) data-pointer={ "/answers/" (index) }
            disabled[!is_open] {
            legend {
                span.badge { (writer.line(&question.header)) }
                span.prose { (writer.text(&question.question, Flow::Prose)) }
                @if question.multi_select { small.hint { "Choose one or more." } }
            }
            @for option in &question.options {
                label.option {
                    input type=(kind) name=(name) value=(json_attribute(&option.label));
                    span {
                        strong { (writer.line(&option.label)) }
                        @if let Some(description) = &option.description {
                            span.prose.muted { (writer.text(description, Flow::Prose)) }
                        }
                    }
                }
            }
            @if is_open {
                @if question.allow_other {
                    @let label = if question.options.is_empty() { "Your answer" } else { "Something else" };
                    input type="text" name={ (name) "-other" } data-other aria-label=(label) placeholder=(label)
                        dir="auto" autocomplete="off";
                }
                details.note {
                    summary { "Add a note" }
                    input type="text" name={ (name) "-note" } data-note aria-label="Note" dir="auto" autocomplete="off";
                }
            }
        }
    }
}

pub(super) fn answers(writer: &mut BoundedWriter, answers: &[Selection]) -> Markup {
    html! {
        div.action { div.fields { @for answer in answers { dl {
            dt { (writer.line(&answer.header)) }
            dd {
                @for choice in &answer.selected { p { (writer.line(choice)) } }
                @if let Some(note) = &answer.note { p.prose.muted { (writer.text(note, Flow::Prose)) } }
            }
        } } } }
    }
}

fn modes(writer: &mut BoundedWriter, modes: &[String], is_open: bool) -> Markup {
    html! {
        fieldset.modes disabled[!is_open] {
            legend { "Carry it out in mode" }
            @for mode in modes {
                label.option { input type="radio" name="mode" value=(json_attribute(mode)); (writer.line(mode)) }
            }
            label.option { input type="radio" name="mode" value="null" checked[is_open]; span.muted { "No preference" } }
        }
    }
}
