//! Renders an ask for a person. What the approval covers comes first, then the agent's own description, and then the
//! answer.

use askd_core::model::{Caller, FullAsk, Kind, Right, Role, State};
use askd_core::present;
use maud::{Markup, html};

use super::bound::{BoundAction, raw_url};
use super::{controls, edit, status};
use crate::inbox::layout::avatar;
use crate::inbox::pending::filtered;
use crate::inbox::text::{self, BoundedWriter, Flow};
use crate::inbox::timeline::Step;
use crate::inbox::votes::{self, CurrentAction, Eligibility};
use crate::inbox::{shown, suspensions};

pub(super) fn article(caller: &Caller, full: &FullAsk, steps: &[Step]) -> Markup {
    let (ask, request) = (&full.ask, &full.ask.request);
    let (is_pending, eligibility) = (ask.state == State::Pending, Eligibility::of(caller, ask));
    let is_open = is_pending && eligibility == Eligibility::CanVote;
    let bound = BoundAction::of(&mut BoundedWriter::new(), full, is_open);
    let wants = match request.kind {
        Kind::Approval => "asks to run",
        Kind::Question => "has a question",
        Kind::Plan => "proposes a plan",
    };
    html! {
        form.ask data-id=(ask.id.0) data-seq=(ask.seq) data-digest=(CurrentAction::of(full).digest)
            data-stance=(eligibility.name()) data-votes=(votes::fingerprint(ask, &eligibility))
            aria-labelledby="ask-title" autocomplete="off" novalidate {
            div.ask-body tabindex="0" role="group" aria-labelledby="ask-title" {
                header.ask-head {
                    a.back href="/" data-do="back" aria-label="Back to the list" { "←" }
                    (avatar(&request.agent))
                    h2 #ask-title {
                        a href=(filtered("agent", &request.agent)) title="Show this agent's pending asks" {
                            (text::line(&request.agent))
                        }
                        " " span.muted { (wants) }
                    }
                    (status::state(full))
                }
                @if is_pending && request.editable {
                    section.unsent-edit.while-pending hidden {
                        h3.label { "Your edit" span { "Not sent yet" } }
                        div {}
                    }
                }
                (bound.markup)
                (original(full))
                div.end {}
                (status::route(full))
                (agent_description(full))
                (status::history(full, steps))
                (footer_links(caller, full))
            }
            footer.answer {
                div {
                    (status::answer_status(full, steps))
                    @if is_pending { (controls::controls(caller, full, &bound, &eligibility)) }
                }
            }
        }
    }
}

/// If the action has been edited, shows how it differs from what the agent requested.
fn original(full: &FullAsk) -> Markup {
    let current = CurrentAction::of(full);
    html! {
        @if let Some(editor) = current.editor.filter(|_| full.ask.erased_at.is_none()) {
            section.original {
                h3.label { b { "Edited by " (text::line(editor)) } span { "How it differs from what the agent asked for" } }
                (edit::changes(BoundedWriter::new(), &full.text.arguments, current.arguments))
            }
        }
    }
}

fn agent_description(full: &FullAsk) -> Markup {
    let (text, writer) = (&full.text, &mut BoundedWriter::sharing(4));
    let metadata = text.metadata.to_json();
    let metadata = present::fields(&metadata);
    html! {
        @if text.title.is_some() || text.detail.is_some() || !metadata.is_empty() {
            section.words {
                h3.label { "In the agent's own words" span { "Not checked, and not part of what you approve" } }
                blockquote {
                    @if let Some(title) = &text.title { p.words-title { (writer.line(title)) } }
                    @if let Some(detail) = &text.detail { p.prose { (writer.text(detail, Flow::Prose)) } }
                    (shown::fields(&mut BoundedWriter::sharing(4), &metadata))
                }
            }
        }
    }
}

fn footer_links(caller: &Caller, full: &FullAsk) -> Markup {
    // Larger JSON would make the page slow, so it opens as plain text, which a browser can show at any size.
    const INLINE_BYTES: usize = 200 << 10;
    html! {
        div.small-print {
            @if full.text.size_bytes() <= INLINE_BYTES {
                details.raw data-url=(raw_url(full)) { summary { "Raw JSON" } pre dir="ltr" {} }
            } @else {
                a.raw href=(raw_url(full)) target="_blank" { "Raw JSON" }
            }
            a.permalink href={ "/asks/" (full.ask.id.0) } { "Link to this ask" }
            (suspensions::link(caller, &full.ask.request.agent, Role::Agent, "Suspend this agent"))
            @if caller.may(Right::Manage) && full.ask.erased_at.is_none() {
                a.erase href={ "/asks/" (full.ask.id.0) "/erase" } { "Erase this ask's content" }
            }
        }
    }
}
