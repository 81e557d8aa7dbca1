//! Drawing an ask in full.

use askd_core::api::{GrantChoice, NewAnswer};
use askd_core::json::{Json, JsonText};
use askd_core::model::{Decision, Selection, State, StringEnum};
use askd_core::present::{self, Change, DiffLines, Field, Question, Shown, Tally, Value, View};

use super::ask_view::AskView;
use super::layout::{Layout, Stream};
use super::line::{Line, Style};
use super::{now, time_since, time_until};

/// A deeper field shows its level as a number, because more indentation would take up the whole row.
const MAX_INDENT: usize = 10;

pub(super) fn heading(ask: &AskView) -> Line {
    let (style, state) = match ask.state {
        State::Pending => (Style::Warning, format!("pending, {} left", time_until(ask.expires_at))),
        State::Approved | State::Consumed => (Style::Good, ask.state.as_str().to_owned()),
        State::Denied | State::Expired => (Style::Bad, ask.state.as_str().to_owned()),
    };
    Line::of(Style::Strong, &format!("Ask {}", ask.short_id()))
        .and(Style::Plain, &format!(" from {}, {} ago: ", ask.requested_by, time_since(ask.created_at)))
        .and(style, &state)
}

/// Draws the heading, the body and the warnings.
pub(super) fn whole(ask: &AskView, stream: Stream) -> Layout {
    let mut layout = Layout::streaming(stream);
    body(layout.line(heading(ask)).gap(), ask);
    let warnings = warnings(ask);
    if !warnings.is_empty() {
        layout.gap();
    }
    for warning in warnings {
        layout.line(warning);
    }
    layout
}

/// What a person should know before answering, including whose approval is still needed.
pub(super) fn warnings(ask: &AskView) -> Vec<Line> {
    let warning = |text: String| Line::of(Style::Warning, &format!("! {text}"));
    let mut lines: Vec<_> = ask.size.warnings().into_iter().map(warning).collect();
    if ask.state == State::Pending {
        lines.extend(
            ask.denied_before.as_ref().map(|denial| warning(present::denied_before(denial, ask.created_at))),
        );
        lines.extend(
            ask.escalated.then(|| warning("This has escalated, because it was not decided in time.".into())),
        );
        lines.extend(ask.editor().map(|by| warning(format!("This is the action as {by} edited it."))));
        lines.extend(ask.agreement.clone().map(warning));
        let tally = Tally::of_reply(ask);
        let progress =
            tally.given().into_iter().chain(tally.needed()).reduce(|given, needed| given + " " + &needed);
        lines.extend(progress.map(|progress| Line::of(Style::Strong, &progress)));
    }
    lines
}

/// Draws what an approval would cover, then the votes, the agent's own claims, and how the ask ended.
pub(super) fn body(layout: &mut Layout, ask: &AskView) {
    action(
        layout,
        &ask.action.name,
        &present::action(ask.kind, &ask.action.name, &ask.current().0.to_json()),
    );
    fields(layout, "binding", &present::fields(&ask.binding.to_json()));
    if ask.proposed.is_some() || ask.has_approved_edit() {
        let by = ask.editor().unwrap_or("An approver");
        layout.gap().line(Line::of(Style::Warning, &format!("{by} changed what the agent asked for:")));
        layout.section("edit", diff(&present::edit_diff(&ask.action.arguments, ask.current().0)));
    }
    layout.essential_rows = layout.rows.len();
    votes(layout, ask);

    let effect = ask.action.effect.map(StringEnum::as_str);
    let claims = [("title", ask.title.as_deref()), ("detail", ask.detail.as_deref()), ("effect", effect)];
    let metadata = ask.metadata.to_json();
    let metadata = present::fields(&metadata);
    if !metadata.is_empty() || claims.iter().any(|(_, text)| text.is_some()) {
        layout.gap().line(Line::of(Style::Faint, "In the agent's own words, which may not be true:"));
        blocks(layout, &claims);
        fields(layout, "metadata", &metadata);
    }
    if ask.state != State::Pending {
        ending(layout.gap(), ask);
    }
}

fn blocks(layout: &mut Layout, texts: &[(&str, Option<&str>)]) {
    for (label, text) in texts.iter().filter_map(|(label, text)| Some((label, (*text)?))) {
        layout.block(label, text, Line::plain);
    }
}

/// Draws the rule that routed the ask, and each approval with its reason and choices.
fn votes(layout: &mut Layout, ask: &AskView) {
    let Some(route) = ask.policy_route() else { return };
    layout.gap().line(Line::of(Style::Faint, &present::routed(&route)));
    for why in present::unevaluated(&route).iter().chain(&ask.why) {
        layout.line(Line::of(Style::Warning, why));
    }
    // A single approval that decided the ask is shown as its answer instead.
    if ask.votes.len() == 1 && ask.answer.as_ref().is_some_and(|answer| answer.decision == Decision::Approve)
    {
        return;
    }
    for vote in &ask.votes {
        let details =
            present::circumstances(vote.on_behalf_of.as_deref(), vote.at, vote.reason.as_deref(), now());
        layout.section("approval", [Line::of(Style::Strong, &vote.by).and(Style::Plain, &details)]);
        choices(layout, vote.answers.as_deref(), vote.mode.as_deref());
    }
}

fn ending(layout: &mut Layout, ask: &AskView) {
    layout.line(Line::plain(&format!("It {}", ask.ending())));
    if ask.erased_at.is_some() {
        layout.line(Line::of(Style::Warning, "Its arguments and text have since been erased."));
    }
    if let Some(answer) = &ask.answer {
        choices(layout, answer.answers.as_deref(), answer.mode.as_deref());
        layout.section(
            "grant",
            answer.grant_id.iter().chain(&answer.other_grant_ids).map(|id| Line::plain(&id.to_string())),
        );
    }
    if let Some(outcome) = &ask.outcome {
        blocks(layout, &[("outcome", Some(outcome.status.as_str())), ("note", outcome.note.as_deref())]);
    }
}

/// Draws the answers to questions, or the mode for a plan, that came with an answer or a vote.
fn choices(layout: &mut Layout, answers: Option<&[Selection]>, mode: Option<&str>) {
    let mut label = "answers";
    for answer in answers.into_iter().flatten().flat_map(JsonText::of) {
        fields(layout, std::mem::take(&mut label), &present::fields(&answer.to_json()));
    }
    blocks(layout, &[("mode", mode)]);
}

/// Draws what `answer` does beyond a plain approval.
pub(super) fn edit_and_grant(layout: &mut Layout, ask: &AskView, answer: &NewAnswer) {
    if let Some(edited) = &answer.arguments {
        layout.section("edit", diff(&present::edit_diff(ask.current().0, edited)));
    }
    if let Some(terms) = &answer.grant {
        let pattern = terms.pattern.clone().unwrap_or_default();
        let covers = present::grant_covers(
            Decision::Approve,
            terms.scope,
            &pattern,
            &ask.requested_by,
            &ask.action.name,
            &ask.binding,
        );
        let lasts = present::grant_lasts(terms.ttl_seconds, terms.max_uses);
        layout.section("grant", [Line::of(Style::Warning, &covers), Line::plain(&lasts)]);
    }
}

pub(super) fn action(layout: &mut Layout, name: &str, shown: &Shown) {
    let plain = |text: &String| Line::default().and_code(Style::Plain, text);
    layout.section("action", [Line::of(Style::Strong, name)]);
    match &shown.view {
        View::Command { line, cwd } => {
            layout
                .block("command", line, |it| Line::default().and_code(Style::Strong, it))
                .section("directory", cwd.as_ref().map(plain));
        }
        View::Edit { path, diffs } => {
            layout.section("file", path.as_ref().map(plain));
            for one in diffs {
                fields(layout.section("change", diff(&one.lines)), "with", &one.fields);
            }
        }
        View::Plan { markdown, modes: offered } => {
            let style = |line: &str| if line.starts_with('#') { Style::Strong } else { Style::Plain };
            modes(layout.block("plan", markdown, |line| Line::of(style(line), line)), offered);
        }
        View::Questions(questions) => questions.iter().for_each(|one| question(layout, one)),
        View::Fields => {}
    }
    fields(layout, "arguments", &shown.fields);
}

/// Draws the grants that are offered, if there is more than the default.
pub(super) fn grant_choices(layout: &mut Layout, choices: &[GrantChoice]) {
    if choices.len() > 1 {
        layout
            .gap()
            .line(Line::of(Style::Faint, "With --grant, and the number as --covers, you can let the agent:"));
        layout.section("covers", choices.iter().enumerate().map(|(at, choice)| numbered(at, &choice.covers)));
    }
}

pub(super) fn modes(layout: &mut Layout, modes: &[String]) {
    layout.section("modes", modes.iter().enumerate().map(|(at, mode)| numbered(at, mode)));
}

fn numbered(index: usize, label: &str) -> Line {
    Line::of(Style::Key, &format!("{}. ", index + 1)).and(Style::Plain, label)
}

pub(super) fn question(layout: &mut Layout, question: &Question) {
    let options = question.options.iter().enumerate().map(|(at, option)| {
        let description = option.description.as_ref().map(|text| format!(" ({text})"));
        numbered(at, &option.label).and(Style::Faint, &description.unwrap_or_default())
    });
    layout.section("question", [Line::of(Style::Strong, &question.header)]);
    layout.block("", &question.question, Line::plain);
    layout.section(if question.multi_select { "any of" } else { "one of" }, options);
    let label = if question.options.is_empty() { "answer in" } else { "or" };
    layout.section(label, question.allow_other.then(|| Line::of(Style::Faint, "your own words")));
}

fn diff(lines: &DiffLines) -> impl Iterator<Item = Line> {
    lines.iter().flat_map(|line| {
        let style = match line.change {
            Change::Same => Style::Plain,
            Change::Removed => Style::Bad,
            Change::Added => Style::Good,
            Change::Header => Style::Key,
        };
        let note = line.no_newline.then(|| Line::of(Style::Faint, r"\ no newline at the end"));
        std::iter::once(Line::of(style, line.change.sign()).and_code(style, line.text)).chain(note)
    })
}

fn fields(layout: &mut Layout, mut label: &str, fields: &[Field]) {
    members(&mut |line| _ = layout.section(std::mem::take(&mut label), [line]), fields, 0);
}

fn members(draw: &mut impl FnMut(Line), fields: &[Field], depth: usize) {
    for Field { key, value } in fields {
        member(draw, &format!("{}:", present::key(key)), value, depth);
    }
}

/// A string is quoted, or else each of its lines follows a `|`, so that no line can be mistaken for another field.
fn member(draw: &mut impl FnMut(Line), name: &str, value: &Json<'_>, depth: usize) {
    let margin = |depth: usize| match depth {
        ..=MAX_INDENT => Line::default().pad(2 * depth),
        _ => Line::default().pad(2 * MAX_INDENT).and(Style::Faint, &format!("(level {depth}) ")),
    };
    let start = margin(depth).and(Style::Key, name);
    match &Value::of(value) {
        Value::Literal(literal) => draw(start.pad(1).and(Style::Strong, literal)),
        Value::Text(text) if !text.contains('\n') => {
            let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
            draw(start.and(Style::Plain, " \"").and(Style::Plain, &escaped).and(Style::Plain, "\""));
        }
        Value::Text(text) => {
            draw(start);
            for line in text.split('\n') {
                draw(margin(depth + 1).and(Style::Faint, "| ").and_code(Style::Plain, line));
            }
        }
        Value::List(items) => {
            draw(start);
            items.iter().for_each(|item| member(draw, "-", item, depth + 1));
        }
        Value::Fields(inner) => {
            draw(start);
            members(draw, inner, depth + 1);
        }
    }
}
