//! An ask, as a response shows it and as the log implies it.

use serde::Serialize;
use uuid::Uuid;

use super::{Cause, Micros, Outcome, State, Tag, Via};

/// An ask at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Ask {
    pub id: Tag,
    pub state: State,
    pub digest: Tag,
    pub expires_at: Micros,
    pub route: Option<Route>,
    pub tally: Tally,
    pub answer: Option<Answer>,
    pub consumed_at: Option<Micros>,
    pub cause: Option<Cause>,
    pub outcome: Option<Outcome>,
}

impl Ask {
    /// The digest that a consume must present.
    pub fn runs(&self) -> Tag {
        self.answer.map_or(self.digest, |answer| answer.runs)
    }

    /// The digest that votes are for.
    pub fn voted_digest(&self) -> Tag {
        self.tally.proposed.unwrap_or(self.runs())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Route {
    /// The policy's version.
    pub policy: usize,
    pub rule: Option<Tag>,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Vote {
    pub by: Tag,
    pub digest: Tag,
    pub at: Micros,
}

/// A summary of an ask's votes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Tally {
    pub votes: u8,
    /// The hash of all the votes' fields.
    pub content: Tag,
    /// The digest of an edit that is not approved.
    pub proposed: Option<Tag>,
}

impl Tally {
    pub fn of(votes: &[Vote], proposed: Option<Tag>) -> Self {
        Self { votes: votes.len() as u8, content: Tag::of(votes), proposed }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Answer {
    pub approves: bool,
    pub by: Tag,
    pub at: Micros,
    /// The edit's digest, or else the ask's.
    pub runs: Tag,
    pub via: Via,
    pub grant: Option<Uuid>,
}
