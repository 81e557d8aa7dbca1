//! The rules for answering: by a person, by several, or by the policy.

use std::sync::Arc;

use super::{CHANGED, Done, NewAnswer, REPLAYED, Refusal, WorkingSet, machine};
use crate::json::Json;
use crate::model::answer::{Answer, Decision, Edit, Remarks, Via};
use crate::model::ask::{Ask, Kind, Request, State};
use crate::model::bulk::Bulk;
use crate::model::digest::Digest;
use crate::model::event::EventType;
use crate::model::fields::Invalid;
use crate::model::principal::Caller;
use crate::model::route::{POLICY_PREFIX, Route, Then};
use crate::model::vote::{Proposal, VoidCause, Vote};

impl WorkingSet {
    /// Routing happens before the lock is taken, so the policy may have changed since. The number alone would
    /// not tell: after a lost commit, other rules can have it.
    pub(super) fn check_route(&self, route: Option<&Arc<Route>>) -> Result<(), Refusal> {
        let routed_by = route.map_or((0, None), |route| (route.policy_version, route.policy_digest));
        let is_current = routed_by == (self.log.policy_version, self.log.policy_digest);
        if is_current { Ok(()) } else { Err(Refusal::StalePolicy) }
    }

    /// The policy's own answer to a request, if it gives one.
    pub(super) fn ruling(&self, route: &Route, request: &Request) -> Option<Answer> {
        let (decision, reason) = match route.denial(&request.binding) {
            Some(reason) => (Decision::Deny, Some(reason)),
            None if route.then == Then::Allow && request.kind == Kind::Approval => (Decision::Approve, None),
            None => return None,
        };
        Some(Answer {
            decision,
            by: [POLICY_PREFIX, route.rule.as_deref().unwrap_or_default()].concat(),
            via: Via::Policy,
            at: self.log.now,
            remarks: Remarks { reason, ..Remarks::default() },
            edited_digest: None,
            grant_id: None,
        })
    }

    pub(super) fn answer(&mut self, caller: &Caller, ask: &Ask, new: &NewAnswer) -> Result<Done, Refusal> {
        let approves = new.decision == Decision::Approve;
        if ask.request.kind == Kind::Question && approves && new.remarks.answers.is_none() {
            return Err(Refusal::Invalid(Invalid::at("/answers", "is required to approve a question")));
        }
        let grant = new.remarks.grant.map(|terms| self.draft_grant(caller, ask, new, terms)).transpose()?;
        let answer = Answer {
            decision: new.decision,
            by: caller.name.clone(),
            via: Via::Operator,
            at: self.log.now,
            remarks: new.remarks.clone(),
            edited_digest: approved_digest(ask, new).filter(|digest| *digest != ask.request.digest),
            grant_id: grant.as_ref().map(|grant| grant.id),
        };
        let edit = new.edit.as_ref().filter(|edit| edit.digest != ask.digest_to_approve());

        if ask.state != State::Pending {
            check_seen(ask, new)?;
            return match repeats_vote(ask, &answer) {
                true => Ok(REPLAYED),
                false => machine::answer(ask, answer).map(|_| REPLAYED),
            };
        }
        if let Err(refusal) = ask.may_vote(caller) {
            // An edit can take the ask out of its editor's hands, who may still be retrying it.
            let is_own_edit = ask.proposed().is_some_and(|proposal| proposal.by == caller.name);
            return if is_own_edit && new.edit.is_some() && edit.is_none() {
                Ok(REPLAYED)
            } else {
                Err(refusal)
            };
        }
        check_seen(ask, new)?;

        let mut next = match edit {
            Some(edit) => self.edited(caller, ask, edit)?,
            None => ask.clone(),
        };
        let arguments = edit.map(|edit| edit.arguments.clone());
        if approves {
            if next.votes.first().is_some_and(|first| !first.remarks.chooses_as(&new.remarks)) {
                next.void(VoidCause::OtherChoice, self.log.next_seq(), |_| true);
            }
            if next.has_voted(&caller.name) {
                return Ok(REPLAYED);
            }
            let counts = next.may_vote(caller).is_ok();
            if !counts || next.votes.len() + 1 < usize::from(next.needs().approvals) {
                let remarks = if next.votes.is_empty() { answer.remarks } else { answer.remarks.personal() };
                let vote = Vote { by: answer.by, at: answer.at, seq: Some(self.log.next_seq()), remarks };
                next.votes.extend(counts.then_some(vote));
                self.record_vote(next, &caller.name, new.remarks.on_behalf_of.as_deref(), arguments);
                return Ok(CHANGED);
            }
            // An edit that is approved at once was never proposed.
            next.proposal.take_if(|_| edit.is_some());
        }

        let Some(answered) = machine::answer(&next, answer)? else { return Ok(REPLAYED) };
        self.record_move(answered, Some(&caller.name), arguments);
        if let Some(grant) = grant {
            self.give_grant(grant, ask);
        }
        Ok(CHANGED)
    }

    /// The ask with the edit proposed, on the edit's route, and with its votes void.
    fn edited(&self, editor: &Caller, ask: &Ask, edit: &Edit) -> Result<Ask, Refusal> {
        self.check_route(edit.route.as_ref())?;
        if let Some(reason) = edit.route.as_ref().and_then(|route| route.denial(&ask.request.binding)) {
            return Err(Refusal::DeniedByPolicy(reason));
        }
        let proposal = Proposal { digest: edit.digest, by: editor.name.clone(), seq: self.log.next_seq() };
        let mut edited = ask.clone();
        edited.void(VoidCause::Edited, proposal.seq, |_| true);
        Ok(Ask { route: edit.route.clone(), proposal: Some(proposal), ..edited })
    }

    /// Takes the vote of someone who has lost access off a pending ask.
    pub(super) fn void_lost_vote(&mut self, mut ask: Ask, bulk: &Bulk) {
        let voter = ask.votes.iter().find(|vote| bulk.voids(vote)).map(|vote| vote.by.clone());
        ask.void(VoidCause::AccessLost, self.log.next_seq(), |vote| bulk.voids(vote));
        let details = vec![("voter", Json::shown(voter))];
        self.record_count(EventType::AskVoteVoided, &ask, bulk.actor.name.as_deref(), details, None);
    }
}

/// The digest of what an answer approves.
fn approved_digest(ask: &Ask, new: &NewAnswer) -> Option<Digest> {
    let unedited = || match &ask.proposal {
        Some(proposal) if ask.state == State::Pending || new.seen == Some(proposal.digest) => proposal.digest,
        _ => ask.request.digest,
    };
    (new.decision == Decision::Approve).then(|| new.edit.as_ref().map_or_else(unedited, |edit| edit.digest))
}

/// Once an edit is proposed, an approval must show that it knows: by the digest, or by the same arguments.
fn check_seen(ask: &Ask, new: &NewAnswer) -> Result<(), Refusal> {
    let (current, edited) = (Some(ask.digest_to_approve()), new.edit.as_ref().map(|edit| edit.digest));
    let own = edited.filter(|digest| *digest != ask.request.digest);
    let is_exact = new.seen.is_some() && [current, own].contains(&new.seen);
    let must_be_exact = ask.state == State::Pending
        && ask.proposal.is_some()
        && new.decision == Decision::Approve
        && edited != current;
    // The retry of an edit carries the digest of what it replaced, which may have been an earlier edit.
    // One that was approved at once leaves no proposal to tell by.
    let may_follow_edit = ask.proposal.is_some() || (ask.state != State::Pending && ask.route.is_some());
    let is_retry = edited == current && may_follow_edit;
    let is_original = new.seen.is_none_or(|seen| seen == ask.request.digest);
    if is_exact || is_retry || (is_original && !must_be_exact) {
        Ok(())
    } else {
        Err(Refusal::DigestMismatch)
    }
}

/// Whether this is one of the earlier votes for an approval that still stands, sent again.
fn repeats_vote(ask: &Ask, answer: &Answer) -> bool {
    let is_same = |vote: &Vote| {
        vote.seq.is_some() && vote.by == answer.by && vote.remarks.personal() == answer.remarks.personal()
    };
    matches!(ask.state, State::Approved | State::Consumed)
        && ask.answer.as_ref().is_some_and(|decided| {
            (decided.decision, decided.edited_digest) == (answer.decision, answer.edited_digest)
                && decided.remarks.chooses_as(&answer.remarks)
        })
        && ask.votes.iter().any(is_same)
}
