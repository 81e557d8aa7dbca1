//! Runs one stream. It sends a snapshot or the deltas that the client missed, then `ready`, and then deltas as they
//! come.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use askd_core::api;
use askd_core::model::{Filter, State, WorkspaceId};
use backon::{ConstantBuilder, Retryable as _};
use bytes::{Bytes, BytesMut};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use super::Feed;
use super::frame::{self, Delta};
use super::position::{self, LogPosition};
use super::reading::{self, Reader};
use super::topic::{Next, Topic};
use crate::store::{AskQuery, Result, STEP_BYTES};

/// The id that a client holds while its snapshot is incomplete. It is not a valid position, so resuming from it always
/// resets.
const RESET_ID: &str = "reset";
const SNAPSHOT_PAGE: usize = 500;
/// Smaller frames are copied together into one write. Larger ones are sent as they are, shared by all streams.
const CHUNK_BYTES: usize = 16 << 10;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

/// The client has hung up.
pub(crate) struct Disconnected;

type Sent<T = ()> = std::result::Result<T, Disconnected>;

pub(crate) struct Watcher {
    feed: Arc<Feed>,
    workspace: WorkspaceId,
    filter: Filter,
    fingerprint: u64,
    topic: Arc<Topic>,
    changes: watch::Receiver<u64>,
    out: Output,
}

/// The client's side of a stream.
struct Output {
    client: mpsc::Sender<Bytes>,
    unsent: BytesMut,
    /// The position up to which everything has been sent. It is `None` before and during a snapshot.
    position: Option<LogPosition>,
    heartbeat_at: Instant,
}

impl Output {
    async fn write(&mut self, bytes: &Bytes) -> Sent {
        if self.unsent.len() + bytes.len() > CHUNK_BYTES {
            self.flush().await?;
        }
        if bytes.len() > CHUNK_BYTES {
            return self.client.send(bytes.clone()).await.map_err(|_| Disconnected);
        }
        self.unsent.extend_from_slice(bytes);
        Ok(())
    }

    async fn flush(&mut self) -> Sent {
        if self.unsent.is_empty() {
            return Ok(());
        }
        self.client.send(std::mem::take(&mut self.unsent).freeze()).await.map_err(|_| Disconnected)
    }

    async fn signal(&mut self, event: &str, fingerprint: u64) -> Sent {
        let id = self.position.map_or_else(|| RESET_ID.to_owned(), |position| position.to_id(fingerprint));
        self.write(&frame::signal(event, &id)).await?;
        self.flush().await
    }
}

impl Watcher {
    /// Creates a stream. `filter` must already be narrowed to what the caller may see. `last_id` comes from the client,
    /// and may be anything.
    pub(crate) fn new(
        feed: Arc<Feed>,
        workspace: WorkspaceId,
        filter: Filter,
        last_id: Option<&str>,
        client: mpsc::Sender<Bytes>,
    ) -> Self {
        let (fingerprint, topic) = (position::fingerprint(&filter), feed.topic(workspace));
        let position = last_id.and_then(|id| LogPosition::from_id(id, fingerprint));
        let heartbeat_at = Instant::now() + feed.settings.heartbeat;
        let out = Output { client, unsent: BytesMut::new(), position, heartbeat_at };
        Self { changes: topic.watch(), feed, workspace, filter, fingerprint, topic, out }
    }

    /// Streams until the client hangs up. A database outage only pauses it.
    pub(crate) async fn run(mut self) -> Sent<Infallible> {
        let mut restarts = *self.changes.borrow_and_update();
        // The future is boxed, so that a stream that is only listening does not hold the memory that reading needs.
        Box::pin(self.catch_up(true)).await?;
        loop {
            let restarted = std::mem::replace(&mut restarts, *self.changes.borrow_and_update()) != restarts;
            match self
                .out
                .position
                .filter(|_| !restarted)
                .map_or(Next::Unknown, |position| self.topic.after(position))
            {
                Next::Deltas(deltas) => self.send(deltas.iter().map(Arc::as_ref), true).await?,
                Next::Unknown => Box::pin(self.catch_up(false)).await?,
                Next::Nothing => {
                    let is_quiet = tokio::select! {
                        _ = self.changes.changed() => false,
                        () = sleep_until(self.out.heartbeat_at) => true,
                    };
                    // If the stream is still ahead of the tailer after this long, a restore may have undone its
                    // position.
                    if is_quiet && self.topic.head() != self.out.position {
                        Box::pin(self.catch_up(false)).await?;
                    }
                }
            }
            self.heartbeat_if_due().await?;
        }
    }

    async fn heartbeat_if_due(&mut self) -> Sent {
        if Instant::now() < self.out.heartbeat_at {
            return Ok(());
        }
        self.out.heartbeat_at = Instant::now() + self.feed.settings.heartbeat;
        self.out.signal("heartbeat", self.fingerprint).await
    }

    async fn send(&mut self, deltas: impl Iterator<Item = &Delta>, with_outdated: bool) -> Sent {
        for Delta { position, frame } in deltas {
            if let Some(frame) = frame
                && (with_outdated || !frame.is_outdated)
                && let Some(bytes) = frame.bytes_for(&self.filter)
            {
                self.out.unsent.extend(["id: ", &position.to_id(self.fingerprint), "\n"].concat().as_bytes());
                self.out.write(bytes).await?;
            }
            self.out.position = Some(*position);
        }
        self.out.flush().await
    }

    /// Reads the log to its end, after sending a snapshot if the stream has no usable position. It sends `ready` after
    /// a snapshot, and at the beginning of a stream.
    async fn catch_up(&mut self, is_beginning: bool) -> Sent {
        let (feed, workspace, filter) = (self.feed.clone(), self.workspace, self.filter.clone());
        let (head, _) = self.read_with_retry(|| feed.store.head(workspace)).await?;
        self.out.position =
            self.out.position.filter(|position| head.seq - position.seq <= feed.settings.max_replay);

        let mut is_live = !is_beginning;
        loop {
            let Some(position) = self.out.position else {
                is_live = false;
                self.snapshot().await?;
                continue;
            };
            match self.read_with_retry(|| read_after(&feed, workspace, position, &filter)).await? {
                Some((deltas, has_more)) => {
                    self.send(deltas.iter(), is_live).await?;
                    if !has_more {
                        return if is_live {
                            Ok(())
                        } else {
                            self.out.signal("ready", self.fingerprint).await
                        };
                    }
                }
                None => self.out.position = None,
            }
        }
    }

    /// Records the log's head, and sends the asks that were requested by then and are still pending. Replaying the log
    /// from that head corrects whatever changes meanwhile.
    async fn snapshot(&mut self) -> Sent {
        let (feed, workspace) = (self.feed.clone(), self.workspace);
        self.out.signal("reset", self.fingerprint).await?;
        let (head, _) = self.read_with_retry(|| feed.store.head(workspace)).await?;
        let first_page = AskQuery::new(self.filter.clone(), &[State::Pending], SNAPSHOT_PAGE);
        let mut query = AskQuery { max_bytes: STEP_BYTES, ..first_page };
        loop {
            let page = self.read_with_retry(|| feed.store.list_asks(workspace, &query)).await?;
            for full in page.items.into_iter().filter(|full| full.ask.seq <= head.seq) {
                let full = if self.filter.has_end_user() { full.for_end_user() } else { full };
                self.out.write(&frame::encode("pending", &api::Ask::new(&full, &feed.public_url))).await?;
            }
            query.after = page.next.filter(|seq| *seq < head.seq);
            if query.after.is_none() {
                self.out.position = Some(head.into());
                return Ok(());
            }
        }
    }

    /// Retries `read` until it succeeds, and keeps sending heartbeats meanwhile. Each attempt waits for a permit to use
    /// the database.
    async fn read_with_retry<T, F: Future<Output = Result<T>>>(&mut self, read: impl Fn() -> F) -> Sent<T> {
        let feed = self.feed.clone();
        let attempt = || async {
            let _permit = feed.catching_up.acquire().await;
            read().await
        };
        let retries = ConstantBuilder::new().with_delay(PAUSE_AFTER_FAILURE).without_max_times();
        let log = |error: &_, _| tracing::debug!(%error, "a stream could not read; trying again");
        let mut reading = std::pin::pin!(attempt.retry(retries).notify(log));
        loop {
            tokio::select! {
                Ok(value) = &mut reading => return Ok(value),
                // Skip the heartbeat if the client is not reading. It has no use for one, and waiting for it would hold
                // the permit.
                () = sleep_until(self.out.heartbeat_at) => match self.out.client.capacity() > 1 {
                    true => self.heartbeat_if_due().await?,
                    false => self.out.heartbeat_at += self.feed.settings.heartbeat,
                },
            }
        }
    }
}

/// Returns the next deltas and whether more follow, or `None` if the position is not in the log.
async fn read_after(
    feed: &Feed,
    workspace: WorkspaceId,
    position: LogPosition,
    filter: &Filter,
) -> Result<Option<(Vec<Delta>, bool)>> {
    let log = feed.store.catching_up();
    let reader = Reader { workspace, position, wants_frames: true };
    let Some(page) = reading::read_pages(log, &[reader], filter, STEP_BYTES).await?.pop().flatten() else {
        return Ok(None);
    };
    Ok(Some((reading::deltas(log, &Vec::from_iter(&page.entries), &feed.public_url).await?, page.has_more)))
}
