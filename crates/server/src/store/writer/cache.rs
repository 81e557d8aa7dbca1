//! A cache of the live asks from this replica's latest batches, so that an answer or a consume need not read them back.
//!
//! Every change to an ask commits with an event. So if a batch locks a workspace and finds the log's head, including
//! its hash, where this replica left it, no ask of that workspace has changed since. Any other head discards the
//! workspace's cache.

use std::collections::HashMap;
use std::sync::Arc;

use askd_core::model::{Ask, AskId, Position, Text, WorkspaceId};
use parking_lot::Mutex;

use super::Part;

/// The cache is cleared when it grows beyond about this size, which costs each ask in progress one read. A larger cache
/// would only hold asks that wait for a person.
const MAX_BYTES: usize = 1 << 20;
const MAX_TEXT_BYTES: usize = 8 << 10;
/// The memory that an ask takes in addition to the strings that are counted.
const OVERHEAD_BYTES: usize = 1 << 10;

/// One workspace's cached asks.
#[derive(Default)]
pub(super) struct CachedAsks {
    asks: HashMap<AskId, (Ask, Arc<Text>)>,
    bytes: usize,
}

impl CachedAsks {
    pub(super) fn take(&mut self, id: AskId) -> Option<(Ask, Arc<Text>)> {
        self.asks.remove(&id).inspect(|(ask, text)| self.bytes -= size(ask, text))
    }

    fn put(&mut self, ask: Ask, text: Arc<Text>) {
        self.bytes += size(&ask, &text);
        self.asks.insert(ask.id, (ask, text));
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

#[derive(Default)]
struct Cache {
    by_workspace: HashMap<WorkspaceId, (Position, CachedAsks)>,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct AskCache(Mutex<Cache>);

impl AskCache {
    /// Returns a workspace's cached asks, if they are valid at its locked `head`. They are removed from the cache, so a
    /// batch that fails leaves nothing stale.
    pub(super) fn take(&self, workspace: WorkspaceId, head: Position) -> CachedAsks {
        let mut cache = self.0.lock();
        let Some((left_at, cached)) = cache.by_workspace.remove(&workspace) else {
            return CachedAsks::default();
        };
        cache.bytes -= cached.bytes;
        if left_at == head { cached } else { CachedAsks::default() }
    }

    /// Caches the live asks of a part that has been committed.
    pub(super) fn store(&self, workspace: WorkspaceId, Part { set, mut texts, mut cached }: Part) {
        for (id, ask) in set.asks {
            cached.take(id);
            let text = texts.remove(&id).filter(|text| text.size_bytes() <= MAX_TEXT_BYTES);
            if let Some(text) = text.filter(|_| ask.state.is_live()) {
                cached.put(ask, text);
            }
        }
        if cached.asks.is_empty() {
            return;
        }
        // Shrink the map. Otherwise many workspaces could each keep the capacity of a past burst.
        cached.asks.shrink_to(4 * cached.asks.len());

        let mut cache = self.0.lock();
        cache.bytes += cached.bytes;
        if let Some((_, replaced)) = cache.by_workspace.insert(workspace, (set.log.head, cached)) {
            cache.bytes -= replaced.bytes;
        }
        if cache.bytes > MAX_BYTES {
            *cache = Cache::default();
        }
    }
}
