//! Reads the next page of one or more logs, and turns it into deltas. The tailer and the streams that are catching up
//! both use it.

use std::collections::{HashMap, HashSet};

use askd_core::model::{Filter, WorkspaceId};
use askd_core::public_url::PublicUrl;

use super::frame::{Delta, FRAMED, Frame};
use super::position::LogPosition;
use crate::store::{Entry, Follower, Result, Start};

pub(super) const PAGE_EVENTS: usize = 1_000;

/// A position to read from, in one workspace's log.
pub(super) struct Reader {
    pub(super) workspace: WorkspaceId,
    pub(super) position: LogPosition,
    pub(super) wants_frames: bool,
}

/// The events after a reader's position in the log.
pub(super) struct EventPage {
    pub(super) entries: Vec<Entry>,
    /// Whether the log has more events after these.
    pub(super) has_more: bool,
}

/// Returns the next page for each reader, or `None` if its position is not in the log. The asks of all the pages total
/// about `max_bytes` at most, and earlier readers get their share first.
pub(super) async fn read_pages(
    log: Follower<'_>,
    readers: &[Reader],
    filter: &Filter,
    max_bytes: usize,
) -> Result<Vec<Option<EventPage>>> {
    let start = |reader: &Reader| Start {
        workspace: reader.workspace,
        seq: reader.position.seq,
        wants_asks: reader.wants_frames,
    };
    let starts: Vec<_> = readers.iter().map(start).collect();
    let mut found = HashMap::<_, Vec<Entry>>::new();
    for entry in log.entries(&starts, PAGE_EVENTS, &FRAMED, filter).await? {
        found.entry(entry.workspace).or_default().push(entry);
    }

    let mut bytes = 0;
    let page = |reader: &Reader| {
        let mut entries = found.remove(&reader.workspace)?.into_iter();
        entries.next().filter(|seen| LogPosition::from(seen.position) == reader.position)?;
        let available = entries.len();
        let fits = |entry: &Entry| {
            let had_room = bytes < max_bytes;
            bytes += entry.ask_size.unwrap_or(0);
            had_room || entry.ask_size.is_none()
        };
        let entries: Vec<_> = entries.take_while(fits).collect();
        Some(EventPage { has_more: available == PAGE_EVENTS || entries.len() < available, entries })
    };
    Ok(readers.iter().map(page).collect())
}

/// Returns a delta for each entry, in order.
pub(super) async fn deltas(
    log: Follower<'_>,
    entries: &[&Entry],
    public_url: &PublicUrl,
) -> Result<Vec<Delta>> {
    let key = |entry: &Entry| entry.ask_size.and(entry.ask_id).map(|id| (entry.workspace, id));
    let keys = Vec::from_iter(entries.iter().filter_map(|entry| key(entry)).collect::<HashSet<_>>());
    let mut asks = HashMap::new();
    if !keys.is_empty() {
        asks.extend(
            log.asks(&keys).await?.into_iter().map(|(workspace, full)| ((workspace, full.ask.id), full)),
        );
    }
    let frame =
        |entry: &Entry| Frame::of(entry.kind?, entry.position.seq, asks.get(&key(entry)?)?, public_url);
    Ok(entries.iter().map(|entry| Delta { position: entry.position.into(), frame: frame(entry) }).collect())
}
