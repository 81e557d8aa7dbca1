//! The test runs. Between them, the short ones inject every fault except `ManyConnections`, which is too much for a
//! debug build.

use std::time::Duration;

use askd_testkit::Point::*;

use crate::check::{Rule, check};
use crate::inject::Fault::{self, *};
use crate::run::{Plan, Run, setting};
use crate::workload::Pace;

const PINNED: [Fault; 8] = [
    PinClients,
    KillAt(BeforeCommit),
    KillAt(AfterCommit),
    BlackHoleAt(BeforeCommit),
    BlackHoleAt(AfterCommit),
    CrashPostgres,
    TerminateConnections,
    UnpinClients,
];

#[test]
fn the_promises_hold_when_processes_die() {
    let faults = [
        KillReplica,
        KillAt(BeforeCommit),
        KillAt(AfterCommit),
        TerminateConnections,
        CrashPostgres,
        Failover,
    ];
    Plan::short("deaths").run(&faults).assert_passed();
}

#[test]
fn the_promises_hold_when_the_network_breaks() {
    let (before, after) = (BeforeCommit, AfterCommit);
    let faults =
        [Cut, CutAt(before), CutAt(after), BlackHoleAt(before), BlackHoleAt(after), BlackHole, LateBatch];
    Plan::short("network").run(&faults).assert_passed();
}

#[test]
fn the_promises_hold_on_a_replica_that_commits_with_one_statement() {
    Plan::short("pinned").run(&PINNED).assert_passed();
}

#[test]
fn a_frozen_replica_keeps_the_log_head_for_under_ten_seconds() {
    let faults = [Freeze, FreezeAt(BeforeStatement), FreezeAt(BeforeCommit)];
    Plan::short("frozen").run(&faults).assert_passed();
}

#[test]
fn a_replica_frozen_within_a_large_statement_keeps_the_log_head_for_under_ten_seconds() {
    let faults = [FreezeAt(InStatement), FreezeAt(BeforeSync), FreezeAt(InResult)];
    Plan::short("frozen-large").run(&faults).assert_passed();
}

#[test]
fn the_promises_hold_between_nginx_and_pgbouncer() {
    let faults = [
        AddPgBouncer,
        AddNginx,
        CutAt(AfterCommit),
        KillPgBouncer,
        FreezeAt(BeforeCommit),
        KillReplica,
        RemoveNginx,
    ];
    Plan::short("proxies").run(&faults).assert_passed();
}

#[test]
fn slow_clients_are_dropped_and_hold_up_nobody() {
    Plan::short("slow").run(&[StalledWatchers, SlowRequests]).assert_passed();
}

#[test]
fn an_overloaded_replica_refuses_in_flat_memory_and_serves_another_workspace() {
    Plan::short("overload").run(&[Flood]).assert_passed();
}

#[test]
fn no_approval_is_consumed_twice_across_a_restore_and_a_failover_to_an_asynchronous_standby() {
    let record = Plan::short("lost-commits").run(&[Restore, AsynchronousFailover]);
    assert_eq!(record.failures, [""; 0]);
    let findings = check(&record.histories[0]);
    assert!(findings.has(Rule::ChangeLost) && !findings.has(Rule::ConsumedTwice), "{findings}");
}

/// Each round injects every fault twice, in new orders: without PgBouncer and nginx, and with them. It ends
/// with the clients pinned.
#[test]
#[ignore = "it takes many minutes; scripts/faults runs it"]
fn the_promises_hold_through_a_long_run() {
    let operations = setting("ASKD_FAULTS_OPERATIONS", 1_000_000) as usize;
    let only = std::env::var("ASKD_FAULTS_ONLY").unwrap_or_default();
    let is_wanted = |fault: &Fault| only.split(',').any(|name| format!("{fault:?}").starts_with(name));
    let mut faults: Vec<_> = Fault::ANYWHERE.into_iter().filter(is_wanted).collect();
    assert!(!faults.is_empty(), "ASKD_FAULTS_ONLY names none of {:?}", Fault::ANYWHERE);

    let script = async |run: &mut Run| {
        loop {
            run.rng.shuffle(&mut faults);
            run.inject(&faults).await;
            run.rng.shuffle(&mut faults);
            run.inject(&[AddPgBouncer, AddNginx, KillPgBouncer]).await;
            run.inject(&faults).await;
            run.inject(&[RemoveNginx, RemovePgBouncer]).await;
            let pinned =
                PINNED.into_iter().filter(|it| matches!(it, PinClients | UnpinClients) || is_wanted(it));
            run.inject(&Vec::from_iter(pinned).repeat(3)).await;
            println!("{} operations so far", run.load.operations());
            if run.load.operations() >= operations {
                break;
            }
        }
    };
    let pace = Pace { agents: setting("ASKD_FAULTS_AGENTS", 24) as usize, pause_millis: 20 };
    Plan { name: "long", pace, overload_time: Duration::from_secs(10) }.run_script(script).assert_passed();
}
