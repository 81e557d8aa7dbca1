//! Connects to the database at startup: waits for it, checks its version and settings, and migrates it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use sqlx::migrate::MigrateError;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions as _, Connection as _, PgConnection, Row as _};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::identity::KnownCommits;
use super::{StoreError, privileges};

/// Session settings. Every statement is written for one plan, a loop of index probes. These settings hold PostgreSQL to
/// that plan, and save it from planning again. The isolation level is for a batch that is one statement.
macro_rules! tuning {
    ($local:literal) => {
        concat!(
            "SELECT set_config(name, value, ",
            $local,
            ") FROM (VALUES ('statement_timeout', '3s'), ('plan_cache_mode', 'force_generic_plan'),",
            " ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('jit', 'off'),",
            " ('default_transaction_isolation', 'read committed')) AS wanted (name, value);",
        )
    };
}

/// Starts a write transaction. The settings that safety depends on are set in it, where neither a pooler
/// nor the server's defaults can lose them. The timeouts keep a frozen replica from holding a workspace lock.
macro_rules! begin_write {
    () => {
        concat!(
            "BEGIN ISOLATION LEVEL READ COMMITTED;",
            "SET LOCAL lock_timeout = '2s';",
            "SET LOCAL idle_in_transaction_session_timeout = '3s';",
        )
    };
}

/// Turns `synchronous_commit` from `off` to `on`, and leaves a stricter choice such as `remote_apply` alone.
macro_rules! force_durability {
    ($local:literal) => {
        concat!(
            "SELECT set_config('synchronous_commit', 'on', ",
            $local,
            ")",
            " WHERE current_setting('synchronous_commit') = 'off';"
        )
    };
}

const MIGRATION_TIMEOUT: Duration = Duration::from_secs(600);

/// A database that has answered and is migrated.
#[derive(Clone)]
pub(crate) struct Database {
    pub(super) options: PgConnectOptions,
    /// Whether askd connects through a transaction-mode pooler. If so, no prepared statement, setting or LISTEN
    /// outlives a transaction.
    pub(super) pooled: bool,
    pub(super) known_commits: Arc<KnownCommits>,
    /// This lock is held while this replica makes a restored database safe.
    pub(super) recovering: Arc<tokio::sync::Mutex<()>>,
    /// Whether new connections check for a restore and wait for the recovery. It is false only for the recovery's own
    /// connection.
    pub(super) is_checked: bool,
}

impl Database {
    /// Waits up to `max_wait` for the database, then migrates it. A pooler is detected, or declared by `pooled`.
    pub(crate) async fn open(
        options: PgConnectOptions,
        pooled: bool,
        max_wait: Duration,
    ) -> anyhow::Result<Self> {
        let name = options.get_application_name().unwrap_or("askd").to_owned();
        // PgBouncer refuses `extra_float_digits`, and askd stores no floats.
        let options = options.application_name(&name).extra_float_digits(None).disable_statement_logging();
        let unprepared = options.clone().statement_cache_capacity(0);

        let mut connection = wait_for(&unprepared, max_wait).await?;
        let prepare = async {
            check_server(&mut connection).await?;
            let pooled = pooled || shares_backends(&mut connection, &mut unprepared.connect().await?).await?;
            migrate(&mut connection).await?;
            anyhow::Ok(pooled)
        };
        let pooled =
            timeout(MIGRATION_TIMEOUT, prepare).await.context("migrating the database took too long")??;
        let _ = timeout(Duration::from_secs(1), connection.close()).await;
        if pooled {
            tracing::info!("the database is behind a transaction-mode pooler");
        }
        let options = if pooled { unprepared } else { options };
        let database = Self {
            options,
            pooled,
            known_commits: Arc::default(),
            recovering: Arc::default(),
            is_checked: true,
        };
        database.recover_at_start(max_wait).await?;
        Ok(database)
    }

    pub(super) async fn connect(&self) -> super::Result<PgConnection> {
        let mut connection = self.options.connect().await?;
        if !self.pooled {
            sqlx::raw_sql(concat!(tuning!("false"), force_durability!("false")))
                .execute(&mut connection)
                .await?;
        }
        self.wait_until_safe(&mut connection).await?;
        Ok(connection)
    }

    /// The statement that begins a read, if one is needed. Through a pooler even a read needs a transaction, to keep
    /// its statement on the backend that parsed it.
    pub(super) fn begin_read(&self) -> Option<&'static str> {
        self.pooled.then_some(concat!("BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY;", tuning!("true")))
    }

    pub(super) fn begin_write(&self) -> &'static str {
        match self.pooled {
            true => concat!(begin_write!(), tuning!("true"), force_durability!("true")),
            false => begin_write!(),
        }
    }
}

async fn wait_for(options: &PgConnectOptions, max_wait: Duration) -> anyhow::Result<PgConnection> {
    let place = match options.get_socket() {
        Some(folder) => folder.display().to_string(),
        None => format!("{}:{}", options.get_host(), options.get_port()),
    };
    let deadline = Instant::now() + max_wait;
    let mut announced = false;
    loop {
        let error = match timeout_at(deadline.max(Instant::now() + Duration::from_secs(1)), options.connect())
            .await
        {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(error)) if is_permanent(&error) => {
                bail!("cannot use the database at {place}: {error}")
            }
            Ok(Err(error)) => StoreError::from(error),
            Err(_) => StoreError::timed_out(),
        };
        if Instant::now() >= deadline {
            bail!(
                "cannot reach the database at {place} after {} s: {error}. Check DATABASE_URL, or raise \
                 ASKD_DATABASE_WAIT_SECONDS",
                max_wait.as_secs()
            );
        }
        if !std::mem::replace(&mut announced, true) {
            tracing::warn!(%error, "waiting up to {} s for the database at {place}", max_wait.as_secs());
        }
        sleep(Duration::from_millis(200)).await;
    }
}

/// Whether the error is one that waiting cannot fix, such as a refused login or certificate.
fn is_permanent(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Database(refusal) => refusal.code().is_some_and(|code| code.starts_with("28")),
        sqlx::Error::Io(error) => error.kind() == std::io::ErrorKind::InvalidData,
        sqlx::Error::Tls(_) | sqlx::Error::Configuration(_) => true,
        _ => false,
    }
}

async fn check_server(connection: &mut PgConnection) -> anyhow::Result<()> {
    let settings = "SELECT current_setting('server_version_num')::int, current_setting('server_encoding'), \
        current_setting('fsync')::boolean";
    let row =
        sqlx::raw_sql(settings).fetch_one(connection).await.context("cannot read the database's settings")?;
    let (version, encoding, fsync): (i32, String, bool) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
    ensure!(version >= 150_000, "askd needs PostgreSQL 15 or later, and this is {}", version / 10_000);
    ensure!(encoding == "UTF8", "the database's encoding is {encoding}; create one with ENCODING 'UTF8'");
    if !fsync {
        tracing::warn!(
            "PostgreSQL runs with fsync off: a power cut can bring back an approval that was consumed"
        );
    }
    Ok(())
}

/// Detects a pooler, by checking whether two open connections fail to keep one backend each.
async fn shares_backends(first: &mut PgConnection, second: &mut PgConnection) -> sqlx::Result<bool> {
    let mut backends = [Vec::new(), Vec::new()];
    // The order is uneven, so that a pooler that assigns backends round-robin cannot look like direct connections.
    for side in [0, 0, 1, 0, 1, 1, 0, 0, 0, 1] {
        let connection = if side == 0 { &mut *first } else { &mut *second };
        let row = sqlx::raw_sql("SELECT pg_backend_pid()").fetch_one(connection).await?;
        backends[side].push(row.try_get::<i32, _>(0)?);
    }
    backends.iter_mut().for_each(Vec::dedup);
    Ok(!matches!((&backends[0][..], &backends[1][..]), ([one], [other]) if one != other))
}

/// Runs all the migrations in one transaction, with a lock of its own. sqlx's lock belongs to the session, which a
/// pooler does not keep.
async fn migrate(connection: &mut PgConnection) -> anyhow::Result<()> {
    let mut transaction = connection.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
    let lock =
        "SET LOCAL client_min_messages = warning; SET LOCAL idle_in_transaction_session_timeout = '30s';
        SELECT pg_advisory_xact_lock(x'61736b64'::int)";
    sqlx::raw_sql(lock).execute(&mut *transaction).await?;
    match sqlx::migrate!("../../migrations").set_locking(false).run(&mut *transaction).await {
        Ok(()) => {
            let revoked = privileges::revoke_defaults(&mut transaction).await;
            revoked.context("cannot take other roles' privileges off askd's tables")?;
            Ok(transaction.commit().await?)
        }
        Err(MigrateError::VersionMissing(version)) => bail!(
            "the database's schema is newer than this askd knows (it has migration {version}); run a newer askd"
        ),
        Err(error) => bail!("cannot migrate the database: {error}"),
    }
}
