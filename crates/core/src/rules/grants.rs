//! The rules for giving, using and revoking grants.

use std::collections::BTreeSet;

use super::{AnswerCommand, CHANGED, Change, Done, REPLAYED, WorkingSet, machine};
use crate::call::{Coverage, GrantCover};
use crate::json::Json;
use crate::model::fields::Invalid;
use crate::model::grant;
use crate::model::{
    Actor, Answer, Ask, AskId, Caller, Cause, Decision, Digest, EventType, Grant, GrantId, GrantState,
    GrantTerms, Kind, NewEvent, Pattern, Refusal, Remarks, Request, State, StringEnum, Target, Via,
};
use crate::policy::Routing;

impl WorkingSet {
    /// Builds the grant that an answer would create, or refuses if that is not allowed.
    pub(super) fn draft_grant(
        &self,
        caller: &Caller,
        ask: &Ask,
        answer: &AnswerCommand,
        terms: &GrantTerms,
    ) -> Result<Grant, Refusal> {
        let request = &ask.request;
        let is_edited = answer.edit.as_ref().is_some_and(|edit| edit.digest != request.digest);
        let exact = |cover| GrantCover { pattern: Pattern::Exact, cover, fixed_digest: None };
        let GrantCover { pattern, cover, fixed_digest } = match (answer.decision, answer.cover.clone()) {
            (Decision::Deny, given) => {
                ask.may_deny_for_session(caller)?;
                given.ok_or_else(|| Invalid::at("/grant", "cannot come with a denial"))?
            }
            (Decision::Approve, given) => {
                let cover = ask.may_grant(caller, terms.scope, is_edited)?;
                if given.is_some() && !caller.reaches_any_folder() {
                    return Err(Refusal::OutsideFilter);
                }
                given.unwrap_or(exact(cover))
            }
        };
        Ok(Grant {
            id: answer.grant_id,
            // The grant's event comes right after the answer's event.
            seq: self.log.next_seq() + 1,
            ask_id: ask.id,
            scope: terms.scope,
            agent: request.agent.clone(),
            action_name: request.action_name.clone(),
            effect: request.effect,
            binding: terms.scope.narrow(&request.binding),
            decision: answer.decision,
            pattern,
            cover,
            fixed_digest,
            granted_by: caller.name.clone(),
            created_at: self.log.now,
            expires_at: self.log.now.plus_seconds(terms.ttl_seconds),
            max_uses: terms.max_uses,
            uses: 0,
            revoked_at: None,
            revoked_by: None,
            erased_at: None,
        })
    }

    /// Records a new grant, and lets it answer the same asks that were already waiting, oldest first.
    pub(super) fn give_grant(&mut self, grant: Grant, first: &Ask) {
        let data = [
            ("grant_id", Json::string(grant.id.0.to_string())),
            ("scope", Json::string(grant.scope.as_str())),
            ("agent", Json::string(grant.agent.as_str())),
            ("expires_at", Json::string(grant.expires_at.to_string())),
            ("max_uses", grant.max_uses.map_or(Json::Null, Json::integer)),
        ];
        let unusual = [
            (grant.decision == Decision::Deny).then(|| ("decision", Json::string(grant.decision.as_str()))),
            (grant.pattern != Pattern::Exact)
                .then(|| ("pattern", Json::string(grant.pattern.kind().as_str()))),
        ];
        let data = Json::object(data.into_iter().chain(unusual.into_iter().flatten()));
        self.log_event(EventType::GrantCreated, Some(&grant.granted_by), first, data);
        self.changes.push(Change::Granted(grant.id));

        let (id, actor) = (grant.id, Actor { name: Some(grant.granted_by.clone()), ..Actor::default() });
        self.grants.insert(id, grant);
        if self.is_partial {
            self.log.begin_bulk(Target::NewGrant(id, first.request.subject), actor);
        } else {
            self.answer_waiting(id, first.request.subject, |_| true);
        }
    }

    /// Lets a grant that is not wide answer the pending asks with its first ask's `subject` that pass `test`, oldest
    /// first. One that may have been answered and run before a restore is left to a person.
    pub(super) fn answer_waiting(&mut self, id: GrantId, subject: Digest, test: impl Fn(&Ask) -> bool) {
        let Some(grant) = self.grants.get(&id).filter(|grant| !grant.pattern.is_wide()) else { return };
        let is_same = |request: &Request| {
            request.subject == subject && request.kind == Kind::Approval && grant.is_in_session_of(request)
        };
        let is_waiting =
            |ask: &Ask| ask.state == State::Pending && ask.takes_grants() && !ask.predates_restore;
        let waiting = self.select(|ask| is_waiting(ask) && test(ask) && is_same(&ask.request));
        waiting.iter().for_each(|ask| self.use_grants(&[id], ask));
    }

    pub(super) fn use_wide_grants(&mut self, caller: &Caller, id: AskId, routing: &Routing) {
        let is_waiting =
            |ask: &Ask| ask.state == State::Pending && ask.takes_grants() && !ask.predates_restore;
        let Some(ask) = self.current_for(caller, id).filter(is_waiting) else { return };
        let is_denied = self.standing_denial(&ask.request, &routing.coverage).is_some();
        if !is_denied
            && ask.proposal.is_none()
            && routing.is_plain()
            && self.check_route(routing.route.as_ref()).is_ok()
        {
            self.use_grants(&self.grants_covering(caller, &ask.request, &routing.coverage), &ask);
        }
    }

    /// The grants that could answer `request` now if they cover it, oldest first.
    fn usable(&self, request: &Request, test: impl Fn(&Grant) -> bool) -> Vec<&Grant> {
        let is_in_doubt =
            |grant: &Grant| self.log.bulk.iter().any(|bulk| bulk.may_end_grant_for(grant, request));
        let is_usable = |grant: &&Grant| {
            test(grant)
                && grant.state(self.log.now) == GrantState::Active
                && grant.is_in_session_of(request)
                && !is_in_doubt(grant)
        };
        let mut usable: Vec<_> =
            self.grants.values().filter(|grant| request.kind == Kind::Approval && is_usable(grant)).collect();
        usable.sort_unstable_by_key(|grant| grant.seq);
        usable
    }

    pub(super) fn standing_denial(&self, request: &Request, coverage: &Coverage) -> Option<GrantId> {
        let denies = |grant: &Grant| grant.decision == Decision::Deny && Some(grant.cover) == coverage.denial;
        self.usable(request, denies).first().map(|grant| grant.id)
    }

    /// The oldest grant that covers all of `request`, or else wide grants that cover its parts. Those must all come from
    /// one person, who then answers for the approval.
    pub(super) fn grants_covering(
        &self,
        caller: &Caller,
        request: &Request,
        coverage: &Coverage,
    ) -> Vec<GrantId> {
        let has_cover = |grant: &Grant| match grant.pattern {
            _ if grant.decision == Decision::Deny => false,
            Pattern::Exact => grant::cover(request, grant.scope) == Some(grant.cover),
            // These reach other folders, so the caller's key must be allowed to work in the grant's own.
            _ if !caller.reaches_any_folder() && !caller.reaches(&grant.binding) => false,
            Pattern::Command => coverage.same == Some(grant.cover),
            _ => coverage.wide == Some(grant.cover),
        };
        let usable = self.usable(request, has_cover);
        if let Some(whole) = usable.iter().find(|grant| !grant.pattern.is_wide()) {
            return vec![whole.id];
        }
        let all_from = |person: &str| {
            let mut ids = Vec::new();
            for part in &coverage.parts {
                let id = usable
                    .iter()
                    .find(|it| it.granted_by == person && coverage.is_covered_by(it, part, request))?
                    .id;
                ids.extend(Some(id).filter(|id| !ids.contains(id)));
            }
            Some(ids)
        };
        let people: BTreeSet<_> = usable.iter().map(|grant| grant.granted_by.as_str()).collect();
        people.into_iter().find_map(all_from).unwrap_or_default()
    }

    /// Answers a pending ask by the grants that cover it, if each has a use left.
    pub(super) fn use_grants(&mut self, ids: &[GrantId], ask: &Ask) {
        let now = self.log.now;
        let active = |id| self.grants.get(id).filter(|grant| grant.state(now) == GrantState::Active);
        let Some(first) = ids.first().and_then(active).filter(|_| ids.iter().all(|id| active(id).is_some()))
        else {
            return;
        };
        let by = first.granted_by.clone();
        let reason = (first.decision == Decision::Deny).then(|| {
            let earlier = ask.denied_before().and_then(|denial| denial.reason.as_deref());
            format!("This was denied for the rest of the session. {}", earlier.unwrap_or("Do not ask again."))
        });
        let answer = Answer {
            decision: first.decision,
            by: by.clone(),
            via: Via::Grant,
            at: now,
            remarks: Remarks { reason, other_grants: ids[1..].to_vec(), ..Remarks::default() },
            edited_digest: None,
            grant_id: Some(first.id),
        };
        if let Ok(Some(answered)) = machine::answer(ask, answer) {
            for id in ids {
                self.grants.entry(*id).and_modify(|grant| grant.uses += 1);
                self.changes.push(Change::GrantChanged(*id));
            }
            self.record(answered, Some(&by));
        }
    }

    /// Revokes a grant, and ends each of its approvals that has not been consumed.
    pub(super) fn revoke_grant(&mut self, actor: &Actor, id: GrantId) -> Done {
        let done = self.end_grant(actor, id);
        if done.replayed {
            return done;
        }
        let unused = self.select(|ask| ask.state == State::Approved && ask.grant_ids().any(|it| it == id));
        let with_asks = self.end_asks(actor, &unused, Cause::Revoked);
        if self.is_partial {
            self.defer_approvals(actor, id);
        }
        [done, with_asks].into_iter().sum()
    }

    /// Revokes a grant only. The caller must end its approvals.
    pub(super) fn end_grant(&mut self, actor: &Actor, id: GrantId) -> Done {
        let Some(grant) = self.grants.get_mut(&id).filter(|grant| grant.revoked_at.is_none()) else {
            return REPLAYED;
        };
        let grants_revoked =
            usize::from(actor.sees.selects(&grant.agent, &grant.action_name, &grant.binding));
        grant.revoked_at = Some(self.log.now);
        grant.revoked_by.clone_from(&actor.name);
        self.record_grant_change(id, EventType::GrantRevoked, actor.name.as_deref());
        Done { grants_revoked, ..CHANGED }
    }

    pub(super) fn record_grant_change(&mut self, id: GrantId, kind: EventType, actor: Option<&str>) {
        let ask_id = self.grants.get(&id).map(|grant| grant.ask_id);
        let data = Json::object([("grant_id", Json::string(id.0.to_string()))]);
        self.log.append(NewEvent { kind, actor, ask_id, digest: None, data });
        self.changes.push(Change::GrantChanged(id));
    }
}
