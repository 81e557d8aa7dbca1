//! The rules for answering: by a person, by several, or by the policy.

use std::sync::Arc;

use super::{AnswerCommand, CHANGED, Done, REPLAYED, WorkingSet, machine};
use crate::json::Json;
use crate::model::fields::Invalid;
use crate::model::route::POLICY_PREFIX;
use crate::model::{
    Answer, Ask, Bulk, Caller, Decision, Digest, Edit, EventType, Kind, Proposal, Refusal, Remarks, Request,
    Route, State, Then, Via, VoidCause, Vote,
};

impl WorkingSet {
    /// Checks that the route came from the current policy. Routing happens before the workspace is locked, so the
    /// policy may have changed since. The version alone is not enough, because after a lost commit other rules can have
    /// the same version.
    pub(super) fn check_route(&self, route: Option<&Arc<Route>>) -> Result<(), Refusal> {
        let routed_by = route.map_or((0, None), |route| (route.policy_version, route.policy_digest));
        let is_current = routed_by == (self.log.policy_version, self.log.policy_digest);
        if is_current { Ok(()) } else { Err(Refusal::StalePolicy) }
    }

    /// The policy's own answer to a request, if it gives one.
    pub(super) fn policy_answer(
        &self,
        route: &Route,
        request: &Request,
        why: Option<&str>,
    ) -> Option<Answer> {
        let (decision, reason) = match route.denial(&request.binding) {
            Some(reason) => {
                (Decision::Deny, Some(why.filter(|_| route.then == Then::Deny).map_or(reason, str::to_owned)))
            }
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

    /// Applies a person's answer. It is a denial, the approval that decides, a vote that is not yet enough, or a retry
    /// of any of these.
    pub(super) fn answer(
        &mut self,
        caller: &Caller,
        ask: &Ask,
        new: &AnswerCommand,
    ) -> Result<Done, Refusal> {
        check_complete(ask, new)?;
        let grant =
            new.remarks.grant.as_ref().map(|terms| self.draft_grant(caller, ask, new, terms)).transpose()?;
        let answer = Answer {
            decision: new.decision,
            by: caller.actor_name().to_owned(),
            via: if caller.end_user.is_some() { Via::User } else { Via::Operator },
            at: self.log.now,
            remarks: new.remarks.clone(),
            edited_digest: approved_digest(ask, new).filter(|digest| *digest != ask.request.digest),
            grant_id: grant.as_ref().map(|grant| grant.id),
        };
        if ask.state != State::Pending {
            return answer_again(ask, new, answer);
        }
        if let Err(refusal) = ask.may_vote(caller) {
            return if repeats_own_edit(caller, ask, new) { Ok(REPLAYED) } else { Err(refusal) };
        }
        check_seen(ask, new)?;

        let edit = new.edit.as_ref().filter(|edit| edit.digest != ask.digest_to_approve());
        let mut next = edit.map_or_else(|| Ok(ask.clone()), |edit| self.edited(caller, ask, edit))?;
        let arguments = edit.map(|edit| edit.arguments.clone());
        match count_vote(&mut next, caller, &answer, self.log.next_seq()) {
            VoteCount::Repeated => return Ok(REPLAYED),
            VoteCount::NeedsMore => {
                self.record_vote(next, caller.actor_name(), new.remarks.on_behalf_of.as_deref(), arguments)
            }
            VoteCount::Decided => {
                // An edit that is approved at once was never proposed.
                next.proposal.take_if(|_| edit.is_some() && answer.decision == Decision::Approve);
                let Some(answered) = machine::answer(&next, answer)? else { return Ok(REPLAYED) };
                self.record_with_edit(answered, Some(caller.actor_name()), arguments);
                grant.into_iter().for_each(|grant| self.give_grant(grant, ask));
            }
        }
        Ok(CHANGED)
    }

    /// Returns the ask with the edit proposed. It takes the edit's route, and its earlier votes become void.
    fn edited(&self, editor: &Caller, ask: &Ask, edit: &Edit) -> Result<Ask, Refusal> {
        self.check_route(edit.route.as_ref())?;
        if let Some(reason) = edit.route.as_ref().and_then(|route| route.denial(&ask.request.binding)) {
            return Err(Refusal::DeniedByPolicy(reason));
        }
        let proposal = Proposal { digest: edit.digest, by: editor.name.clone(), seq: self.log.next_seq() };
        let mut edited = ask.clone();
        edited.void(VoidCause::Edited, proposal.seq, |_| true);
        // Staff must not be able to edit their way past the end user.
        let route = match ask.needs().user {
            true => edit.route.as_ref().or(ask.route.as_ref()).map(|route| Arc::new(route.with_user())),
            false => edit.route.clone(),
        };
        let mut edited = Ask { route, announced_seq: Some(proposal.seq), proposal: Some(proposal), ..edited };
        // A reminder or an escalation that has fired counts for the new route only if that has the same one.
        edited.is_reminded &= edited.needs().remind_after_seconds == ask.needs().remind_after_seconds;
        edited.is_escalated &= edited.needs().escalation == ask.needs().escalation;
        if edited.is_escalated {
            edited.escalate();
        }
        Ok(edited)
    }

    /// Takes the vote of someone who could no longer cast it off a pending ask.
    pub(super) fn void_lost_vote(&mut self, mut ask: Ask, bulk: &Bulk) {
        let voter = ask.votes.iter().find(|vote| bulk.voids(&ask, vote)).map(|vote| vote.by.clone());
        ask.void(VoidCause::AccessLost, self.log.next_seq(), |vote| voter.as_ref() == Some(&vote.by));
        let details = vec![("voter", Json::string_or_null(voter))];
        self.record_count(EventType::AskVoteVoided, &ask, bulk.actor.name.as_deref(), details, None);
    }
}

/// What an answer does to a pending ask.
enum VoteCount {
    /// This person's vote is already counted.
    Repeated,
    /// The ask needs more approvals.
    NeedsMore,
    Decided,
}

/// Counts an answer, and adds it to the ask's votes if more approvals are needed. `seq` is that of the answer's event.
fn count_vote(ask: &mut Ask, voter: &Caller, answer: &Answer, seq: i64) -> VoteCount {
    if answer.decision == Decision::Deny {
        return VoteCount::Decided;
    }
    if ask.votes.first().is_some_and(|first| !first.remarks.chooses_as(&answer.remarks)) {
        ask.void(VoidCause::OtherChoice, seq, |_| true);
    }
    if ask.has_voted(voter.actor_name()) {
        return VoteCount::Repeated;
    }
    // An edit can route the ask to other people. Its editor's own vote then does not count.
    if ask.may_vote(voter).is_err() {
        return VoteCount::NeedsMore;
    }
    let remarks = if ask.votes.is_empty() { answer.remarks.clone() } else { answer.remarks.personal() };
    ask.votes.push(Vote { by: answer.by.clone(), at: answer.at, seq: Some(seq), remarks });
    if !ask.has_enough_votes() {
        return VoteCount::NeedsMore;
    }
    // The deciding vote is kept as the answer.
    ask.votes.pop();
    VoteCount::Decided
}

fn check_complete(ask: &Ask, new: &AnswerCommand) -> Result<(), Invalid> {
    let needs_answers = ask.request.kind == Kind::Question && new.decision == Decision::Approve;
    if needs_answers && new.remarks.answers.is_none() {
        return Err(Invalid::at("/answers", "is required to approve a question"));
    }
    Ok(())
}

/// An answer to an ask that is no longer pending succeeds only as a retry.
fn answer_again(ask: &Ask, new: &AnswerCommand, answer: Answer) -> Result<Done, Refusal> {
    check_seen(ask, new)?;
    if !repeats_vote(ask, &answer) {
        machine::answer(ask, answer)?;
    }
    Ok(REPLAYED)
}

/// Whether the answer retries the caller's own edit. An edit can route the ask away from its editor, who must still be
/// able to retry.
fn repeats_own_edit(caller: &Caller, ask: &Ask, new: &AnswerCommand) -> bool {
    let edit = ask.proposed().zip(new.edit.as_ref());
    edit.is_some_and(|(proposal, edit)| proposal.by == caller.name && proposal.digest == edit.digest)
}

/// The digest of what an answer approves.
fn approved_digest(ask: &Ask, new: &AnswerCommand) -> Option<Digest> {
    let unedited = || match &ask.proposal {
        Some(proposal) if ask.state == State::Pending || new.seen == Some(proposal.digest) => proposal.digest,
        _ => ask.request.digest,
    };
    (new.decision == Decision::Approve).then(|| new.edit.as_ref().map_or_else(unedited, |edit| edit.digest))
}

/// Checks that the person saw the current action. Once an edit is proposed, an approval must identify it, either by its
/// digest or by sending the same arguments.
fn check_seen(ask: &Ask, new: &AnswerCommand) -> Result<(), Refusal> {
    let (current, edited) = (Some(ask.digest_to_approve()), new.edit.as_ref().map(|edit| edit.digest));
    let own = edited.filter(|digest| *digest != ask.request.digest);
    let is_exact = new.seen.is_some() && [current, own].contains(&new.seen);
    let must_be_exact = ask.state == State::Pending
        && ask.proposal.is_some()
        && new.decision == Decision::Approve
        && edited != current;
    // A retried edit carries the digest of what it replaced, which may have been an earlier edit. If the edit was
    // approved at once, there is no proposal to show that.
    let may_follow_edit = ask.proposal.is_some() || (ask.state != State::Pending && ask.route.is_some());
    let is_retry = edited == current && may_follow_edit;
    let is_original = new.seen.is_none_or(|seen| seen == ask.request.digest);
    if is_exact || is_retry || (is_original && !must_be_exact) {
        Ok(())
    } else {
        Err(Refusal::DigestMismatch)
    }
}

/// Whether this answer repeats one of the earlier votes for an approval that is still valid.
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
