//! More requests in one workspace than a replica takes.
//!
//! The load comes from the cores that serve it, and could never be ten times what they can do. So the database is
//! made slower, step by step, until the replica takes little enough of what it is offered.

use std::sync::Arc;
use std::time::{Duration, Instant};

use askd_testkit::{Connection, Random, WAIT_TIMEOUT, eventually, sleep};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::history::{self, Call, RandomExt, Reply, Terms};
use crate::run::Run;
use crate::workload::errand::Intent;
use crate::workload::{PROBE, Workspace, wire};

const MOST_DELAY: Duration = Duration::from_millis(240);

struct Load {
    connections: usize,
    settings: &'static [(&'static str, &'static str)],
    is_enough: fn(&Tally) -> bool,
}

pub async fn flood(run: &mut Run) -> String {
    let settings = &[("ASKD_MAX_QUEUE", "16")];
    overload(
        run,
        Load { connections: 64, settings, is_enough: |it| it.taken > 0 && it.offered() >= 10 * it.taken },
    )
    .await
}

pub async fn crowd(run: &mut Run) -> String {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(10_000)), hard).unwrap();
    // The cap on pending asks would refuse them before the queue does.
    let settings = &[("ASKD_MAX_PENDING", "1000000")];
    overload(run, Load { connections: 3_000, settings, is_enough: |it| it.refused > 0 }).await
}

#[derive(Debug, Default)]
struct Tally {
    taken: usize,
    /// A 429 or a 503, with `Retry-After`.
    refused: usize,
    unanswered: usize,
}

impl Tally {
    fn since(workspace: &Workspace, start: usize) -> Self {
        let mut tally = Self::default();
        for op in &workspace.ops.lock()[start..] {
            *match op.reply {
                Reply::Done { .. } => &mut tally.taken,
                Reply::TurnedAway | Reply::Unavailable => &mut tally.refused,
                _ => &mut tally.unanswered,
            } += 1;
        }
        tally
    }

    fn offered(&self) -> usize {
        self.taken + self.refused + self.unanswered
    }
}

async fn overload(run: &mut Run, load: Load) -> String {
    let victim = run.victim();
    run.rig.replicas[victim].restart(load.settings).await;
    let (root, number) = (run.rig.replicas[victim].server.root(), run.load.workspaces.len());
    let index = run.load.add_workspace(&root, &format!("flood-{number}"), &[]).await;
    let calm = run.load.add_workspace(&root, &format!("calm-{number}"), &[]).await;
    let calm = run.load.client(calm, Some(victim));
    let (workspace, replica) = (run.load.workspaces[index].clone(), &run.rig.replicas[victim]);
    let count = || workspace.ops.lock().len();

    let (mut delay, stop, mut senders) =
        (Duration::from_millis(30), CancellationToken::new(), JoinSet::new());
    replica.proxy.delay(delay);
    let (port, ask) = (replica.port.number, run.intent());
    for _ in 0..load.connections {
        senders.spawn(send(workspace.clone(), victim, port, ask.clone(), run.rng.fork(), stop.clone()));
    }
    // Until each connection has had its buffers and the queue is full, memory has reason to grow.
    eventually("the load builds up", async || count() >= 2 * load.connections).await;

    let (began, mut resident) = (Instant::now(), Vec::new());
    let (tally, is_flat) = loop {
        let (start, from, before) = (count(), Instant::now(), replica.resident_mb());
        run.lifecycle(&calm).await;
        while from.elapsed() < run.overload_time {
            run.lifecycle(&calm).await;
        }
        let tally = Tally::since(&workspace, start);
        if (load.is_enough)(&tally) {
            // Memory must stand still for a whole period, at the latest the eighth. A leak would grow in each, while
            // the restarted replica's store of recent frames takes about half a minute to fill.
            let after = replica.resident_mb();
            resident.push(format!("{before:.0} to {after:.0}"));
            let is_flat = after <= before * 1.03 + 1.0;
            if is_flat || resident.len() == 8 {
                break (tally, is_flat);
            }
            continue;
        }
        assert!(began.elapsed() < 4 * WAIT_TIMEOUT, "the replica was never overloaded: {tally:?}");
        delay = MOST_DELAY.min(delay * 2);
        replica.proxy.delay(delay);
    };

    stop.cancel();
    replica.proxy.repair();
    senders.join_all().await;
    run.rig.replicas[victim].restart(&[]).await;

    let (Tally { taken, refused, .. }, resident) = (tally, resident.join(", "));
    let unanswered = Tally::since(&workspace, 0).unanswered;
    let turned_away = calm.workspace.ops.lock().iter().filter(|op| op.reply == Reply::TurnedAway).count();
    let other = Tally::since(&calm.workspace, 0);
    let seen = format!(
        "with {delay:?} for each round trip it took {taken}, refused {refused} and left {unanswered} unanswered; \
         resident {resident} MB; another workspace had {} requests served, {} refused and {turned_away} 429s",
        other.taken, other.refused
    );
    let is_other_served = turned_away == 0 && other.refused * 2 <= other.taken;
    if unanswered == 0 && is_other_served && is_flat { seen } else { run.fail(seen) }
}

/// Requests the same action under new ids, on one connection, with no regard for `Retry-After`.
async fn send(
    workspace: Arc<Workspace>,
    replica: usize,
    port: u16,
    ask: Intent,
    rng: Random,
    stop: CancellationToken,
) {
    let body = String::from_utf8(ask.request().body.into()).unwrap();
    let (start, end) = body.split_once(&ask.terms.id.id().to_string()).unwrap();
    let (key, mut connection) = (&workspace.keys[PROBE], Connection::open(port).await.unwrap());
    while !stop.is_cancelled() {
        let (terms, sent) = (Terms { id: rng.tag(), ..ask.terms }, history::now());
        let (body, connection) = (format!("{start}{}{end}", terms.id.id()), &mut connection);
        let exchange = async move {
            connection.send("POST /v1/asks", key, &body).await?;
            connection.read_response().await
        };
        let response = timeout(WAIT_TIMEOUT, exchange).await.ok().and_then(Result::ok);
        let is_lost = response.is_none();
        workspace.ops.lock().push(wire::record(Call::Request(terms), Some(replica as u8), sent, response));
        if is_lost {
            return;
        }
        sleep(Duration::from_millis(1)).await;
    }
}
