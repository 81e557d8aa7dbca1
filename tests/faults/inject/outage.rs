//! Processes that die and connections that break, at any time or at a chosen point of a commit.

use std::time::{Duration, Instant};

use askd_testkit::{Paused, Point, Proxy, eventually, sleep};
use nix::sys::signal::Signal;
use tokio_util::task::AbortOnDropHandle;

use super::probe::{catch, others_write, succeed, until_unavailable};
use crate::history::{self, Op, RandomExt, Reply};
use crate::policies::MEMBERS;
use crate::run::Run;
use crate::workload::errand::{self, Errand, Intent};
use crate::workload::{OPERATORS, PROBE, WORKSPACES};

pub async fn kill_replica(run: &mut Run) -> String {
    let victim = run.victim();
    run.rig.replicas[victim].kill().await;
    assert_eq!(run.on(victim).once(&run.intent().request()).await.reply, Reply::Lost);
    let seen = others_write(run, victim, Instant::now()).await;
    run.rig.replicas[victim].revive(&[]).await;
    format!("killed; {seen}")
}

pub async fn crash_postgres(run: &mut Run) -> String {
    let signal = if run.rng.one_in(2) { Signal::SIGKILL } else { Signal::SIGQUIT };
    run.rig.postgres.crash(signal).await;
    until_unavailable(run).await;
    run.rig.postgres.restart().await;
    let log = run.rig.postgres.log();
    assert!(log.contains("automatic recovery in progress"), "PostgreSQL did not recover from a crash: {log}");
    format!("{signal}, a 503, crash recovery")
}

pub async fn terminate_connections(run: &mut Run) -> String {
    let mut ended = 0;
    for _ in 0..5 {
        let sql = "SELECT count(*) FILTER (WHERE pg_terminate_backend(pid)) FROM pg_stat_activity WHERE usename = 'askd'";
        ended += run.rig.postgres.sql(sql).await.unwrap().parse::<usize>().unwrap();
        // Random intervals catch the sessions at different points of their work.
        sleep(run.rng.millis(300)).await;
    }
    assert!(ended > 0, "there was no connection to terminate");
    format!("{ended} sessions terminated")
}

pub async fn lose_network(run: &mut Run, how: fn(&Proxy)) -> String {
    let proxies: Vec<_> = run.rig.replicas.iter().map(|replica| &replica.proxy).collect();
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
    errand: Errand,
    is_committed: bool,
    request: AbortOnDropHandle<Op>,
}

impl InDoubt {
    /// `errand` makes the ask's event of this number, counting from 1.
    async fn begin(
        run: &Run,
        victim: usize,
        point: Point,
        ask: &Intent,
        errand: Errand,
        event: usize,
    ) -> (Self, Paused) {
        let (paused, request) = catch(run, victim, &errand, point, ask.terms.id.id().as_bytes()).await;
        let is_committed = point == Point::AfterCommit;
        let sql = format!("SELECT count(*) FROM events WHERE ask_id = '{}'", ask.terms.id.id());
        let logged = (event - usize::from(!is_committed)).to_string();
        assert_eq!(run.rig.postgres.sql(&sql).await, Some(logged), "the ask's events at {point:?}");
        (Self { errand, is_committed, request }, paused)
    }

    async fn consume(run: &Run, victim: usize, point: Point) -> (Self, Paused, Intent) {
        let ask = run.approved(victim).await;
        let (doubt, paused) = Self::begin(run, victim, point, &ask, ask.consume(run.rng.tag()), 3).await;
        (doubt, paused, ask)
    }

    /// The client must not have been told anything certain, and its retry on another replica must succeed.
    async fn settle(self, run: &Run, victim: usize) -> &'static str {
        let first = self.request.await.unwrap();
        assert!(first.is_unknown(), "askd cannot have known the outcome: {first:?}");
        let retry = succeed(&run.beside(victim), &self.errand).await;
        assert_eq!(retry.is_fresh(), !self.is_committed, "{retry:?}");
        if self.is_committed {
            "committed, and the retry was a replay"
        } else {
            "rolled back, and the retry did it"
        }
    }
}

pub async fn cut_at(run: &mut Run, point: Point) -> String {
    let (victim, ask) = (run.victim(), run.intent().payment(Some(500), None));
    // Under this edition it needs two votes. The victim has to have met it, or the transaction that is paused would
    // be one that only refuses a stale route.
    let _unchanged = run.load.workspaces[0].amending.write().await;
    succeed(&run.beside(victim), &errand::enact(0)).await;
    run.lifecycle(&run.on(victim)).await;

    let steps = [ask.request(), ask.vote(MEMBERS[0].0), ask.vote(MEMBERS[1].0), ask.consume(run.rng.tag())];
    let mut seen = "";
    for (errand, event) in steps.into_iter().zip(1..) {
        let (doubt, paused) = InDoubt::begin(run, victim, point, &ask, errand, event).await;
        drop(paused);
        seen = doubt.settle(run, victim).await;
    }
    rival_loses(run, victim, &ask).await;
    format!("a request, two votes and a consume were each {seen}")
}

pub async fn silence_at(run: &mut Run, point: Point) -> String {
    let victim = run.victim();
    let (doubt, _caught, ask) = InDoubt::consume(run, victim, point).await;
    let others = others_write(run, victim, Instant::now()).await;
    let seen = doubt.settle(run, victim).await;
    rival_loses(run, victim, &ask).await;
    run.lifecycle(&run.on(victim)).await;
    format!("a consume was {seen}; {others}")
}

pub async fn kill_at(run: &mut Run, point: Point) -> String {
    let victim = run.victim();
    let (doubt, paused, ask) = InDoubt::consume(run, victim, point).await;
    run.rig.replicas[victim].kill().await;
    drop(paused);
    let seen = doubt.settle(run, victim).await;
    run.rig.replicas[victim].revive(&[]).await;
    rival_loses(run, victim, &ask).await;
    format!("a consume was {seen}")
}

/// Gives the replica that was in doubt its chance to show an old state, or to let another attempt through.
async fn rival_loses(run: &Run, victim: usize, ask: &Intent) {
    let client = run.on(victim);
    succeed(&client, &errand::read(PROBE, ask.terms.id, 0.0)).await;
    let rival = client.insist(&ask.consume(run.rng.tag())).await;
    assert!(!rival.is_done(), "a second attempt won: {rival:?}");
}

/// A batch has locked the head and read the clock, and hears of it only after an ask's deadline. A consume is sent
/// in between, too late. The checker judges what comes of it.
pub async fn late_batch(run: &mut Run) -> String {
    let victim = run.victim();
    for _ in 0..5 {
        let (client, mut ask) = (run.on(victim), run.intent());
        ask.terms.use_within_seconds = Some(2);
        succeed(&client, &ask.request()).await;
        let approved = client.insist(&ask.approve(OPERATORS[0])).await;
        // A head's row has its workspace's name.
        let (paused, other) =
            catch(run, victim, &run.intent().request(), Point::InResult, WORKSPACES[0].as_bytes()).await;
        let Ok(left) = u64::try_from(approved.asks[0].expires_at - history::now()) else { continue };

        sleep(Duration::from_micros(left) + Duration::from_millis(10)).await;
        let release = async {
            // The batch stays paused while the consume is sent and queued, which askd does not show.
            sleep(Duration::from_millis(300)).await;
            paused.release();
        };
        let consume = ask.consume(run.rng.tag());
        let (consume, (), _) = tokio::join!(client.insist(&consume), release, other);
        return format!("a consume sent after its deadline, while the batch waited, got {:?}", consume.reply);
    }
    panic!("no batch was ever held back in time");
}
