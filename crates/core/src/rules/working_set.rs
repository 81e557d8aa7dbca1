//! The part of a workspace that a batch of commands works on, and the record of what they did to it.

use std::collections::HashMap;
use std::sync::Arc;

use super::machine;
use crate::json::{Json, JsonText};
use crate::model::answer::Via;
use crate::model::ask::{Ask, AskId, State, Text};
use crate::model::event::{EventType, Fact, Log};
use crate::model::grant::{Grant, GrantId};
use crate::model::principal::{Caller, Standing};
use crate::model::word::Word;

/// A row to write. Changes are in the order that they happened.
#[derive(Debug)]
pub enum Change {
    Requested(Ask, Arc<Text>),
    /// `seq` is that of the step's event.
    Moved {
        seq: i64,
        was: State,
        ask: Ask,
        edited_arguments: Option<JsonText>,
    },
    Erased(Ask),
    Granted(GrantId),
    GrantChanged(GrantId),
}

/// What an agent has outstanding. Both parts are capped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    pub pending: i32,
    /// Approvals from grants that are not yet consumed. Each counts once, and once more for each KiB of its binding.
    pub granted: i32,
}

impl Backlog {
    /// What one ask adds.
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
    /// What each requesting agent had before the batch.
    pub backlog_before: HashMap<String, Backlog>,
    pub backlog_added: HashMap<String, Backlog>,
    /// Of the callers.
    pub standings: HashMap<String, Standing>,
    /// The asks that giving or revoking a grant would reach were too many to load, so a bulk change must reach them.
    pub is_partial: bool,
    /// How many of the log's bulk changes have been applied to these rows.
    pub(super) bulk_applied: usize,
    /// How many of them were there before, or have been given in a verdict.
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
            backlog_before: HashMap::new(),
            backlog_added: HashMap::new(),
            standings: HashMap::new(),
            is_partial: false,
            bulk_applied: 0,
            changes: Vec::new(),
        }
    }

    /// The ask as it is now: expired first, if it is overdue. The rules reach asks only through this.
    pub(super) fn current(&mut self, id: AskId) -> Option<Ask> {
        if let Some(lapsed) = machine::lapse(self.asks.get(&id)?, self.log.now) {
            self.record_move(lapsed, None, None);
        }
        self.asks.get(&id).cloned()
    }

    pub(super) fn current_for(&mut self, caller: &Caller, id: AskId) -> Option<Ask> {
        self.asks.get(&id).filter(|ask| caller.sees(&ask.request))?;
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

    /// Puts an ask in the book, and gives the one that it replaces.
    fn keep(&mut self, ask: &Ask) -> Option<Ask> {
        let before = self.asks.insert(ask.id, ask.clone());
        let added = self.backlog_added.entry(ask.request.agent.clone()).or_default();
        *added = added.plus(Backlog::of(ask)).minus(before.as_ref().map(Backlog::of).unwrap_or_default());
        before
    }

    pub(super) fn note(&mut self, kind: EventType, actor: Option<&str>, ask: &Ask, data: Json<'_>) {
        self.log.append(Fact { kind, actor, ask_id: Some(ask.id), digest: Some(ask.digest_to_run()), data });
    }

    pub(super) fn record_request(&mut self, ask: Ask, text: Arc<Text>) {
        let mut data = vec![
            ("kind", Json::string(ask.request.kind.as_str())),
            ("editable", Json::Bool(ask.request.editable)),
            ("expires_at", Json::string(ask.expires_at.to_string())),
        ];
        data.extend(routing(&ask));
        self.note(EventType::AskRequested, Some(&ask.request.agent), &ask, without_nulls(data));
        self.keep(&ask);
        self.changes.push(Change::Requested(ask, text));
    }

    /// Keeps a step of the machine, together with its event.
    pub(super) fn record_move(&mut self, ask: Ask, actor: Option<&str>, edited_arguments: Option<JsonText>) {
        let was = self.keep(&ask).map_or(State::Pending, |before| before.state);
        let (kind, mut data) = describe(&ask);
        if edited_arguments.is_some() {
            data.extend(routing(&ask));
        }
        self.note(kind, actor, &ask, without_nulls(data));
        self.changes.push(Change::Moved { seq: self.log.head.seq, was, ask, edited_arguments });
    }

    /// Keeps an approval or an edit that leaves the ask pending, together with its event.
    pub(super) fn record_vote(
        &mut self,
        ask: Ask,
        by: &str,
        on_behalf_of: Option<&str>,
        edited_arguments: Option<JsonText>,
    ) {
        let mut data = vec![("on_behalf_of", Json::shown(on_behalf_of))];
        if edited_arguments.is_some() {
            data.push(("edited_from", Json::string(ask.request.digest.to_string())));
            data.extend(routing(&ask));
        }
        self.record_count(EventType::AskVoted, &ask, Some(by), data, edited_arguments);
    }

    /// Keeps a change to a pending ask's votes, together with its event.
    pub(super) fn record_count(
        &mut self,
        kind: EventType,
        ask: &Ask,
        actor: Option<&str>,
        details: Data<'_>,
        edited_arguments: Option<JsonText>,
    ) {
        self.keep(ask);
        let mut data = vec![
            ("approvals", Json::integer(ask.votes.len() as i64)),
            ("needed", Json::integer(ask.needs().approvals)),
        ];
        data.extend(details);
        let (ask_id, digest) = (Some(ask.id), Some(ask.digest_to_approve()));
        self.log.append(Fact { kind, actor, ask_id, digest, data: without_nulls(data) });
        let (seq, was) = (self.log.head.seq, State::Pending);
        self.changes.push(Change::Moved { seq, was, ask: ask.clone(), edited_arguments });
    }

    pub(super) fn record_erasure(&mut self, ask: Ask) {
        self.note(EventType::AskErased, None, &ask, Json::object([]));
        self.keep(&ask);
        self.changes.push(Change::Erased(ask));
    }
}

type Data<'a> = Vec<(&'static str, Json<'a>)>;

fn without_nulls(data: Data<'_>) -> Json<'_> {
    Json::object(data.into_iter().filter(|(_, value)| *value != Json::Null))
}

/// What an event says of the route that it gave the ask.
fn routing(ask: &Ask) -> Data<'_> {
    ask.route.as_ref().map_or_else(Vec::new, |route| {
        vec![
            ("policy_version", Json::integer(route.policy_version)),
            ("rule", Json::shown(route.rule.as_ref())),
        ]
    })
}

/// The event for the step that brought `ask` to where it is.
fn describe(ask: &Ask) -> (EventType, Data<'_>) {
    let answer = || match &ask.answer {
        Some(answer) => vec![
            ("via", Json::string(answer.via.as_str())),
            ("on_behalf_of", Json::shown(answer.remarks.on_behalf_of.as_ref())),
            ("grant_id", Json::shown(answer.grant_id.map(|id| id.0))),
            ("edited_from", Json::shown(answer.edited_digest.and(Some(ask.request.digest)))),
            ("expires_at", Json::shown(ask.state.is_live().then_some(ask.expires_at))),
        ],
        None => Vec::new(),
    };
    match (ask.state, &ask.outcome) {
        (State::Pending, _) => unreachable!("no step of the machine ends in pending"),
        (State::Approved, _) => {
            let mut data = answer();
            data.push(("approved_by", Json::Array(ask.approvers().into_iter().map(Json::string).collect())));
            (EventType::AskApproved, data)
        }
        (State::Denied, _) => (EventType::AskDenied, answer()),
        (State::Expired, _) => {
            (EventType::AskExpired, vec![("cause", Json::shown(ask.cause.map(Word::as_str)))])
        }
        (State::Consumed, None) => (EventType::AskConsumed, Vec::new()),
        (State::Consumed, Some(outcome)) => {
            (EventType::AskOutcome, vec![("status", Json::string(outcome.status.as_str()))])
        }
    }
}
