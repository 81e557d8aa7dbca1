//! The servers of one run, all on loopback.
//!
//! ```text
//! clients ─▶ [nginx] ─▶ 3 × (askd ─▶ proxy) ─▶ [PgBouncer ─▶ proxy] ─▶ PostgreSQL [◀─ proxy ◀─ standby]
//! ```

mod replica;

use askd_testkit::{Nginx, PgBouncer, Postgres, Proxy, ServerDir};
use futures_util::future::join_all;
pub use replica::Replica;

pub const REPLICAS: usize = 3;

/// `fsync` stays on.
const POSTGRES_SETTINGS: &[&str] = &[
    // A server that is killed would leave POSIX shared memory behind.
    "dynamic_shared_memory_type=mmap",
    "max_connections=200",
    "wal_keep_size=512MB",
];

pub struct Servers {
    pub nginx: Option<Nginx>,
    pub replicas: Vec<Replica>,
    pub pooler: Option<Pooler>,
    pub postgres: Postgres,
}

pub struct Pooler {
    pub pgbouncer: PgBouncer,
    /// PgBouncer reaches the database through it, so that a failover has something to switch.
    pub proxy: Proxy,
}

impl Pooler {
    pub async fn start(postgres: &Postgres) -> Self {
        let proxy = Proxy::to(postgres.port.number).await;
        // By default it refuses clients for 15 s after a failed login, and its buffers absorb a large result.
        let settings = ["server_login_retry = 1", "tcp_socket_buffer = 65536"];
        Self { pgbouncer: PgBouncer::start(proxy.port, "askd", &postgres.password, &settings).await, proxy }
    }
}

/// The session that holds a log head.
#[derive(Debug, PartialEq)]
pub struct LockHolder {
    pub replica: String,
    pub transaction: String,
    /// Its `state` and `wait_event`.
    pub activity: String,
}

impl Servers {
    pub async fn start() -> Self {
        let postgres = Postgres::create(ServerDir::create(), POSTGRES_SETTINGS).await;
        // A crash now loses writes, unless askd turns this setting back on.
        postgres.sql("ALTER ROLE askd SET synchronous_commit = off").await;
        let start = |number| Replica::start(number, postgres.port.number, &postgres.password);
        let replicas = join_all((0..REPLICAS).map(start)).await;
        Self { nginx: None, replicas, pooler: None, postgres }
    }

    pub fn ports(&self) -> Vec<u16> {
        self.replicas.iter().map(|replica| replica.port.number).collect()
    }

    pub fn proxies(&self) -> impl Iterator<Item = &Proxy> {
        self.replicas
            .iter()
            .map(|replica| &replica.proxy)
            .chain(self.pooler.as_ref().map(|pooler| &pooler.proxy))
    }

    /// The proxies that lead straight to PostgreSQL.
    pub fn last_hops(&self) -> Vec<&Proxy> {
        match &self.pooler {
            Some(pooler) => vec![&pooler.proxy],
            None => self.replicas.iter().map(|replica| &replica.proxy).collect(),
        }
    }

    /// A locked row has its locker's transaction in `xmax`.
    pub async fn holder_of(&self, workspace: &str) -> Option<LockHolder> {
        let sql = format!(
            "SELECT format('%s|%s|%s, %s', application_name, backend_xid, state, wait_event)
             FROM workspaces JOIN pg_stat_activity ON backend_xid = workspaces.xmax WHERE name = '{workspace}'"
        );
        let row = self.postgres.sql(&sql).await?;
        let mut parts = row.split('|').map(str::to_owned);
        Some(LockHolder { replica: parts.next()?, transaction: parts.next()?, activity: parts.next()? })
    }
}
