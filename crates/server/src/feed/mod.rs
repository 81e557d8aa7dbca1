//! Following the log, for streams and waits.
//!
//! One tailer reads the logs of the workspaces that have listeners on this replica, and keeps each one's recent
//! frames in a [`topic::Topic`]. A listener holds no database connection; a stream that is behind its topic reads
//! pages of the log until it has caught up.

mod frame;
mod position;
mod reading;
mod tailer;
mod topic;
mod watcher;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use askd_core::model::{AskId, WorkspaceId};
use askd_core::public_url::PublicUrl;
use parking_lot::Mutex;
#[cfg(fuzzing)]
pub(crate) use position::LogPosition;
use tokio::sync::Semaphore;
use topic::Topic;
pub(crate) use topic::Waiter;
pub(crate) use watcher::Watcher;

use crate::store::Store;

/// How many streams may read the database at once. This leaves connections for requests when thousands of streams
/// reconnect.
const MAX_CATCHING_UP: usize = 2;

#[derive(Clone, Copy, Debug)]
pub(crate) struct FeedSettings {
    pub(crate) heartbeat: Duration,
    /// A stream that is more events behind than this gets a snapshot instead.
    pub(crate) max_replay: i64,
}

pub(crate) struct Feed {
    store: Arc<Store>,
    settings: FeedSettings,
    public_url: PublicUrl,
    topics: Mutex<BTreeMap<WorkspaceId, Arc<Topic>>>,
    catching_up: Semaphore,
    /// When the tailer last began a read that reached the end of every log.
    caught_up_at: Mutex<tokio::time::Instant>,
}

impl Feed {
    pub(crate) fn new(store: Arc<Store>, settings: FeedSettings, public_url: PublicUrl) -> Self {
        let caught_up_at = Mutex::new(tokio::time::Instant::now());
        Self {
            store,
            settings,
            public_url,
            topics: Mutex::default(),
            catching_up: Semaphore::new(MAX_CATCHING_UP),
            caught_up_at,
        }
    }

    /// Subscribes to changes of one ask. Create the waiter before reading the ask, or an answer could arrive between
    /// the two and be missed.
    pub(crate) fn waiter(&self, workspace: WorkspaceId, id: AskId) -> Waiter {
        Waiter::new(self.topic(workspace), id)
    }

    pub(crate) fn heartbeat(&self) -> Duration {
        self.settings.heartbeat
    }

    /// How far, at most, the streams on this replica are behind the log.
    pub(crate) fn lag(&self) -> Duration {
        self.caught_up_at.lock().elapsed()
    }

    /// How many streams and waits are open.
    pub(crate) fn listeners(&self) -> (usize, usize) {
        let topics = self.topics.lock();
        (
            topics.values().map(|topic| topic.watchers()).sum(),
            topics.values().map(|topic| topic.waiters()).sum(),
        )
    }

    fn topic(&self, workspace: WorkspaceId) -> Arc<Topic> {
        let begin = || {
            self.store.give_hint();
            Arc::new(Topic::new())
        };
        self.topics.lock().entry(workspace).or_insert_with(begin).clone()
    }
}
