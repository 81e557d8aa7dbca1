//! Extends a topic backwards, so that the streams that resume from before it share one read of the log.

use askd_core::model::{Filter, WorkspaceId};

use super::Feed;
use super::frame::FRAMED;
use super::reading::{self, PAGE_EVENTS};
use super::topic::Topic;
use crate::store::{Entry, Result, STEP_BYTES, Start};

impl Feed {
    /// Returns whether the topic now reaches back to `seq`. It stops when the topic is full.
    pub(super) async fn backfill(&self, workspace: WorkspaceId, topic: &Topic, seq: i64) -> Result<bool> {
        let (_turn, log) = (topic.backfilling.lock().await, self.store.catching_up());
        while let Some((oldest, held_bytes)) = topic.oldest() {
            if oldest.seq <= seq || held_bytes >= self.topic_bytes() {
                return Ok(oldest.seq <= seq);
            }
            let start = Start { workspace, seq: seq.max(oldest.seq - PAGE_EVENTS as i64), wants_asks: true };
            let limit = (oldest.seq - start.seq) as usize;
            let entries = log.entries(&[start], limit, &FRAMED, &Filter::default()).await?;

            let mut bytes = 0;
            let fits = |(index, entry): &(usize, &Entry)| {
                let had_room = bytes < STEP_BYTES || *index < 2;
                bytes += entry.ask_size.unwrap_or(0);
                had_room
            };
            let count = entries.iter().rev().enumerate().take_while(fits).count();
            let latest = Vec::from_iter(&entries[entries.len() - count..]);
            if !topic.prepend(reading::deltas(log, &latest, &self.public_url).await?) {
                break;
            }
        }
        Ok(false)
    }
}
