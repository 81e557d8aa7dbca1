//! The faults. Each asserts that it really happened, and returns a line that says what it saw.

mod failover;
mod freeze;
mod outage;
mod overload;
mod probe;
mod proxies;
mod restore;
mod slow;

use std::time::Instant;

use askd_testkit::{Point, Proxy};

use crate::run::Run;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    KillReplica,
    /// `kill -9` in a consume's transaction.
    KillAt(Point),
    /// SIGSTOP, wherever in a batch it happens to be.
    Freeze,
    FreezeAt(Point),
    CrashPostgres,
    TerminateConnections,
    /// Every connection to the database is closed, and so are new ones.
    Cut,
    CutAt(Point),
    /// Every connection to the database drops its traffic, and so do new ones.
    BlackHole,
    BlackHoleAt(Point),
    /// The reply to a batch's lock is held back over an ask's deadline.
    LateBatch,
    Failover,
    /// This loses commits, and so does `Restore`. Of the promises, only *once* holds across them.
    AsynchronousFailover,
    /// `pg_restore --clean`, under the running replicas.
    Restore,
    AddPgBouncer,
    KillPgBouncer,
    RemovePgBouncer,
    AddNginx,
    RemoveNginx,
    /// All clients use one replica, and keep to the cases that it can run on its cache. The faults that follow hit that
    /// replica.
    PinClients,
    UnpinClients,
    StalledWatchers,
    SlowRequests,
    /// A replica gets ten times the requests that it can handle.
    Flood,
    /// More connections write at once than the default queue holds.
    ManyConnections,
}

impl Fault {
    /// The faults that work with or without PgBouncer and nginx, and leave the servers as they were.
    pub const ANYWHERE: [Self; 23] = [
        Self::KillReplica,
        Self::KillAt(Point::BeforeCommit),
        Self::KillAt(Point::AfterCommit),
        Self::Freeze,
        Self::FreezeAt(Point::BeforeStatement),
        Self::FreezeAt(Point::InStatement),
        Self::FreezeAt(Point::BeforeSync),
        Self::FreezeAt(Point::InResult),
        Self::FreezeAt(Point::BeforeCommit),
        Self::CrashPostgres,
        Self::TerminateConnections,
        Self::Cut,
        Self::CutAt(Point::BeforeCommit),
        Self::CutAt(Point::AfterCommit),
        Self::BlackHole,
        Self::BlackHoleAt(Point::BeforeCommit),
        Self::BlackHoleAt(Point::AfterCommit),
        Self::LateBatch,
        Self::Failover,
        Self::StalledWatchers,
        Self::SlowRequests,
        Self::Flood,
        Self::ManyConnections,
    ];

    /// Injects the fault, and waits until the workload makes progress again.
    pub async fn inject(self, run: &mut Run) -> String {
        let identified_at =
            async |run: &Run| run.servers.postgres.sql("SELECT identified_at FROM installation").await;
        let before = identified_at(run).await;
        let seen = match self {
            Self::KillReplica => outage::kill_replica(run).await,
            Self::KillAt(point) => outage::kill_at(run, point).await,
            Self::Freeze => freeze::anywhere(run).await,
            Self::FreezeAt(point) => freeze::at(run, point).await,
            Self::CrashPostgres => outage::crash_postgres(run).await,
            Self::TerminateConnections => outage::terminate_connections(run).await,
            Self::Cut => outage::lose_network(run, Proxy::cut).await,
            Self::CutAt(point) => outage::cut_at(run, point).await,
            Self::BlackHole => outage::lose_network(run, Proxy::black_hole).await,
            Self::BlackHoleAt(point) => outage::black_hole_at(run, point).await,
            Self::LateBatch => outage::late_batch(run).await,
            Self::Failover => failover::synchronous(run).await,
            Self::AsynchronousFailover => failover::asynchronous(run).await,
            Self::Restore => restore::clean(run).await,
            Self::AddPgBouncer => proxies::add_pgbouncer(run).await,
            Self::KillPgBouncer => proxies::kill_pgbouncer(run).await,
            Self::RemovePgBouncer => proxies::remove_pgbouncer(run).await,
            Self::AddNginx => proxies::add_nginx(run).await,
            Self::RemoveNginx => proxies::remove_nginx(run).await,
            Self::PinClients => probe::pin_clients(run, true),
            Self::UnpinClients => probe::pin_clients(run, false),
            Self::StalledWatchers => slow::stalled_watchers(run).await,
            Self::SlowRequests => slow::slow_requests(run).await,
            Self::Flood => overload::flood(run).await,
            Self::ManyConnections => overload::many_connections(run).await,
        };
        let ended = Instant::now();
        probe::until_every_replica_serves(run).await;
        let back = ended.elapsed();
        let may_lose_commits = matches!(self, Self::Failover | Self::AsynchronousFailover | Self::Restore);
        assert_eq!(
            identified_at(run).await != before,
            may_lose_commits,
            "whether askd took it for a restore"
        );
        run.load.until_progress().await;
        probe::until_predicting(run).await;
        // This comes last, so that askd has to recover from a black-holed connection without help.
        run.servers.proxies().for_each(|proxy| proxy.close_black_holed());
        format!("{seen}; every replica served {:.1} s later", back.as_secs_f64())
    }
}
