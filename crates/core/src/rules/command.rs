//! The commands that the rules accept, and their results.

use std::sync::Arc;

use crate::call::GrantCover;
use crate::model::{
    Ask, AskId, Bulk, Caller, Consumption, Decision, Digest, Edit, Filter, Grant, GrantId, OutcomeStatus,
    Refusal, Remarks, Request, Right, Step, Text,
};
use crate::policy::Routing;

#[derive(Clone, Debug)]
pub enum Command {
    /// Run an operation for a principal.
    By(Arc<Caller>, Operation),
    /// Expire those of these asks that are overdue, and fire the reminders and escalations that are due.
    Expire(Vec<AskId>),
    /// Erase the text of these ended asks.
    Erase(Vec<AskId>),
    /// Erase the arguments of these ended grants.
    EraseGrants(Vec<GrantId>),
    /// Run the next step of a bulk change.
    Step(Box<Step>),
}

#[derive(Clone, Debug)]
pub enum Operation {
    Request(RequestCommand),
    Answer(Box<AnswerCommand>),
    /// Consume all of these asks, or none. Each comes with the digest of the action that is about to run.
    Consume(Vec<(AskId, Digest)>, Consumption),
    Report(AskId, OutcomeStatus, Option<String>),
    Withdraw(Withdrawal, AskId),
    /// Cancel whichever of these asks are live.
    CancelAll(Vec<AskId>),
    RevokeMatching(Filter),
    RevokeGrant(GrantId),
    /// Erase these asks on request, whatever their state.
    Erase(Vec<AskId>, Erasure),
    /// Let wide grants approve whichever of these pending asks they cover.
    UseGrants(Vec<(AskId, Arc<Routing>)>),
}

impl Operation {
    pub(super) fn right(&self) -> Right {
        match self {
            Self::Request(_) | Self::Consume(..) | Self::Report(..) => Right::Ask,
            Self::Withdraw(Withdrawal::Cancel, _) | Self::CancelAll(_) => Right::Ask,
            Self::Withdraw(Withdrawal::Revoke, _) | Self::RevokeMatching(_) => Right::Answer,
            Self::Answer(_) | Self::RevokeGrant(_) | Self::UseGrants(_) => Right::Answer,
            Self::Erase(..) => Right::Manage,
        }
    }

    /// Whether the caller must not be suspended. A suspended agent may still cancel, and report how an action went.
    pub(super) fn requires_access(&self) -> bool {
        !matches!(self, Self::Report(..) | Self::Withdraw(Withdrawal::Cancel, _) | Self::CancelAll(_))
    }

    pub fn revokes(&self) -> bool {
        matches!(
            self,
            Self::Withdraw(Withdrawal::Revoke, _)
                | Self::RevokeMatching(_)
                | Self::RevokeGrant(_)
                | Self::Erase(..)
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Withdrawal {
    /// The ask's agent cancels it.
    Cancel,
    /// An operator revokes it.
    Revoke,
}

/// What to erase of an ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Erasure {
    Text,
    /// The text, and the entry `user` of the binding.
    TextAndUser,
}

#[derive(Clone, Debug)]
pub struct RequestCommand {
    pub id: AskId,
    /// Whether a pending ask for the same request may be returned in place of a new one.
    pub may_join: bool,
    pub request: Arc<Request>,
    pub text: Arc<Text>,
    pub routing: Arc<Routing>,
    /// How to consume the ask, if a rule or a grant approves it at once.
    pub consumption: Option<Consumption>,
}

impl RequestCommand {
    pub(super) fn takes_grants(&self) -> bool {
        !self.request.needs_person && self.routing.is_plain()
    }
}

/// An answer that has passed [`crate::model::edit::check_against`], if it needs to.
#[derive(Clone, Debug)]
pub struct AnswerCommand {
    pub id: AskId,
    pub decision: Decision,
    /// The digest that the person was shown.
    pub seen: Option<Digest>,
    pub remarks: Remarks,
    pub edit: Option<Edit>,
    /// The id to use if the answer creates a grant. The caller supplies it, because the rules draw no random numbers.
    pub grant_id: GrantId,
    /// What that grant covers, unless it is an exact approval.
    pub cover: Option<GrantCover>,
}

/// What a command did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Done {
    /// Whether the command repeats an earlier one, so that nothing changed this time.
    pub replayed: bool,
    /// Whether a request has consumed its ask, now or in the attempt that it repeats.
    pub consumed: bool,
    pub asks_withdrawn: usize,
    pub grants_revoked: usize,
    pub asks_erased: usize,
}

/// The result of one command. `A` is an ask with or without its text.
#[derive(Debug)]
pub struct CommandResult<A = Ask> {
    pub result: Result<Done, Refusal>,
    /// The current state of the asks that the command named or, for a refusal, of the ask that caused it. This holds
    /// only asks that the caller may see.
    pub asks: Vec<A>,
    /// The current state of the grant that the command named.
    pub grant: Option<Box<Grant>>,
    /// For a refused consume, the index of the item that was refused.
    pub refused_item: usize,
    /// The bulk changes that the command started.
    pub started_bulk: Vec<Bulk>,
}

impl CommandResult {
    pub(super) fn new(result: Result<Done, Refusal>, asks: impl IntoIterator<Item = Ask>) -> Self {
        Self {
            result,
            asks: asks.into_iter().collect(),
            grant: None,
            refused_item: 0,
            started_bulk: Vec::new(),
        }
    }

    pub(super) fn refuse(refusal: Refusal) -> Self {
        Self::new(Err(refusal), [])
    }
}
