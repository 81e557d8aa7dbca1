//! Processes that die and connections that break, at any time or at a chosen point of a commit.

use std::time::{Duration, Instant};

use askd_testkit::{Paused, Point, Proxy, eventually, sleep};
use nix::sys::signal::Signal;
use tokio_util::task::AbortOnDropHandle;

use super::probe::{others_write, pause_at, succeed, until_unavailable};
use crate::history::{self, Op, RandomExt, Reply};
use crate::policies::MEMBERS;
use crate::run::Run;
use crate::workload::request::{self, AskSpec, Request};
use crate::workload::{OPERATORS, PROBE, WORKSPACES};

pub async fn kill_replica(run: &mut Run) -> String {
    let victim = run.victim();
    run.servers.replicas[victim].kill().await;
    assert_eq!(run.on(victim).send(&run.new_ask().request()).await.reply, Reply::Lost);
    let seen = others_write(run, victim, Instant::now()).await;
    run.servers.replicas[victim].start_again(&[]).await;
    format!("killed; {seen}")
}

pub async fn crash_postgres(run: &mut Run) -> String {
    let signal = if run.rng.one_in(2) { Signal::SIGKILL } else { Signal::SIGQUIT };
    run.servers.postgres.crash(signal).await;
    until_unavailable(run).await;
    run.servers.postgres.restart().await;
    let log = run.servers.postgres.log();
    assert!(log.contains("automatic recovery in progress"), "PostgreSQL did not recover from a crash: {log}");
    format!("{signal}, a 503, crash recovery")
}

pub async fn terminate_connections(run: &mut Run) -> String {
    let mut ended = 0;
    for _ in 0..5 {
        let sql = "SELECT count(*) FILTER (WHERE pg_terminate_backend(pid)) FROM pg_stat_activity WHERE usename = 'askd'";
        ended += run.servers.postgres.sql(sql).await.unwrap().parse::<usize>().unwrap();
        // Random intervals catch the sessions at different points of their work.
        sleep(run.rng.millis(300)).await;
    }
    assert!(ended > 0, "there was no connection to terminate");
    format!("{ended} sessions terminated")
}

pub async fn lose_network(run: &mut Run, how: fn(&Proxy)) -> String {
    let proxies: Vec<_> = run.servers.replicas.iter().map(|replica| &replica.proxy).collect();
    let before: Vec<_> = proxies.iter().map(|proxy| proxy.counts().broken).collect();
    let broken =
        || Vec::from_iter(proxies.iter().zip(&before).map(|(it, before)| it.counts().broken - before));
    proxies.iter().copied().for_each(how);
    until_unavailable(run).await;
    eventually("every replica has lost a connection", async || !broken().contains(&0)).await;
    proxies.iter().for_each(|proxy| proxy.repair());
    format!("{} connections lost, a 503", broken().iter().sum::<usize>())
}

/// A request whose COMMIT, or the acknowledgement of it, is being held back.
struct InDoubt {
    request: Request,
    is_committed: bool,
    response: AbortOnDropHandle<Op>,
}

impl InDoubt {
    /// `request` makes the ask's event of this number, counting from 1.
    async fn begin(
        run: &Run,
        victim: usize,
        point: Point,
        ask: &AskSpec,
        request: Request,
        event: usize,
    ) -> (Self, Paused) {
        let (paused, response) = pause_at(run, victim, &request, point, ask.fields.id.id().as_bytes()).await;
        let is_committed = point == Point::AfterCommit;
        let sql = format!("SELECT count(*) FROM events WHERE ask_id = '{}'", ask.fields.id.id());
        let logged = (event - usize::from(!is_committed)).to_string();
        assert_eq!(run.servers.postgres.sql(&sql).await, Some(logged), "the ask's events at {point:?}");
        (Self { request, is_committed, response }, paused)
    }

    async fn consume(run: &Run, victim: usize, point: Point) -> (Self, Paused, AskSpec) {
        let ask = run.approved(victim).await;
        let (doubt, paused) = Self::begin(run, victim, point, &ask, ask.consume(run.rng.tag()), 3).await;
        (doubt, paused, ask)
    }

    /// Asserts that the client got no definite result, and that its retry on another replica succeeds.
    async fn assert_retry_succeeds(self, run: &Run, victim: usize) -> &'static str {
        let first = self.response.await.unwrap();
        assert!(first.is_unknown(), "askd cannot have known the outcome: {first:?}");
        let retry = succeed(&run.on_other_than(victim), &self.request).await;
        assert_eq!(retry.is_fresh(), !self.is_committed, "{retry:?}");
        if self.is_committed {
            "committed, and the retry was a replay"
        } else {
            "rolled back, and the retry did it"
        }
    }
}

pub async fn cut_at(run: &mut Run, point: Point) -> String {
    let (victim, ask) = (run.victim(), run.new_ask().payment(Some(500), None));
    // Under this policy the payment needs two votes. The victim must have loaded the policy, or the paused transaction
    // would be one that only refuses a stale route.
    let _unchanged = run.load.workspaces[0].policy_lock.write().await;
    succeed(&run.on_other_than(victim), &request::apply_policy(0)).await;
    run.lifecycle(&run.on(victim)).await;

    let steps = [ask.request(), ask.vote(MEMBERS[0].0), ask.vote(MEMBERS[1].0), ask.consume(run.rng.tag())];
    let mut seen = "";
    for (request, event) in steps.into_iter().zip(1..) {
        let (doubt, paused) = InDoubt::begin(run, victim, point, &ask, request, event).await;
        drop(paused);
        seen = doubt.assert_retry_succeeds(run, victim).await;
    }
    competitor_loses(run, victim, &ask).await;
    format!("a request, two votes and a consume were each {seen}")
}

pub async fn black_hole_at(run: &mut Run, point: Point) -> String {
    let victim = run.victim();
    let (doubt, _paused, ask) = InDoubt::consume(run, victim, point).await;
    let others = others_write(run, victim, Instant::now()).await;
    let seen = doubt.assert_retry_succeeds(run, victim).await;
    competitor_loses(run, victim, &ask).await;
    run.lifecycle(&run.on(victim)).await;
    format!("a consume was {seen}; {others}")
}

pub async fn kill_at(run: &mut Run, point: Point) -> String {
    let victim = run.victim();
    let (doubt, paused, ask) = InDoubt::consume(run, victim, point).await;
    run.servers.replicas[victim].kill().await;
    drop(paused);
    let seen = doubt.assert_retry_succeeds(run, victim).await;
    run.servers.replicas[victim].start_again(&[]).await;
    competitor_loses(run, victim, &ask).await;
    format!("a consume was {seen}")
}

/// Gives the replica that was in doubt its chance to show an old state, or to let another attempt through.
async fn competitor_loses(run: &Run, victim: usize, ask: &AskSpec) {
    let client = run.on(victim);
    succeed(&client, &request::read(PROBE, ask.fields.id, 0.0)).await;
    let competitor = client.retry(&ask.consume(run.rng.tag())).await;
    assert!(!competitor.is_done(), "a second attempt won: {competitor:?}");
}

/// A batch locks the log head and reads the clock, but gets the result only after an ask's deadline. Meanwhile a
/// consume is sent after that deadline. The checker judges the outcome.
pub async fn late_batch(run: &mut Run) -> String {
    let victim = run.victim();
    for _ in 0..5 {
        let (client, mut ask) = (run.on(victim), run.new_ask());
        ask.fields.use_within_seconds = Some(2);
        succeed(&client, &ask.request()).await;
        let approved = client.retry(&ask.approve(OPERATORS[0])).await;
        // Another replica's write makes the victim's next batch lock and read first.
        succeed(&run.on_other_than(victim), &run.new_ask().request()).await;
        // The log head's row contains its workspace's name.
        let (paused, other) =
            pause_at(run, victim, &run.new_ask().request(), Point::InResult, WORKSPACES[0].as_bytes()).await;
        let Ok(left) = u64::try_from(approved.asks[0].expires_at - history::now()) else { continue };

        sleep(Duration::from_micros(left) + Duration::from_millis(10)).await;
        let release = async {
            // The batch stays paused while the consume is sent and queued, which askd does not show.
            sleep(Duration::from_millis(300)).await;
            paused.release();
        };
        let consume = ask.consume(run.rng.tag());
        let (consume, (), _) = tokio::join!(client.retry(&consume), release, other);
        return format!("a consume sent after its deadline, while the batch waited, got {:?}", consume.reply);
    }
    panic!("no batch was ever held back in time");
}
