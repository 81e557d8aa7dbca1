//! The PostgreSQL store. All of askd's SQL is here, with the longer statements in `sql/`.

mod accounts;
mod ask_row;
mod asks;
mod ballot;
mod bulk;
mod change;
mod columns;
mod connect;
mod cursors;
mod error;
mod grants;
mod hints;
mod history;
mod identity;
mod insights;
mod keys;
mod log;
mod logins;
mod maintenance;
mod policies;
mod pool;
mod principals;
mod privileges;
mod restore;
mod search;
mod search_index;
mod signing_keys;
mod slack;
mod spending;
mod statement;
mod subscriptions;
mod suspensions;
mod url;
mod webhooks;
mod writer;

use std::sync::Arc;

pub(crate) use accounts::AccountChange;
use ask_row::Loaded;
use askd_core::model::{AskId, Caller, FullAsk, Refusal, WorkspaceId};
use askd_core::rules::{Command, CommandResult, Operation};
pub(crate) use asks::AskQuery;
use change::ChangeLimits;
pub(crate) use connect::Database;
pub(crate) use cursors::{Claim, ClaimLimits, CursorStats, Progress, cursor_id};
pub(crate) use error::{StoreError, internal_error};
pub(crate) use grants::GrantQuery;
pub(crate) use history::ObjectionCursor;
pub(crate) use insights::{AskCounts, AskGroup};
pub(crate) use keys::RootKey;
pub(crate) use log::{Entry, EventQuery, Follower, Start};
pub(crate) use logins::Owner;
pub(crate) use maintenance::Maintenance;
use pool::Pool;
pub(crate) use principals::PrincipalQuery;
pub(crate) use signing_keys::{RetireRefusal, SigningKey};
pub(crate) use slack::SlackMessage;
pub(crate) use subscriptions::Subscription;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;
pub(crate) use url::connect_options;
use writer::Writer;

use crate::share::{self, Account, CpuLimiter};

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

/// The approximate limit on the text in one page or one batch. A single larger item gets a page or batch to itself.
pub(crate) const PAGE_BYTES: usize = 8 << 20;

/// The same limit for one step of bulk work, and for what one stream reads at a time.
pub(crate) const STEP_BYTES: usize = 512 << 10;

/// About what an item of a list adds to the size of its text.
const ITEM_BYTES: usize = 1 << 10;

/// An ask up to this size is loaded without first reserving memory for it.
const SMALL_ASK_BYTES: i32 = 32 << 10;

/// How often a large ask's text is read for one command. It is read again if an edit has replaced it.
const MAX_TEXT_READS: usize = 3;

/// Items in order, and the cursor that continues after them unless they are the last.
pub(crate) struct Page<T> {
    pub(crate) items: Vec<T>,
    pub(crate) next: Option<i64>,
}

impl<T> Page<T> {
    /// `rows` were read with a limit of `limit + 1`, so one more than `limit` means that another page follows.
    fn of(mut rows: Vec<T>, limit: usize, seq: impl FnOnce(&T) -> i64) -> Self {
        let next = (rows.len() > limit).then(|| seq(&rows[limit - 1]));
        rows.truncate(limit);
        Self { items: rows, next }
    }
}

/// Counts the leading items that fit the caller's next page, and reserves the memory for them.
async fn reserve_page(sizes: &[i32], limit: usize, max_bytes: usize) -> Result<usize> {
    let count = count_fitting(sizes.iter().copied(), limit, share::page_bytes(max_bytes));
    share::reserve_reply(sizes[..count].iter().map(|size| *size as usize + ITEM_BYTES).sum()).await?;
    Ok(count)
}

/// How many leading items fit a page of `limit` items and `max_bytes`.
fn count_fitting(sizes: impl Iterator<Item = i32>, limit: usize, max_bytes: usize) -> usize {
    let mut bytes = 0;
    let mut count = 0;
    for size in sizes.take(limit) {
        bytes += size as usize;
        if count > 0 && bytes > max_bytes {
            break;
        }
        count += 1;
    }
    count
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub(crate) readers: usize,
    /// The most commands of one workspace that may wait for the writer.
    pub(crate) max_queue: usize,
    pub(crate) max_pending: u32,
}

/// A replica's access to the database. It uses a fixed number of connections, however many clients there are.
pub(crate) struct Store {
    database: Database,
    /// The connections for requests.
    reads: Pool,
    /// The connections for the tailer, the key check and maintenance, which a flood of requests must not hold up.
    background: Pool,
    writer: Writer,
    pub(crate) cpu: CpuLimiter,
    changes: ChangeLimits,
    indexing: Mutex<()>,
    hints: watch::Sender<()>,
    cursor_made: watch::Sender<()>,
}

impl Store {
    pub(crate) fn new(database: Database, capacity: Capacity) -> Self {
        let hints = watch::Sender::new(());
        Self {
            reads: Pool::new(database.clone(), capacity.readers),
            background: Pool::new(database.clone(), 3),
            writer: Writer::new(database.clone(), capacity, hints.clone()),
            cpu: CpuLimiter::new(),
            changes: ChangeLimits::new(),
            indexing: Mutex::default(),
            database,
            hints,
            cursor_made: watch::Sender::new(()),
        }
    }

    /// How many commands wait for a batch to take them.
    pub(crate) fn queued_commands(&self) -> usize {
        self.writer.queued_commands()
    }

    /// Runs the writer on the calling thread until `stop` is cancelled. On a busy shared runtime, each of a batch's
    /// statements would queue behind requests, while the workspace was locked and the database idle.
    pub(crate) fn run_writer(&self, stop: &CancellationToken) {
        let run = async {
            tokio::select! {
                biased;
                () = stop.cancelled() => {}
                () = self.writer.run() => {}
            }
        };
        match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(run),
            Err(error) => tracing::error!(%error, "cannot start the writer"),
        }
    }

    /// Opens the connections, and listens for other replicas' commits for ever.
    pub(crate) async fn run(&self) {
        tokio::join!(self.listen_for_hints(), self.reads.fill(), self.background.fill());
    }

    /// Runs a caller's command through the rules, and returns once its effects are committed.
    ///
    /// The futures of rarely needed queries are boxed, here and in the service. Otherwise every request's future would
    /// include their memory, and copy it.
    pub(crate) async fn execute(
        &self,
        caller: &Arc<Caller>,
        operation: Operation,
    ) -> Result<CommandResult<FullAsk>> {
        let workspace = caller.workspace;
        let (revokes, answers) = (operation.revokes(), matches!(operation, Operation::Answer(_)));
        let command = Arc::new(Command::By(caller.clone(), operation));
        let mut executed = self.submit_with_text(workspace, &command).await?;
        // The counts that these limits use include overdue asks that have not been expired yet, so expire them and try
        // again.
        if matches!(executed.result, Err(Refusal::TooManyPending(_) | Refusal::TooManyGranted))
            && Box::pin(self.expire_overdue(workspace)).await?
        {
            executed = self.submit_with_text(workspace, &command).await?;
        }
        Account::with(|account| {
            account.has_committed |= executed.result.as_ref().is_ok_and(|done| !done.replayed)
        });
        // A bulk change is in force already, but the caller waits for it to finish, so that lists agree with the reply.
        if !executed.started_bulk.is_empty() && (revokes || answers) {
            match (
                Box::pin(self.finish_bulk(workspace, std::mem::take(&mut executed.started_bulk))).await,
                &mut executed.result,
            ) {
                (Ok(rest), Ok(done)) => *done = [*done, rest].into_iter().sum(),
                (Err(error), _) if revokes => return Err(error),
                // The answer is committed, and a background task will apply its grant to the other asks.
                _ => {}
            }
        }
        self.with_text(executed).await
    }

    /// Submits a command. If its reply needs the text of a large ask, that is read first, so that nothing is left to
    /// fail after the commit.
    async fn submit_with_text(
        &self,
        workspace: WorkspaceId,
        command: &Arc<Command>,
    ) -> Result<CommandResult<Loaded>> {
        let (mut texts, mut reads_left) = (Vec::new(), MAX_TEXT_READS);
        loop {
            match self.writer.submit_with(workspace, command.clone(), texts).await {
                Err(StoreError::NeedsText(ids)) if reads_left > 0 => {
                    (texts, reads_left) =
                        (Box::pin(self.load_reserved(workspace, &ids)).await?, reads_left - 1)
                }
                executed => return executed,
            }
        }
    }

    /// Runs a consume in the very batch that approves the ask `id`, if this replica makes that batch before `stop`, and
    /// the ask is not large.
    pub(crate) async fn execute_on_approval(
        &self,
        caller: &Arc<Caller>,
        id: AskId,
        operation: Operation,
        stop: impl Future<Output = ()>,
    ) -> Result<Option<CommandResult<FullAsk>>> {
        match self.writer.park(caller.workspace, id, Command::By(caller.clone(), operation)).until(stop).await
        {
            Ok(Some(executed)) => self.with_text(executed).await.map(Some),
            Ok(None) | Err(StoreError::NeedsText(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// An ask lacks its text only if the command changed nothing, as when a request names a large ask that exists.
    async fn with_text(&self, executed: CommandResult<Loaded>) -> Result<CommandResult<FullAsk>> {
        let CommandResult { result, asks: loaded, grant, refused_item, started_bulk } = executed;
        let mut asks = Vec::with_capacity(loaded.len());
        for one in loaded {
            match one.text {
                Some(_) => asks.push(one.into_full()?),
                None => asks.extend(Box::pin(self.load_reserved(one.workspace, &[one.ask.id])).await?),
            }
        }
        Ok(CommandResult { result, asks, grant, refused_item, started_bulk })
    }

    /// Whether the database answers, and would take a write.
    pub(crate) async fn check_ready(&self) -> Result<()> {
        let query = sqlx::query_scalar!(r#"SELECT pg_is_in_recovery() AS "standby!""#);
        match self.reads.acquire().await?.run(|db| query.fetch_one(db)).await? {
            true => Err(StoreError::NotReady("The database is a standby, and takes no writes.")),
            false => Ok(()),
        }
    }
}
