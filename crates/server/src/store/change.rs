//! A change to a workspace's principals, keys, accounts, policy or webhooks.
//!
//! These changes are rare, so each has its own transaction instead of a place in the writer's batch. It takes the same
//! workspace lock, and commits its event in the same way.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use askd_core::model::{Actor, Bulk, Log, Target, WorkspaceId};
use askd_core::rules::Done;
use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use super::pool::{DbConn, QUEUE_TIMEOUT};
use super::{Result, Store, StoreError, log};

/// How long to wait for a workspace lock that someone else holds. PostgreSQL's `lock_timeout` has the same value.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_LOCK: Duration = Duration::from_millis(25);

/// Limits concurrent changes. Each holds a pooled connection while it waits for the workspace lock, and other
/// workspaces need those connections.
pub(super) struct ChangeLimits {
    /// A lock for each workspace's name, so that it has one change at a time.
    workspaces: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    /// Only one change at a time waits for its workspace lock in PostgreSQL. The others poll for theirs, and hold no
    /// connection in between.
    waiting: Semaphore,
}

impl ChangeLimits {
    pub(super) fn new() -> Self {
        Self { workspaces: Mutex::default(), waiting: Semaphore::new(1) }
    }

    fn of(&self, workspace_name: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut workspaces = self.workspaces.lock();
        workspaces.retain(|_, mutex| mutex.strong_count() > 0);
        let known = workspaces.entry(workspace_name.to_owned()).or_default();
        let mutex = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&mutex);
        mutex
    }
}

/// A transaction that holds one workspace's lock.
pub(super) struct Change<'a> {
    store: &'a Store,
    _guard: OwnedMutexGuard<()>,
    pub(super) db: DbConn,
    pub(super) workspace: WorkspaceId,
    pub(super) log: Log,
    started_bulk: Vec<Bulk>,
    /// Whether to wake the delivery loop after the commit.
    pub(super) has_new_cursor: bool,
}

impl<'a> Change<'a> {
    /// Starts a change, and creates the workspace if it is new.
    pub(super) async fn begin(store: &'a Store, workspace_name: &str) -> Result<Self> {
        let guard = timeout(QUEUE_TIMEOUT, store.changes.of(workspace_name).lock_owned()).await;
        let _guard = guard.map_err(|_| store.reads.queue_timed_out())?;
        let deadline = Instant::now() + LOCK_TIMEOUT;
        while Instant::now() < deadline {
            let mut db = store.reads.acquire().await?;
            db.begin().await?;
            let workspace = find_or_create(&mut db, workspace_name).await?;
            let locked = match store.changes.waiting.try_acquire() {
                Ok(_permit) => log::lock(&mut db, workspace).await?,
                Err(_) => log::try_lock_all(&mut db, &[workspace]).await?.pop().map(|(_, log)| log),
            };
            if let Some(log) = locked {
                return Ok(Self {
                    store,
                    _guard,
                    db,
                    workspace,
                    log,
                    started_bulk: Vec::new(),
                    has_new_cursor: false,
                });
            }
            drop(db);
            sleep(RETRY_LOCK).await;
        }
        Err(StoreError::timed_out())
    }

    /// Starts a bulk change, which takes effect with this commit.
    pub(super) fn begin_bulk(&mut self, target: Target, by: Option<&str>) {
        let key = self.log.acting.as_ref().map(|(_, key)| *key);
        let actor = Actor { name: by.map(str::to_owned), key, ..Actor::default() };
        self.started_bulk.push(self.log.begin_bulk(target, actor));
    }

    pub(super) async fn commit(self) -> Result<()> {
        self.commit_and_count().await.map(drop)
    }

    /// Commits, finishes the bulk changes that this change started, and returns their counts. They are already in
    /// force, so if finishing fails, a background task does it later.
    pub(super) async fn commit_and_count(self) -> Result<Done> {
        let Self { store, _guard: guard, mut db, workspace, log, started_bulk, has_new_cursor } = self;
        log::save(&mut db, workspace, &log).await?;
        db.commit().await?;
        drop(guard);
        if has_new_cursor {
            store.cursor_made.send_replace(());
        }
        let finished = Box::pin(store.finish_bulk(workspace, started_bulk)).await;
        Ok(finished
            .inspect_err(|error| tracing::warn!(%error, "a bulk change is not finished"))
            .unwrap_or_default())
    }
}

async fn find_or_create(db: &mut DbConn, name: &str) -> Result<WorkspaceId> {
    let create = sqlx::query!(
        "INSERT INTO workspaces (name) SELECT $1 WHERE NOT EXISTS (SELECT FROM workspaces WHERE name = $1)
         ON CONFLICT DO NOTHING",
        name
    );
    db.run(|db| create.execute(db)).await?;
    let find = sqlx::query_scalar!("SELECT id FROM workspaces WHERE name = $1", name);
    Ok(WorkspaceId(db.run(|db| find.fetch_one(db)).await?))
}
