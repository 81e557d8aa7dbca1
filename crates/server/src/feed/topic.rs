//! One workspace's recent deltas, and whoever is listening for more.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use askd_core::model::{AskId, Filter};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Semaphore, watch};

use super::frame::{Delta, Frame, Selection};
use super::position::LogPosition;

pub(super) const MAX_DELTAS: usize = 8_192;
/// How many of a workspace's streams may resume from further back than the topic reaches, each by its own read of the
/// log. Others get a snapshot, so that the cost never grows as streams times events.
const MAX_LOG_READERS: usize = 8;

/// About the most bytes that a stream takes from the topic at once.
const MAX_READ_BYTES: usize = 64 << 10;

pub(super) enum Next {
    Frames(Selection),
    /// There is nothing new, or the tailer has not got as far as the stream.
    Nothing,
    /// The stream cannot go on from its position by the topic.
    Unknown,
}

#[derive(Default)]
struct Recent {
    /// The deltas of consecutive events. This is empty until the tailer has found the log's head. Only the position of
    /// the first one is used.
    deltas: VecDeque<Delta>,
    /// The asks that these deltas resolve.
    resolved: HashSet<AskId>,
    bytes: usize,
}

impl Recent {
    fn add(&mut self, delta: Delta, push: fn(&mut VecDeque<Delta>, Delta)) {
        self.bytes += delta.frame.as_ref().map_or(0, Frame::size_bytes);
        self.resolved.extend(delta.frame.as_ref().filter(|frame| frame.resolves).map(|frame| frame.ask));
        push(&mut self.deltas, delta);
    }

    fn remove_oldest(&mut self) {
        if let Some(frame) = self.deltas.pop_front().and_then(|delta| delta.frame) {
            self.bytes -= frame.size_bytes();
            if frame.resolves {
                self.resolved.remove(&frame.ask);
            }
        }
    }
}

pub(super) struct Topic {
    recent: RwLock<Recent>,
    /// Signals each change to `recent`. The value counts the times that the tailer has started afresh.
    restarts: watch::Sender<u64>,
    waiters: Mutex<HashMap<AskId, watch::Sender<()>>>,
    /// It is held by the one stream that is extending the topic backwards.
    pub(super) backfilling: tokio::sync::Mutex<()>,
    pub(super) log_readers: Semaphore,
}

impl Topic {
    pub(super) fn new() -> Self {
        Self {
            recent: RwLock::default(),
            restarts: watch::Sender::new(0),
            waiters: Mutex::default(),
            backfilling: tokio::sync::Mutex::default(),
            log_readers: Semaphore::new(MAX_LOG_READERS),
        }
    }

    pub(super) fn watch(&self) -> watch::Receiver<u64> {
        self.restarts.subscribe()
    }

    pub(super) fn watchers(&self) -> usize {
        self.restarts.receiver_count()
    }

    pub(super) fn waiters(&self) -> usize {
        self.waiters.lock().values().map(watch::Sender::receiver_count).sum()
    }

    /// How far the tailer has read.
    pub(super) fn head(&self) -> Option<LogPosition> {
        self.recent.read().deltas.back().map(|delta| delta.position)
    }

    /// Moves to `head`, skipping events whose frames nobody wanted.
    pub(super) fn skip_to(&self, head: LogPosition) {
        *self.recent.write() =
            Recent { deltas: [Delta { position: head, frame: None }].into(), ..Recent::default() };
        self.restarts.send_modify(|_| ());
    }

    /// Moves to `head` without knowing which events came before it, so every listener must check the database itself.
    pub(super) fn restart_at(&self, head: LogPosition) {
        self.skip_to(head);
        self.restarts.send_modify(|count| *count += 1);
        self.waiters.lock().values().for_each(|waiters| waiters.send_replace(()));
    }

    /// The first position that the topic has, and how many bytes it holds.
    pub(super) fn oldest(&self) -> Option<(LogPosition, usize)> {
        let recent = self.recent.read();
        Some((recent.deltas.front()?.position, recent.bytes))
    }

    pub(super) fn extend(&self, deltas: impl Iterator<Item = Delta>, max_bytes: usize) {
        let mut recent = self.recent.write();
        deltas.for_each(|delta| recent.add(delta, VecDeque::push_back));
        while recent.deltas.len() > MAX_DELTAS || (recent.bytes > max_bytes && recent.deltas.len() > 1) {
            recent.remove_oldest();
        }
        drop(recent);
        self.restarts.send_modify(|_| ());
    }

    /// Puts earlier deltas in front, and returns whether they end at the topic's first position, as they must.
    pub(super) fn prepend(&self, deltas: Vec<Delta>) -> bool {
        let mut recent = self.recent.write();
        let joins = deltas.len() > 1
            && deltas.last().map(|it| it.position) == recent.deltas.front().map(|it| it.position);
        if joins {
            recent.remove_oldest();
            deltas.into_iter().rev().for_each(|delta| recent.add(delta, VecDeque::push_front));
        }
        joins
    }

    pub(super) fn has(&self, position: LogPosition) -> bool {
        let recent = self.recent.read();
        let index = recent.deltas.front().and_then(|it| usize::try_from(position.seq - it.position.seq).ok());
        index.and_then(|index| recent.deltas.get(index)).is_some_and(|delta| delta.position == position)
    }

    /// The next frames for a stream at `position`. One that is not live yet gets none for an ask that has ended since.
    pub(super) fn after(&self, position: LogPosition, filter: &Filter, is_live: bool) -> Next {
        let recent = self.recent.read();
        let Some(oldest) = recent.deltas.front() else { return Next::Nothing };
        let Ok(index) = usize::try_from(position.seq - oldest.position.seq) else { return Next::Unknown };
        match recent.deltas.get(index) {
            Some(delta) if delta.position != position => Next::Unknown,
            Some(_) if index + 1 < recent.deltas.len() => {
                let is_current = |frame: &Frame| {
                    frame.resolves || !(frame.is_outdated || recent.resolved.contains(&frame.ask))
                };
                let deltas = recent.deltas.range(index + 1..);
                Selection::of(position, deltas, filter, |frame| is_live || is_current(frame), MAX_READ_BYTES)
                    .map_or(Next::Unknown, Next::Frames)
            }
            _ => Next::Nothing,
        }
    }

    pub(super) fn wake(&self, asks: impl Iterator<Item = AskId>) {
        let waiters = self.waiters.lock();
        asks.filter_map(|id| waiters.get(&id)).for_each(|waiters| waiters.send_replace(()));
    }
}

/// Someone who waits for one ask to stop being pending.
pub(crate) struct Waiter {
    topic: Arc<Topic>,
    id: AskId,
    /// This is `None` only while the waiter is being dropped.
    changes: Option<watch::Receiver<()>>,
}

impl Waiter {
    pub(super) fn new(topic: Arc<Topic>, id: AskId) -> Self {
        let changes = topic.waiters.lock().entry(id).or_default().subscribe();
        Self { topic, id, changes: Some(changes) }
    }

    /// Returns when the ask may have changed since the last call.
    pub(crate) async fn woken(&mut self) {
        if let Some(changes) = &mut self.changes {
            let _ = changes.changed().await;
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let mut waiters = self.topic.waiters.lock();
        self.changes = None;
        if waiters.get(&self.id).is_some_and(watch::Sender::is_closed) {
            waiters.remove(&self.id);
        }
    }
}
