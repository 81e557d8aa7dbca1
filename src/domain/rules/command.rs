//! What can be asked of the rules, and what they say back.

use std::sync::Arc;

use crate::domain::answer::{Decision, Edit, Remarks};
use crate::domain::ask::{Ask, AskId, Consumption, OutcomeStatus, Request, Text};
use crate::domain::bulk::{Bulk, Step};
use crate::domain::digest::Digest;
use crate::domain::fields::Invalid;
use crate::domain::filter::Filter;
use crate::domain::grant::GrantId;
use crate::domain::principal::{Caller, Right};
use crate::domain::route::Route;

#[derive(Clone, Debug)]
pub(crate) enum Command {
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
pub(crate) enum Act {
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

    pub(crate) fn revokes(&self) -> bool {
        matches!(self, Self::Withdraw(Withdrawal::Revoke, _) | Self::RevokeMatching(_) | Self::RevokeGrant(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Withdrawal {
    /// By the ask's agent.
    Cancel,
    /// By an operator.
    Revoke,
}

#[derive(Clone, Debug)]
pub(crate) struct NewAsk {
    pub(crate) id: AskId,
    /// Whether a pending ask for the same request will do instead.
    pub(crate) may_join: bool,
    pub(crate) request: Arc<Request>,
    pub(crate) text: Arc<Text>,
    /// `None` if there is no policy.
    pub(crate) route: Option<Arc<Route>>,
}

impl NewAsk {
    pub(super) fn takes_grants(&self) -> bool {
        self.route.as_deref().is_none_or(Route::is_plain)
    }
}

/// An answer that has passed [`crate::domain::answer::check_against`], if it needs to.
#[derive(Clone, Debug)]
pub(crate) struct NewAnswer {
    pub(crate) id: AskId,
    pub(crate) decision: Decision,
    /// The digest that the person was shown.
    pub(crate) seen: Option<Digest>,
    pub(crate) remarks: Remarks,
    pub(crate) edit: Option<Edit>,
    /// The id for the grant, if the remarks make one. The rules draw no random numbers.
    pub(crate) grant_id: GrantId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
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
pub(crate) struct Done {
    /// It had been done before, and nothing changed now.
    pub(crate) replayed: bool,
    pub(crate) asks_withdrawn: usize,
    pub(crate) grants_revoked: usize,
}

/// The result of one command. `A` is an ask with or without its text.
#[derive(Debug)]
pub(crate) struct Verdict<A = Ask> {
    pub(crate) result: Result<Done, Refusal>,
    /// The asks that the command named, as they are now; for a refusal, the one at fault. Only those that the
    /// caller may see.
    pub(crate) asks: Vec<A>,
    /// Which of a consume's asks was refused.
    pub(crate) refused_item: usize,
    /// The bulk changes that began with the command.
    pub(crate) begun: Vec<Bulk>,
}

impl Verdict {
    pub(super) fn new(result: Result<Done, Refusal>, asks: impl IntoIterator<Item = Ask>) -> Self {
        Self { result, asks: asks.into_iter().collect(), refused_item: 0, begun: Vec::new() }
    }

    pub(super) fn refuse(refusal: Refusal) -> Self {
        Self::new(Err(refusal), [])
    }
}
