//! Renders an ask for a person. What the approval covers comes first, then the agent's own description, and then the
//! answer.

use askd_core::model::ask::{FullAsk, State};
use askd_core::model::principal::Caller;
use askd_core::model::request::Kind;
use askd_core::model::role::Role;
use askd_core::present::{self};
use maud::{Markup, html};

use super::bound::{Bound, raw_url};
use super::{controls, edit, status};
use crate::inbox::layout::avatar;
use crate::inbox::pending::filtered;
use crate::inbox::text::{self, BoundedWriter, Flow};
use crate::inbox::timeline::Step;
use crate::inbox::votes::{self, Offer, Stance};
use crate::inbox::{shown, suspensions};

pub(super) fn article(caller: &Caller, full: &FullAsk, steps: &[Step]) -> Markup {
    let (ask, request) = (&full.ask, &full.ask.request);
    let (is_pending, stance) = (ask.state == State::Pending, Stance::of(caller, ask));
    let is_open = is_pending && stance == Stance::Free;
    let bound = Bound::of(&mut BoundedWriter::new(), full, is_open);
    let wants = match request.kind {
        Kind::Approval => "asks to run",
        Kind::Question => "has a question",
        Kind::Plan => "proposes a plan",
    };
    html! {
        form.ask data-id=(ask.id.0) data-seq=(ask.seq) data-digest=(Offer::of(full).digest)
            data-stance=(stance.name()) data-votes=(votes::mark(ask))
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
                (own_words(full))
                (status::history(full, steps))
                (small_print(caller, full))
            }
            footer.answer {
                div {
                    (status::verdict(full, steps))
                    @if is_pending { (controls::controls(caller, full, &bound, &stance)) }
                }
            }
        }
    }
}

/// If the action has been edited, shows how it differs from what the agent requested.
fn original(full: &FullAsk) -> Markup {
    let offer = Offer::of(full);
    html! {
        @if let Some(editor) = offer.editor.filter(|_| full.ask.erased_at.is_none()) {
            section.original {
                h3.label { b { "Edited by " (text::line(editor)) } span { "How it differs from what the agent asked for" } }
                (edit::changes(BoundedWriter::new(), &full.text.arguments, offer.arguments))
            }
        }
    }
}

fn own_words(full: &FullAsk) -> Markup {
    let (text, pen) = (&full.text, &mut BoundedWriter::sharing(4));
    let metadata = present::fields(&text.metadata.to_json());
    html! {
        @if text.title.is_some() || text.detail.is_some() || !metadata.is_empty() {
            section.words {
                h3.label { "In the agent's own words" span { "Not checked, and not part of what you approve" } }
                blockquote {
                    @if let Some(title) = &text.title { p.words-title { (pen.line(title)) } }
                    @if let Some(detail) = &text.detail { p.prose { (pen.text(detail, Flow::Prose)) } }
                    (shown::fields(&mut BoundedWriter::sharing(4), &metadata))
                }
            }
        }
    }
}

fn small_print(caller: &Caller, full: &FullAsk) -> Markup {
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
        }
    }
}
