//! Making a database that [may have lost commits](super::identity) safe to use, and the notice that admins then get.

use std::time::Duration;

use anyhow::Context as _;
use askd_core::json::Json;
use askd_core::model::{Actor, Caller, EventType, Log, NewEvent, Target, Timestamp, WorkspaceId};
use askd_core::rules::Command;
use backon::{ConstantBuilder, Retryable as _};
use sqlx::{Connection as _, PgConnection};
use tokio::time::{Instant, sleep};

use super::bulk::Progress;
use super::change::Change;
use super::columns::instant;
use super::pool::{DbConn, Pool};
use super::{Database, Result, Store, StoreError, log, privileges, writer};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);

impl Database {
    /// Starts [`Database::recover`], unless it is running. It is a task of its own, so that no request's deadline cuts
    /// it short.
    pub(super) fn begin_recovery(&self) {
        let Ok(running) = self.recovering.clone().try_lock_owned() else { return };
        let database = self.clone();
        tokio::spawn(async move {
            if let Err(error) = database.recover().await {
                tracing::warn!(%error, "the database may have lost commits, and cannot be made safe yet");
                // Hold the lock for a moment longer, because every request that needs the database would start another
                // attempt at once.
                sleep(PAUSE_AFTER_FAILURE).await;
            }
            drop(running);
        });
    }

    /// Runs [`Database::recover`] at startup. It waits up to `max_wait` for a restore that is still running, or for
    /// another replica's recovery.
    pub(super) async fn recover_at_start(&self, max_wait: Duration) -> anyhow::Result<()> {
        let deadline = Instant::now() + max_wait;
        (|| self.recover())
            .retry(ConstantBuilder::new().with_delay(PAUSE_AFTER_FAILURE).without_max_times())
            .when(|error| matches!(error, StoreError::Unavailable(_)) && Instant::now() < deadline)
            .await
            .context("cannot check whether the database has been restored")
    }

    /// Unless the database is intact, ends every approval, grant and session in it, in one transaction.
    async fn recover(&self) -> Result<()> {
        let mut db = Pool::new(Self { is_checked: false, ..self.clone() }, 1).acquire().await?;
        if db.run(|db| self.known_commits.check(db)).await?.is_intact {
            return Ok(());
        }
        db.begin().await?;
        // Another replica may have got here first.
        db.run(|db| sqlx::raw_sql("SELECT FROM installation FOR UPDATE").execute(db)).await?;
        if db.run(|db| self.known_commits.check(db)).await?.is_intact {
            return Ok(());
        }
        ensure_complete(&mut db).await?;
        db.run(privileges::revoke_defaults).await?;

        let identify = sqlx::query!(
            "UPDATE installation SET identity = database_identity(),
                 identified_at = greatest(clock_timestamp(), greatest(identified_at, $1) + interval '1 microsecond')",
            self.known_commits.evidence().since,
        );
        StoreError::check_rows("installations", db.run(|db| identify.execute(db)).await?.rows_affected(), 1)?;
        // Keep the `state` rows. They give no access, and only mark an attempt at single sign-on as used.
        db.run(|db| sqlx::query!("DELETE FROM logins WHERE kind <> 'state'").execute(db)).await?;
        let workspaces = sqlx::query_scalar!("SELECT id FROM workspaces ORDER BY id");
        for workspace in db.run(|db| workspaces.fetch_all(db)).await? {
            end_approvals(&mut db, WorkspaceId(workspace)).await?;
        }
        db.commit().await?;
        tracing::warn!(
            "the database has been restored, copied or failed over, and may have lost commits: all approvals, grants and \
             sessions have ended. Check the keys, suspensions, policy and webhooks, which are as of the backup"
        );
        Ok(())
    }

    async fn check(&self, db: &mut PgConnection) -> sqlx::Result<bool> {
        let Some(begin) = self.begin_read() else { return Ok(self.known_commits.check(db).await?.is_intact) };
        let mut transaction = db.begin_with(begin).await?;
        let is_intact = self.known_commits.check(&mut transaction).await?.is_intact;
        transaction.rollback().await.map(|()| is_intact)
    }

    /// Returns once a new connection leads to a database that is safe to use.
    pub(super) async fn wait_until_safe(&self, db: &mut PgConnection) -> Result<()> {
        if !self.is_checked || self.check(db).await? {
            return Ok(());
        }
        self.begin_recovery();
        drop(self.recovering.lock().await);
        self.check(db).await?.then_some(()).ok_or_else(StoreError::not_yet_safe)
    }
}

/// Fails if a restore is still running. A restore that is not one transaction may still be loading approvals. It adds a
/// table's primary key after the rows, so this looks for those keys.
async fn ensure_complete(db: &mut DbConn) -> Result<()> {
    let query = sqlx::query_scalar!(
        r#"SELECT count(*) = 7 AS "is_complete!" FROM pg_constraint WHERE contype = 'p' AND conrelid = ANY (
               '{installation, workspaces, events, principals, asks, grants, logins}'::text::regclass[]
           )"#
    );
    match db.run(|db| query.fetch_one(db)).await? {
        true => Ok(()),
        false => Err(StoreError::Unavailable("a restore into the database has not finished".into())),
    }
}

async fn end_approvals(db: &mut DbConn, workspace: WorkspaceId) -> Result<()> {
    let mut log = lock(db, workspace).await?;
    let bulk = log.begin_bulk(Target::Restored, Actor::default());
    log.append(new_event(EventType::DatabaseRestored, None));
    let notice = sqlx::query!(
        "UPDATE workspaces SET restored_seq = $2, restore_notice = $3 WHERE id = $1",
        workspace.0,
        log.head.seq,
        instant(log.now),
    );
    db.run(|db| notice.execute(db)).await?;
    log::save(db, workspace, &log).await?;

    let (mut progress, mut is_last) = (Progress::new(workspace, &bulk), false);
    while !is_last {
        let log = lock(db, workspace).await?;
        let step = progress.next_step(db).await?;
        is_last = step.is_last;
        writer::run_alone(db, workspace, log, Command::Step(step)).await?;
    }
    Ok(())
}

async fn lock(db: &mut DbConn, workspace: WorkspaceId) -> Result<Log> {
    log::lock(db, workspace).await?.ok_or_else(StoreError::not_yet_safe)
}

fn new_event(kind: EventType, actor: Option<&str>) -> NewEvent<'_> {
    NewEvent { kind, actor, ask_id: None, digest: None, data: Json::object([]) }
}

impl Store {
    /// When a restore was noticed, unless an admin of the workspace has dismissed the notice since.
    pub(crate) async fn restore_notice(&self, workspace: WorkspaceId) -> Result<Option<Timestamp>> {
        let query = sqlx::query_scalar!("SELECT restore_notice FROM workspaces WHERE id = $1", workspace.0);
        Ok(self.reads.acquire().await?.run(|db| query.fetch_one(db)).await?.map(Into::into))
    }

    /// Dismisses the notice of a restore. A restore ends every session, so nobody can dismiss a later notice than the
    /// one that they read.
    pub(crate) async fn dismiss_restore_notice(&self, by: &Caller) -> Result<()> {
        let mut change = Change::begin_as(self, by, &by.workspace_name).await?;
        let query = sqlx::query!(
            "UPDATE workspaces SET restore_notice = NULL WHERE id = $1 AND restore_notice IS NOT NULL",
            by.workspace.0,
        );
        if change.db.run(|db| query.execute(db)).await?.rows_affected() > 0 {
            change.log.append(new_event(EventType::DatabaseRestoreDismissed, Some(&by.name)));
        }
        change.commit().await
    }
}
