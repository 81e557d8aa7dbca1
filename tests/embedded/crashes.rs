use std::fs;

use nix::sys::signal::{Signal, kill};

use crate::support::processes::{self, Orphans};
use crate::support::{Running, Sandbox, assert_mentions, eventually};

#[test]
fn after_kill_9_the_next_start_replaces_the_orphaned_database_and_keeps_the_data() {
    let sandbox = Sandbox::new();
    let mut first = sandbox.serve();
    let root = first.root();
    let ask = root.store_an_ask();
    let orphans = Orphans(processes::descendants(first.process.pid()));
    first.process.kill();
    assert!(sandbox.database_is_running());

    let second = sandbox.serve();
    second.api(&root.key).assert_holds(&ask);
    assert_eq!(processes::find(sandbox.postmaster().unwrap()).unwrap().parent, second.process.pid());
    eventually("the orphans are gone", || processes::living(&orphans.0).is_empty());
}

#[test]
fn after_kill_9_during_initdb_the_next_start_works() {
    let sandbox = Sandbox::new();
    let mut starting = Running::spawn(&mut sandbox.askd(&["serve"]));
    eventually("initdb has begun", || {
        sandbox.names().iter().any(|name| sandbox.data.join(name).join("PG_VERSION").exists())
    });
    let _orphans = Orphans(processes::descendants(starting.pid()));
    starting.kill();

    sandbox.serve().root().store_an_ask();
    assert_eq!(sandbox.names(), ["askd.lock", "postgres", "postgres.lock", "postgres.log", "root.key"]);
}

#[test]
fn a_killed_postmaster_is_restarted_and_service_returns_by_itself() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.serve();
    let root = server.root();
    let ask = root.store_an_ask();
    for _ in 0..2 {
        let killed = sandbox.postmaster().unwrap();
        kill(killed, Signal::SIGKILL).unwrap();
        eventually("a new postmaster runs", || sandbox.postmaster().is_some_and(|pid| pid != killed));
        eventually("the ask can be read", || {
            let (status, body) = root.read(&ask);
            assert!(status == 503 || (status, &body) == (200, &ask), "{status} {body}");
            status == 200
        });
    }
    let key = serde_json::json!({"name": "reviewer", "role": "operator"});
    eventually("writes work", || root.post("/v1/keys", &key).0 == 201);

    server.process.terminate();
    eventually("no process is left", || !sandbox.database_is_running());
}

#[test]
fn a_postmaster_that_is_told_to_stop_is_restarted_also_after_a_kill_9() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve();
    let root = server.root();
    let ask = root.store_an_ask();
    for signal in [Signal::SIGTERM, Signal::SIGKILL, Signal::SIGTERM] {
        let old = sandbox.postmaster().unwrap();
        kill(old, signal).unwrap();
        eventually("a new postmaster runs", || sandbox.postmaster().is_some_and(|pid| pid != old));
        eventually("service returns", || root.read(&ask) == (200, ask.clone()));
    }
}

#[test]
fn a_database_that_cannot_restart_is_retried_until_it_can() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve();
    let root = server.root();
    let ask = root.store_an_ask();
    let settings = sandbox.cluster().join("postgresql.auto.conf");
    fs::write(&settings, "no_such_setting = 1\n").unwrap();
    kill(sandbox.postmaster().unwrap(), Signal::SIGKILL).unwrap();
    eventually("two restarts have failed", || {
        server.process.stderr().matches("no_such_setting").count() >= 2
    });
    eventually("askd says that it is not ready", || root.get("/readyz").0 == 503);

    fs::write(&settings, "").unwrap();
    eventually("service returns", || root.read(&ask) == (200, ask.clone()));
}

/// As after a power cut: everything died, and the recorded id now belongs to another of the user's processes.
#[test]
fn a_reused_process_id_neither_blocks_the_start_nor_gets_a_signal() {
    let (sandbox, neighbour) = (Sandbox::unprivileged(), Sandbox::unprivileged());
    let other_server = neighbour.serve();
    let other_program = Running::spawn(sandbox.command("sleep").arg("600"));
    let mut server = sandbox.serve();
    let root = server.root();
    let ask = root.store_an_ask();

    // Only Linux shows which folder another PostgreSQL works in; elsewhere askd asks the user.
    let other_postmaster = neighbour.postmaster().filter(|_| cfg!(target_os = "linux"));
    for bystander in [other_program.pid()].into_iter().chain(other_postmaster) {
        let postmaster = sandbox.postmaster().unwrap();
        server.process.kill();
        kill(postmaster, Signal::SIGKILL).unwrap();
        for name in ["postmaster.pid", ".s.PGSQL.5432.lock"] {
            let path = sandbox.cluster().join(name);
            let text = fs::read_to_string(&path).unwrap();
            fs::write(&path, format!("{bystander}\n{}", text.split_once('\n').unwrap().1)).unwrap();
        }

        server = sandbox.serve();
        server.api(&root.key).assert_holds(&ask);
        assert!(processes::find(bystander).is_some());
    }
    other_server.root().store_an_ask();
}

#[test]
fn a_failed_start_shows_the_end_of_postgresqls_log() {
    let sandbox = Sandbox::new();
    sandbox.serve().process.terminate();
    fs::write(sandbox.cluster().join("postgresql.auto.conf"), "no_such_setting = 1\n").unwrap();
    assert_mentions(&sandbox.refusal(), &["postgres.log", "no_such_setting"]);
}
