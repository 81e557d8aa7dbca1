//! Losing the primary while it has commits that its standby lacks.

use askd_testkit::{Postgres, Proxy, eventually};
use nix::sys::signal::Signal;

use super::probe::{succeed, until_unavailable};
use super::restore::Approvals;
use crate::history::RandomExt;
use crate::run::Run;

async fn add_standby(primary: &Postgres) -> (Postgres, Proxy) {
    let proxy = Proxy::to(primary.port.number).await;
    (primary.standby(proxy.port).await, proxy)
}

async fn until_caught_up(primary: &Postgres, mode: &str) {
    let written = primary.sql("SELECT pg_current_wal_flush_lsn()").await.unwrap();
    let condition = format!(
        "EXISTS (SELECT FROM pg_stat_replication
         WHERE application_name = 'standby' AND sync_state = '{mode}' AND flush_lsn >= '{written}')"
    );
    eventually("the standby catches up", async || primary.holds(&condition).await).await;
}

/// The old primary's host vanishes: its connections fall silent, and only new ones reach the standby.
async fn promote(run: &mut Run, standby: Postgres) {
    run.servers.last_hops().iter().for_each(|proxy| proxy.black_hole());
    run.servers.postgres.crash(Signal::SIGQUIT).await;
    run.servers.postgres = standby;
    for proxy in run.servers.last_hops() {
        proxy.switch_to(run.servers.postgres.port.number);
        proxy.repair();
        // PgBouncer has no timeout of its own for a server that has stopped answering.
        if run.servers.pooler.is_some() {
            proxy.close_black_holed();
        }
    }
    // Until the promotion, askd is connected to a standby and cannot write.
    until_unavailable(run).await;
    assert!(run.servers.postgres.holds("pg_promote(true, 120)").await, "the standby was not promoted");
}

pub async fn synchronous(run: &mut Run) -> String {
    let primary = &run.servers.postgres;
    let (standby, proxy) = add_standby(primary).await;
    // Commits begin to wait once the checkpointer has read the setting.
    for sql in
        ["ALTER SYSTEM SET synchronous_standby_names = standby", "SELECT pg_reload_conf()", "CHECKPOINT"]
    {
        primary.sql(sql).await;
    }
    until_caught_up(primary, "sync").await;
    let (ask, client) = (run.approved(0).await, run.on(0));
    succeed(&client, &ask.consume(run.rng.tag())).await;

    proxy.black_hole();
    let waits = "EXISTS (SELECT FROM pg_stat_activity
        WHERE wait_event = 'SyncRep' AND usename = 'askd' AND clock_timestamp() - query_start > '300 ms')";
    eventually("a commit waits for the standby", async || primary.holds(waits).await).await;
    promote(run, standby).await;

    let competitor = run.on(0).retry(&ask.consume(run.rng.tag())).await;
    assert!(!competitor.is_done(), "a consumed approval came back: {competitor:?}");
    "promoted while a commit was waiting for it".into()
}

pub async fn asynchronous(run: &mut Run) -> String {
    let (standby, proxy) = add_standby(&run.servers.postgres).await;
    // A scenario whose approval was lost would wait for it for ever.
    let _paused = run.load.pause().await;
    let approvals = Approvals::give(run).await;
    until_caught_up(&run.servers.postgres, "async").await;
    proxy.black_hole();
    approvals.consume(run).await;
    promote(run, standby).await;
    approvals.consume_again(run).await
}
