//! An ask as a person reads it: what is bound comes first, then what the agent says, and below them the answer.

use askd_core::model::action::Effect;
use askd_core::model::ask::{FullAsk, Kind, State};
use askd_core::model::principal::{Caller, Role};
use askd_core::present::{self, Shown};
use maud::{Markup, html};

use super::{controls, edit, status};
use crate::inbox::layout::avatar;
use crate::inbox::pending::filtered;
use crate::inbox::shown::{self, parsed};
use crate::inbox::suspensions;
use crate::inbox::text::{self, BoundedWriter, Flow};
use crate::inbox::timeline::Step;
use crate::inbox::votes::{self, Offer, Stance};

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

/// All that an approval is good for: the action's name, effect and arguments, and the binding.
pub(super) struct Bound {
    pub(super) markup: Markup,
    pub(super) warnings: Vec<String>,
    pub(super) is_cut: bool,
}

impl Bound {
    pub(super) fn of(pen: &mut BoundedWriter, full: &FullAsk, is_open: bool) -> Self {
        let request = &full.ask.request;
        let shown = present::action(request.kind, &request.action_name, &parsed(Offer::of(full).arguments));
        let markup = action(pen, full, &shown, is_open);
        Self { markup, warnings: shown.size.warnings(), is_cut: pen.has_cut() }
    }
}

fn action(pen: &mut BoundedWriter, full: &FullAsk, shown: &Shown, is_open: bool) -> Markup {
    let request = &full.ask.request;
    let effect = request.effect.map(|effect| match effect {
        Effect::Read => ("", "reads"),
        Effect::Write => ("info", "writes"),
        Effect::Execute => ("warn", "executes"),
        Effect::ExternalWrite => ("warn", "writes externally"),
    });
    html! {
        div.action {
            p.action-name {
                strong { (pen.line(&request.action_name)) }
                span.badges {
                    @if let Some(editor) = Offer::of(full).editor { span.badge.info { "as edited by " (text::line(editor)) } }
                    @if let Some((tone, effect)) = effect {
                        span class={ "badge " (tone) } title="The agent's own claim of the effect" { (effect) }
                    }
                }
            }
            @if full.ask.erased_at.is_some() {
                p.none { "The arguments and all free text have been erased." }
            } @else {
                (shown::arguments(pen, shown, is_open))
            }
            @if request.binding.entries().next().is_some() {
                p.chips.binding {
                    span.label { "Bound to" }
                    @for (name, value) in request.binding.entries() {
                        a.chip href=(filtered(&format!("binding.{name}"), value)) { (text::entry(pen, name, value)) }
                    }
                }
            }
        }
    }
}

/// What the agent asked for, where the action above is someone's edit of that.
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
    let metadata = present::fields(&parsed(&text.metadata));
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

fn raw_url(full: &FullAsk) -> String {
    format!("/inbox/asks/{}/raw", full.ask.id.0)
}

fn small_print(caller: &Caller, full: &FullAsk) -> Markup {
    // A larger one would make the page slow, and a browser shows plain text of any size.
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

/// The script shows it until the end of what is being answered has been in view.
pub(super) fn more_below() -> Markup {
    html! { button.more-below type="button" data-do="read-on" hidden { "There is more below ↓" } }
}

/// The script lays it over the buttons while an answer is on its way.
pub(super) fn sending() -> Markup {
    html! { span.sending role="status" hidden { "Sending…" } }
}

pub(super) fn warnings(full: &FullAsk, bound: &Bound) -> Markup {
    html! {
        @if bound.is_cut || !bound.warnings.is_empty() {
            p.notice.warn.warnings {
                @for warning in &bound.warnings { (warning) " " }
                @if bound.is_cut {
                    strong { "Part of it is too large to show here. " }
                    a href=(raw_url(full)) target="_blank" { "Read all of it" } "."
                }
            }
        }
    }
}
