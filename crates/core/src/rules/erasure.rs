//! Erasing the text of asks and grants, after the retention period or on request. The log holds no text, so it stays.

use super::{CHANGED, Done, REPLAYED, WorkingSet, machine};
use crate::model::{Actor, AskId, Caller, Cause, EventType, Grant, GrantId, GrantState};

impl WorkingSet {
    /// Erases an ask, and the copy of its arguments in the grant that it made. What is still live is revoked first,
    /// because nobody could read any more what it would run.
    pub(super) fn erase_on_request(&mut self, caller: &Caller, id: AskId) -> Done {
        let Some(ask) = self.current_for(caller, id) else { return REPLAYED };
        let (actor, by) = (Actor::from(caller), Some(caller.name.as_str()));
        let mut done = Vec::new();
        if ask.state.is_live() {
            done.push(self.end_asks(&actor, std::slice::from_ref(&ask), Cause::Revoked));
        }
        let made = ask.grant_ids().find_map(|grant| self.grants.get(&grant).filter(|it| it.ask_id == id));
        if let Some(grant) = made.filter(|grant| grant.erased_at.is_none()).map(|grant| grant.id) {
            done.extend([self.revoke_grant(&actor, grant), CHANGED]);
            self.erase_grant(grant, by);
        }
        if ask.erased_at.is_none() {
            self.erase(id, by);
            done.push(Done { asks_erased: 1, ..CHANGED });
        }
        done.into_iter().sum()
    }

    pub(super) fn erase(&mut self, id: AskId, actor: Option<&str>) {
        if let Some(erased) = self.asks.get(&id).and_then(|ask| machine::erase(ask, self.log.now)) {
            self.record_erasure(erased, actor);
        }
    }

    pub(super) fn erase_grant(&mut self, id: GrantId, actor: Option<&str>) {
        let now = self.log.now;
        let has_ended = |grant: &Grant| matches!(grant.state(now), GrantState::Expired | GrantState::Revoked);
        if let Some(grant) =
            self.grants.get_mut(&id).filter(|grant| grant.erased_at.is_none() && has_ended(grant))
        {
            grant.erased_at = Some(now);
            grant.pattern.erase();
            self.record_grant_change(id, EventType::GrantErased, actor);
        }
    }
}
