//! An ask: what an agent requested, and its current state.

use std::sync::Arc;
use std::time::Duration;

use super::answer::Answer;
use super::context::Context;
use super::digest::Digest;
use super::id::{AskId, GrantId};
use super::request::{Request, Text};
use super::route::Route;
use super::signing::KeyPairId;
use super::string_enum::string_enum;
use super::time::Timestamp;
use super::vote::{Proposal, VoidVote, Vote};

string_enum! {
    /// `pending` and `approved` are live; the others are final.
    State { Pending = "pending", Approved = "approved", Denied = "denied", Consumed = "consumed", Expired = "expired" }
}

impl State {
    pub const LIVE: [Self; 2] = [Self::Pending, Self::Approved];

    pub fn is_live(self) -> bool {
        Self::LIVE.contains(&self)
    }
}

string_enum! {
    /// Why an ask expired.
    Cause {
        Deadline = "deadline",
        Cancelled = "cancelled",
        Revoked = "revoked",
        Suspended = "suspended",
        Restored = "restored",
    }
}

string_enum! {
    /// How a consumed action went.
    OutcomeStatus { Succeeded = "succeeded", Failed = "failed" }
}

/// What askd records of a consume, so that it can recognise a retry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Consumption {
    /// The digest of the consume's `attempt` token. The token itself is not stored, because whoever knows it can replay
    /// the consume.
    pub attempt: Option<Digest>,
    /// The key that signs the receipt. It is recorded so that a replay gets the same receipt.
    pub signer: KeyPairId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub status: OutcomeStatus,
    pub note: Option<String>,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ask {
    pub id: AskId,
    /// The `seq` of its `ask.requested` event, which orders lists.
    pub seq: i64,
    pub request: Arc<Request>,
    pub created_at: Timestamp,
    pub state: State,
    pub expires_at: Timestamp,
    /// The policy's route for the request, or for its last edit. It is `None` if there was no policy.
    pub route: Option<Arc<Route>>,
    pub context: Option<Arc<Context>>,
    /// The votes that count, in the order that they were cast. This includes the deciding vote.
    pub votes: Vec<Vote>,
    /// The votes that no longer count, in the order that they became void.
    pub void_votes: Vec<VoidVote>,
    /// The last edit that was put to a vote. It stays here after the ask is approved. See [`Ask::proposed`].
    pub proposal: Option<Proposal>,
    pub is_reminded: bool,
    /// Whether the groups of the route's escalation have been added to it.
    pub is_escalated: bool,
    /// The last event after the request that people should be told of: a reminder, an escalation or an edit.
    pub announced_seq: Option<i64>,
    pub answer: Option<Answer>,
    /// When it reached a final state.
    pub ended_at: Option<Timestamp>,
    pub cause: Option<Cause>,
    pub consumption: Option<Consumption>,
    pub outcome: Option<Outcome>,
    pub erased_at: Option<Timestamp>,
    /// Whether the ask was read as pending and is older than a database restore, which may have lost its answer.
    pub predates_restore: bool,
}

impl Ask {
    pub fn pending(id: AskId, seq: i64, request: Arc<Request>, now: Timestamp) -> Self {
        Self {
            id,
            seq,
            created_at: now,
            state: State::Pending,
            expires_at: now.plus_seconds(request.ttl_seconds),
            request,
            route: None,
            context: None,
            votes: Vec::new(),
            void_votes: Vec::new(),
            proposal: None,
            is_reminded: false,
            is_escalated: false,
            announced_seq: None,
            answer: None,
            ended_at: None,
            cause: None,
            consumption: None,
            outcome: None,
            erased_at: None,
            predates_restore: false,
        }
    }

    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.state.is_live() && now >= self.expires_at
    }

    pub fn consumed_at(&self) -> Option<Timestamp> {
        self.ended_at.filter(|_| self.state == State::Consumed)
    }

    /// The grant that its answer made, or the grants that it came from.
    pub fn grant_ids(&self) -> impl Iterator<Item = GrantId> {
        self.answer
            .iter()
            .flat_map(|answer| answer.grant_id.iter().chain(&answer.remarks.other_grants))
            .copied()
    }

    /// The digest of the only action that can be consumed: the edited one, if there is one.
    pub fn digest_to_run(&self) -> Digest {
        self.answer.as_ref().and_then(|answer| answer.edited_digest).unwrap_or(self.request.digest)
    }
}

/// An ask together with its text, as needed to show it.
#[derive(Clone, Debug)]
pub struct FullAsk {
    pub ask: Ask,
    pub text: Arc<Text>,
    /// The database's time at which the ask was in this state.
    pub as_of: Timestamp,
}

impl FullAsk {
    /// How much longer the ask can stay pending, or `None` if it is not pending.
    pub fn pending_for(&self) -> Option<Duration> {
        let seconds = self.ask.expires_at.seconds_since(self.as_of).max(0.0);
        (self.ask.state == State::Pending).then(|| Duration::from_secs_f64(seconds))
    }
}
