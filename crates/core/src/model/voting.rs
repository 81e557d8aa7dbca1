//! Who may vote on an ask or make a grant from it, who has voted, and which action the votes are for.

use std::sync::Arc;

use super::ask::{Ask, FullAsk, State};
use super::binding::{SESSION, USER};
use super::context::EarlierDenial;
use super::decision::{Decision, Via};
use super::digest::Digest;
use super::fields::Invalid;
use super::grant::{self, Scope};
use super::limits::MAX_VOID_VOTES;
use super::name::{END_USER, is_one_person};
use super::principal::Caller;
use super::refusal::Refusal;
use super::request::{Kind, Request};
use super::role::Right;
use super::route::{Needs, ONE_OPERATOR, Route, Then};
use super::time::Timestamp;
use super::vote::{Proposal, VoidCause, VoidVote, Vote};
use crate::json::JsonText;

impl Ask {
    /// Who must approve the ask, if the policy sends it to people.
    pub fn needs(&self) -> &Needs {
        match self.route.as_deref() {
            Some(Route { then: Then::Ask(needs), .. }) => needs,
            _ => &ONE_OPERATOR,
        }
    }

    /// The end user to whom the ask is routed.
    pub fn end_user(&self) -> Option<&str> {
        self.request.binding.get(USER).filter(|id| self.needs().user && !id.is_empty())
    }

    fn lacks_staff(&self) -> bool {
        self.needs().lacks_staff(self.votes.iter().map(|vote| vote.by.as_str()))
    }

    pub fn has_enough_votes(&self) -> bool {
        !self.lacks_staff() && (!self.needs().user || self.has_voted(END_USER))
    }

    /// Checks that the caller is among those who may approve, edit or deny the ask, whatever its state.
    pub fn may_vote(&self, caller: &Caller) -> Result<(), Refusal> {
        if caller.end_user.is_some() {
            return if caller.sees(self) { Ok(()) } else { Err(Refusal::NotFound) };
        }
        if !caller.may(Right::Answer) {
            return Err(Refusal::Forbidden(Right::Answer));
        }
        let has_place = self.lacks_staff() || self.has_voted(&caller.name);
        // A principal can have had the end user's name since before it was reserved.
        if self.needs().user && (!has_place || is_one_person(&caller.name, END_USER)) {
            return Err(Refusal::NeedsEndUser);
        }
        self.needs().check(&self.request.binding, &caller.name, &caller.other_names, &caller.groups)
    }

    /// Whether the ask is the caller's to answer: it is pending, and they can add a vote to it.
    pub fn awaits(&self, caller: &Caller) -> bool {
        self.state == State::Pending
            && caller.sees(self)
            && self.may_vote(caller).is_ok()
            && !self.has_voted(caller.actor_name())
    }

    /// When the reminder is due, unless there is none to come.
    pub fn remind_at(&self) -> Option<Timestamp> {
        let seconds =
            self.needs().remind_after_seconds.filter(|_| self.state == State::Pending && !self.is_reminded);
        Some(self.created_at.plus_seconds(seconds?))
    }

    pub fn escalate_at(&self) -> Option<Timestamp> {
        let escalation =
            self.needs().escalation.as_ref().filter(|_| self.state == State::Pending && !self.is_escalated);
        Some(self.created_at.plus_seconds(escalation?.after_seconds))
    }

    /// Adds the escalation's groups to the route. The stored route never changes, so this is also done on loading. A
    /// route with no groups is open to every operator already.
    pub fn escalate(&mut self) {
        self.is_escalated = true;
        if let Some(Route { then: Then::Ask(needs), .. }) = self.route.as_mut().map(Arc::make_mut)
            && let Some(escalation) = needs.escalation.as_ref().filter(|_| !needs.groups.is_empty())
        {
            needs.groups.extend_from_slice(&escalation.groups);
            needs.groups.sort_unstable();
            needs.groups.dedup();
        }
    }

    pub fn has_voted(&self, name: &str) -> bool {
        self.votes.iter().any(|vote| is_one_person(&vote.by, name))
    }

    /// Voids the votes that pass `test`. `seq` is that of the event which records this.
    pub fn void(&mut self, cause: VoidCause, seq: i64, test: impl Fn(&Vote) -> bool) {
        let digest = self.digest_to_approve();
        let choices =
            self.votes.first().map(|first| (first.remarks.answers.clone(), first.remarks.mode.clone()));
        let voided = self.votes.extract_if(.., |vote| test(vote));
        self.void_votes.extend(voided.map(|vote| VoidVote { vote, digest, cause, seq }));
        self.void_votes.drain(..self.void_votes.len().saturating_sub(MAX_VOID_VOTES));
        // Only the first vote stores the answers and mode that all of them chose, so move those to the new first vote.
        if let Some((first, choices)) = self.votes.first_mut().zip(choices) {
            (first.remarks.answers, first.remarks.mode) = choices;
        }
    }

    /// Whether a grant may approve it.
    pub fn takes_grants(&self) -> bool {
        !self.request.needs_person && self.route.as_deref().is_none_or(Route::is_plain)
    }

    /// Checks that the caller may make an exact grant of this scope from the ask. Returns its [`grant::cover`].
    pub fn may_grant(&self, caller: &Caller, scope: Scope, is_edited: bool) -> Result<Digest, Refusal> {
        let request = &self.request;
        // The route of an ask that has been answered no longer matters: the answer can only be a retry.
        let route = self.route.as_deref().filter(|_| self.state == State::Pending);
        scope.check(request.kind, &request.binding, route, is_edited)?;
        if request.needs_person {
            return Err(Invalid::at("/grant", "cannot be given: this ask needs a person each time").into());
        }
        let cover = grant::cover(request, scope).filter(|_| caller.reaches(&scope.narrow(&request.binding)));
        cover.ok_or(Refusal::OutsideFilter)
    }

    /// Checks that the caller may let a denial of the ask stand for its session.
    pub fn may_deny_for_session(&self, caller: &Caller) -> Result<(), Refusal> {
        let Request { kind, binding, .. } = &*self.request;
        if *kind != Kind::Approval || binding.get(SESSION).is_none() {
            return Err(
                Invalid::at("/for_session", "needs an ask for approval that has a binding.session").into()
            );
        }
        if caller.reaches(&Scope::Session.narrow(binding)) { Ok(()) } else { Err(Refusal::OutsideFilter) }
    }

    /// The edit that awaits votes, or still did when the ask was denied or expired.
    pub fn proposed(&self) -> Option<&Proposal> {
        self.proposal.as_ref().filter(|_| !self.was_approved())
    }

    /// Who made the edit that is proposed or was approved. If an edit was approved at once, its approver made it.
    pub fn editor(&self) -> Option<&str> {
        let approved = self.answer.as_ref().filter(|answer| answer.edited_digest.is_some());
        match approved {
            Some(answer) => Some(self.proposal.as_ref().map_or(&answer.by, |proposal| &proposal.by)),
            None => self.proposed().map(|proposal| proposal.by.as_str()),
        }
    }

    /// Why the ask has its route. After an edit the route is the edit's, so nothing is said.
    pub fn why(&self) -> Option<&str> {
        self.context.as_ref().filter(|_| self.editor().is_none())?.why.as_deref()
    }

    pub fn denied_before(&self) -> Option<&EarlierDenial> {
        self.context.as_ref()?.denied_before.as_ref()
    }

    fn was_approved(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| answer.decision == Decision::Approve)
    }

    /// The digest that the votes are for: that of the last edit, if there has been one.
    pub fn digest_to_approve(&self) -> Digest {
        self.proposed().map_or_else(|| self.digest_to_run(), |proposal| proposal.digest)
    }

    /// The people responsible for the approval: the voters, or whoever gave the grant. An approval by a policy rule has
    /// none.
    pub fn approvers(&self) -> Vec<&str> {
        match &self.answer {
            Some(answer) if answer.via == Via::Grant => vec![&answer.by],
            _ => self.votes.iter().map(|vote| vote.by.as_str()).collect(),
        }
    }

    /// The ask as it was after the event `seq`, which left it pending. What an edit replaced is not kept, so this goes
    /// back no further than the last proposal.
    pub fn as_pending_at(&self, seq: i64) -> Self {
        let seq = self.proposal.as_ref().map_or(seq, |proposal| proposal.seq.max(seq));
        let votes = self.votes.iter().filter(|vote| vote.seq.is_some_and(|cast| cast <= seq));
        Self {
            route: self.route.clone(),
            context: self.context.clone(),
            votes: votes.cloned().collect(),
            void_votes: self.void_votes.iter().filter(|void| void.seq <= seq).cloned().collect(),
            proposal: self.proposal.clone(),
            is_escalated: self.is_escalated,
            ..Self::pending(self.id, self.seq, self.request.clone(), self.created_at)
        }
    }
}

impl FullAsk {
    /// The arguments of [`Ask::proposed`].
    pub fn proposed_arguments(&self) -> Option<&JsonText> {
        self.ask.proposed().and(self.text.edited_arguments.as_ref())
    }

    /// The arguments that were approved in place of the agent's.
    pub fn approved_edit(&self) -> Option<&JsonText> {
        self.ask.answer.as_ref()?.edited_digest.and(self.text.edited_arguments.as_ref())
    }
}
