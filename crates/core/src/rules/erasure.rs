//! Erasing the text of asks and grants, after the retention period or on request. The log holds no text, so it stays.

use std::sync::Arc;

use super::{CHANGED, Change, Done, Erasure, REPLAYED, WorkingSet, machine};
use crate::model::binding::USER;
use crate::model::{Actor, AskId, Caller, Cause, EventType, Grant, GrantId, GrantState};

impl WorkingSet {
    /// Erases an ask, and the copy of its arguments in the grant that it made. What is still live is revoked first,
    /// because nobody could read any more what it would run.
    pub(super) fn erase_on_request(&mut self, caller: &Caller, id: AskId, what: Erasure) -> Done {
        let Some(ask) = self.current_for(caller, id) else { return REPLAYED };
        let (actor, by) = (Actor::from(caller), Some(caller.name.as_str()));
        let mut done = Vec::new();
        if ask.state.is_live() {
            done.push(self.end_asks(&actor, std::slice::from_ref(&ask), Cause::Revoked));
        }
        let made = ask.grant_ids().find_map(|grant| self.grants.get(&grant).filter(|it| it.ask_id == id));
        let made = made.map(|grant| (grant.id, grant.erased_at.is_some()));
        if let Some((grant, false)) = made {
            done.extend([self.revoke_grant(&actor, grant), CHANGED]);
            self.erase_grant(grant, by);
        }
        let user = ask.request.binding.get(USER).filter(|_| what == Erasure::TextAndUser);
        let Some(mut ended) = self.current(id).filter(|it| it.erased_at.is_none() || user.is_some()) else {
            return done.into_iter().sum();
        };
        if let Some(user) = user {
            let grant = made.and_then(|(grant, _)| self.grants.get_mut(&grant)).map(|grant| {
                grant.binding = grant.binding.without(&[USER]);
                grant.id
            });
            Arc::make_mut(&mut ended.request).binding = ask.request.binding.without(&[USER]);
            self.changes.push(Change::UserErased { ask: id, grant, user: user.to_owned() });
        }
        self.record_erasure(
            machine::erase(&ended, self.log.now).unwrap_or(ended),
            by,
            ask.erased_at.is_none(),
        );
        done.push(Done { asks_erased: usize::from(ask.erased_at.is_none()), ..CHANGED });
        done.into_iter().sum()
    }

    pub(super) fn erase(&mut self, id: AskId) {
        if let Some(erased) = self.asks.get(&id).and_then(|ask| machine::erase(ask, self.log.now)) {
            self.record_erasure(erased, None, true);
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
