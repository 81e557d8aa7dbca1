//! The requests that faults send for themselves, each to a chosen replica. They are in the history like any other.

use std::time::{Duration, Instant};

use askd_testkit::{Paused, Point, WAIT_TIMEOUT, eventually, wait_for, within};
use futures_util::future::join_all;
use serde_json::json;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::history::{Op, RandomExt, Reply};
use crate::rig::REPLICAS;
use crate::run::Run;
use crate::workload::errand::{Errand, Intent};
use crate::workload::{Client, OPERATORS, PROBE, WORKSPACES};

/// The most that one replica may keep the others from writing.
const HEAD_TIME: Duration = Duration::from_secs(10);

impl Run {
    /// A client of the first workspace.
    pub fn on(&self, replica: usize) -> Client {
        self.load.client(0, Some(replica))
    }

    pub fn beside(&self, replica: usize) -> Client {
        self.on((replica + 1) % REPLICAS)
    }

    pub fn victim(&self) -> usize {
        self.rng.below(REPLICAS)
    }

    pub fn intent(&self) -> Intent {
        Intent::new(PROBE, self.rng.tag(), self.rng.tag(), json!({}))
    }

    pub async fn approved(&self, replica: usize) -> Intent {
        let (client, intent) = (self.on(replica), self.intent());
        succeed(&client, &intent.request()).await;
        succeed(&client, &intent.approve(OPERATORS[0])).await;
        intent
    }

    pub async fn lifecycle(&self, client: &Client) {
        let intent = self.intent();
        for errand in [intent.request(), intent.approve(OPERATORS[0]), intent.consume(self.rng.tag())] {
            succeed(client, &errand).await;
        }
    }
}

pub async fn succeed(client: &Client, errand: &Errand) -> Op {
    let what = format!("{} on replica {:?}", errand.path, client.replica);
    let op = within(WAIT_TIMEOUT.as_secs_f64(), &what, client.insist(errand)).await;
    assert!(op.is_done(), "{op:?}");
    op
}

pub async fn until_every_replica_serves(run: &Run) {
    let clients: Vec<_> = (0..REPLICAS).map(|replica| run.on(replica)).collect();
    join_all(clients.iter().map(|client| run.lifecycle(client))).await;
}

/// Waits until a write gets a 503 with `Retry-After`.
pub async fn until_unavailable(run: &Run) {
    let (client, request) = (run.on(run.victim()), run.intent().request());
    eventually("a write gets a 503", async || {
        let op = client.once(&request).await;
        assert!(!op.is_done(), "a write was acknowledged with no database: {op:?}");
        op.reply == Reply::Unavailable
    })
    .await;
}

/// Sends `errand` to a replica, and stops the connection of its transaction at `point`. The request is still open.
pub async fn catch(
    run: &Run,
    victim: usize,
    errand: &Errand,
    point: Point,
    marker: &[u8],
) -> (Paused, AbortOnDropHandle<Op>) {
    let mut hit = run.rig.replicas[victim].proxy.break_at(point, marker);
    wait_for(&format!("a transaction reaches {point:?}"), async || {
        let (client, errand) = (run.on(victim), errand.clone());
        let mut response = AbortOnDropHandle::new(tokio::spawn(async move { client.once(&errand).await }));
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

/// While `victim` is stuck, as it has been `since`, another replica must write to every workspace in time.
pub async fn others_write(run: &mut Run, victim: usize, since: Instant) -> String {
    let write = async |workspace| {
        let client = run.load.client(workspace, Some((victim + 1) % REPLICAS));
        succeed(&client, &run.intent().request()).await
    };
    let written =
        timeout(HEAD_TIME.saturating_sub(since.elapsed()), join_all((0..WORKSPACES.len()).map(write)));
    if written.await.is_ok() {
        return format!("the others wrote after {:.1} s", since.elapsed().as_secs_f64());
    }
    let holder = run.rig.holder_of(WORKSPACES[0]).await;
    run.fail(format!("the others could not write within {HEAD_TIME:?}; the log head is with {holder:?}"))
}
