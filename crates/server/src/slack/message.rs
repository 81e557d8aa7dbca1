//! Renders an ask as a Slack message. The same ask always gives the same message, and only the masked ask is used.

use askd_core::model::{Ask, Decision, EventType, Kind, State, StringEnum as _};
use askd_core::present::{self, MASK, Masked, Tally};
use askd_core::public_url::PublicUrl;
use serde_json::{Value, json};

use super::action::{ActionView, spelt_out};
use super::blocks::{Section, boxed, button, rich_text};

/// The most that is shown of a text that the approval does not cover, such as a title.
const EXCERPT_CHARS: usize = 400;
const EXCERPT_LINES: usize = 6;

/// The `text` and `blocks` of the ask's message.
pub(super) fn whole(masked: &Masked, public_url: &PublicUrl) -> Value {
    if masked.ask.erased_at.is_some() {
        return brief(masked, public_url);
    }
    let reason = masked.ask.answer.as_ref().and_then(|answer| answer.remarks.reason.as_ref());
    let words = [
        ("Title, in the agent's own words", masked.title.as_ref()),
        ("Detail, in the agent's own words", masked.detail.as_ref()),
        ("Reason for the answer", reason),
    ];
    let words = words.into_iter().filter_map(|(label, text)| Some((label, excerpt(text?))));
    render(masked, ActionView::of(masked), words.collect(), public_url)
}

/// The message without the action or anyone's free text. It is sent if Slack refuses [`whole`].
pub(super) fn brief(masked: &Masked, public_url: &PublicUrl) -> Value {
    render(masked, ActionView::too_long(), Vec::new(), public_url)
}

/// The reply that reminds the channel of an ask, or says that it has escalated.
pub(super) fn follow_up(Masked { ask, .. }: &Masked, kind: EventType, public_url: &PublicUrl) -> Value {
    let stage = if kind == EventType::AskEscalated { "Escalated" } else { "Reminder" };
    let needed = Tally::of(ask).needed().unwrap_or_default();
    let section = Section::default().bold(stage).text(&format!(": this ask is still waiting. {needed} "));
    let blocks = [rich_text(vec![section.link(public_url.ask(ask.id), "Open in the inbox").into()])];
    json!({"text": format!("{stage}: {}", notification(ask)), "blocks": blocks})
}

fn render(
    masked: &Masked,
    view: ActionView,
    words: Vec<(&'static str, String)>,
    public_url: &PublicUrl,
) -> Value {
    let ask = &masked.ask;
    let request = &ask.request;
    let heading =
        Section::default().code(&present::visible(&request.agent)).bold(&format!(" {} ", verb_phrase(ask)));
    let mut parts = vec![heading.code(&excerpt(&request.action_name).replace('\n', " ")).into()];
    if ask.digest_to_approve() != request.digest {
        let editor = ask.proposal.as_ref().map(|it| &it.by).or(ask.answer.as_ref().map(|it| &it.by));
        let editor = present::visible(editor.map_or("", String::as_str));
        parts.push(Section::default().bold(&format!("The arguments were edited by {editor}.")).into());
    }
    parts.extend(view.parts.iter().chain(&words).flat_map(|(label, text)| boxed(label, text)));
    if masked.has_secrets {
        parts.push(Section::default().text(&format!("What looks like a secret is shown as {MASK}.")).into());
    }

    let status = status_section(ask, &view).text(" ").link(public_url.ask(ask.id), "Open in the inbox");
    let mut blocks = vec![rich_text(parts), rich_text(vec![status.into()])];
    if ask.state == State::Pending {
        // `Press::read` reads this back.
        let value = format!("{} {}", ask.id.0, ask.digest_to_approve());
        let approve = button(Decision::Approve.as_str(), "Approve", "primary", &value);
        let deny = button(Decision::Deny.as_str(), "Deny", "danger", &value);
        let buttons = if view.needs_inbox.is_some() { vec![deny] } else { vec![approve, deny] };
        blocks.push(json!({"type": "actions", "elements": buttons}));
    }
    json!({"text": notification(ask), "blocks": blocks})
}

fn verb_phrase(ask: &Ask) -> &'static str {
    match ask.request.kind {
        Kind::Approval => "asks to run",
        Kind::Question => "has a question from",
        Kind::Plan => "has a plan from",
    }
}

/// The text of the message's notification. Slack parses this text, and an update cannot turn that off, so a name is
/// included only if it is a plain word.
fn notification(ask: &Ask) -> String {
    let is_word = |name: &&str| {
        name.len() <= 64
            && name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    let agent = Some(ask.request.agent.as_str()).filter(is_word).unwrap_or("An agent");
    let action = Some(ask.request.action_name.as_str()).filter(is_word).unwrap_or("a tool");
    format!("{agent} {} {action} ({})", verb_phrase(ask), ask.state.as_str())
}

/// The status section, in askd's own words: the rule that matched, and what is still needed or how the ask ended.
fn status_section(ask: &Ask, view: &ActionView) -> Section {
    let mut lines = Vec::from_iter(ask.route.as_deref().map(present::routed));
    if ask.state == State::Pending {
        let tally = Tally::of(ask);
        lines.extend(ask.route.as_deref().and_then(present::unevaluated));
        lines.extend(tally.given().into_iter().chain(tally.needed()));
        lines.extend(view.warnings.iter().cloned());
        let section = Section::default().text((lines.join("\n") + "\n").trim_start());
        let section = section.bold(&view.needs_inbox.map(|why| format!("{why}\n")).unwrap_or_default());
        section.text("Expires ").time(ask.expires_at).text(".")
    } else {
        let erased = if ask.erased_at.is_some() { " Its text has been erased." } else { "" };
        Section::default()
            .text((lines.join("\n") + "\n").trim_start())
            .bold(&present::ending(ask))
            .text(erased)
    }
}

fn excerpt(text: &str) -> String {
    let start = spelt_out(&text.chars().take(EXCERPT_CHARS + 1).collect::<String>());
    let lines = start.split_inclusive('\n').take(EXCERPT_LINES);
    let kept: String = lines.flat_map(str::chars).take(EXCERPT_CHARS).collect();
    if kept.len() < start.len() { kept + "…" } else { kept }
}
