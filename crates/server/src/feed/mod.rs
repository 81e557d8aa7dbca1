//! Following the log, for streams and waits.
//!
//! One tailer reads the logs of the workspaces that have listeners on this replica, and keeps each one's recent
//! frames in a [`topic::Topic`]. A listener holds no database connection. A stream that is behind its topic extends
//! the topic backwards, for all streams, or else reads pages of the log until it has caught up.

mod backfill;
mod frame;
mod position;
mod reading;
mod tailer;
mod topic;
mod watcher;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use askd_core::model::{AskId, WorkspaceId};
use askd_core::public_url::PublicUrl;
use parking_lot::Mutex;
#[cfg(fuzzing)]
pub(crate) use position::LogPosition;
use topic::Topic;
pub(crate) use topic::Waiter;
pub(crate) use watcher::Watcher;

use crate::store::Store;

/// The most bytes of frames that one topic keeps, and that all topics keep together.
const TOPIC_BYTES: usize = 16 << 20;
const ALL_TOPICS_BYTES: usize = 64 << 20;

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
    /// When each stream that is catching up began to, oldest first.
    catching_up: Mutex<VecDeque<Weak<Instant>>>,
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
            catching_up: Mutex::default(),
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

    /// How far, at most, the tailer is behind the log.
    pub(crate) fn lag(&self) -> Duration {
        self.caught_up_at.lock().elapsed()
    }

    /// The longest that a stream has been catching up.
    pub(crate) fn stream_lag(&self) -> Duration {
        self.catching_up.lock().iter().find_map(Weak::upgrade).map_or(Duration::ZERO, |began| began.elapsed())
    }

    /// A stream counts as catching up until it drops the result.
    fn begin_catching_up(&self) -> Arc<Instant> {
        let (began, mut all) = (Arc::new(Instant::now()), self.catching_up.lock());
        if all.len() == all.capacity() {
            all.retain(|began| began.strong_count() > 0);
        }
        all.push_back(Arc::downgrade(&began));
        began
    }

    fn topic_bytes(&self) -> usize {
        TOPIC_BYTES.min(ALL_TOPICS_BYTES / self.topics.lock().len().max(1))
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
