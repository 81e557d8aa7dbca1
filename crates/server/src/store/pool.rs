//! A pool with a fixed number of connections, in which every wait has a timeout.
//!
//! sqlx's own pool pings a connection when it is returned, with no time limit, so a network that silently drops traffic
//! takes its connections away until TCP gives up. This pool also saves each finished query the cost of that ping.

use std::sync::Arc;
use std::time::Duration;

use askd_core::model::{Position, Timestamp, WorkspaceId};
use parking_lot::Mutex;
use sqlx::{Connection as _, PgConnection};
use tokio::time::{Instant, timeout, timeout_at};

use super::identity::Source;
use super::{Database, Result, StoreError};
use crate::share::{Account, FairSemaphore, Permit};

/// How long to wait for a free connection. It is separate from [`QUERY_TIMEOUT`], because otherwise, under overload,
/// each connection would go to a caller with no time left.
pub(super) const QUEUE_TIMEOUT: Duration = Duration::from_millis(1400);
/// The time limit for connecting and running the statements. It is just over `statement_timeout`, so that the server
/// gives up first.
const QUERY_TIMEOUT: Duration = Duration::from_millis(3300);
/// A connection that has been idle for longer is checked before use.
const PING_AFTER_IDLE: Duration = Duration::from_secs(1);

/// How many streams may read at once. This leaves connections for requests when thousands of streams reconnect.
const MAX_STREAMS: usize = 2;

/// The permit for a connection, and for a stream also its turn among streams.
type Permits = (Permit, Option<Permit>);

pub(super) struct Pool(Arc<Shared>);

struct Shared {
    database: Database,
    size: usize,
    permits: FairSemaphore,
    streams: FairSemaphore,
    /// When a connection last came back in good health.
    answered_at: Mutex<Instant>,
    idle: Mutex<Vec<(PgConnection, Instant)>>,
}

impl Pool {
    pub(super) fn new(database: Database, size: usize) -> Self {
        Self(Arc::new(Shared {
            database,
            size,
            permits: FairSemaphore::new(size),
            streams: FairSemaphore::new(MAX_STREAMS),
            answered_at: Mutex::new(Instant::now()),
            idle: Mutex::default(),
        }))
    }

    /// Opens all the connections in advance, so that a database that allows too few shows it at startup. They begin no
    /// transaction. Otherwise those that got a small pooler's backends would keep them while the rest waited for one.
    pub(super) async fn fill(&self) {
        // No one tenant may hold every connection, so each is opened for a tenant of its own.
        let open = |index| Account::numbered(index).scope(self.checkout());
        let connections = futures_util::future::join_all((0..self.0.size).map(open)).await;
        if let Some(error) = connections.into_iter().find_map(Result::err) {
            tracing::warn!(%error, "could not open every database connection");
        }
    }

    /// The error for a caller who has waited behind its own workspace's requests for [`QUEUE_TIMEOUT`]. That is the
    /// caller's doing only if the database has been answering meanwhile.
    pub(super) fn queue_timed_out(&self) -> StoreError {
        let is_answering = self.0.answered_at.lock().elapsed() < QUEUE_TIMEOUT;
        match is_answering && !Account::with(|account| account.has_committed) {
            true => StoreError::OverShare,
            false => StoreError::timed_out(),
        }
    }

    async fn checkout(&self) -> Result<DbConn> {
        let (tenant, is_stream) = Account::with(|account| (account.tenant, account.is_stream));
        let turn = if is_stream { Some(Box::pin(self.0.streams.acquire(tenant, 1)).await) } else { None };
        // A stream has its turn already, and must not keep that while it queues behind its key's requests.
        let tenant = if is_stream { tenant.streams() } else { tenant };
        let permit = timeout(QUEUE_TIMEOUT, self.0.permits.acquire(tenant, 1)).await;
        let refusal = |_| {
            if self.0.permits.is_held_by(tenant) { self.queue_timed_out() } else { StoreError::timed_out() }
        };
        let permit = (permit.map_err(refusal)?, turn);
        let deadline = Instant::now() + QUERY_TIMEOUT;
        timeout_at(deadline, self.open(permit, deadline)).await.map_err(|_| StoreError::timed_out())?
    }

    pub(super) async fn acquire(&self) -> Result<DbConn> {
        let mut db = self.checkout().await?;
        if let Some(begin) = self.0.database.begin_read() {
            db.in_transaction = true;
            db.command(begin).await?;
        }
        Ok(db)
    }

    async fn open(&self, permit: Permits, deadline: Instant) -> Result<DbConn> {
        let idle = self.0.idle.lock().pop();
        let usable = match idle {
            Some((connection, since)) if since.elapsed() < PING_AFTER_IDLE => Some(connection),
            Some((mut connection, _)) => {
                matches!(timeout(QUERY_TIMEOUT / 3, connection.ping()).await, Ok(Ok(())))
                    .then_some(connection)
            }
            None => None,
        };
        let connection = match usable {
            Some(connection) => connection,
            None => self.0.database.connect().await?,
        };
        Ok(DbConn {
            held: Some((connection, permit)),
            pool: self.0.clone(),
            deadline,
            health: Health::Ready,
            in_transaction: false,
            intact_since: None,
            appended: None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Ready,
    /// A statement was refused, or whoever awaited it went away. The connection may still be good.
    Unknown,
    Broken,
}

/// A connection taken from the pool. Dropping it rolls back whatever was not committed.
pub(super) struct DbConn {
    held: Option<(PgConnection, Permits)>,
    pool: Arc<Shared>,
    deadline: Instant,
    health: Health,
    in_transaction: bool,
    /// The result of the check for lost commits, from when this transaction locked a workspace.
    pub(super) intact_since: Option<Timestamp>,
    /// The last event that this transaction has written. The replica remembers it once it is committed.
    pub(super) appended: Option<(WorkspaceId, Position)>,
}

impl DbConn {
    pub(super) fn database(&self) -> &Database {
        &self.pool.database
    }

    pub(super) async fn run<'a, T, F>(
        &'a mut self,
        statement: impl FnOnce(&'a mut PgConnection) -> F,
    ) -> Result<T>
    where
        F: Future<Output = sqlx::Result<T>>,
    {
        let (connection, _) = self.held.as_mut().expect("held until dropped");
        self.health = Health::Unknown;
        let result = timeout_at(self.deadline, statement(connection)).await;
        self.health = match &result {
            Ok(Ok(_)) => Health::Ready,
            Ok(Err(sqlx::Error::Database(_))) | Err(_) => Health::Unknown,
            Ok(Err(_)) => Health::Broken,
        };
        Ok(result.map_err(|_| StoreError::timed_out())??)
    }

    async fn command(&mut self, sql: &'static str) -> Result<()> {
        self.run(|db| sqlx::raw_sql(sql).execute(db)).await.map(drop)
    }

    /// Starts a transaction that may write.
    pub(super) async fn begin(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.in_transaction, true) {
            self.command("ROLLBACK").await?;
        }
        self.command(self.pool.database.begin_write()).await
    }

    /// Restarts the timeout, so that the following statements get the full time.
    pub(super) fn renew(&mut self) {
        self.deadline = Instant::now() + QUERY_TIMEOUT;
    }

    /// Commits the transaction, if one was begun. An error leaves the outcome unknown, unless it is [`StoreError::Failed`].
    pub(super) async fn commit(mut self) -> Result<()> {
        // PostgreSQL answers COMMIT after an error with a rollback, and calls that success.
        if self.health != Health::Ready {
            return Err(StoreError::Failed("a statement of the transaction had failed".into()));
        }
        Account::with(|account| account.has_committed = true);
        if self.in_transaction {
            self.command("COMMIT").await?;
        }
        self.in_transaction = false;
        if let Some(since) = self.intact_since {
            self.database().known_commits.record(Source::Committed, since, self.appended);
        }
        Ok(())
    }
}

impl Drop for DbConn {
    fn drop(&mut self) {
        let Some((mut connection, permit)) = self.held.take() else { return };
        let (pool, in_transaction) = (self.pool.clone(), self.in_transaction);
        if self.health == Health::Ready {
            *pool.answered_at.lock() = Instant::now();
        }
        match self.health {
            Health::Ready if !in_transaction => pool.idle.lock().push((connection, Instant::now())),
            // What broke one connection has most likely broken the others.
            Health::Broken => pool.idle.lock().clear(),
            // The permit is held until the connection is reset. Otherwise callers that hang up on a slow database would
            // pile up backends.
            Health::Ready | Health::Unknown => {
                let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
                let until = self.deadline.max(Instant::now()) + Duration::from_millis(500);
                runtime.spawn(async move {
                    let reset = async {
                        // The first ping can receive the error of an abandoned statement and fail for that reason, so
                        // try a second one.
                        if connection.ping().await.is_err() {
                            connection.ping().await?;
                        }
                        if in_transaction {
                            sqlx::raw_sql("ROLLBACK").execute(&mut connection).await?;
                        }
                        Ok::<_, sqlx::Error>(())
                    };
                    match timeout_at(until, reset).await {
                        Ok(Ok(())) => pool.idle.lock().push((connection, Instant::now())),
                        _ => pool.idle.lock().clear(),
                    }
                    drop(permit);
                });
            }
        }
    }
}
