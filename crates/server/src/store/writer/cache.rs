//! What this replica's latest batches knew of each workspace: its log's head, its callers, and the asks that are live or
//! have an outcome to come.
//!
//! Every change to those commits with an event. So while the log's head, including its hash, is where this replica left
//! it, they are current. Any other head discards the workspace's cache.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use askd_core::model::{AccessStatus, Ask, AskId, Log, Position, State, Text, WorkspaceId};
use parking_lot::Mutex;

use super::Part;
use super::clock::Clock;
use crate::store::principals::CallerState;

/// At about this size the cache drops its consumed asks. If it is still nearly full, it is cleared, which costs each ask
/// in progress one read. A larger cache would only hold asks that wait for a person.
const MAX_BYTES: usize = 1 << 20;
const MAX_TEXT_BYTES: usize = 8 << 10;
/// The memory that an ask, a caller or a log takes in addition to the strings that are counted.
const OVERHEAD_BYTES: usize = 1 << 10;

/// One workspace's cache.
#[derive(Default)]
pub(super) struct Cached {
    /// The log as the last batch left it.
    pub(super) log: Option<Log>,
    pub(super) clock: Option<Clock>,
    pub(super) callers: HashMap<String, CallerState>,
    /// When a prediction for this workspace last failed.
    pub(super) missed_at: Option<Instant>,
    asks: HashMap<AskId, (Ask, Arc<Text>)>,
    ask_bytes: usize,
}

impl Cached {
    /// Discards everything unless the log is at `head`.
    pub(super) fn valid_at(self, head: Position) -> Self {
        match &self.log {
            Some(log) if log.head == head => self,
            _ => Self { missed_at: self.missed_at, ..Self::default() },
        }
    }

    fn drop_consumed(&mut self) {
        let dropped = self.asks.extract_if(|_, (ask, _)| ask.state == State::Consumed);
        self.ask_bytes -= dropped.map(|(_, (ask, text))| size(&ask, &text)).sum::<usize>();
        self.asks.shrink_to(4 * self.asks.len());
    }

    fn bytes(&self) -> usize {
        let names = |it: &CallerState| it.rights.groups.len() + it.rights.other_names.len();
        let callers: usize = self.callers.values().map(|it| OVERHEAD_BYTES + 128 * names(it)).sum();
        OVERHEAD_BYTES + callers + self.ask_bytes
    }
}

fn size(ask: &Ask, text: &Text) -> usize {
    let remarks = ask.answer.as_ref().map_or(0, |answer| answer.remarks.size_bytes());
    let votes: usize = ask
        .votes
        .iter()
        .chain(ask.void_votes.iter().map(|void| &void.vote))
        .map(|vote| vote.by.len() + vote.remarks.size_bytes())
        .sum();
    let route = ask.route.as_ref().map_or(0, |route| route.size_bytes());
    let context = ask.context.as_ref().map_or(0, |_| OVERHEAD_BYTES);
    OVERHEAD_BYTES + context + ask.request.binding.size_bytes() + text.size_bytes() + remarks + votes + route
}

impl Part {
    /// Copies an ask from the cache to the working set, and returns whether it was cached.
    pub(super) fn add_cached_ask(&mut self, id: AskId) -> bool {
        let Some((ask, text)) = self.cached.asks.get(&id) else { return false };
        self.set.asks.insert(id, ask.clone());
        self.texts.insert(id, text.clone());
        true
    }

    /// Does the same for a caller. One who is not cached has no access.
    pub(super) fn add_caller(&mut self, name: &str) {
        let (set, state) = (&mut self.set, self.cached.callers.get(name));
        set.access_statuses.insert(name.into(), state.map_or(AccessStatus::NoAccess, |it| it.access_status));
        set.rights.extend(state.map(|it| (name.into(), it.rights.clone())));
        set.backlog_before.extend(state.map(|it| (name.into(), it.backlog)));
    }

    /// The cache of a part that has been committed.
    pub(super) fn into_cache(self) -> Cached {
        let Self { set, mut texts, mut cached } = self;
        for (id, ask) in set.asks {
            cached.ask_bytes -= cached.asks.remove(&id).map_or(0, |(ask, text)| size(&ask, &text));
            let text = texts.remove(&id).filter(|text| text.size_bytes() <= MAX_TEXT_BYTES);
            let awaits_outcome =
                ask.state == State::Consumed && ask.outcome.is_none() && ask.erased_at.is_none();
            if let Some(text) = text.filter(|_| ask.state.is_live() || awaits_outcome) {
                cached.ask_bytes += size(&ask, &text);
                cached.asks.insert(id, (ask, text));
            }
        }
        // Shrink the map. Otherwise many workspaces could each keep the capacity of a past burst.
        cached.asks.shrink_to(4 * cached.asks.len());
        for (agent, added) in set.backlog_added {
            cached.callers.entry(agent).and_modify(|it| it.backlog = it.backlog.plus(added));
        }
        cached.log = Some(Log { appended: Vec::new(), is_bulk_changed: false, ..set.log });
        cached
    }
}

#[derive(Default)]
struct Workspaces {
    by_id: HashMap<WorkspaceId, Cached>,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Cache(Mutex<Workspaces>);

impl Cache {
    /// Removes a workspace's cache, so that a batch that fails leaves nothing stale.
    pub(super) fn take(&self, workspace: WorkspaceId) -> Cached {
        let mut all = self.0.lock();
        all.by_id.remove(&workspace).inspect(|cached| all.bytes -= cached.bytes()).unwrap_or_default()
    }

    pub(super) fn put(&self, workspace: WorkspaceId, cached: Cached) {
        let mut all = self.0.lock();
        all.bytes += cached.bytes();
        all.bytes -= all.by_id.insert(workspace, cached).map_or(0, |replaced| replaced.bytes());
        if all.bytes > MAX_BYTES {
            all.by_id.values_mut().for_each(Cached::drop_consumed);
            all.bytes = all.by_id.values().map(Cached::bytes).sum();
            if all.bytes > MAX_BYTES / 4 * 3 {
                *all = Workspaces::default();
            }
        }
    }

    /// Whether each of these workspaces has a cache that passes `test`.
    pub(super) fn all(&self, workspaces: &[WorkspaceId], test: impl Fn(&Cached) -> bool) -> bool {
        let all = self.0.lock();
        workspaces.iter().all(|workspace| all.by_id.get(workspace).is_some_and(&test))
    }
}
