//! The group-commit writer, through which every change to an ask or a grant goes.
//!
//! A batch locks workspaces first, and only then takes the commands that have queued for them. So it never waits to
//! fill, and never takes a command that it cannot run. Two loops, called lanes, make batches. The free lane takes
//! whichever workspaces are unlocked. The waiting lane queues for a workspace that another replica has locked, so that
//! neither replica starves the other, and a stuck workspace holds up no one else.
//!
//! While this replica is a workspace's only writer, the free lane first tries to run the batch on what it has cached.
//!
//! A large command takes long to write, so such commands have a queue and two lanes of their own.

mod ask_rows;
mod batch;
mod cache;
mod clock;
mod load;
mod parked;
mod predict;
mod queue;
mod save;
mod texts;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use askd_core::model::{AskId, FullAsk, Log, WorkspaceId};
use askd_core::rules::{Command, CommandResult, WorkingSet};
use batch::Batch;
use cache::{Cache, Cached};
use clock::Clock;
use parked::{Parked, ParkedConsumes};
use queue::{Job, Queue};
use save::Writes;
use tokio::runtime::Handle;
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use super::ask_row::Loaded;
use super::pool::{DbConn, Pool};
use super::{Capacity, Database, Result, StoreError, log};
use crate::periodic::FailureLog;

/// The time limit from queueing a command to its commit. Together with the look-up of a key, this gives a caller a
/// response within five seconds.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(4);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);
/// A command with more text than this goes to the queue for large ones.
const LARGE_BYTES: usize = 128 << 10;

/// A command's result. Its asks include their text if the batch had that loaded.
type Reply = CommandResult<Loaded>;

/// One workspace's share of a batch.
struct Part {
    set: WorkingSet,
    texts: texts::Texts,
    cached: Cached,
}

impl Part {
    fn new(log: Log, max_pending: u32, cached: Cached) -> Self {
        Self { set: WorkingSet::new(log, max_pending), texts: HashMap::new(), cached }
    }
}

type Parts = BTreeMap<WorkspaceId, Part>;

pub(super) struct Writer {
    pool: Pool,
    queue: Queue,
    large_queue: Queue,
    parked: ParkedConsumes,
    cache: Cache,
    /// The runtime that the callers are on.
    callers: Handle,
    max_pending: u32,
    changed: watch::Sender<()>,
}

impl Writer {
    pub(super) fn new(database: Database, capacity: Capacity, changed: watch::Sender<()>) -> Self {
        // Each queue mostly has one lane at work, and both only while its workspace is locked by another lane.
        Self {
            pool: Pool::new(database, 3),
            queue: Queue::new(capacity.max_queue),
            large_queue: Queue::new(capacity.max_queue),
            parked: ParkedConsumes::default(),
            cache: Cache::default(),
            callers: Handle::current(),
            max_pending: capacity.max_pending,
            changed,
        }
    }

    /// Queues a command, and waits for its result. If the future is dropped before its batch begins, the command is
    /// never run.
    pub(super) async fn submit(&self, workspace: WorkspaceId, command: Command) -> Result<Reply> {
        self.submit_with(workspace, command.into(), Vec::new()).await
    }

    /// Does the same as [`Self::submit`], with the asks that [`StoreError::NeedsText`] named.
    pub(super) async fn submit_with(
        &self,
        workspace: WorkspaceId,
        command: Arc<Command>,
        texts: Vec<FullAsk>,
    ) -> Result<Reply> {
        let (reply, mut receiver) = oneshot::channel();
        let mut job = Job::new(workspace, command, reply);
        job.texts = texts;
        let queue = if job.bytes > LARGE_BYTES { &self.large_queue } else { &self.queue };
        queue.push(job)?;
        await_reply(&mut receiver).await
    }

    pub(super) fn queued_commands(&self) -> usize {
        self.queue.len() + self.large_queue.len()
    }

    /// Holds a command back until a batch approves the ask `id`.
    pub(super) fn park(&self, workspace: WorkspaceId, id: AskId, command: Command) -> Parked<'_> {
        self.parked.park(workspace, id, command)
    }

    /// Runs all the lanes, and never returns.
    pub(super) async fn run(&self) {
        tokio::join!(self.run_lanes(&self.queue), self.run_lanes(&self.large_queue), self.pool.fill());
    }

    async fn run_lanes(&self, queue: &Queue) {
        let free_lane = async {
            let mut failure_log = FailureLog::new("writing");
            loop {
                let workspaces = queue.next_free().await;
                if failure_log.record(self.commit_free(queue, &workspaces).await).is_none() {
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        };
        let waiting_lane = async {
            let mut failure_log = FailureLog::new("waiting for a log head");
            loop {
                let workspace = queue.next_held().await;
                if failure_log.record(self.commit_held(queue, workspace).await).is_none() {
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        };
        tokio::join!(free_lane, waiting_lane);
    }

    async fn commit_free(&self, queue: &Queue, workspaces: &[WorkspaceId]) -> Result<()> {
        let mut db = self.pool.acquire().await?;
        if self.cache.all(workspaces, predict::is_worth_trying)
            && let Some(batch) = self.save_predicted(queue, &mut db, workspaces).await?
        {
            return self.finish(queue, batch, db.commit().await);
        }
        db.begin().await?;
        let locking = Instant::now();
        let logs = log::try_lock_all(&mut db, workspaces).await?;
        queue.set_held(workspaces, |workspace| logs.iter().all(|(locked, _)| *locked != workspace));
        self.commit(queue, db, logs, locking).await
    }

    async fn commit_held(&self, queue: &Queue, workspace: WorkspaceId) -> Result<()> {
        let mut db = self.pool.acquire().await?;
        db.begin().await?;
        let locking = Instant::now();
        let log = log::lock(&mut db, workspace).await?.ok_or_else(StoreError::not_yet_safe)?;
        queue.clear_held();
        self.commit(queue, db, vec![(workspace, log)], locking).await
    }

    /// Runs one batch on the cache, and writes it with one statement. Returns `None` if the cache was not enough or not
    /// right. Nothing has then been written, and the commands are back in the queue.
    async fn save_predicted(
        &self,
        queue: &Queue,
        db: &mut DbConn,
        workspaces: &[WorkspaceId],
    ) -> Result<Option<Batch>> {
        let part = |workspace: &WorkspaceId| {
            let cached = self.cache.take(*workspace);
            Some((*workspace, Part::new(cached.log.clone()?, self.max_pending, cached)))
        };
        let mut batch = Batch::take(queue, workspaces.iter().filter_map(part).collect());
        let evidence = db.database().known_commits.evidence();
        if let Some(statement) = predict::load(&mut batch.parts, &batch.jobs, evidence) {
            batch.apply(&self.parked);
            match predict::save(db, &mut batch.parts, statement).await {
                Ok(true) => return Ok(Some(batch)),
                Ok(false) => {}
                Err(error) => return self.finish(queue, batch, Err(error)).map(|()| None),
            }
        }
        batch.parts.into_iter().for_each(|(workspace, part)| self.cache.put(workspace, part.cached));
        queue.put_back(batch.jobs);
        Ok(None)
    }

    /// Runs and commits one batch for the locked `logs`. `locking` must be from before the statement that locked them
    /// was sent.
    async fn commit(
        &self,
        queue: &Queue,
        mut db: DbConn,
        logs: Vec<(WorkspaceId, Log)>,
        locking: Instant,
    ) -> Result<()> {
        let part = |(workspace, log): (WorkspaceId, Log)| {
            let mut cached = self.cache.take(workspace).valid_at(log.head);
            cached.clock = Some(Clock(log.now, locking).best_of(cached.clock));
            (workspace, Part::new(log, self.max_pending, cached))
        };
        let mut batch = Batch::take(queue, logs.into_iter().map(part).collect());
        db.renew();
        let run = async {
            load::load(&mut db, &mut batch.parts, &batch.jobs, locking).await?;
            batch.apply(&self.parked);
            Writes::of(&batch.parts).save(&mut db, &batch.parts).await?;
            db.commit().await
        };
        let outcome = run.await;
        self.finish(queue, batch, outcome)
    }

    /// Replies to a batch, and caches what it knows if it was committed. An error is returned too if it concerns the
    /// database, and not these jobs.
    fn finish(
        &self,
        queue: &Queue,
        Batch { parts, jobs, replies }: Batch,
        outcome: Result<()>,
    ) -> Result<()> {
        match outcome {
            Ok(()) => {}
            // Nothing was committed, and one command may be to blame.
            Err(StoreError::Failed(error)) if jobs.len() > 1 => {
                tracing::warn!(error, "a batch was refused; running its commands one by one");
                queue.retry_alone(jobs);
                return Ok(());
            }
            Err(error) => {
                jobs.into_iter().for_each(|job| job.finish(Err(error.clone())));
                return if matches!(error, StoreError::Failed(_)) { Ok(()) } else { Err(error) };
            }
        }
        batch::measure(&parts, jobs.len());
        let has_changed = parts.values().any(|part| !part.set.log.appended.is_empty());
        let changed = has_changed.then(|| self.changed.clone());
        // Waking the callers one by one from this thread would hold up the next batch.
        self.callers.spawn(async move {
            changed.inspect(|changed| changed.send_replace(()));
            jobs.into_iter().zip(replies).for_each(|(job, reply)| job.finish(reply));
        });
        parts.into_iter().for_each(|(workspace, part)| self.cache.put(workspace, part.into_cache()));
        Ok(())
    }
}

/// Runs one of askd's own commands in the caller's transaction, which must hold the workspace lock.
pub(super) async fn run_alone(
    db: &mut DbConn,
    workspace: WorkspaceId,
    log: Log,
    command: Command,
) -> Result<()> {
    let part = Part::new(log, 0, Cached::default());
    let (mut parts, jobs) =
        (Parts::from([(workspace, part)]), [Job::new(workspace, command.into(), oneshot::channel().0)]);
    load::load(db, &mut parts, &jobs, Instant::now()).await?;
    batch::apply(&mut parts, &jobs[0])?;
    Writes::of(&parts).save(db, &parts).await
}

async fn await_reply(reply: &mut oneshot::Receiver<Result<Reply>>) -> Result<Reply> {
    match timeout(COMMIT_TIMEOUT, reply).await {
        Ok(Ok(result)) => result,
        Ok(Err(_)) | Err(_) => Err(StoreError::timed_out()),
    }
}

fn part_of(parts: &mut Parts, workspace: WorkspaceId) -> &mut Part {
    parts.get_mut(&workspace).expect("jobs and rows are only taken for the locked workspaces")
}
