//! The parts of an ask's page that change as it is answered and used.

use askd_core::model::{Answer, Ask, Decision, EventType, FullAsk, Scope, State, StringEnum as _, Then};
use askd_core::present::{self, AnswerSummary, Stage};
use maud::{Markup, html};

use crate::inbox::layout::time;
use crate::inbox::text::{self, BoundedWriter, Flow};
use crate::inbox::timeline::{self, Step};
use crate::inbox::{row, shown, votes};

pub(super) fn state(full: &FullAsk) -> Markup {
    let ask = &full.ask;
    // The stream does not report a consume or an outcome, so the script polls for as long as one may come.
    let may_change = ask.state == State::Approved || (ask.state == State::Consumed && ask.outcome.is_none());
    html! {
        span.ask-state data-part="state" data-state=(ask.state.as_str()) data-goes-on[may_change] {
            @if ask.state.is_live() {
                span.muted { (row::countdown(full)) @if ask.state == State::Pending { " left" } @else { " to use it" } }
            }
            (row::state(ask))
        }
    }
}

/// Who is still needed, or who answered and how, or why nobody can any more.
pub(super) fn answer_status(full: &FullAsk, steps: &[Step]) -> Markup {
    let ask = &full.ask;
    let ending = ask.cause.map(|cause| present::expiry(cause, Stage::of(ask)));
    let tone = match ask.state {
        State::Approved | State::Consumed => "ok",
        State::Denied => "bad",
        State::Pending | State::Expired => "",
    };
    html! {
        div data-part="verdict" role="status" {
            (votes::progress(full))
            @if ask.state != State::Pending {
                p class={ "notice verdict " (tone) } {
                    @if let Some((answer, answered)) = ask.answer.as_ref().zip(AnswerSummary::of(ask)) {
                        (who_and_how(ask, answer, &answered)) " "
                    }
                    @match (ending, timeline::revoker(ask, steps)) {
                        (Some(ending), Some(name)) => { (ending.trim_end_matches('.')) " by " (text::line(name)) "." },
                        (Some(ending), None) => (ending),
                        (None, _) => {},
                    }
                }
            }
        }
    }
}

fn who_and_how(ask: &Ask, answer: &Answer, answered: &AnswerSummary<'_>) -> Markup {
    let (remarks, is_joint) = (&answer.remarks, answered.is_joint());
    // The reason that a plain `deny` rule gives only repeats the rule's name, so it is left out.
    let is_plain_denial =
        ask.route.as_ref().is_some_and(|route| route.then == Then::Deny && route.error.is_none());
    let reason = remarks.reason.as_ref().filter(|_| !is_plain_denial && !is_joint);
    let person = remarks.on_behalf_of.as_ref().filter(|_| !is_joint);
    html! {
        strong { (answered.how()) " " (text::line(&answered.who())) }
        @if let Some(person) = person { " on behalf of " (text::line(person)) }
        @if let Some(mode) = &remarks.mode { " in mode " (text::line(mode)) }
        @match remarks.grant.as_ref().map(|terms| terms.scope) {
            Some(_) if answer.decision == Decision::Deny => ", for the rest of the session",
            Some(Scope::Session) => ", and allowed for the session",
            Some(Scope::Always) => ", and always allowed",
            None => {},
        }
        @if let Some(reason) = reason { ": " q.prose { (BoundedWriter::new().text(reason, Flow::Prose)) } } @else { "." }
    }
}

/// Shows the policy's route. It can change, because an edit is routed again.
pub(super) fn route(full: &FullAsk) -> Markup {
    html! { div data-part="route" { (votes::routed(&full.ask)) } }
}

/// What the answer added to the request, and the timeline.
pub(super) fn history(full: &FullAsk, steps: &[Step]) -> Markup {
    let writer = &mut BoundedWriter::new();
    let answers = full.ask.answer.as_ref().and_then(|answer| answer.remarks.answers.as_ref());
    let note = full.ask.outcome.as_ref().and_then(|outcome| outcome.note.as_ref());
    html! {
        div data-part="history" {
            @if let Some(answers) = answers {
                section {
                    h3.label { "Answers" }
                    (shown::answers(writer, answers))
                }
            }
            (votes::approvals(&full.ask))
            section {
                h3.label { "Timeline" }
                ol.timeline { @for step in steps { (self::step(writer, step, note)) } }
            }
        }
    }
}

fn step(writer: &mut BoundedWriter, step: &Step, outcome_note: Option<&String>) -> Markup {
    let tone = match step.kind {
        Some(
            EventType::AskVoted | EventType::AskApproved | EventType::AskConsumed | EventType::GrantCreated,
        ) => "ok",
        Some(EventType::AskDenied | EventType::AskMismatch) => "bad",
        _ => "",
    };
    html! {
        li class=(tone) {
            span { (step.what) @if let Some(actor) = &step.actor { " by " strong { (text::line(actor)) } } }
            " " (time(step.at))
            @if let Some(note) = outcome_note.filter(|_| step.kind == Some(EventType::AskOutcome)) {
                q.prose { (writer.text(note, Flow::Prose)) }
            }
        }
    }
}
