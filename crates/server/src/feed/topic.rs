//! One workspace's recent deltas, and whoever is listening for more.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use askd_core::model::AskId;
use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use super::frame::Delta;
use super::position::LogPosition;

const MAX_DELTAS: usize = 8_192;
const MAX_BYTES: usize = 16 << 20;
/// The most bytes that a stream takes from the topic at once. This is also the most that a stalled stream keeps in
/// memory.
const MAX_READ_BYTES: usize = 64 << 10;

pub(super) enum Next {
    Deltas(Vec<Arc<Delta>>),
    /// There is nothing new, or the tailer has not got as far as the stream.
    Nothing,
    /// The topic does not have the stream's position.
    Unknown,
}

#[derive(Default)]
struct Recent {
    /// The deltas of consecutive events. This is empty until the tailer has found the log's head.
    deltas: VecDeque<Arc<Delta>>,
    bytes: usize,
}

pub(super) struct Topic {
    recent: RwLock<Recent>,
    /// Signals each change to `recent`. The value counts the times that the tailer has started afresh.
    restarts: watch::Sender<u64>,
    waiters: Mutex<HashMap<AskId, watch::Sender<()>>>,
}

fn size(delta: &Delta) -> usize {
    delta.frame.as_ref().map_or(0, |frame| frame.size_bytes())
}

impl Topic {
    pub(super) fn new() -> Self {
        Self { recent: RwLock::default(), restarts: watch::Sender::new(0), waiters: Mutex::default() }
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
            Recent { deltas: [Arc::new(Delta { position: head, frame: None })].into(), bytes: 0 };
        self.restarts.send_modify(|_| ());
    }

    /// Moves to `head` without knowing which events came before it, so every listener must check the database itself.
    pub(super) fn restart_at(&self, head: LogPosition) {
        self.skip_to(head);
        self.restarts.send_modify(|count| *count += 1);
        self.waiters.lock().values().for_each(|waiters| waiters.send_replace(()));
    }

    pub(super) fn extend(&self, deltas: impl Iterator<Item = Delta>) {
        let mut recent = self.recent.write();
        for delta in deltas {
            recent.bytes += size(&delta);
            recent.deltas.push_back(Arc::new(delta));
        }
        while recent.deltas.len() > MAX_DELTAS || (recent.bytes > MAX_BYTES && recent.deltas.len() > 1) {
            recent.bytes -= recent.deltas.pop_front().map_or(0, |oldest| size(&oldest));
        }
        drop(recent);
        self.restarts.send_modify(|_| ());
    }

    pub(super) fn after(&self, position: LogPosition) -> Next {
        let recent = self.recent.read();
        let Some(oldest) = recent.deltas.front() else { return Next::Nothing };
        let Ok(index) = usize::try_from(position.seq - oldest.position.seq) else { return Next::Unknown };
        match recent.deltas.get(index) {
            Some(delta) if delta.position != position => Next::Unknown,
            Some(_) if index + 1 < recent.deltas.len() => {
                let mut bytes = 0;
                let fits = |delta: &&Arc<Delta>| {
                    let had_room = bytes < MAX_READ_BYTES;
                    bytes += size(delta);
                    had_room
                };
                Next::Deltas(recent.deltas.range(index + 1..).take_while(fits).cloned().collect())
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
