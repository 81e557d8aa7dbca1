//! A workspace in memory. Like the database, it gives the rules only the rows that they ask for, and stores only the
//! changes that they record.

use std::collections::HashMap;

use time::macros::datetime;

use crate::model::{Ask, AskId, Bulk, Event, Grant, GrantId, GrantState, Log, Position, State, Timestamp};
use crate::rules::{Backlog, Change, Command, CommandResult, ReadSet, WorkingSet};

pub(super) const MAX_PENDING: u32 = 4;

pub(super) enum Loading {
    ReadSet,
    Everything,
}

#[derive(Clone)]
pub(super) struct World {
    pub(super) now: Timestamp,
    pub(super) head: Position,
    pub(super) policy_version: i64,
    pub(super) bulk: Vec<Bulk>,
    pub(super) events: Vec<Event>,
    pub(super) asks: HashMap<AskId, Ask>,
    pub(super) grants: HashMap<GrantId, Grant>,
    pub(super) backlogs: HashMap<String, Backlog>,
}

impl World {
    pub(super) fn new(policy_version: i64) -> Self {
        let now = datetime!(2030-01-01 0:00 UTC).into();
        let (asks, grants, backlogs, bulk) = Default::default();
        Self { now, head: Position::START, policy_version, bulk, events: Vec::new(), asks, grants, backlogs }
    }

    pub(super) fn commit(&mut self, commands: &[Command], loading: Loading) -> Vec<CommandResult> {
        let mut set = WorkingSet::new(Log::new("default".into(), self.head, self.now), MAX_PENDING);
        set.log.policy_version = self.policy_version;
        set.log.bulk.clone_from(&self.bulk);
        match loading {
            Loading::ReadSet => {
                self.load(&ReadSet::first(commands.iter()), &mut set);
                self.load(&ReadSet::second(commands.iter(), &set), &mut set);
            }
            Loading::Everything => {
                (set.asks, set.grants) = (self.asks.clone(), self.grants.clone());
                set.backlog_before = self.backlogs.clone();
            }
        }
        let results = commands.iter().map(|command| set.apply(command)).collect();
        self.save(set);
        results
    }

    fn load(&self, read_set: &ReadSet, set: &mut WorkingSet) {
        let pending = || self.asks.values().filter(|ask| ask.state == State::Pending);
        let duplicates = read_set.duplicates.iter().filter_map(|request| {
            let is_open = |ask: &&Ask| ask.expires_at > self.now && !read_set.asks.contains(&ask.id);
            pending().filter(is_open).filter(|ask| ask.request.is_same(request)).min_by_key(|ask| ask.seq)
        });
        let waiting = pending().filter(|ask| read_set.waiting_subjects.contains(&ask.request.subject));
        let granted = self.asks.values().filter(|ask| {
            let grant = ask.answer.as_ref().and_then(|answer| answer.grant_id);
            ask.state == State::Approved && grant.is_some_and(|grant| read_set.approvals_of.contains(&grant))
        });
        let denied = self.asks.values().filter(|ask| ask.state == State::Denied);
        let denied = denied.filter(|ask| read_set.denied_subjects.contains(&ask.request.subject));
        let named = read_set.asks.iter().filter_map(|id| self.asks.get(id));
        set.asks.extend(
            named
                .chain(duplicates)
                .chain(waiting)
                .chain(granted)
                .chain(denied)
                .map(|ask| (ask.id, ask.clone())),
        );

        let grants = self.grants.values().filter(|grant| {
            let is_active = grant.state(self.now) == GrantState::Active;
            read_set.grants.contains(&grant.id) || (is_active && read_set.covers.contains(&grant.cover))
        });
        set.grants.extend(grants.map(|grant| (grant.id, grant.clone())));
        let counts = self.backlogs.iter().filter(|(agent, _)| read_set.principals.contains(agent));
        set.backlog_before.extend(counts.map(|(agent, count)| (agent.clone(), *count)));
    }

    fn save(&mut self, set: WorkingSet) {
        for change in set.changes {
            match change {
                Change::Requested(ask, _) => {
                    assert!(self.asks.insert(ask.id, ask).is_none(), "an id was reused")
                }
                Change::Moved { was, ask, .. } => {
                    assert_eq!(self.asks.insert(ask.id, ask).unwrap().state, was)
                }
                Change::UserErased { .. } => panic!("no generated command erases a user"),
                Change::Spent(..) => panic!("no generated route has a limit"),
                Change::Erased(ask) => assert!(self.asks.insert(ask.id, ask).is_some()),
                Change::Granted(id) | Change::GrantChanged(id) => {
                    drop(self.grants.insert(id, set.grants[&id].clone()))
                }
            }
        }
        for (agent, added) in set.backlog_added {
            let backlog = self.backlogs.entry(agent).or_default();
            *backlog = backlog.plus(added);
        }
        self.bulk = set.log.bulk;
        self.head = set.log.head;
        self.events.extend(set.log.appended);
    }
}
