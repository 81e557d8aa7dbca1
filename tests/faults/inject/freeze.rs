//! SIGSTOP of a replica while PostgreSQL shows it holding a log head.
//!
//! No signal can be timed to a byte. So the proxy stops the connection at the chosen point and keeps it there while
//! the replica is frozen, which is how PostgreSQL would see a replica that froze just there.

use std::time::{Duration, Instant};

use askd_testkit::{Point, WAIT_TIMEOUT, sleep};
use serde_json::json;

use super::probe::{catch, others_write, succeed};
use crate::history::{Cause, RandomExt};
use crate::rig::Holder;
use crate::run::Run;
use crate::workload::errand::{self, Errand, Intent};
use crate::workload::{PROBE, WORKSPACES};

/// Freezes it, and gives its session if that holds the head and stays put. A COMMIT may still be on its way.
async fn freeze(run: &mut Run, victim: usize) -> Option<Holder> {
    run.rig.replicas[victim].freeze();
    run.rig.replicas[victim].until_frozen().await;
    let first =
        run.rig.holder_of(WORKSPACES[0]).await.filter(|it| it.replica == run.rig.replicas[victim].name)?;
    // The transaction must not end during this pause.
    sleep(Duration::from_millis(200)).await;
    run.rig.holder_of(WORKSPACES[0]).await.filter(|second| second.transaction == first.transaction)
}

pub async fn anywhere(run: &mut Run) -> String {
    let (victim, began) = (run.victim(), Instant::now());
    // Longer batches are easier to hit.
    run.rig.replicas[victim].proxy.delay(Duration::from_millis(5));
    loop {
        let since = Instant::now();
        if let Some(holder) = freeze(run, victim).await {
            let seen = others_write(run, victim, since).await;
            run.rig.replicas[victim].proxy.repair();
            run.rig.replicas[victim].thaw();
            return format!("frozen with its session {}; {seen}", holder.doing);
        }
        run.rig.replicas[victim].thaw();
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
        let (errand, marker, intent) = bait(run, victim, point, misses).await;
        let (paused, request) = catch(run, victim, &errand, point, &marker).await;
        let since = Instant::now();
        let holder = freeze(run, victim).await;
        sessions.push(holder.as_ref().map(|it| it.doing.clone()));
        // A pooler may take in the whole result, and leave the session idle with the head.
        let must_block = point == Point::InResult && run.rig.pooler.is_none();
        let seen = match holder.filter(|it| !must_block || it.doing.ends_with("ClientWrite")) {
            Some(it) => Some(format!(
                "frozen with its session {}; {}",
                it.doing,
                others_write(run, victim, since).await
            )),
            None => None,
        };

        run.rig.replicas[victim].thaw();
        paused.release();
        request.await.unwrap();
        run.beside(victim).insist(&errand).await;
        succeed(
            &run.beside(victim),
            &errand::withdraw_session(PROBE, intent.terms.session, Cause::Cancelled),
        )
        .await;
        if let Some(seen) = seen {
            return seen;
        }
    }
    panic!("the replica was never seen with the log head at {point:?}; its session was {sessions:?}");
}

/// A request whose transaction comes to `point`, the bytes to know it by, and one of its asks.
async fn bait(run: &Run, victim: usize, point: Point, misses: u32) -> (Errand, Vec<u8>, Intent) {
    let word = format!("{:?}", run.rng.tag());
    match point {
        Point::InStatement | Point::BeforeSync => {
            let large = run.intent().with("action", json!({"arguments": {"text": word.repeat(16 << 10)}}));
            (large.request(), word.into(), large)
        }
        // A batch reads the bindings of all the asks that a consume names, even to refuse it. At 112 KB each,
        // these must come to more than the buffers on the way hold, which the kernel enlarges on a busy connection.
        Point::InResult => {
            let entries = (0..28).map(|number| (format!("entry-{number}"), json!(word.repeat(250))));
            let (entries, session) = (serde_json::Value::from_iter(entries), run.rng.tag());
            let count = if run.rig.pooler.is_some() { 30 } else { 12 << misses };
            let mut asks: Vec<_> =
                (0..count).map(|_| Intent::new(PROBE, run.rng.tag(), session, json!({}))).collect();
            // Made elsewhere, since a replica need not read back the asks that it has just written.
            for ask in &asks {
                succeed(&run.beside(victim), &ask.with("binding", entries.clone()).request()).await;
            }
            (errand::consume_all(&asks, run.rng.tag()), word.into(), asks.remove(0))
        }
        Point::BeforeStatement | Point::BeforeCommit | Point::AfterCommit => {
            let ask = run.approved(victim).await;
            (ask.consume(run.rng.tag()), ask.terms.id.id().into_bytes().into(), ask)
        }
    }
}
