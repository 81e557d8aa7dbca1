//! The rules for [bulk changes](crate::model::bulk): starting one, applying it to the loaded rows, and finishing it.

use super::{CHANGED, Done, WorkingSet};
use crate::model::limits::MAX_BULK;
use crate::model::{
    Actor, Ask, Bulk, Caller, Filter, Grant, GrantId, GrantState, Refusal, State, Step, Target,
};

impl WorkingSet {
    pub(super) fn revoke_matching(&mut self, caller: &Caller, filter: &Filter) -> Result<Done, Refusal> {
        if self.log.bulk.len() >= MAX_BULK {
            return Err(Refusal::TooManyBulk);
        }
        self.log.begin_bulk(Target::Matching(caller.narrow(filter.clone())), caller.into());
        Ok(CHANGED)
    }

    /// Applies each bulk change in force to the working set's rows, once. That can begin others, which are applied too.
    pub(super) fn apply_bulk_changes(&mut self) {
        while let Some(bulk) = self.log.bulk.get(self.bulk_applied).cloned() {
            let index = self.bulk_applied;
            self.bulk_applied += 1;
            self.log.act_as(bulk.actor.name.as_deref(), bulk.actor.key);
            let Done { asks_withdrawn, grants_revoked, .. } = self.apply_bulk(&bulk);
            self.log.acting = None;
            self.log.bulk[index].asks_ended += asks_withdrawn;
            self.log.bulk[index].grants_ended += grants_revoked;
            self.log.is_bulk_changed |= asks_withdrawn + grants_revoked > 0;
        }
    }

    /// Leaves the approvals of a revoked grant to a bulk change. All the grants that one command revokes share one.
    pub(super) fn defer_approvals(&mut self, actor: &Actor, id: GrantId) {
        match self.log.bulk[self.bulk_applied..].last_mut() {
            Some(Bulk { target: Target::RevokedGrants(ids), actor: own, .. }) if own == actor => ids.push(id),
            _ => drop(self.log.begin_bulk(Target::RevokedGrants(vec![id]), actor.clone())),
        }
    }

    fn apply_bulk(&mut self, bulk: &Bulk) -> Done {
        let is_revocable =
            |grant: &Grant| matches!(grant.state(self.log.now), GrantState::Active | GrantState::Exhausted);
        let ending = self.grants.values().filter(|grant| is_revocable(grant) && bulk.ends_grant(grant));
        let mut grants: Vec<_> = ending.map(|grant| (grant.seq, grant.id)).collect();
        grants.sort_unstable_by_key(|(seq, _)| *seq);
        let mut done: Vec<_> = grants.iter().map(|(_, id)| self.end_grant(&bulk.actor, *id)).collect();

        let asks = self.select(|ask| bulk.ends_ask(ask));
        done.push(self.end_asks(&bulk.actor, &asks, bulk.cause()));
        if let Target::Matching(_) = bulk.target {
            let grants = asks.iter().flat_map(Ask::grant_ids);
            done.extend(grants.map(|id| self.revoke_grant(&bulk.actor, id)));
        }

        let has_void_vote = |ask: &Ask| ask.votes.iter().any(|vote| bulk.voids(ask, vote));
        for ask in self.select(|ask| ask.state == State::Pending && has_void_vote(ask)) {
            self.void_lost_vote(ask, bulk);
        }
        done.into_iter().sum()
    }

    /// Runs one step of a bulk change. The step's rows are in the working set, so they have been ended already. The
    /// last step returns the totals.
    pub(super) fn step(&mut self, step: &Step) -> Done {
        if let Target::NewGrant(grant, subject) = step.bulk.target {
            self.answer_waiting(grant, subject, |ask| step.asks.contains(&ask.id));
        }
        let Some(index) = self.log.bulk.iter().position(|bulk| step.is_last && bulk.is(&step.bulk)) else {
            return CHANGED;
        };
        let finished = self.log.bulk.remove(index);
        self.bulk_applied -= 1;
        self.bulk_reported -= usize::from(index < self.bulk_reported);
        self.log.is_bulk_changed = true;
        Done { asks_withdrawn: finished.asks_ended, grants_revoked: finished.grants_ended, ..CHANGED }
    }
}
