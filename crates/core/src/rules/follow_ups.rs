//! What time does to a pending ask: it expires, people are reminded of it, or it escalates. None of these approves it.

use super::WorkingSet;
use crate::json::Json;
use crate::model::{Ask, AskId, EventType, Timestamp};

impl WorkingSet {
    pub(super) fn expire_or_follow_up(&mut self, id: AskId) {
        let now = self.log.now;
        let is_due = |at: Option<Timestamp>| at.is_some_and(|at| at <= now);
        if let Some(ask) = self.current(id).filter(|ask| is_due(ask.remind_at())) {
            self.record_follow_up(EventType::AskReminded, Ask { is_reminded: true, ..ask }, Json::object([]));
        }
        if let Some(mut ask) = self.current(id).filter(|ask| is_due(ask.escalate_at())) {
            let groups = ask.needs().escalation.clone().map(|it| it.groups).unwrap_or_default();
            ask.escalate();
            self.record_follow_up(
                EventType::AskEscalated,
                ask,
                Json::object([("groups", Json::strings(&groups))]),
            );
        }
    }
}
