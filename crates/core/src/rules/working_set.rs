//! The part of a workspace that a batch of commands works on, and the record of what they did to it.

use std::collections::HashMap;
use std::sync::Arc;

use super::machine::{self, Data, Transition};
use crate::json::{Json, JsonText};
use crate::model::{
    AccessStatus, Amount, Ask, AskId, Caller, EventType, Grant, GrantId, Log, NewEvent, Rights, State,
    StringEnum, Text, Via,
};
use crate::policy::Budget;

/// A row to write. Changes are in the order that they happened.
#[derive(Debug)]
pub enum Change {
    Requested(Ask, Arc<Text>),
    /// An ask changed its state or its votes. `seq` is that of the event which records this.
    Moved {
        seq: i64,
        was: State,
        ask: Ask,
        edited_arguments: Option<JsonText>,
    },
    Erased(Ask),
    /// The entry `user` was taken out of the binding of an ask, and of the grant that it made.
    UserErased {
        ask: AskId,
        grant: Option<GrantId>,
        user: String,
    },
    Granted(GrantId),
    GrantChanged(GrantId),
    Spent(Budget, Amount),
}

/// An agent's outstanding asks. Both counts have a limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    pub pending: i32,
    /// Approvals from grants that are not yet consumed. Each counts once, and once more for each KiB of its binding.
    pub granted: i32,
}

impl Backlog {
    /// Returns what one ask adds to its agent's backlog.
    fn of(ask: &Ask) -> Self {
        let is_granted = ask.state == State::Approved
            && ask.answer.as_ref().is_some_and(|answer| answer.via == Via::Grant);
        let granted = if is_granted { 1 + (ask.request.binding.size_bytes() >> 10) as i32 } else { 0 };
        Self { pending: i32::from(ask.state == State::Pending), granted }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { pending: self.pending + other.pending, granted: self.granted + other.granted }
    }

    fn minus(self, other: Self) -> Self {
        Self { pending: self.pending - other.pending, granted: self.granted - other.granted }
    }
}

#[derive(Debug)]
pub struct WorkingSet {
    pub log: Log,
    pub max_pending: u32,
    pub asks: HashMap<AskId, Ask>,
    pub grants: HashMap<GrantId, Grant>,
    /// What has been taken from each budget within its window.
    pub spent: HashMap<Budget, Amount>,
    /// Each requesting agent's backlog before the batch.
    pub backlog_before: HashMap<String, Backlog>,
    pub backlog_added: HashMap<String, Backlog>,
    /// The access status of each caller in the batch.
    pub access_statuses: HashMap<String, AccessStatus>,
    /// The current rights of each caller in the batch. They replace those of a key that was cached before a change.
    pub rights: HashMap<String, Rights>,
    /// Whether creating or revoking a grant affects more asks than could be loaded. If so, a bulk change must handle
    /// them.
    pub is_partial: bool,
    /// How many of the log's bulk changes have been applied to these rows.
    pub(super) bulk_applied: usize,
    /// How many of the log's bulk changes existed before the batch, or have already been returned in a command's
    /// result.
    pub(super) bulk_reported: usize,
    pub changes: Vec<Change>,
}

impl WorkingSet {
    pub fn new(log: Log, max_pending: u32) -> Self {
        Self {
            bulk_reported: log.bulk.len(),
            log,
            max_pending,
            asks: HashMap::new(),
            grants: HashMap::new(),
            spent: HashMap::new(),
            backlog_before: HashMap::new(),
            backlog_added: HashMap::new(),
            access_statuses: HashMap::new(),
            rights: HashMap::new(),
            is_partial: false,
            bulk_applied: 0,
            changes: Vec::new(),
        }
    }

    /// Returns the ask, after expiring it if it is overdue. The rules read asks only through this function.
    pub(super) fn current(&mut self, id: AskId) -> Option<Ask> {
        if let Some(expired) = machine::expire_if_overdue(self.asks.get(&id)?, self.log.now) {
            self.record(expired, None);
        }
        self.asks.get(&id).cloned()
    }

    pub(super) fn current_for(&mut self, caller: &Caller, id: AskId) -> Option<Ask> {
        self.asks.get(&id).filter(|ask| caller.sees(ask))?;
        self.current(id)
    }

    /// The asks that pass `test`, oldest first, leaving out any whose deadline has come.
    pub(super) fn select(&self, test: impl Fn(&Ask) -> bool) -> Vec<Ask> {
        let found = self.asks.values().filter(|ask| test(ask) && !ask.is_overdue(self.log.now));
        let mut found: Vec<Ask> = found.cloned().collect();
        found.sort_unstable_by_key(|ask| ask.seq);
        found
    }

    pub(super) fn backlog_of(&self, agent: &str) -> Backlog {
        let of = |counts: &HashMap<String, Backlog>| counts.get(agent).copied().unwrap_or_default();
        of(&self.backlog_before).plus(of(&self.backlog_added))
    }

    /// Puts an ask in the working set, and returns the one that it replaces.
    fn put(&mut self, ask: &Ask) -> Option<Ask> {
        let before = self.asks.insert(ask.id, ask.clone());
        let added = self.backlog_added.entry(ask.request.agent.clone()).or_default();
        *added = added.plus(Backlog::of(ask)).minus(before.as_ref().map(Backlog::of).unwrap_or_default());
        before
    }

    pub(super) fn log_event(&mut self, kind: EventType, actor: Option<&str>, ask: &Ask, data: Json<'_>) {
        self.log.append(NewEvent {
            kind,
            actor,
            ask_id: Some(ask.id),
            digest: Some(ask.digest_to_run()),
            data,
        });
    }

    pub(super) fn record_request(&mut self, ask: Ask, text: Arc<Text>) {
        let mut data = vec![
            ("kind", Json::string(ask.request.kind.as_str())),
            ("editable", Json::Bool(ask.request.editable)),
            ("expires_at", Json::string(ask.expires_at.to_string())),
        ];
        data.extend(ask.request.needs_person.then_some(("needs_person", Json::Bool(true))));
        data.extend(routing(&ask));
        self.log_event(EventType::AskRequested, Some(&ask.request.agent), &ask, without_nulls(data));
        self.put(&ask);
        self.changes.push(Change::Requested(ask, text));
    }

    /// Records a transition of the state machine, and logs its event.
    pub(super) fn record(&mut self, transition: Transition, actor: Option<&str>) {
        self.record_with_edit(transition, actor, None);
    }

    /// Does the same as [`Self::record`], for an answer that may have edited arguments. Those have a route of their
    /// own.
    pub(super) fn record_with_edit(
        &mut self,
        Transition { ask, event, mut data }: Transition,
        actor: Option<&str>,
        edited_arguments: Option<JsonText>,
    ) {
        let was = self.put(&ask).map_or(State::Pending, |before| before.state);
        if edited_arguments.is_some() {
            data.extend(routing(&ask));
        }
        self.log_event(event, actor, &ask, without_nulls(data));
        self.changes.push(Change::Moved { seq: self.log.head.seq, was, ask, edited_arguments });
    }

    /// Records a vote or an edit that leaves the ask pending, and logs its event.
    pub(super) fn record_vote(
        &mut self,
        ask: Ask,
        by: &str,
        on_behalf_of: Option<&str>,
        edited_arguments: Option<JsonText>,
    ) {
        let mut data = vec![("on_behalf_of", Json::string_or_null(on_behalf_of))];
        if edited_arguments.is_some() {
            data.push(("edited_from", Json::string(ask.request.digest.to_string())));
            data.extend(routing(&ask));
        }
        self.record_count(EventType::AskVoted, &ask, Some(by), data, edited_arguments);
    }

    /// Records a change to a pending ask's votes, and logs its event.
    pub(super) fn record_count(
        &mut self,
        kind: EventType,
        ask: &Ask,
        actor: Option<&str>,
        details: Data,
        edited_arguments: Option<JsonText>,
    ) {
        self.put(ask);
        let mut data = vec![
            ("approvals", Json::integer(ask.votes.len() as i64)),
            ("needed", Json::integer(ask.needs().total())),
        ];
        data.extend(details);
        let (ask_id, digest) = (Some(ask.id), Some(ask.digest_to_approve()));
        self.log.append(NewEvent { kind, actor, ask_id, digest, data: without_nulls(data) });
        let (seq, was) = (self.log.head.seq, State::Pending);
        self.changes.push(Change::Moved { seq, was, ask: ask.clone(), edited_arguments });
    }

    /// Records a reminder or an escalation, and logs its event.
    pub(super) fn record_follow_up(&mut self, kind: EventType, mut ask: Ask, data: Json<'_>) {
        self.log.append(NewEvent {
            kind,
            actor: None,
            ask_id: Some(ask.id),
            digest: Some(ask.digest_to_approve()),
            data,
        });
        let seq = self.log.head.seq;
        ask.announced_seq = Some(seq);
        self.put(&ask);
        self.changes.push(Change::Moved { seq, was: State::Pending, ask, edited_arguments: None });
    }

    pub(super) fn record_erasure(&mut self, ask: Ask, actor: Option<&str>, had_text: bool) {
        self.log_event(EventType::AskErased, actor, &ask, Json::object([]));
        self.put(&ask);
        self.changes.extend(had_text.then_some(Change::Erased(ask)));
    }
}

fn without_nulls(data: Data) -> Json<'static> {
    Json::object(data.into_iter().filter(|(_, value)| *value != Json::Null))
}

/// The members of an event's data that describe the ask's route.
fn routing(ask: &Ask) -> Data {
    ask.route.as_ref().map_or_else(Vec::new, |route| {
        vec![
            ("policy_version", Json::integer(route.policy_version)),
            ("rule", Json::string_or_null(route.rule.as_ref())),
        ]
    })
}
