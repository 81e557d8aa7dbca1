//! The rules for giving, using and revoking grants.

use super::{AnswerCommand, CHANGED, Change, Done, REPLAYED, WorkingSet, machine};
use crate::json::Json;
use crate::model::{
    Actor, Answer, Ask, Caller, Cause, Decision, EventType, Grant, GrantId, GrantState, GrantTerms, NewEvent,
    Refusal, Remarks, Request, State, StringEnum, Target, Via,
};

impl WorkingSet {
    /// Builds the grant that an answer would create, or refuses if that is not allowed.
    pub(super) fn draft_grant(
        &self,
        caller: &Caller,
        ask: &Ask,
        answer: &AnswerCommand,
        terms: GrantTerms,
    ) -> Result<Grant, Refusal> {
        let request = &ask.request;
        let is_edited = answer.edit.as_ref().is_some_and(|edit| edit.digest != request.digest);
        let cover = ask.may_grant(caller, terms.scope, is_edited || answer.decision != Decision::Approve)?;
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
            cover,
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

    /// Records a new grant, and lets it approve the asks that were already waiting, oldest first.
    pub(super) fn give_grant(&mut self, grant: Grant, first: &Ask) {
        let data = Json::object([
            ("grant_id", Json::string(grant.id.0.to_string())),
            ("scope", Json::string(grant.scope.as_str())),
            ("agent", Json::string(grant.agent.as_str())),
            ("expires_at", Json::string(grant.expires_at.to_string())),
            ("max_uses", grant.max_uses.map_or(Json::Null, Json::integer)),
        ]);
        self.log_event(EventType::GrantCreated, Some(&grant.granted_by), first, data);
        self.changes.push(Change::Granted(grant.id));

        let (id, actor) = (grant.id, Actor { name: Some(grant.granted_by.clone()), ..Actor::default() });
        self.grants.insert(id, grant);
        if self.is_partial {
            self.log.begin_bulk(Target::NewGrant(id, first.request.subject), actor);
        } else {
            self.approve_waiting(id, |_| true);
        }
    }

    /// Lets a grant approve the pending asks that it covers and that pass `test`, oldest first. One that may have been
    /// answered and run before a restore is left to a person.
    pub(super) fn approve_waiting(&mut self, id: GrantId, test: impl Fn(&Ask) -> bool) {
        let Some(grant) = self.grants.get(&id) else { return };
        let is_waiting =
            |ask: &Ask| ask.state == State::Pending && ask.takes_grants() && !ask.predates_restore;
        let waiting = self.select(|ask| is_waiting(ask) && test(ask) && grant.covers(&ask.request));
        waiting.iter().for_each(|ask| self.use_grant(id, ask));
    }

    /// The oldest grant that would approve `request` now.
    pub(super) fn grant_covering(&self, request: &Request) -> Option<GrantId> {
        let usable =
            |grant: &&Grant| grant.state(self.log.now) == GrantState::Active && grant.covers(request);
        let is_in_doubt =
            |grant: &&Grant| self.log.bulk.iter().any(|bulk| bulk.may_end_grant_for(grant, request));
        self.grants
            .values()
            .filter(|grant| usable(grant) && !is_in_doubt(grant))
            .min_by_key(|grant| grant.seq)
            .map(|grant| grant.id)
    }

    /// Approves a pending ask that the grant covers, if it has a use left.
    pub(super) fn use_grant(&mut self, id: GrantId, ask: &Ask) {
        let now = self.log.now;
        let Some(grant) = self.grants.get_mut(&id).filter(|grant| grant.state(now) == GrantState::Active)
        else {
            return;
        };
        let by = grant.granted_by.clone();
        let answer = Answer {
            decision: Decision::Approve,
            by: by.clone(),
            via: Via::Grant,
            at: now,
            remarks: Remarks::default(),
            edited_digest: None,
            grant_id: Some(id),
        };
        if let Ok(Some(approved)) = machine::answer(ask, answer) {
            grant.uses += 1;
            self.changes.push(Change::GrantChanged(id));
            self.record(approved, Some(&by));
        }
    }

    /// Revokes a grant, and ends each of its approvals that has not been consumed.
    pub(super) fn revoke_grant(&mut self, actor: &Actor, id: GrantId) -> Done {
        let done = self.end_grant(actor, id);
        if done.replayed {
            return done;
        }
        let unused = self.select(|ask| ask.state == State::Approved && ask.grant_id() == Some(id));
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

    pub(super) fn erase_grant(&mut self, id: GrantId) {
        let now = self.log.now;
        let has_ended = |grant: &Grant| matches!(grant.state(now), GrantState::Expired | GrantState::Revoked);
        if let Some(grant) =
            self.grants.get_mut(&id).filter(|grant| grant.erased_at.is_none() && has_ended(grant))
        {
            grant.erased_at = Some(now);
            self.record_grant_change(id, EventType::GrantErased, None);
        }
    }

    fn record_grant_change(&mut self, id: GrantId, kind: EventType, actor: Option<&str>) {
        let ask_id = self.grants.get(&id).map(|grant| grant.ask_id);
        let data = Json::object([("grant_id", Json::string(id.0.to_string()))]);
        self.log.append(NewEvent { kind, actor, ask_id, digest: None, data });
        self.changes.push(Change::GrantChanged(id));
    }
}
