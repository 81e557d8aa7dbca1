//! Short renderings of an ask, for lists.

use askd_core::json::Json;
use askd_core::model::{
    Ask, Caller, Cause, FullAsk, Kind, OutcomeStatus, Right, State, StringEnum as _, Via,
};
use askd_core::present::{self, AnswerSummary};
use maud::{Markup, html};

use super::layout::avatar;
use super::text::{self, BoundedWriter, Flow};
use super::votes::{self, CurrentAction, Eligibility};

/// The most characters of a name or a title in a row. The stylesheet ends the line sooner, with an ellipsis.
const ROW_CHARS: usize = 120;
/// The most characters that the search covers of each text, so that a long one leaves room for those after it.
const SEARCH_TEXT_CHARS: usize = 2000;
/// Once an ask's searchable text has this many bytes, no more is added.
const SEARCH_BYTES: usize = 8000;

/// A row of the pending list.
pub(super) fn pending(full: &FullAsk, caller: &Caller) -> Markup {
    let (ask, request) = (&full.ask, &full.ask.request);
    let name = shortened(&request.action_name);
    let eligibility = Eligibility::of(caller, ask);
    html! {
        li.row.for-others[eligibility.is_for_others()] data-id=(ask.id.0) data-seq=(ask.seq)
            data-votes=(votes::fingerprint(ask, &eligibility)) data-digest=(ask.digest_to_approve())
            data-editable[request.editable] data-search=(searchable(full)) {
            @if caller.may(Right::Answer) {
                label.pick {
                    // Autocomplete is off because a browser would restore ticks by position, and other asks may be in
                    // those positions by then.
                    input type="checkbox" autocomplete="off"
                        aria-label={ "Select " (present::visible(&name)) " from " (request.agent) };
                }
            }
            a href={ "/asks/" (ask.id.0) } {
                span.row-head {
                    (avatar(&request.agent))
                    span.row-names { strong { (text::line(&request.agent)) } " " span.muted { (text::line(&name)) } }
                    " " (countdown(full))
                }
                " " span.row-what { (summary(full)) }
                " " span.row-foot {
                    (votes::badge(ask, &eligibility))
                    @if let Some(title) = &full.text.title { span.row-title { q { (text::line(&shortened(title))) } } }
                }
            }
        }
    }
}

/// What the list's search looks through, in lower case.
fn searchable(full: &FullAsk) -> String {
    let (request, mut words) = (&full.ask.request, String::new());
    add_words(&mut words, &request.agent);
    add_words(&mut words, &request.action_name);
    add_words(&mut words, full.text.title.as_deref().unwrap_or_default());
    for (key, value) in request.binding.entries() {
        add_words(&mut words, &format!("{key}={value}"));
    }
    add_json(&mut words, &CurrentAction::of(full).arguments.abridged().to_json());
    add_words(&mut words, full.text.detail.as_deref().unwrap_or_default());
    words
}

fn add_json(words: &mut String, json: &Json<'_>) {
    match json {
        _ if words.len() >= SEARCH_BYTES => {}
        Json::String(text) => add_words(words, text),
        Json::Array(items) => items.iter().for_each(|item| add_json(words, item)),
        Json::Object(members) => members.iter().for_each(|(key, value)| {
            add_words(words, &format!("{key}:"));
            add_json(words, value);
        }),
        _ => add_words(words, &present::compact(json)),
    }
}

fn add_words(words: &mut String, text: &str) {
    if words.len() >= SEARCH_BYTES {
        return;
    }
    let spaced = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
    let start: String = spaced.take(SEARCH_TEXT_CHARS).collect();
    words.push_str(&present::visible(start.trim_end()).to_lowercase());
    words.push(' ');
}

pub(super) fn shortened(text: &str) -> String {
    match text.char_indices().nth(ROW_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Summarises the arguments on one line. After an edit, it summarises the edited arguments.
pub(super) fn summary(full: &FullAsk) -> Markup {
    let request = &full.ask.request;
    let arguments = CurrentAction::of(full).arguments;
    let summary = present::summary(request.kind, &request.action_name, arguments);
    let is_code = request.kind == Kind::Approval;
    let flow = if is_code && !summary.text.contains(['\n', '\t']) { Flow::Command } else { Flow::Line };
    html! {
        bdi.mono[is_code] dir=[is_code.then_some("ltr")] { (BoundedWriter::new().text(&summary.text, flow)) }
        @if summary.more { " …" } @else if summary.text.is_empty() { span.muted { "No arguments" } }
    }
}

/// Who answered an ask, who edited it, and who withdrew it.
pub(super) fn who(ask: &Ask, revoker: Option<&str>) -> Markup {
    let answered = AnswerSummary::of(ask);
    html! {
        span {
            @if let Some(answered) = &answered {
                (text::line(&answered.who()))
                @match (answered.via, answered.editor.filter(|_| answered.is_edited)) {
                    (Via::Policy, _) => span.muted { " (rule)" },
                    (Via::Grant, _) => span.muted { " (grant)" },
                    (_, Some(editor)) if answered.voters == [editor] => span.muted { " (edited)" },
                    (_, Some(editor)) => span.muted { " (edited by " (text::line(editor)) ")" },
                    (_, None) => {},
                }
            }
            @if let Some(cause @ (Cause::Revoked | Cause::Suspended)) = ask.cause {
                span.muted { @if answered.is_some() { ", then " } (cause.as_str()) @if revoker.is_some() { " by " } }
                @if let Some(name) = revoker { (text::line(name)) }
            } @else if answered.is_none() {
                span.muted {
                    @if ask.state == State::Pending { "nobody yet" }
                    @else if ask.cause == Some(Cause::Cancelled) { "cancelled by the agent" }
                    @else if ask.votes.is_empty() { "nobody" } @else { "too few" }
                }
            }
        }
    }
}

/// The time that is left. The script keeps it current.
pub(super) fn countdown(full: &FullAsk) -> Markup {
    let seconds = full.ask.expires_at.seconds_since(full.as_of).max(0.0);
    html! {
        span.countdown data-deadline=(full.ask.expires_at.unix_micros() / 1000) title="Time left" {
            (present::duration(seconds as u64))
        }
    }
}

pub(super) fn state(ask: &Ask) -> Markup {
    let (tone, word) = match (ask.state, ask.cause, ask.outcome.as_ref().map(|outcome| outcome.status)) {
        (State::Pending, ..) => ("info", "Pending"),
        (State::Approved, ..) => ("ok", "Approved"),
        (State::Denied, ..) => ("bad", "Denied"),
        (State::Consumed, _, None) => ("ok", "Consumed"),
        (State::Consumed, _, Some(OutcomeStatus::Succeeded)) => ("ok", "Succeeded"),
        (State::Consumed, _, Some(OutcomeStatus::Failed)) => ("warn", "Failed"),
        (State::Expired, cause, _) => ("", cause.map_or("Expired", present::expiry_label)),
    };
    html! { span class={ "badge " (tone) } { (word) } }
}
