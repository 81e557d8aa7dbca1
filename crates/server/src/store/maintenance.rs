//! Background maintenance: expiring overdue asks, following up pending ones, erasing old text, and releasing stuck
//! workspace locks. Every replica does this, and the rules make a repeat harmless.

use std::collections::BTreeMap;
use std::time::Duration;

use askd_core::model::{AskId, GrantId, WorkspaceId};
use askd_core::rules::Command;
use futures_util::future::join_all;
use tokio::time::timeout;

use super::identity::Evidence;
use super::pool::Pool;
use super::{Result, STEP_BYTES, Store, StoreError, count_fitting};
use crate::periodic::{Again, repeat};

const SWEEP_STEP: usize = 500;
const ERASE_STEP: usize = 100;
/// Expired logins are removed once for this many sweeps of asks. That is not urgent, because an expired login gives no
/// access.
const LOGIN_SWEEPS: u32 = 240;
/// The longest pause between sweeps. An idle sweeper still wakes for each deadline that it has seen, so this only
/// delays a deadline that it got no hint of.
const LONGEST_SWEEP_PAUSE: Duration = Duration::from_secs(5);
/// The longest pause between checks for frozen sessions. It is no longer than a frozen session is tolerated, so one is
/// always seen before it is due to be ended.
const LONGEST_FROZEN_CHECK_PAUSE: Duration = Duration::from_secs(4);
/// The longest pause between checks for a restore. Until the next check, a read over a connection that has outlived a
/// restore can show an approval that could not be consumed.
const LONGEST_DATABASE_CHECK_PAUSE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Maintenance {
    pub(crate) sweep_every: Duration,
    /// How long an ended ask keeps its text, or `None` to keep it for ever.
    pub(crate) retention: Option<Duration>,
}

impl Store {
    /// Runs all the maintenance tasks, and never returns.
    pub(crate) async fn run_maintenance(&self, maintenance: Maintenance) {
        let pauses = self.backoff(maintenance.sweep_every, LONGEST_SWEEP_PAUSE);
        let sweeper = repeat("expiring overdue asks", pauses, || self.sweep());
        let eraser = async {
            let Some(retention) = maintenance.retention else { return };
            let period = retention.clamp(Duration::from_secs(1), Duration::from_secs(60));
            repeat("erasing old text", period, || self.erase(retention)).await;
        };
        let pauses = self.backoff(Duration::from_secs(1), LONGEST_FROZEN_CHECK_PAUSE);
        let unlocker = repeat("looking for stuck log heads", pauses, || self.end_frozen_holders());
        let login_sweeper =
            repeat("removing ended logins", maintenance.sweep_every * LOGIN_SWEEPS, || self.sweep_logins());
        let pauses = self.backoff(Duration::from_secs(1), LONGEST_DATABASE_CHECK_PAUSE);
        let checker = repeat("checking the database", pauses, || self.check_database());
        tokio::join!(sweeper, eraser, unlocker, login_sweeper, checker);
    }

    /// Looks for a restore, and for bulk changes that nobody is finishing.
    async fn check_database(&self) -> Result<Again> {
        let known_commits = &self.database.known_commits;
        // Without a pooler, a server that goes back in time breaks the connection, and the new one is checked in full.
        let evidence = if self.database.pooled { known_commits.evidence() } else { Evidence::default() };
        let found =
            self.background.acquire().await?.run(|db| known_commits.check_against(db, evidence)).await?;
        if !found.is_intact {
            self.database.begin_recovery();
        } else if found.has_bulk {
            self.finish_leftover_bulk().await?;
        }
        Ok(Again::Later)
    }

    async fn end_frozen_holders(&self) -> Result<Again> {
        let query = sqlx::query_file!("src/store/sql/end_frozen_holders.sql");
        let holders = self.background.acquire().await?.run(|db| query.fetch_all(db)).await?;
        for row in holders.iter().filter(|row| row.ended.is_some()) {
            tracing::warn!(
                row.pid,
                row.ended,
                "ending a database session that froze while it held a log head"
            );
        }
        Ok(if holders.is_empty() { Again::Later } else { Again::SOON })
    }

    /// Expires all that is overdue in one workspace, and says whether anything was.
    pub(super) async fn expire_overdue(&self, workspace: WorkspaceId) -> Result<bool> {
        let sweep_all = async {
            let mut found = false;
            loop {
                let due = overdue(&self.reads, Some(workspace)).await?;
                found |= !due.ids.is_empty();
                if self.submit_step(due, Command::Expire).await? == Again::Later {
                    return Ok(found);
                }
            }
        };
        timeout(Duration::from_secs(4), sweep_all).await.map_err(|_| StoreError::timed_out())?
    }

    async fn sweep(&self) -> Result<Again> {
        let query = sqlx::query_file_scalar!("src/store/sql/find_next_deadline.sql");
        let seconds = self.background.acquire().await?.run(|db| query.fetch_one(db)).await?;
        let Some(seconds) = seconds else { return Ok(Again::Later) };
        if let Ok(left) = Duration::try_from_secs_f64(seconds) {
            return Ok(Again::Within(left));
        }
        let submitted = self.submit_step(overdue(&self.background, None).await?, Command::Expire);
        // Limit the wait, so that one locked workspace cannot delay the expiry of the others' asks.
        let again = timeout(Duration::from_millis(500), submitted).await.unwrap_or(Ok(Again::AtOnce))?;
        Ok(again.min(Again::SOON))
    }

    async fn erase(&self, retention: Duration) -> Result<Again> {
        let query =
            sqlx::query_file!("src/store/sql/find_erasable.sql", retention.as_secs_f64(), ERASE_STEP as i64);
        let rows = self.background.acquire().await?.run(|db| query.fetch_all(db)).await?;
        let (grants, asks): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.is_grant);
        let asks = Step::new(asks.iter().map(|row| (row.workspace, AskId(row.id), row.size)), ERASE_STEP);
        let grants =
            Step::new(grants.iter().map(|row| (row.workspace, GrantId(row.id), row.size)), ERASE_STEP);
        let again = [
            self.submit_step(asks, Command::Erase).await?,
            self.submit_step(grants, Command::EraseGrants).await?,
        ];
        Ok(Again::when(again.contains(&Again::AtOnce)))
    }

    async fn submit_step<T>(&self, step: Step<T>, command: fn(Vec<T>) -> Command) -> Result<Again> {
        let submit = |(workspace, ids)| self.writer.submit(workspace, command(ids));
        let results = join_all(step.ids.into_iter().map(submit)).await;
        results.into_iter().try_for_each(|result| result.map(drop)).map(|()| step.again)
    }
}

async fn overdue(pool: &Pool, only: Option<WorkspaceId>) -> Result<Step<AskId>> {
    let query = sqlx::query_file!("src/store/sql/find_overdue.sql", only.map(|id| id.0), SWEEP_STEP as i64);
    let rows = pool.acquire().await?.run(|db| query.fetch_all(db)).await?;
    Ok(Step::new(rows.iter().map(|row| (row.workspace, AskId(row.id), row.size)), SWEEP_STEP))
}

/// The ids to process in one step. It has only as many of each workspace as fit in a short transaction.
struct Step<T> {
    ids: BTreeMap<WorkspaceId, Vec<T>>,
    again: Again,
}

impl<T> Step<T> {
    /// Builds a step from `rows`, which has up to `limit` ids of each workspace, with their sizes.
    fn new(rows: impl Iterator<Item = (i32, T, i32)>, limit: usize) -> Self {
        let mut found = BTreeMap::<_, (Vec<T>, Vec<i32>)>::new();
        for (workspace, id, size) in rows {
            found.entry(WorkspaceId(workspace)).or_default().extend([(id, size)]);
        }
        let mut more = false;
        let cut = |(workspace, (mut ids, sizes)): (_, (Vec<T>, Vec<i32>))| {
            let count = count_fitting(sizes.into_iter(), limit, STEP_BYTES);
            more |= count < ids.len() || count == limit;
            ids.truncate(count);
            (workspace, ids)
        };
        Self { ids: found.into_iter().map(cut).collect(), again: Again::when(more) }
    }
}
