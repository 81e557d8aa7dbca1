//! The dialog that shows several asks in full, before they all get the same answer.

use askd_core::json::Json;
use askd_core::model::fields::{Field, Read};
use askd_core::model::{Decision, FullAsk, Kind, State as AskState};
use axum::extract::State;
use maud::{Markup, html};
use uuid::Uuid;

use super::bound::{BoundAction, warnings};
use super::{dialog, load, status};
use crate::inbox::Page;
use crate::inbox::layout::{avatar, key};
use crate::inbox::text::{self, BoundedWriter};
use crate::inbox::votes::{self, CurrentAction, Eligibility};
use crate::service::access::Operator;
use crate::web::{As, Params, Shared};

/// The most asks in one review. The script selects no more than this.
const MAX_ASKS: usize = 100;
/// The most markup in one review, shared equally among the asks.
const MAX_BYTES: usize = 8 << 20;
const TOO_LARGE: &str = "This one is too large to show among others.";
const DRAFTED: &str = "You have begun to edit or deny this one. Send that, or discard it.";

pub(super) async fn review(State(service): Shared, As(session): As<Operator>, params: Params) -> Page {
    let mut query = params.only(&["decision", "ids", "drafted"])?;
    let decision: Decision = query.fields.required("decision", Field::variant)?;
    let ids = query.fields.required("ids", id_list)?;
    // These are the asks on which the person has begun an edit or a denial. Only their browser knows that.
    let drafted = query.fields.optional("drafted", id_list)?.unwrap_or_default();

    let (mut included, mut left_out) = (Vec::new(), Vec::new());
    // Load the asks one at a time, since each can be megabytes.
    for id in &ids {
        let full = load(&service, &session, *id).await?;
        let render = || BoundAction::of(&mut BoundedWriter::sharing(ids.len()), &full, false);
        let bound = service.cpu.run(full.text.size_bytes(), render).await;
        let is_too_large = bound.is_cut || bound.markup.0.len() > MAX_BYTES / ids.len();
        let why = why_not(&full, &Eligibility::of(&session.caller, &full.ask), is_too_large, decision);
        let is_drafted = decision == Decision::Approve && drafted.contains(id);
        match why.or_else(|| is_drafted.then(|| html! { p.muted { (DRAFTED) } })) {
            Some(why) => left_out.push(html! { li { (heading(&full)) (why) } }),
            None => included.push(html! {
                li data-id=(id) data-digest=(CurrentAction::of(&full).digest) {
                    (heading(&full))
                    @if is_too_large {
                        p { (text::line(&full.ask.request.action_name)) }
                        p.muted { (TOO_LARGE) }
                    } @else {
                        (bound.markup) (warnings(&full, &bound))
                    }
                    (votes::progress(&full))
                }
            }),
        }
    }

    let (verb, tone) =
        if decision == Decision::Approve { ("Approve", "primary") } else { ("Deny", "danger") };
    let title = format!("{verb} {} {}", included.len(), if included.len() == 1 { "ask" } else { "asks" });
    let body = html! {
        @if !left_out.is_empty() {
            div.left-out { h3.label { "Left out" } ol.review { @for item in &left_out { (item) } } }
        }
        ol.review { @for item in &included { (item) } }
    };
    let buttons = html! {
        @if !included.is_empty() {
            input type="text" name="reason" dir="auto" aria-label="Reason" data-pointer="/reason"
                placeholder="Reason (optional)" autocomplete="off";
            button class={ "button " (tone) } type="button" data-do="confirm" data-answers { (title) (key("Ctrl ↵")) }
        }
    };
    Ok(dialog(&title, body, buttons))
}

fn id_list(ids: Field<'_>) -> Read<Vec<Uuid>> {
    let list = Json::Array(ids.as_str()?.split(',').map(Json::string).collect());
    Field::new(list, &ids.pointer).items(1..=MAX_ASKS)?.into_iter().map(Field::uuid).collect()
}

fn heading(full: &FullAsk) -> Markup {
    let agent = &full.ask.request.agent;
    html! {
        p.review-head {
            (avatar(agent)) strong { (text::line(agent)) }
            a href={ "/asks/" (full.ask.id.0) } target="_blank" { "Open" }
        }
    }
}

fn why_not(
    full: &FullAsk,
    eligibility: &Eligibility,
    is_too_large: bool,
    decision: Decision,
) -> Option<Markup> {
    if full.ask.state != AskState::Pending {
        return Some(status::answer_status(full, &[]));
    }
    if let Some(why) =
        eligibility.explanation().filter(|_| decision == Decision::Approve || !eligibility.may_deny())
    {
        return Some(html! { p.muted { (why) } });
    }
    let why = match (decision, full.ask.request.kind) {
        (Decision::Deny, _) => return None,
        (_, Kind::Question) => "A question needs answers of its own.",
        (_, Kind::Plan) => "A plan is reviewed by itself.",
        (_, Kind::Approval) if is_too_large => TOO_LARGE,
        (_, Kind::Approval) => return None,
    };
    Some(html! { p.muted { (why) } })
}
