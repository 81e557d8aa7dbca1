//! What can be asked of the rules, and what they say back.

use std::sync::Arc;

use crate::model::answer::{Decision, Edit, Remarks};
use crate::model::ask::{Ask, AskId, Consumption, OutcomeStatus, Request, Text};
use crate::model::bulk::{Bulk, Step};
use crate::model::digest::Digest;
use crate::model::fields::Invalid;
use crate::model::filter::Filter;
use crate::model::grant::GrantId;
use crate::model::principal::{Caller, Right};
use crate::model::route::Route;

#[derive(Clone, Debug)]
pub enum Command {
    /// What a principal wants done.
    By(Arc<Caller>, Act),
    /// Expire those of these asks that are overdue.
    Lapse(Vec<AskId>),
    /// Erase the text of these ended asks.
    Erase(Vec<AskId>),
    /// Erase the arguments of these ended grants.
    EraseGrants(Vec<GrantId>),
    /// Take a bulk change further.
    Step(Box<Step>),
}

#[derive(Clone, Debug)]
pub enum Act {
    Request(NewAsk),
    Answer(Box<NewAnswer>),
    /// All of these, each with the digest of what is about to run, or none.
    Consume(Vec<(AskId, Digest)>, Consumption),
    Report(AskId, OutcomeStatus, Option<String>),
    Withdraw(Withdrawal, AskId),
    /// Whichever of these are live.
    CancelAll(Vec<AskId>),
    RevokeMatching(Filter),
    RevokeGrant(GrantId),
}

impl Act {
    pub(super) fn right(&self) -> Right {
        match self {
            Self::Request(_) | Self::Consume(..) | Self::Report(..) => Right::Ask,
            Self::Withdraw(Withdrawal::Cancel, _) | Self::CancelAll(_) => Right::Ask,
            Self::Withdraw(Withdrawal::Revoke, _) | Self::RevokeMatching(_) => Right::Answer,
            Self::Answer(_) | Self::RevokeGrant(_) => Right::Answer,
        }
    }

    /// A suspended agent may still cancel, and report how an action went.
    pub(super) fn needs_standing(&self) -> bool {
        !matches!(self, Self::Report(..) | Self::Withdraw(Withdrawal::Cancel, _) | Self::CancelAll(_))
    }

    pub fn revokes(&self) -> bool {
        matches!(self, Self::Withdraw(Withdrawal::Revoke, _) | Self::RevokeMatching(_) | Self::RevokeGrant(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Withdrawal {
    /// By the ask's agent.
    Cancel,
    /// By an operator.
    Revoke,
}

#[derive(Clone, Debug)]
pub struct NewAsk {
    pub id: AskId,
    /// Whether a pending ask for the same request will do instead.
    pub may_join: bool,
    pub request: Arc<Request>,
    pub text: Arc<Text>,
    /// `None` if there is no policy.
    pub route: Option<Arc<Route>>,
}

impl NewAsk {
    pub(super) fn takes_grants(&self) -> bool {
        self.route.as_deref().is_none_or(Route::is_plain)
    }
}

/// An answer that has passed [`crate::model::answer::check_against`], if it needs to.
#[derive(Clone, Debug)]
pub struct NewAnswer {
    pub id: AskId,
    pub decision: Decision,
    /// The digest that the person was shown.
    pub seen: Option<Digest>,
    pub remarks: Remarks,
    pub edit: Option<Edit>,
    /// The id for the grant, if the remarks make one. The rules draw no random numbers.
    pub grant_id: GrantId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotFound,
    /// The caller's role lacks the right.
    Forbidden(Right),
    /// The caller is suspended.
    Suspended,
    /// The caller has lost their last key, or their account, since it was checked.
    NoAccess,
    /// The root key's principal cannot be suspended.
    IsRoot,
    /// The request or the grant reaches beyond the key's `only` filter.
    OutsideFilter,
    /// The ask is for these groups, and the caller is in none.
    NotInGroup(Vec<String>),
    /// The ask is not for the principal that its `binding.user` names.
    IsRequester,
    /// The policy denies the edited action, for this reason.
    DeniedByPolicy(String),
    /// The request or the edit was not routed by the current policy. Route it again.
    StalePolicy,
    Invalid(Invalid),
    TooManyPending(u32),
    TooManyGranted,
    TooManyBulk,
    IdConflict,
    AlreadyDecided,
    StillPending,
    Denied,
    Expired,
    AlreadyConsumed,
    DigestMismatch,
    ActionEdited,
    NotConsumed,
    AlreadyReported,
    Erased,
}

/// What a command did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Done {
    /// It had been done before, and nothing changed now.
    pub replayed: bool,
    pub asks_withdrawn: usize,
    pub grants_revoked: usize,
}

/// The result of one command. `A` is an ask with or without its text.
#[derive(Debug)]
pub struct Verdict<A = Ask> {
    pub result: Result<Done, Refusal>,
    /// The asks that the command named, as they are now; for a refusal, the one at fault. Only those that the
    /// caller may see.
    pub asks: Vec<A>,
    /// Which of a consume's asks was refused.
    pub refused_item: usize,
    /// The bulk changes that began with the command.
    pub begun: Vec<Bulk>,
}

impl Verdict {
    pub(super) fn new(result: Result<Done, Refusal>, asks: impl IntoIterator<Item = Ask>) -> Self {
        Self { result, asks: asks.into_iter().collect(), refused_item: 0, begun: Vec::new() }
    }

    pub(super) fn refuse(refusal: Refusal) -> Self {
        Self::new(Err(refusal), [])
    }
}
