//! Editing an ask's arguments, and seeing what that changes before approving.

use askd_core::api::{Code, Problem};
use askd_core::json::{Json, JsonText, pointer_to};
use askd_core::model::Remarks;
use askd_core::model::edit::check_against;
use askd_core::present::{self, Change, DiffLine, DiffLines, Span};
use axum::extract::State;
use maud::{Markup, html};

use super::{dialog, load};
use crate::inbox::Page;
use crate::inbox::layout::key;
use crate::inbox::shown::{self, json_attribute};
use crate::inbox::text::{self, BoundedWriter};
use crate::inbox::votes::CurrentAction;
use crate::service::access::Operator;
use crate::web::{As, Id, JsonBody, Shared};

/// The most arguments that get a field each. With more, the editor shows one box of JSON.
const MAX_BOXES: usize = 100;
/// How many unchanged lines are kept on each side of a change.
const CONTEXT_LINES: usize = 10;

pub(super) async fn editor(State(service): Shared, As(session): As<Operator>, Id(id): Id) -> Page {
    let full = load(&service, &session, id).await?;
    let render = || {
        let arguments = CurrentAction::of(&full).arguments.to_json();
        let members = match &arguments {
            Json::Object(members) if members.len() <= MAX_BOXES => &members[..],
            _ => &[],
        };
        html! {
            div.editor data-digest=(CurrentAction::of(&full).digest) {
                div.stack.boxes { @for (name, value) in members { (argument(name, value)) } }
                label.field.whole hidden[!members.is_empty()] {
                    span { "Arguments, as JSON" }
                    textarea.mono data-pointer="/arguments" dir="ltr" spellcheck="false" autocapitalize="off" {
                        @if members.is_empty() { (present::pretty(&arguments)) }
                    }
                }
                @if !members.is_empty() {
                    button.button.quiet.small.as-json type="button" { "Edit all as JSON" }
                }
            }
            div.preview hidden {}
        }
    };
    let buttons = html! {
        button.button.primary type="button" data-do="preview" { "Review the changes" (key("Ctrl ↵")) }
        button.button.primary type="button" data-do="confirm" data-answers hidden { "Approve with edits" (key("Ctrl ↵")) }
        button.button.revise type="button" hidden { "Back to editing" }
    };
    Ok(dialog("Edit the arguments", service.cpu.run(full.text.size_bytes(), render).await, buttons))
}

/// A field for one argument. Its `data-type` tells the script how to check it and make JSON of it.
fn argument(name: &str, value: &Json<'_>) -> Markup {
    let (kind, content) = match value {
        // A text box would hide or alter some characters, as it does a carriage return. Those need JSON's escapes.
        Json::String(text) if present::spans(text).all(|span| matches!(span, Span::Plain(_))) => {
            ("text", text.to_string())
        }
        Json::Number(spelling) => ("number", spelling.to_string()),
        _ => ("json", present::pretty(value)),
    };
    let (key, pointer) = (json_attribute(name), present::visible(&pointer_to("/arguments", name)));
    html! {
        label.field {
            span {
                (text::line(name))
                @if kind != "text" && !matches!(value, Json::Bool(_)) {
                    " " span.badge { (if kind == "json" { "JSON" } else { kind }) }
                }
            }
            @match value {
                Json::Bool(truth) => select.mono data-name=(key) data-type=(kind) data-pointer=(pointer) {
                    option selected[*truth] { "true" }
                    option selected[!truth] { "false" }
                },
                // This avoids `type="number"`, which rounds, and which reads "1,200" according to the browser's
                // language.
                Json::Number(_) => {
                    input.mono type="text" data-name=(key) data-type=(kind) data-pointer=(pointer) value=(content)
                        dir="ltr" spellcheck="false";
                },
                // `rows` is for browsers that do not size a box to its content.
                _ => textarea.mono data-name=(key) data-type=(kind) data-pointer=(pointer)
                    rows=(content.lines().count().clamp(2, 20)) dir="ltr" spellcheck="false" autocapitalize="off" {
                    // HTML drops the first newline in a textarea, so add one for it to drop.
                    "\n"
                    (content)
                },
            }
        }
    }
}

/// Shows what an edit would change. The body is the edited arguments. Nothing is stored, and the answer that follows
/// carries this edit's digest.
pub(super) async fn preview(
    State(service): Shared,
    As(session): As<Operator>,
    Id(id): Id,
    JsonBody(edited): JsonBody<JsonText, -2>,
) -> Page {
    let full = load(&service, &session, id).await?;
    let bytes = full.text.size_bytes() + edited.as_str().len();
    let render = || {
        let edit = check_against(&full, &Remarks::default(), Some(edited))?
            .filter(|edit| edit.digest != CurrentAction::of(&full).digest)
            .ok_or_else(|| Problem::new(Code::Conflict, "Nothing has been changed yet."))?;
        // An edit that goes back to the agent's own arguments must name the edit that it undoes.
        let seen = if edit.digest == full.ask.request.digest {
            CurrentAction::of(&full).digest
        } else {
            edit.digest
        };
        // The diff folds away unchanged lines, but they are approved too, so warn about the whole text.
        let warnings = present::Size::of(&edit.arguments).warnings();
        Ok(html! {
            div data-digest=(seen) {
                @if !warnings.is_empty() { p.notice.warn.warnings { (warnings.join(" ")) } }
                p.muted {
                    "The agent can run only the edited action."
                    @if full.ask.route.is_some() { " The policy decides again who must approve it." }
                    @if !full.ask.votes.is_empty() { " The approvals so far will no longer count." }
                    @if full.ask.proposed().is_some() { " This compares it with what the agent asked for." }
                }
                (changes(BoundedWriter::pointing_to("Go back to editing to see them."), &full.text.arguments, &edit.arguments))
            }
        })
    };
    service.cpu.run(bytes, render).await
}

pub(super) fn changes(mut writer: BoundedWriter, original: &JsonText, edited: &JsonText) -> Markup {
    let lines = fold(&present::edit_diff(original, edited));
    html! { div.action { (shown::diff(&mut writer, &lines)) } }
}

/// Replaces the middle of each long run of unchanged lines with a count.
fn fold(lines: &DiffLines) -> DiffLines {
    let (mut folded, mut lines) = (DiffLines::default(), lines.iter());
    while lines.len() > 0 {
        let mut unchanged = lines.clone().take_while(|line| line.change == Change::Same).count();
        if unchanged > 3 * CONTEXT_LINES {
            let middle = unchanged - 2 * CONTEXT_LINES;
            let text = &format!("{middle} unchanged lines");
            folded.extend(lines.by_ref().take(CONTEXT_LINES));
            folded.extend([DiffLine { change: Change::Header, text, no_newline: false }]);
            lines.nth(middle - 1);
            unchanged = CONTEXT_LINES;
        }
        folded.extend(lines.by_ref().take(unchanged + 1));
    }
    folded
}
