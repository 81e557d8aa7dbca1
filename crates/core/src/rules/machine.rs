//! The life of one ask.
//!
//! ```text
//! pending ──▶ approved ──▶ consumed
//!    ├──▶ denied   │
//!    └──▶ expired ◀┘
//! ```
//!
//! Each function takes an ask and gives the ask that it becomes, `None` if the command is a repeat of the
//! one that made its state, or a refusal. The caller applies [`lapse`] first, so that an overdue ask has
//! expired by the time that any other function sees it.

use super::Refusal;
use crate::model::answer::{Answer, Decision};
use crate::model::ask::{Ask, Cause, Consumption, Outcome, State};
use crate::model::digest::Digest;
use crate::model::receipt;
use crate::model::time::Timestamp;
use crate::model::vote::Vote;

pub(super) type Step = Result<Option<Ask>, Refusal>;

/// Why an ask in this state is of no use to a command that needs another.
fn refusal_in(state: State) -> Refusal {
    match state {
        State::Pending => Refusal::StillPending,
        State::Approved => Refusal::NotConsumed,
        State::Denied => Refusal::Denied,
        State::Consumed => Refusal::AlreadyConsumed,
        State::Expired => Refusal::Expired,
    }
}

fn expired(ask: &Ask, cause: Cause, now: Timestamp) -> Ask {
    Ask { state: State::Expired, cause: Some(cause), ended_at: Some(now), ..ask.clone() }
}

pub(super) fn lapse(ask: &Ask, now: Timestamp) -> Option<Ask> {
    ask.is_overdue(now).then(|| expired(ask, Cause::Deadline, now))
}

/// The answer that decides. Votes that fall short leave an ask where it is.
pub(super) fn answer(ask: &Ask, answer: Answer) -> Step {
    let now = answer.at;
    match (ask.state, answer.decision) {
        (State::Pending, Decision::Approve) => Ok(Some(Ask {
            state: State::Approved,
            expires_at: ask
                .request
                .use_within_seconds
                .map_or(ask.expires_at, |within| now.plus_seconds(within)),
            votes: ask.votes.iter().cloned().chain(Vote::deciding(&answer)).collect(),
            answer: Some(answer),
            ..ask.clone()
        })),
        (State::Pending, Decision::Deny) => {
            Ok(Some(Ask { state: State::Denied, ended_at: Some(now), answer: Some(answer), ..ask.clone() }))
        }
        (State::Expired, _) => Err(Refusal::Expired),
        _ if ask.answer.as_ref().is_some_and(|earlier| answer.repeats(earlier)) => Ok(None),
        _ => Err(Refusal::AlreadyDecided),
    }
}

/// `digest` is that of what the agent is about to run.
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
        State::Approved => Ok(Some(Ask {
            state: State::Consumed,
            ended_at: Some(now),
            consumption: Some(consumption),
            ..ask.clone()
        })),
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
        (State::Consumed, None) => Ok(Some(Ask { outcome: Some(outcome), ..ask.clone() })),
        (State::Consumed, Some(first)) if (first.status, &first.note) == (outcome.status, &outcome.note) => {
            Ok(None)
        }
        (State::Consumed, Some(_)) => Err(Refusal::AlreadyReported),
        (state, _) => Err(refusal_in(state)),
    }
}

/// An ended ask without its free text. Who did what, and when, stays.
pub(super) fn erase(ask: &Ask, now: Timestamp) -> Option<Ask> {
    if ask.state.is_live() || ask.erased_at.is_some() {
        return None;
    }
    let mut erased = Ask { erased_at: Some(now), ..ask.clone() };
    erased.answer.iter_mut().for_each(|answer| answer.remarks.erase());
    erased.votes.iter_mut().for_each(|vote| vote.remarks.erase());
    erased.void_votes.iter_mut().for_each(|void| void.vote.remarks.erase());
    if let Some(outcome) = &mut erased.outcome {
        outcome.note = None;
    }
    Some(erased)
}
