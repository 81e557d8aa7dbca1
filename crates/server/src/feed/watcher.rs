//! Runs one stream. It sends a snapshot or the deltas that the client missed, then `ready`, and then deltas as they
//! come.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use askd_core::api;
use askd_core::model::{Filter, FullAsk, State, WorkspaceId};
use backon::{ConstantBuilder, Retryable as _};
use bytes::Bytes;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until, timeout};

use super::Feed;
use super::frame::{self, Selection};
use super::position::{self, LogPosition};
use super::reading::{self, Reader};
use super::topic::{MAX_DELTAS, Next, Topic};
use crate::share;
use crate::store::{AskQuery, Result, STEP_BYTES};

/// The id that a client holds while its snapshot is incomplete. It is not a valid position, so resuming from it always
/// resets.
const RESET_ID: &str = "reset";
const SNAPSHOT_PAGE: usize = 500;
/// How long a stream that resumes waits for the tailer to reach the log's head.
const TAILER_TIMEOUT: Duration = Duration::from_secs(2);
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
    /// The value of `changes` when the stream last knew that the topic follows the same log as it does.
    restarts: u64,
    client: mpsc::Sender<Bytes>,
    /// The position up to which everything has been sent. It is `None` before and during a snapshot.
    position: Option<LogPosition>,
    heartbeat_at: Instant,
}

/// What came of a look at the topic.
enum Progress {
    Made,
    UpToDate,
    /// The stream cannot go on from its position by the topic.
    Lost,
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
        let mut changes = topic.watch();
        let restarts = *changes.borrow_and_update();
        Self {
            changes,
            restarts,
            feed,
            workspace,
            filter,
            fingerprint,
            topic,
            client,
            position,
            heartbeat_at,
        }
    }

    /// Streams until the client hangs up. A database outage only pauses it.
    pub(crate) async fn run(mut self) -> Sent<Infallible> {
        // The future is boxed, so that a stream that is only listening does not hold the memory that reading needs.
        Box::pin(self.catch_up(false)).await?;
        loop {
            let restarts = *self.changes.borrow_and_update();
            let restarted = std::mem::replace(&mut self.restarts, restarts) != restarts;
            match if restarted { Progress::Lost } else { self.send_recent(true).await? } {
                Progress::Made => {}
                Progress::Lost => Box::pin(self.catch_up(true)).await?,
                Progress::UpToDate => {
                    let is_quiet = tokio::select! {
                        _ = self.changes.changed() => false,
                        () = sleep_until(self.heartbeat_at) => true,
                    };
                    // If the stream is still ahead of the tailer after this long, a restore may have undone its
                    // position.
                    if is_quiet && self.topic.head() != self.position {
                        Box::pin(self.catch_up(true)).await?;
                    }
                }
            }
            self.heartbeat_if_due().await?;
        }
    }

    /// Sends frames, which take the stream's reservation of memory with them.
    async fn write(&self, [first, second]: [Bytes; 2]) -> Sent {
        // The reservation goes to the large part first. Otherwise another stream could take its room in between.
        let second = Some(second).filter(|it| !it.is_empty()).map(share::charge);
        for part in Some(share::charge(first)).filter(|it| !it.is_empty()).into_iter().chain(second) {
            self.client.send(part).await.map_err(|_| Disconnected)?;
        }
        Ok(())
    }

    async fn signal(&self, event: &str) -> Sent {
        let id =
            self.position.map_or_else(|| RESET_ID.to_owned(), |position| position.to_id(self.fingerprint));
        self.client.send(frame::signal(event, &id)).await.map_err(|_| Disconnected)
    }

    async fn heartbeat_if_due(&mut self) -> Sent {
        if Instant::now() < self.heartbeat_at {
            return Ok(());
        }
        self.heartbeat_at = Instant::now() + self.feed.settings.heartbeat;
        self.signal("heartbeat").await
    }

    /// Sends the next frames that the topic has.
    async fn send_recent(&mut self, is_live: bool) -> Sent<Progress> {
        let mut reserved = share::SMALL_REPLY_BYTES;
        let progress = loop {
            match self
                .position
                .map_or(Next::Unknown, |position| self.topic.after(position, &self.filter, is_live))
            {
                Next::Nothing => break Progress::UpToDate,
                Next::Unknown => break Progress::Lost,
                Next::Frames(selection) if selection.size_bytes <= reserved => {
                    let end = selection.end;
                    self.write(selection.encode(self.fingerprint)).await?;
                    self.position = Some(end);
                    break Progress::Made;
                }
                // Let go of the frames first, so that a stream that waits keeps none in memory.
                Next::Frames(selection) => {
                    reserved = selection.size_bytes;
                    drop(selection);
                    if share::reserve_reply(reserved).await.is_err() {
                        break Progress::Made;
                    }
                }
            }
        };
        share::release();
        Ok(progress)
    }

    /// Brings the stream to the log's end, after a snapshot if it has no usable position. It sends `ready` unless the
    /// stream was live all along.
    async fn catch_up(&mut self, mut is_live: bool) -> Sent {
        let (feed, topic, workspace, filter) =
            (self.feed.clone(), self.topic.clone(), self.workspace, self.filter.clone());
        let _lagging = feed.begin_catching_up();
        let (head, _) = self.read_with_retry(|| feed.store.head(workspace)).await?;
        self.position = self.position.filter(|position| head.seq - position.seq <= feed.settings.max_replay);

        let mut has_more = !self.replay_recent(head.into(), is_live).await?;
        let turn = self.position.filter(|_| has_more && !is_live).map(|_| topic.log_readers.try_acquire());
        if matches!(turn, Some(Err(_))) {
            self.position = None;
        }
        while has_more {
            let Some(position) = self.position else {
                is_live = false;
                self.snapshot().await?;
                continue;
            };
            let read = || read_after(&feed, workspace, position, &filter, is_live);
            let Some((selection, goes_on)) = self.read_with_retry(read).await? else {
                self.position = None;
                continue;
            };
            let end = selection.end;
            self.write(selection.encode(self.fingerprint)).await?;
            (self.position, has_more) = (Some(end), goes_on);
        }
        if is_live { Ok(()) } else { self.signal("ready").await }
    }

    /// Sends the frames up to `head` from the topic, and returns whether it has them all.
    async fn replay_recent(&mut self, head: LogPosition, is_live: bool) -> Sent<bool> {
        let is_near = |position: &LogPosition| (1..MAX_DELTAS as i64).contains(&(head.seq - position.seq));
        let Some(position) = self.position.filter(is_near) else { return Ok(self.position == Some(head)) };
        let tailed = self.changes.wait_for(|_| self.topic.head().is_some_and(|it| it.seq >= head.seq));
        let Ok(Ok(restarts)) = timeout(TAILER_TIMEOUT, tailed).await.map(|it| it.map(|count| *count)) else {
            return Ok(false);
        };
        let is_filled = self.feed.backfill(self.workspace, &self.topic, position.seq).await.unwrap_or(false);
        // A topic without the head is following the log from before a restore.
        if !is_filled || !self.topic.has(head) {
            return Ok(false);
        }
        self.restarts = restarts;
        while self.position.is_some_and(|position| position.seq < head.seq) {
            let Progress::Made = self.send_recent(is_live).await? else { return Ok(false) };
            self.heartbeat_if_due().await?;
        }
        Ok(true)
    }

    /// Records the log's head, and sends the asks that were requested by then and are still pending. Replaying the log
    /// from that head corrects whatever changes meanwhile.
    async fn snapshot(&mut self) -> Sent {
        let (feed, workspace) = (self.feed.clone(), self.workspace);
        self.signal("reset").await?;
        let (head, _) = self.read_with_retry(|| feed.store.head(workspace)).await?;
        let first_page = AskQuery::new(self.filter.clone(), &[State::Pending], SNAPSHOT_PAGE);
        let mut query = AskQuery { max_bytes: STEP_BYTES, ..first_page };
        loop {
            let page = self.read_with_retry(|| feed.store.list_asks(workspace, &query)).await?;
            let encode = |full: FullAsk| {
                let full = if self.filter.has_end_user() { full.for_end_user() } else { full };
                frame::encode("pending", &api::Ask::new(&full, &feed.public_url))
            };
            let frames = page.items.into_iter().filter(|full| full.ask.seq <= head.seq).map(encode);
            let frames = Vec::from_iter(frames).concat();
            self.write([frames.into(), Bytes::new()]).await?;
            query.after = page.next.filter(|seq| *seq < head.seq);
            if query.after.is_none() {
                self.position = Some(head.into());
                return Ok(());
            }
        }
    }

    /// Retries `read` until it succeeds, and keeps sending heartbeats meanwhile.
    async fn read_with_retry<T, F: Future<Output = Result<T>>>(&mut self, read: impl Fn() -> F) -> Sent<T> {
        let retries = ConstantBuilder::new().with_delay(PAUSE_AFTER_FAILURE).without_max_times();
        let log = |error: &_, _| tracing::debug!(%error, "a stream could not read; trying again");
        let mut reading = std::pin::pin!(read.retry(retries).notify(log));
        loop {
            tokio::select! {
                Ok(value) = &mut reading => return Ok(value),
                // Skip the heartbeat if the client is not reading. It has no use for one, and waiting for it could hold
                // a connection.
                () = sleep_until(self.heartbeat_at) => match self.client.capacity() > 1 {
                    true => self.heartbeat_if_due().await?,
                    false => self.heartbeat_at += self.feed.settings.heartbeat,
                },
            }
        }
    }
}

/// Returns the next frames and whether more follow, or `None` if the stream needs a snapshot.
async fn read_after(
    feed: &Feed,
    workspace: WorkspaceId,
    position: LogPosition,
    filter: &Filter,
    is_live: bool,
) -> Result<Option<(Selection, bool)>> {
    let log = feed.store.catching_up();
    let reader = Reader { workspace, position, wants_frames: true };
    let Some(page) = reading::read_pages(log, &[reader], filter, STEP_BYTES).await?.pop().flatten() else {
        return Ok(None);
    };
    share::reserve_reply(page.entries.iter().filter_map(|entry| entry.ask_size).sum()).await?;
    let deltas = reading::deltas(log, &Vec::from_iter(&page.entries), &feed.public_url).await?;
    let selection =
        Selection::of(position, deltas.iter(), filter, |frame| is_live || !frame.is_outdated, usize::MAX);
    Ok(selection.map(|selection| (selection, page.has_more)))
}
