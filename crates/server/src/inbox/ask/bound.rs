//! The part of an ask that an approval is bound to, and the notices that go with answering it.

use askd_core::model::{Effect, FullAsk};
use askd_core::present::{self, Shown};
use maud::{Markup, html};

use crate::inbox::pending::filtered;
use crate::inbox::shown;
use crate::inbox::text::{self, BoundedWriter};
use crate::inbox::votes::CurrentAction;

/// Everything that an approval covers: the action's name, effect and arguments, and the binding.
pub(super) struct BoundAction {
    pub(super) markup: Markup,
    pub(super) warnings: Vec<String>,
    pub(super) is_cut: bool,
}

impl BoundAction {
    pub(super) fn of(writer: &mut BoundedWriter, full: &FullAsk, is_open: bool) -> Self {
        let request = &full.ask.request;
        let arguments = CurrentAction::of(full).arguments.to_json();
        let shown = present::action(request.kind, &request.action_name, &arguments);
        let markup = action(writer, full, &shown, is_open);
        Self { markup, warnings: shown.size.warnings(), is_cut: writer.has_cut() }
    }
}

fn action(writer: &mut BoundedWriter, full: &FullAsk, shown: &Shown, is_open: bool) -> Markup {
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
                strong { (writer.line(&request.action_name)) }
                span.badges {
                    @if let Some(editor) = CurrentAction::of(full).editor {
                        span.badge.info { "as edited by " (text::line(editor)) }
                    }
                    @if let Some((tone, effect)) = effect {
                        span class={ "badge " (tone) } title="The agent's own claim of the effect" { (effect) }
                    }
                }
            }
            @if full.ask.erased_at.is_some() {
                p.none { "The arguments and all free text have been erased." }
            } @else {
                (shown::arguments(writer, shown, is_open))
            }
            @if request.binding.entries().next().is_some() {
                p.chips.binding {
                    span.label { "Bound to" }
                    @for (name, value) in request.binding.entries() {
                        a.chip href=(filtered(&format!("binding.{name}"), value)) { (text::entry(writer, name, value)) }
                    }
                }
            }
        }
    }
}

pub(super) fn raw_url(full: &FullAsk) -> String {
    format!("/inbox/asks/{}/raw", full.ask.id.0)
}

/// A prompt to scroll down. The script shows it until the end of what is being answered has been in view.
pub(super) fn more_below() -> Markup {
    html! { button.more-below type="button" data-do="read-on" hidden { "There is more below ↓" } }
}

/// A progress label. The script lays it over the buttons while an answer is being sent.
pub(super) fn sending() -> Markup {
    html! { span.sending role="status" hidden { "Sending…" } }
}

pub(super) fn warnings(full: &FullAsk, bound: &BoundAction) -> Markup {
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
