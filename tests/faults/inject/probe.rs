//! The requests that faults send for themselves, each to a chosen replica. They are in the history like any other.

use std::time::{Duration, Instant};

use askd_testkit::{Paused, Point, WAIT_TIMEOUT, eventually, wait_for, within};
use futures_util::future::join_all;
use serde_json::json;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::history::{Op, RandomExt, Reply};
use crate::run::Run;
use crate::servers::REPLICAS;
use crate::workload::request::{AskSpec, Request};
use crate::workload::{Client, OPERATORS, PROBE, WORKSPACES};

/// The longest that one replica may keep the others from writing.
const MAX_LOCK_TIME: Duration = Duration::from_secs(10);

impl Run {
    /// A client of the first workspace.
    pub fn on(&self, replica: usize) -> Client {
        self.load.client(0, Some(replica))
    }

    pub fn on_other_than(&self, replica: usize) -> Client {
        self.on((replica + 1) % REPLICAS)
    }

    pub fn victim(&self) -> usize {
        self.load.net.pinned.lock().unwrap_or_else(|| self.rng.below(REPLICAS))
    }

    pub fn new_ask(&self) -> AskSpec {
        AskSpec::new(PROBE, self.rng.tag(), self.rng.tag(), json!({}))
    }

    pub async fn approved(&self, replica: usize) -> AskSpec {
        let (client, ask) = (self.on(replica), self.new_ask());
        succeed(&client, &ask.request()).await;
        succeed(&client, &ask.approve(OPERATORS[0])).await;
        ask
    }

    pub async fn lifecycle(&self, client: &Client) {
        let ask = self.new_ask();
        for request in [ask.request(), ask.approve(OPERATORS[0]), ask.consume(self.rng.tag())] {
            succeed(client, &request).await;
        }
    }
}

pub async fn succeed(client: &Client, request: &Request) -> Op {
    let what = format!("{} on replica {:?}", request.path, client.replica);
    let op = within(WAIT_TIMEOUT.as_secs_f64(), &what, client.retry(request)).await;
    assert!(op.is_done(), "{op:?}");
    op
}

pub async fn until_every_replica_serves(run: &Run) {
    let clients: Vec<_> = (0..REPLICAS).map(|replica| run.on(replica)).collect();
    join_all(clients.iter().map(|client| run.lifecycle(client))).await;
}

/// Sends every client to one replica, or lets them choose again.
pub fn pin_clients(run: &Run, is_pinned: bool) -> String {
    let replica = is_pinned.then(|| run.victim());
    *run.load.net.pinned.lock() = replica;
    let commits: usize = run.servers.replicas.iter().map(|it| it.proxy.counts().implicit_commits).sum();
    format!("the clients are pinned to {replica:?}, after {commits} commits of one statement")
}

/// If the clients are pinned, waits until their replica commits batches with one statement.
pub async fn until_predicting(run: &Run) {
    let Some(replica) = *run.load.net.pinned.lock() else { return };
    let commits = || run.servers.replicas[replica].proxy.counts().implicit_commits;
    let before = commits();
    eventually("batches take one statement", async || {
        run.lifecycle(&run.on(replica)).await;
        commits() >= before + 3
    })
    .await;
}

/// Waits until a write gets a 503 with `Retry-After`.
pub async fn until_unavailable(run: &Run) {
    let (client, request) = (run.on(run.victim()), run.new_ask().request());
    eventually("a write gets a 503", async || {
        let op = client.send(&request).await;
        assert!(!op.is_done(), "a write was acknowledged with no database: {op:?}");
        op.reply == Reply::Unavailable
    })
    .await;
}

/// Sends `request` to a replica, and pauses the connection of its transaction at `point`. The response is still
/// outstanding.
pub async fn pause_at(
    run: &Run,
    victim: usize,
    request: &Request,
    point: Point,
    marker: &[u8],
) -> (Paused, AbortOnDropHandle<Op>) {
    let mut hit = run.servers.replicas[victim].proxy.break_at(point, marker);
    wait_for(&format!("a transaction reaches {point:?}"), async || {
        let (client, request) = (run.on(victim), request.clone());
        let mut response = AbortOnDropHandle::new(tokio::spawn(async move { client.send(&request).await }));
        let op = tokio::select! {
            biased;
            paused = &mut hit => return Some((paused.unwrap(), response)),
            op = &mut response => op.unwrap(),
        };
        assert!(op.needs_retry(), "no transaction came to {point:?}: {op:?}");
        None
    })
    .await
}

/// Checks that another replica can write to every workspace in time, while `victim` is stuck. `since` is when it got
/// stuck.
pub async fn others_write(run: &mut Run, victim: usize, since: Instant) -> String {
    let write = async |workspace| {
        let client = run.load.client(workspace, Some((victim + 1) % REPLICAS));
        succeed(&client, &run.new_ask().request()).await
    };
    let written =
        timeout(MAX_LOCK_TIME.saturating_sub(since.elapsed()), join_all((0..WORKSPACES.len()).map(write)));
    if written.await.is_ok() {
        return format!("the others wrote after {:.1} s", since.elapsed().as_secs_f64());
    }
    let holder = run.servers.holder_of(WORKSPACES[0]).await;
    run.fail(format!("the others could not write within {MAX_LOCK_TIME:?}; the log head is with {holder:?}"))
}
