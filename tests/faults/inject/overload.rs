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

use crate::history::{self, AskFields, Call, RandomExt, Reply};
use crate::run::Run;
use crate::workload::request::AskSpec;
use crate::workload::{PROBE, Workspace, wire};

const MAX_DELAY: Duration = Duration::from_millis(240);

struct Load {
    connections: usize,
    settings: &'static [(&'static str, &'static str)],
    is_enough: fn(&Counts) -> bool,
}

pub async fn flood(run: &mut Run) -> String {
    let settings = &[("ASKD_MAX_QUEUE", "16")];
    overload(
        run,
        Load {
            connections: 64,
            settings,
            is_enough: |it| it.accepted > 0 && it.offered() >= 10 * it.accepted,
        },
    )
    .await
}

pub async fn many_connections(run: &mut Run) -> String {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(10_000)), hard).unwrap();
    // The cap on pending asks would refuse them before the queue does.
    let settings = &[("ASKD_MAX_PENDING", "1000000")];
    overload(run, Load { connections: 3_000, settings, is_enough: |it| it.refused > 0 }).await
}

#[derive(Debug, Default)]
struct Counts {
    accepted: usize,
    /// A 429 or a 503, with `Retry-After`.
    refused: usize,
    unanswered: usize,
}

impl Counts {
    fn since(workspace: &Workspace, start: usize) -> Self {
        let mut counts = Self::default();
        for op in &workspace.ops.lock()[start..] {
            *match op.reply {
                Reply::Done { .. } => &mut counts.accepted,
                Reply::Rejected | Reply::Unavailable => &mut counts.refused,
                _ => &mut counts.unanswered,
            } += 1;
        }
        counts
    }

    fn offered(&self) -> usize {
        self.accepted + self.refused + self.unanswered
    }
}

async fn overload(run: &mut Run, load: Load) -> String {
    let victim = run.victim();
    run.servers.replicas[victim].restart(load.settings).await;
    let (root, number) = (run.servers.replicas[victim].server.root(), run.load.workspaces.len());
    let index = run.load.add_workspace(&root, &format!("flood-{number}"), &[]).await;
    let quiet = run.load.add_workspace(&root, &format!("calm-{number}"), &[]).await;
    let quiet = run.load.client(quiet, Some(victim));
    let (workspace, replica) = (run.load.workspaces[index].clone(), &run.servers.replicas[victim]);
    let count = || workspace.ops.lock().len();

    let (mut delay, stop, mut senders) =
        (Duration::from_millis(30), CancellationToken::new(), JoinSet::new());
    replica.proxy.delay(delay);
    let (port, ask) = (replica.port.number, run.new_ask());
    for _ in 0..load.connections {
        senders.spawn(send(workspace.clone(), victim, port, ask.clone(), run.rng.fork(), stop.clone()));
    }
    // Until each connection has had its buffers and the queue is full, memory has reason to grow.
    eventually("the load builds up", async || count() >= 2 * load.connections).await;

    let (began, mut resident) = (Instant::now(), Vec::new());
    let (counts, is_flat) = loop {
        let (start, from, before) = (count(), Instant::now(), replica.resident_mb());
        run.lifecycle(&quiet).await;
        while from.elapsed() < run.overload_time {
            run.lifecycle(&quiet).await;
        }
        let counts = Counts::since(&workspace, start);
        if (load.is_enough)(&counts) {
            // Memory must stand still for a whole period, at the latest the eighth. A leak would grow in each, while
            // the restarted replica's store of recent frames takes about half a minute to fill.
            let after = replica.resident_mb();
            resident.push(format!("{before:.0} to {after:.0}"));
            let is_flat = after <= before * 1.03 + 1.0;
            if is_flat || resident.len() == 8 {
                break (counts, is_flat);
            }
            continue;
        }
        assert!(began.elapsed() < 4 * WAIT_TIMEOUT, "the replica was never overloaded: {counts:?}");
        delay = MAX_DELAY.min(delay * 2);
        replica.proxy.delay(delay);
    };

    stop.cancel();
    replica.proxy.repair();
    senders.join_all().await;
    run.servers.replicas[victim].restart(&[]).await;

    let (Counts { accepted, refused, .. }, resident) = (counts, resident.join(", "));
    let unanswered = Counts::since(&workspace, 0).unanswered;
    let rejected = quiet.workspace.ops.lock().iter().filter(|op| op.reply == Reply::Rejected).count();
    let other = Counts::since(&quiet.workspace, 0);
    let seen = format!(
        "with {delay:?} for each round trip it took {accepted}, refused {refused} and left {unanswered} unanswered; \
         resident {resident} MB; another workspace had {} requests served, {} refused and {rejected} 429s",
        other.accepted, other.refused
    );
    let is_other_served = rejected == 0 && other.refused * 2 <= other.accepted;
    if unanswered == 0 && is_other_served && is_flat { seen } else { run.fail(seen) }
}

/// Requests the same action under new ids, on one connection, and ignores `Retry-After`.
async fn send(
    workspace: Arc<Workspace>,
    replica: usize,
    port: u16,
    ask: AskSpec,
    rng: Random,
    stop: CancellationToken,
) {
    let body = String::from_utf8(ask.request().body.into()).unwrap();
    let (start, end) = body.split_once(&ask.fields.id.id().to_string()).unwrap();
    let (key, mut connection) = (&workspace.keys[PROBE], Connection::open(port).await.unwrap());
    while !stop.is_cancelled() {
        let (fields, sent) = (AskFields { id: rng.tag(), ..ask.fields }, history::now());
        let (body, connection) = (format!("{start}{}{end}", fields.id.id()), &mut connection);
        let exchange = async move {
            connection.send("POST /v1/asks", key, &body).await?;
            connection.read_response().await
        };
        let response = timeout(WAIT_TIMEOUT, exchange).await.ok().and_then(Result::ok);
        let is_lost = response.is_none();
        workspace.ops.lock().push(wire::record(Call::Request(fields), Some(replica as u8), sent, response));
        if is_lost {
            return;
        }
        sleep(Duration::from_millis(1)).await;
    }
}
