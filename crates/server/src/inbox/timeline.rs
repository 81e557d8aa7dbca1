//! An ask's timeline, built from the log. Whoever can see the ask may see this much of the log.

use askd_core::api::Problem;
use askd_core::model::{
    Ask, Cause, Event, EventType, FullAsk, OutcomeStatus, StringEnum as _, Timestamp, Via,
};
use askd_core::present;
use serde::Deserialize;

use crate::service::Service;
use crate::service::access::Person;

/// The most steps shown. Only refused consumes can give an ask this many events.
const MAX_STEPS: usize = 200;

pub(super) struct Step {
    pub(super) at: Timestamp,
    pub(super) kind: Option<EventType>,
    pub(super) actor: Option<String>,
    /// What happened, in askd's words and never an agent's. It can be followed by "by" and the actor.
    pub(super) what: String,
}

/// Returns the steps of an ask's timeline, oldest first.
pub(super) async fn of(service: &Service, person: &Person, full: &FullAsk) -> Result<Vec<Step>, Problem> {
    let page = service.events_of(person, full, MAX_STEPS).await?;
    let mut steps: Vec<_> = page.items.into_iter().map(|event| step(event, &full.ask)).collect();
    if let (Some(_), Some(last)) = (page.next, steps.last()) {
        let what = format!("Only the first {MAX_STEPS} events are shown; the log has the rest");
        steps.push(Step { at: last.at, kind: None, actor: None, what });
    }
    Ok(steps)
}

/// Who revoked the ask or suspended its agent, if anyone did. Only the log has that.
pub(super) fn revoker<'a>(ask: &Ask, steps: &'a [Step]) -> Option<&'a str> {
    let expiry = steps.iter().find(|step| step.kind == Some(EventType::AskExpired))?;
    expiry.actor.as_deref().filter(|_| matches!(ask.cause, Some(Cause::Revoked | Cause::Suspended)))
}

/// The parts of an event's data that change its wording.
#[derive(Default, Deserialize)]
struct Details {
    via: Option<Via>,
    edited_from: Option<String>,
    cause: Option<Cause>,
    status: Option<OutcomeStatus>,
}

fn step(event: Event, ask: &Ask) -> Step {
    let details: Details = serde_json::from_str(event.data.as_str()).unwrap_or_default();
    let kind = EventType::parse(&event.kind);
    let what = match kind {
        Some(EventType::AskRequested) => "Requested",
        Some(EventType::AskVoted) if details.edited_from.is_some() => "Edit proposed",
        Some(EventType::AskVoted) => "Approval given",
        Some(EventType::AskVoteVoided) => "An approver's access was ended or changed",
        Some(EventType::AskReminded) => "Reminder sent",
        Some(EventType::AskEscalated) => "Escalated",
        Some(EventType::AskApproved) if details.via == Some(Via::Policy) => "Allowed",
        Some(EventType::AskApproved) if details.via == Some(Via::Grant) => "Approved under a grant given",
        // An edit that was proposed has a step of its own, which names its editor.
        Some(EventType::AskApproved) if details.edited_from.is_some() && ask.proposal.is_none() => {
            "Approved with edited arguments"
        }
        Some(EventType::AskApproved) => "Approved",
        Some(EventType::AskDenied) => "Denied",
        Some(EventType::AskConsumed) => "Consumed",
        Some(EventType::AskExpired) => details.cause.map_or("Expired", present::expiry_label),
        Some(EventType::AskMismatch) => "Refused: a different action was presented",
        Some(EventType::AskOutcome) if details.status == Some(OutcomeStatus::Failed) => "Reported as failed",
        Some(EventType::AskOutcome) => "Reported as succeeded",
        Some(EventType::AskErased) => "Text erased",
        Some(EventType::GrantCreated) => "Grant given",
        Some(EventType::GrantRevoked) => "Grant revoked",
        Some(EventType::GrantErased) => "Grant's text erased",
        _ => &event.kind,
    };
    Step { at: event.at, kind, what: what.to_owned(), actor: event.actor }
}
