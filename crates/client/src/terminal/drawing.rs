//! An ask, drawn whole.

use askd_core::json::Json;
use askd_core::model::ask::State;
use askd_core::model::string_enum::StringEnum as _;
use askd_core::present::{self, Change, DiffLine, Field, Question, Shown, Value, View};

use super::line::{Line, Style};
use super::record::{Ask, Record, since, until};
use super::sheet::Sheet;
use super::votes;

/// Deeper fields are counted instead of indented, or the margin would take the whole row.
const MAX_INDENT: usize = 10;

pub(super) fn heading(ask: &Ask) -> Line {
    let brief = &ask.brief;
    let (style, state) = match ask.state {
        State::Pending => (Style::Warning, format!("pending, {} left", until(brief.expires_at))),
        State::Approved | State::Consumed => (Style::Good, ask.state.as_str().to_owned()),
        State::Denied | State::Expired => (Style::Bad, ask.state.as_str().to_owned()),
    };
    Line::of(Style::Strong, &format!("Ask {}", ask.short_id()))
        .and(Style::Plain, &format!(" from {}, {} ago: ", brief.agent, since(brief.created_at)))
        .and(style, &state)
}

/// The heading, the body and the warnings.
pub(super) fn whole(ask: &Ask) -> Sheet {
    let mut sheet = Sheet::new();
    body(sheet.line(heading(ask)).gap(), ask);
    let warnings = warnings(ask);
    if !warnings.is_empty() {
        sheet.gap();
    }
    for warning in warnings {
        sheet.line(warning);
    }
    sheet
}

/// What to know before answering, who is still needed included.
pub(super) fn warnings(ask: &Ask) -> Vec<Line> {
    let is_pending = ask.state == State::Pending;
    let edited =
        ask.editor().filter(|_| is_pending).map(|by| format!("This is the action as {by} edited it."));
    let warnings = ask
        .shown
        .size
        .warnings()
        .into_iter()
        .chain(edited)
        .chain(votes::agreement(ask).filter(|_| is_pending));
    let standing = ask.record().standing().filter(|_| is_pending);
    warnings
        .map(|warning| Line::of(Style::Warning, &format!("! {warning}")))
        .chain(standing.map(|standing| Line::of(Style::Strong, &standing)))
        .collect()
}

/// What is bound, then the agent's claims, then what has become of it.
pub(super) fn body(sheet: &mut Sheet, ask: &Ask) {
    let record = ask.record();
    action(sheet, &ask.brief.name, &ask.shown);
    sheet.section("binding", fields(&present::fields(&ask.binding.to_json())));
    if record.edit().is_some() {
        let by = ask.editor().unwrap_or("An approver");
        sheet.gap().line(Line::of(Style::Warning, &format!("{by} changed what the agent asked for:")));
        sheet.section("edit", diff(&present::edit_diff(ask.requested(), ask.arguments())));
    }
    sheet.essential_rows = sheet.rows.len();
    votes::draw(sheet, record);

    let effect = record.part("action").and_then(|action| action.optional("effect"));
    let claims =
        [("title", record.optional("title")), ("detail", record.optional("detail")), ("effect", effect)];
    let metadata = record.part("metadata").map(|it| present::fields(it.0)).unwrap_or_default();
    if !metadata.is_empty() || claims.iter().any(|(_, text)| text.is_some()) {
        sheet.gap().line(Line::of(Style::Faint, "In the agent's own words, which may not be true:"));
        blocks(sheet, &claims);
        sheet.section("metadata", fields(&metadata));
    }
    if ask.state != State::Pending {
        aftermath(sheet.gap(), ask);
    }
}

fn prose(line: &str) -> Line {
    Line::of(Style::Plain, line)
}

fn blocks(sheet: &mut Sheet, texts: &[(&str, Option<&str>)]) {
    for (label, text) in texts.iter().filter_map(|(label, text)| Some((label, (*text)?))) {
        sheet.block(label, text, prose);
    }
}

fn aftermath(sheet: &mut Sheet, ask: &Ask) {
    let record = ask.record();
    sheet.line(Line::of(Style::Plain, &format!("It {}", record.fate())));
    if record.optional("erased_at").is_some() {
        sheet.line(Line::of(Style::Warning, "Its arguments and text have since been erased."));
    }
    if let Some(answer) = record.part("answer") {
        choices(sheet, answer);
        blocks(sheet, &[("grant", answer.optional("grant_id"))]);
    }
    if let Some(outcome) = record.part("outcome") {
        blocks(sheet, &[("outcome", outcome.optional("status")), ("note", outcome.optional("note"))]);
    }
}

/// The answers to questions, or a plan's mode, in an answer or a vote.
pub(super) fn choices(sheet: &mut Sheet, answer: Record<'_>) {
    sheet.section("answers", answer.items("answers").iter().flat_map(|it| fields(&present::fields(it))));
    blocks(sheet, &[("mode", answer.optional("mode"))]);
}

pub(super) fn edit(sheet: &mut Sheet, ask: &Ask, edited: &Json<'_>) {
    sheet.section("edit", diff(&present::edit_diff(ask.arguments(), edited)));
}

pub(super) fn action(sheet: &mut Sheet, name: &str, shown: &Shown) {
    let plain = |text: &String| Line::default().and_code(Style::Plain, text);
    sheet.section("action", [Line::of(Style::Strong, name)]);
    match &shown.view {
        View::Command { line, cwd } => {
            sheet
                .block("command", line, |it| Line::default().and_code(Style::Strong, it))
                .section("directory", cwd.as_ref().map(plain));
        }
        View::Edit { path, diffs } => {
            sheet.section("file", path.as_ref().map(plain));
            for one in diffs {
                sheet.section("change", diff(&one.lines)).section("with", fields(&one.fields));
            }
        }
        View::Plan { markdown, modes: offered } => {
            let style = |line: &str| if line.starts_with('#') { Style::Strong } else { Style::Plain };
            modes(sheet.block("plan", markdown, |line| Line::of(style(line), line)), offered);
        }
        View::Questions(questions) => questions.iter().for_each(|one| question(sheet, one)),
        View::Fields => {}
    }
    sheet.section("arguments", fields(&shown.fields));
}

pub(super) fn modes(sheet: &mut Sheet, modes: &[String]) {
    sheet.section("modes", modes.iter().enumerate().map(|(at, mode)| numbered(at, mode)));
}

fn numbered(index: usize, label: &str) -> Line {
    Line::of(Style::Key, &format!("{}. ", index + 1)).and(Style::Plain, label)
}

pub(super) fn question(sheet: &mut Sheet, question: &Question) {
    let options = question.options.iter().enumerate().map(|(at, option)| {
        let description = option.description.as_ref().map(|text| format!(" ({text})"));
        numbered(at, &option.label).and(Style::Faint, &description.unwrap_or_default())
    });
    sheet.section("question", [Line::of(Style::Strong, &question.header)]);
    sheet.block("", &question.question, prose);
    sheet.section(if question.multi_select { "any of" } else { "one of" }, options);
    let label = if question.options.is_empty() { "answer in" } else { "or" };
    sheet.section(label, question.allow_other.then(|| Line::of(Style::Faint, "your own words")));
}

fn diff(lines: &[DiffLine]) -> impl Iterator<Item = Line> {
    lines.iter().flat_map(|line| {
        let style = match line.change {
            Change::Same => Style::Plain,
            Change::Removed => Style::Bad,
            Change::Added => Style::Good,
            Change::Header => Style::Key,
        };
        let remark = line.no_newline.then(|| Line::of(Style::Faint, r"\ no newline at the end"));
        std::iter::once(Line::of(style, line.change.sign()).and_code(style, &line.text)).chain(remark)
    })
}

fn fields(fields: &[Field]) -> Vec<Line> {
    let mut lines = Vec::new();
    members(&mut lines, fields, 0);
    lines
}

fn members(lines: &mut Vec<Line>, fields: &[Field], depth: usize) {
    for Field { key, value } in fields {
        member(lines, &format!("{}:", present::key(key)), value, depth);
    }
}

/// A string is in quotes, or else each of its lines is behind `|`, so that none can pass for another field.
fn member(lines: &mut Vec<Line>, name: &str, value: &Value, depth: usize) {
    let margin = |depth: usize| match depth {
        ..=MAX_INDENT => Line::default().pad(2 * depth),
        _ => Line::default().pad(2 * MAX_INDENT).and(Style::Faint, &format!("(level {depth}) ")),
    };
    let start = margin(depth).and(Style::Key, name);
    match value {
        Value::Literal(literal) => lines.push(start.pad(1).and(Style::Strong, literal)),
        Value::Text(text) if !text.contains('\n') => {
            let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
            lines.push(start.and(Style::Plain, " \"").and(Style::Plain, &escaped).and(Style::Plain, "\""));
        }
        Value::Text(text) => {
            lines.push(start);
            lines.extend(
                text.split('\n')
                    .map(|it| margin(depth + 1).and(Style::Faint, "| ").and_code(Style::Plain, it)),
            );
        }
        Value::List(items) => {
            lines.push(start);
            items.iter().for_each(|item| member(lines, "-", item, depth + 1));
        }
        Value::Fields(inner) => {
            lines.push(start);
            members(lines, inner, depth + 1);
        }
    }
}
