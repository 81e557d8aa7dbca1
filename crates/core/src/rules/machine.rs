//! The life of one ask.
//!
//! ```text
//! pending ──▶ approved ──▶ consumed
//!    ├──▶ denied   │
//!    └──▶ expired ◀┘
//! ```
//!
//! Each function takes an ask and gives a [`Transition`], `None` if the command repeats the one that made the ask's
//! state, or a refusal. The caller applies [`expire_if_overdue`] first, so an overdue ask has expired before any other function
//! sees it.

use crate::json::Json;
use crate::model::{
    Answer, Ask, Cause, Consumption, Decision, Digest, EventType, Outcome, Refusal, State, StringEnum as _,
    Timestamp, Vote, receipt,
};

/// The members of an event's `data`. Those that are null are left out of the log.
pub(super) type Data = Vec<(&'static str, Json<'static>)>;

/// What an ask becomes, and the event that records it.
pub(super) struct Transition {
    pub(super) ask: Ask,
    pub(super) event: EventType,
    pub(super) data: Data,
}

pub(super) type Step = Result<Option<Transition>, Refusal>;

/// The refusal for a command that needs the ask to be in some other state.
fn refusal_in(state: State) -> Refusal {
    match state {
        State::Pending => Refusal::StillPending,
        State::Approved => Refusal::NotConsumed,
        State::Denied => Refusal::Denied,
        State::Consumed => Refusal::AlreadyConsumed,
        State::Expired => Refusal::Expired,
    }
}

fn expired(ask: &Ask, cause: Cause, now: Timestamp) -> Transition {
    let ask = Ask { state: State::Expired, cause: Some(cause), ended_at: Some(now), ..ask.clone() };
    Transition { ask, event: EventType::AskExpired, data: vec![("cause", Json::string(cause.as_str()))] }
}

pub(super) fn expire_if_overdue(ask: &Ask, now: Timestamp) -> Option<Transition> {
    ask.is_overdue(now).then(|| expired(ask, Cause::Deadline, now))
}

/// Applies the answer that decides the ask. Votes that are not yet enough never reach this function.
pub(super) fn answer(ask: &Ask, answer: Answer) -> Step {
    match (ask.state, answer.decision) {
        (State::Pending, Decision::Approve) => Ok(Some(approved(ask, answer))),
        (State::Pending, Decision::Deny) => Ok(Some(denied(ask, answer))),
        (State::Expired, _) => Err(Refusal::Expired),
        _ if ask.answer.as_ref().is_some_and(|earlier| answer.repeats(earlier)) => Ok(None),
        _ => Err(Refusal::AlreadyDecided),
    }
}

fn approved(ask: &Ask, answer: Answer) -> Transition {
    let mut data = answer_data(ask, &answer);
    let use_by = ask.request.use_within_seconds.map(|within| answer.at.plus_seconds(within));
    let ask = Ask {
        state: State::Approved,
        expires_at: use_by.unwrap_or(ask.expires_at),
        votes: ask.votes.iter().cloned().chain(Vote::deciding(&answer)).collect(),
        answer: Some(answer),
        ..ask.clone()
    };
    let approvers = ask.approvers().into_iter().map(|name| Json::string(name.to_owned())).collect();
    data.push(("expires_at", Json::string(ask.expires_at.to_string())));
    data.push(("approved_by", Json::Array(approvers)));
    Transition { ask, event: EventType::AskApproved, data }
}

fn denied(ask: &Ask, answer: Answer) -> Transition {
    let data = answer_data(ask, &answer);
    let ask = Ask { state: State::Denied, ended_at: Some(answer.at), answer: Some(answer), ..ask.clone() };
    Transition { ask, event: EventType::AskDenied, data }
}

fn answer_data(ask: &Ask, answer: &Answer) -> Data {
    let others: Vec<_> =
        answer.remarks.other_grants.iter().map(|id| Json::string(id.0.to_string())).collect();
    vec![
        ("via", Json::string(answer.via.as_str())),
        ("on_behalf_of", Json::string_or_null(answer.remarks.on_behalf_of.as_ref())),
        ("grant_id", Json::string_or_null(answer.grant_id.map(|id| id.0))),
        ("other_grant_ids", if others.is_empty() { Json::Null } else { Json::Array(others) }),
        ("edited_from", Json::string_or_null(answer.edited_digest.and(Some(ask.request.digest)))),
    ]
}

/// Consumes an approval. `digest` is that of the action that the agent is about to run.
pub(super) fn consume(ask: &Ask, digest: Digest, consumption: Consumption, now: Timestamp) -> Step {
    if digest != ask.digest_to_run() {
        return Err(if digest == ask.request.digest {
            Refusal::ActionEdited
        } else {
            Refusal::DigestMismatch
        });
    }
    let is_retry = consumption.attempt.is_some()
        && ask.consumption.is_some_and(|first| first.attempt == consumption.attempt)
        && ask.consumed_at().is_some_and(|at| now < receipt::expires_at(at))
        && ask.outcome.is_none();
    match ask.state {
        State::Approved => {
            let (ended_at, consumption) = (Some(now), Some(consumption));
            let ask = Ask { state: State::Consumed, ended_at, consumption, ..ask.clone() };
            Ok(Some(Transition { ask, event: EventType::AskConsumed, data: Data::new() }))
        }
        State::Consumed if is_retry => Ok(None),
        state => Err(refusal_in(state)),
    }
}

pub(super) fn withdraw(ask: &Ask, cause: Cause, now: Timestamp) -> Step {
    match ask.state {
        State::Pending | State::Approved => Ok(Some(expired(ask, cause, now))),
        State::Expired if ask.cause == Some(cause) => Ok(None),
        state => Err(refusal_in(state)),
    }
}

pub(super) fn report(ask: &Ask, outcome: Outcome) -> Step {
    match (ask.state, &ask.outcome) {
        (State::Consumed, _) if ask.erased_at.is_some() => Err(Refusal::Erased),
        (State::Consumed, None) => {
            let data = vec![("status", Json::string(outcome.status.as_str()))];
            let ask = Ask { outcome: Some(outcome), ..ask.clone() };
            Ok(Some(Transition { ask, event: EventType::AskOutcome, data }))
        }
        (State::Consumed, Some(first)) if (first.status, &first.note) == (outcome.status, &outcome.note) => {
            Ok(None)
        }
        (State::Consumed, Some(_)) => Err(Refusal::AlreadyReported),
        (state, _) => Err(refusal_in(state)),
    }
}

/// Returns an ended ask without its free text. The record of who did what, and when, stays.
pub(super) fn erase(ask: &Ask, now: Timestamp) -> Option<Ask> {
    if ask.state.is_live() || ask.erased_at.is_some() {
        return None;
    }
    let mut erased = Ask { erased_at: Some(now), context: None, ..ask.clone() };
    erased.answer.iter_mut().for_each(|answer| answer.remarks.erase());
    erased.votes.iter_mut().for_each(|vote| vote.remarks.erase());
    erased.void_votes.iter_mut().for_each(|void| void.vote.remarks.erase());
    if let Some(outcome) = &mut erased.outcome {
        outcome.note = None;
    }
    Some(erased)
}
