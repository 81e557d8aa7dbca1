//! Stopping a replica with SIGSTOP while PostgreSQL shows it holding a log head.
//!
//! A signal cannot be timed to a byte. So the proxy pauses the connection at the chosen point and keeps it there while
//! the replica is frozen. To PostgreSQL, the replica froze at exactly that point.

use std::time::{Duration, Instant};

use askd_testkit::{Point, WAIT_TIMEOUT, sleep};
use serde_json::json;

use super::probe::{others_write, pause_at, succeed};
use crate::history::{Cause, RandomExt};
use crate::run::Run;
use crate::servers::LockHolder;
use crate::workload::request::{self, AskSpec, Request};
use crate::workload::{PROBE, WORKSPACES};

/// Freezes the replica, and returns its session if that holds the log head and keeps it. A COMMIT may still be in
/// flight.
async fn freeze(run: &mut Run, victim: usize) -> Option<LockHolder> {
    run.servers.replicas[victim].freeze();
    run.servers.replicas[victim].until_frozen().await;
    let first = run
        .servers
        .holder_of(WORKSPACES[0])
        .await
        .filter(|it| it.replica == run.servers.replicas[victim].name)?;
    // The transaction must not end during this pause.
    sleep(Duration::from_millis(200)).await;
    run.servers.holder_of(WORKSPACES[0]).await.filter(|second| second.transaction == first.transaction)
}

pub async fn anywhere(run: &mut Run) -> String {
    let (victim, began) = (run.victim(), Instant::now());
    // Longer batches are easier to hit.
    run.servers.replicas[victim].proxy.delay(Duration::from_millis(5));
    loop {
        let since = Instant::now();
        if let Some(holder) = freeze(run, victim).await {
            let seen = others_write(run, victim, since).await;
            run.servers.replicas[victim].proxy.repair();
            run.servers.replicas[victim].thaw();
            return format!("frozen with its session {}; {seen}", holder.activity);
        }
        run.servers.replicas[victim].thaw();
        assert!(began.elapsed() < WAIT_TIMEOUT, "the replica was never frozen with the log head");
        // A random pause makes the next try hit another point of a batch.
        sleep(run.rng.millis(100)).await;
    }
}

pub async fn at(run: &mut Run, point: Point) -> String {
    let victim = run.victim();
    // On a loaded machine PostgreSQL may end the session before it has been seen with the head.
    let mut sessions = Vec::new();
    for misses in 0..4 {
        let (request, marker, ask) = request_reaching(run, victim, point, misses).await;
        let (paused, response) = pause_at(run, victim, &request, point, &marker).await;
        let since = Instant::now();
        let holder = freeze(run, victim).await;
        sessions.push(holder.as_ref().map(|it| it.activity.clone()));
        // A pooler may take in the whole result, and leave the session idle with the head.
        let must_block = point == Point::InResult && run.servers.pooler.is_none();
        let seen = match holder.filter(|it| !must_block || it.activity.ends_with("ClientWrite")) {
            Some(it) => Some(format!(
                "frozen with its session {}; {}",
                it.activity,
                others_write(run, victim, since).await
            )),
            None => None,
        };

        run.servers.replicas[victim].thaw();
        paused.release();
        response.await.unwrap();
        run.on_other_than(victim).retry(&request).await;
        succeed(
            &run.on_other_than(victim),
            &request::withdraw_session(PROBE, ask.fields.session, Cause::Cancelled),
        )
        .await;
        if let Some(seen) = seen {
            return seen;
        }
    }
    panic!("the replica was never seen with the log head at {point:?}; its session was {sessions:?}");
}

/// Returns a request whose transaction reaches `point`, the bytes that identify it, and one of its asks.
async fn request_reaching(
    run: &Run,
    victim: usize,
    point: Point,
    misses: u32,
) -> (Request, Vec<u8>, AskSpec) {
    let word = format!("{:?}", run.rng.tag());
    match point {
        Point::InStatement | Point::BeforeSync => {
            let large = run.new_ask().with("action", json!({"arguments": {"text": word.repeat(16 << 10)}}));
            (large.request(), word.into(), large)
        }
        // A batch reads the bindings of all the asks that a consume names, even to refuse it. At 112 KB each,
        // these must come to more than the buffers on the way hold, which the kernel enlarges on a busy connection.
        Point::InResult => {
            let entries = (0..28).map(|number| (format!("entry-{number}"), json!(word.repeat(250))));
            let (entries, session) = (serde_json::Value::from_iter(entries), run.rng.tag());
            let count = if run.servers.pooler.is_some() { 30 } else { 12 << misses };
            let mut asks: Vec<_> =
                (0..count).map(|_| AskSpec::new(PROBE, run.rng.tag(), session, json!({}))).collect();
            // They are made on another replica, because a replica need not read back the asks that it has just written.
            for ask in &asks {
                succeed(&run.on_other_than(victim), &ask.with("binding", entries.clone()).request()).await;
            }
            (request::consume_all(&asks, run.rng.tag()), word.into(), asks.remove(0))
        }
        Point::BeforeStatement | Point::BeforeCommit | Point::AfterCommit => {
            let ask = run.approved(victim).await;
            (ask.consume(run.rng.tag()), ask.fields.id.id().into_bytes().into(), ask)
        }
    }
}
