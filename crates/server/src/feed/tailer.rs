//! The one task on a replica that follows the log.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use askd_core::model::{Filter, WorkspaceId};
use tokio::time::{Instant, sleep};

use super::Feed;
use super::frame::RESOLVING;
use super::reading::{self, EventPage, Reader};
use super::topic::Topic;
use crate::periodic::{Again, FailureLog};
use crate::store::{PAGE_BYTES, Result};

/// How long a topic is kept after its last listener leaves. The next listener usually arrives at once.
const IDLE_TOPIC_TTL: Duration = Duration::from_secs(5);
const TOPICS_PER_READ: usize = 128;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

type Followed = (WorkspaceId, Arc<Topic>);

impl Feed {
    /// Follows the logs, and never returns.
    pub(crate) async fn tail(&self) {
        let mut failure_log = FailureLog::new("following the log");
        let (mut last_wanted, mut backoff) = (HashMap::new(), self.store.log_backoff());
        for round in 0_usize.. {
            let began = Instant::now();
            let mut topics = self.followed(&mut last_wanted, began);
            // The first topic gets the first share of a read's byte limit, so rotate which one is first.
            let first = round.checked_rem(topics.len()).unwrap_or(0);
            topics.rotate_left(first);

            let read_all = async {
                let mut again = Again::Later;
                for some in topics.chunks(TOPICS_PER_READ) {
                    again = again.min(self.advance(some).await?);
                }
                Result::Ok(again)
            };
            match failure_log.record(read_all.await) {
                Some(Again::AtOnce) => {}
                Some(again) => {
                    *self.caught_up_at.lock() = began;
                    backoff.wait(again).await;
                }
                None => sleep(PAUSE_AFTER_FAILURE).await,
            }
        }
    }

    /// The topics to read, after dropping those that nobody has wanted for a while.
    fn followed(&self, last_wanted: &mut HashMap<WorkspaceId, Instant>, now: Instant) -> Vec<Followed> {
        let mut topics = self.topics.lock();
        topics.retain(|workspace, topic| {
            let wanted_at = last_wanted.entry(*workspace).or_insert(now);
            if Arc::strong_count(topic) > 1 {
                *wanted_at = now;
            }
            now < *wanted_at + IDLE_TOPIC_TTL
        });
        last_wanted.retain(|workspace, _| topics.contains_key(workspace));
        topics.iter().map(|(workspace, topic)| (*workspace, topic.clone())).collect()
    }

    /// Reads each topic's new events, and returns when to read again.
    async fn advance(&self, topics: &[Followed]) -> Result<Again> {
        let log = self.store.tailing();
        let (mut unpositioned, mut positioned, mut readers) = (HashMap::new(), Vec::new(), Vec::new());
        for (workspace, topic) in topics {
            match topic.head() {
                Some(position) => {
                    readers.push(Reader {
                        workspace: *workspace,
                        position,
                        wants_frames: topic.watchers() > 0,
                    });
                    positioned.push(topic);
                }
                None => drop(unpositioned.insert(*workspace, topic)),
            }
        }

        let mut framed = Vec::new();
        let mut again = Again::Later;
        let pages = reading::read_pages(log, &readers, &Filter::default(), PAGE_BYTES).await?;
        for ((topic, reader), page) in positioned.into_iter().zip(&readers).zip(pages) {
            let Some(EventPage { entries, has_more }) = page else {
                tracing::warn!("a log no longer has an event that it had: the database has been restored");
                unpositioned.insert(reader.workspace, topic);
                continue;
            };
            if has_more {
                again = Again::AtOnce;
            } else if !entries.is_empty() {
                again = again.min(Again::SOON);
            }
            // Waiters need no frames, so they do not wait for them.
            let resolving =
                entries.iter().filter(|entry| entry.kind.is_some_and(|kind| RESOLVING.contains(&kind)));
            topic.wake(resolving.filter_map(|entry| entry.ask_id));
            match entries.last() {
                Some(_) if reader.wants_frames => framed.push((topic, entries)),
                Some(last) => topic.skip_to(last.position.into()),
                None => {}
            }
        }

        let entries: Vec<_> = framed.iter().flat_map(|(_, entries)| entries).collect();
        let mut deltas = reading::deltas(log, &entries, &self.public_url).await?.into_iter();
        for (topic, entries) in &framed {
            topic.extend(deltas.by_ref().take(entries.len()), self.topic_bytes());
        }

        if !unpositioned.is_empty() {
            for (workspace, found) in log.heads(&Vec::from_iter(unpositioned.keys().copied())).await? {
                unpositioned[&workspace].restart_at(found.head.into());
            }
        }
        Ok(again)
    }
}
