//! An ask in a few words, for lists.

use maud::{Markup, html};

use super::layout::avatar;
use super::shown::parsed;
use super::text::{self, Flow, Pen};
use super::votes::{self, Stance};
use crate::domain::ask::{Ask, FullAsk, Kind, OutcomeStatus, State};
use crate::domain::principal::{Caller, Right};
use crate::present;

/// Of a name or a title in a row. The stylesheet ends the line sooner, with an ellipsis.
const ROW_CHARS: usize = 120;

/// A row of the pending list.
pub(super) fn pending(full: &FullAsk, caller: &Caller) -> Markup {
    let (ask, request) = (&full.ask, &full.ask.request);
    let name = shortened(&request.action_name);
    let stance = Stance::of(caller, ask);
    html! {
        li.row.for-others[stance.is_for_others()] data-id=(ask.id.0) data-seq=(ask.seq) data-votes=(votes::mark(ask)) {
            @if caller.may(Right::Answer) {
                label.pick {
                    input type="checkbox" aria-label={ "Select " (present::visible(&name)) " from " (request.agent) };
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
                    (votes::badge(ask, &stance))
                    @if let Some(title) = &full.text.title { span.row-title { q { (text::line(&shortened(title))) } } }
                }
            }
        }
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(ROW_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The gist of the arguments, on one line. After an edit, those are the edited ones.
pub(super) fn summary(full: &FullAsk) -> Markup {
    let request = &full.ask.request;
    let arguments = full.text.edited_arguments.as_ref().unwrap_or(&full.text.arguments);
    let summary = present::summary(request.kind, &request.action_name, &parsed(arguments));
    let is_code = request.kind == Kind::Approval;
    let flow = if is_code && !summary.text.contains(['\n', '\t']) { Flow::Command } else { Flow::Line };
    html! {
        bdi.mono[is_code] dir=[is_code.then_some("ltr")] { (Pen::new().text(&summary.text, flow)) }
        @if summary.more { " …" } @else if summary.text.is_empty() { span.muted { "No arguments" } }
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
