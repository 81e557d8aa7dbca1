//! Every version that an ask has had, and the steps that lead from one to the next.

use super::log::Event;
use crate::history::{Answer, Ask, Micros, Route, State, Tag, Tally, Via, Vote, parse_time};

#[derive(Clone)]
pub struct Version {
    pub ask: Ask,
    pub seq: u64,
    pub at: Micros,
    /// The version of the policy that was in force at the request, or at the last edit.
    pub policy: usize,
    /// The votes cast since the request or the last edit.
    pub votes: Vec<Vote>,
    /// The person whose answer made this version.
    pub operator: Option<Tag>,
    pub is_edit: bool,
    /// The hash of its event's `approved_by`.
    pub approved_by: Option<Tag>,
}

pub struct Timeline {
    pub agent: Tag,
    /// The first version is the ask as it was requested.
    pub versions: Vec<Version>,
}

impl Timeline {
    pub fn last(&self) -> &Version {
        self.versions.last().expect("a life begins with its request")
    }

    pub fn index_of(&self, ask: &Ask) -> Option<usize> {
        self.versions.iter().position(|version| version.ask == *ask)
    }

    pub fn first_in(&self, state: State) -> Option<&Version> {
        self.versions.iter().find(|version| version.ask.state == state)
    }

    /// The first version that is not pending.
    pub fn left(&self) -> Option<&Version> {
        self.versions.iter().find(|version| version.ask.state != State::Pending)
    }

    /// The voters, or whoever gave the grant.
    pub fn approvers(&self) -> Tag {
        let giver = self.last().ask.answer.filter(|answer| answer.via == Via::Grant).map(|answer| answer.by);
        Tag::of_all(self.last().voters().chain(giver))
    }
}

fn route_in(Event { data, .. }: &Event) -> Option<Route> {
    data.policy_version.map(|policy| Route { policy, rule: data.rule.as_ref().map(Tag::of) })
}

impl Version {
    pub fn voters(&self) -> impl Iterator<Item = Tag> {
        self.votes.iter().map(|vote| vote.by)
    }

    /// `policy` is the version in force.
    pub fn requested(id: Tag, event: &Event, at: Micros, policy: usize) -> Option<Self> {
        let ask = Ask {
            id,
            state: State::Pending,
            digest: Tag::of_digest(event.digest.as_ref()?)?,
            expires_at: parse_time(event.data.expires_at.as_ref()?)?,
            route: route_in(event),
            tally: Tally::of(&[], None),
            answer: None,
            consumed_at: None,
            cause: None,
            outcome: None,
        };
        let (seq, votes) = (event.seq, Vec::new());
        Some(Self { ask, seq, at, policy, votes, operator: None, is_edit: false, approved_by: None })
    }

    /// Returns `None` if the event lacks a field, or cannot follow this version.
    pub fn step(&self, event: &Event, at: Micros, policy: usize) -> Option<Self> {
        let (data, digest) = (&event.data, Tag::of_digest(event.digest.as_ref()?)?);
        let (actor, is_vote) = (event.actor.as_ref().map(Tag::of), event.kind == "ask.voted");
        let mut next = Self {
            seq: event.seq,
            at,
            operator: actor.filter(|_| is_vote || data.via == Some(Via::Operator)),
            is_edit: false,
            approved_by: data.approved_by.as_ref().map(|names| Tag::of_all(names.iter().map(Tag::of))),
            ..self.clone()
        };
        if let (Some(by), "ask.voted" | "ask.approved") = (next.operator, event.kind.as_str()) {
            if digest != self.ask.voted_digest() {
                (next.is_edit, next.policy, next.ask.route) = (true, policy, route_in(event));
                next.votes.clear();
            }
            next.votes.extend((data.approvals != Some(0)).then_some(Vote { by, digest, at }));
            let is_proposed = is_vote && digest != self.ask.digest;
            next.ask.tally = Tally::of(&next.votes, is_proposed.then_some(digest));
        }

        let ask = next.ask;
        let answer = |approves| {
            Some(Answer { approves, by: actor?, at, runs: digest, via: data.via?, grant: data.grant_id })
        };
        next.ask = match (ask.state, event.kind.as_str()) {
            (State::Pending, "ask.voted") => return next.operator.map(|_| next),
            (State::Pending, "ask.approved") => {
                let expires_at = parse_time(data.expires_at.as_ref()?)?;
                Ask { state: State::Approved, answer: Some(answer(true)?), expires_at, ..ask }
            }
            (State::Pending, "ask.denied") => {
                Ask { state: State::Denied, answer: Some(answer(false)?), ..ask }
            }
            (State::Pending | State::Approved, "ask.expired") => {
                Ask { state: State::Expired, cause: Some(data.cause?), ..ask }
            }
            (State::Approved, "ask.consumed") => Ask { state: State::Consumed, consumed_at: Some(at), ..ask },
            (State::Consumed, "ask.outcome") if ask.outcome.is_none() => {
                Ask { outcome: Some(data.status?), ..ask }
            }
            _ => return None,
        };
        // Only a person can approve another digest than the one that was asked for.
        (digest == self.ask.runs() || (next.operator.is_some() && next.ask.state == State::Approved))
            .then_some(next)
    }
}
