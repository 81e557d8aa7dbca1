use std::fs;

use askd_testkit::{Ask, Client, assert_mentions, json, ps};
use nix::sys::signal::{Signal, kill};

use crate::home::Home;
use crate::support::*;

async fn until_readable(root: &Client, ask: &Ask) {
    let is_readable = async || {
        let reply = root.get(&ask.path("")).await;
        (reply.status, &reply.json) == (200, &ask.json)
    };
    eventually("service returns", is_readable).await;
}

#[tokio::test]
async fn after_kill_9_the_next_start_replaces_the_orphaned_database_and_keeps_the_data() {
    let home = Home::new();
    let mut first = home.serve().await;
    let root = first.printed_root();
    let ask = store_an_ask(&root).await;
    let orphans = Descendants::of(&first.process);
    kill_9(&mut first.process).await;
    assert!(home.database_is_running());

    let second = home.serve().await;
    assert_holds(&second.with_key(&root.secret), &ask).await;
    assert_eq!(ps::find(home.postmaster().unwrap()).unwrap().parent, second.process.pid());
    orphans.until_gone().await;
}

#[tokio::test]
async fn after_kill_9_during_initdb_the_next_start_works() {
    let home = Home::new();
    let mut starting = spawn(&mut home.askd(&["serve"]));
    home.until_initdb_begins().await;
    let _orphans = Descendants::of(&starting);
    kill_9(&mut starting).await;

    store_an_ask(&home.serve().await.printed_root()).await;
    assert_eq!(home.names(), ["askd.lock", "postgres", "postgres.lock", "postgres.log", "root.key"]);
}

#[tokio::test]
async fn a_killed_postmaster_is_restarted_and_service_returns_by_itself() {
    let home = Home::new();
    let mut server = home.serve().await;
    let root = server.printed_root();
    let ask = store_an_ask(&root).await;
    for _ in 0..2 {
        let killed = home.postmaster().unwrap();
        kill(killed, Signal::SIGKILL).unwrap();
        eventually("a new postmaster runs", async || home.postmaster().is_some_and(|pid| pid != killed))
            .await;
        eventually("the ask can be read", async || {
            let reply = root.get(&ask.path("")).await;
            assert!(reply.status == 503 || (reply.status, &reply.json) == (200, &ask.json), "{reply:?}");
            reply.status == 200
        })
        .await;
    }
    let key = json!({"name": "reviewer", "role": "operator"});
    eventually("writes work", async || root.post("/v1/keys", &key).await.status == 201).await;

    terminate(&mut server.process).await;
    home.until_database_stops().await;
}

#[tokio::test]
async fn a_postmaster_that_is_told_to_stop_is_restarted_also_after_a_kill_9() {
    let home = Home::new();
    let server = home.serve().await;
    let root = server.printed_root();
    let ask = store_an_ask(&root).await;
    for signal in [Signal::SIGTERM, Signal::SIGKILL, Signal::SIGTERM] {
        let old = home.postmaster().unwrap();
        kill(old, signal).unwrap();
        eventually("a new postmaster runs", async || home.postmaster().is_some_and(|pid| pid != old)).await;
        until_readable(&root, &ask).await;
    }
}

#[tokio::test]
async fn a_database_that_cannot_restart_is_retried_until_it_can() {
    let home = Home::new();
    let server = home.serve().await;
    let root = server.printed_root();
    let ask = store_an_ask(&root).await;
    let settings = home.cluster().join("postgresql.auto.conf");
    fs::write(&settings, "no_such_setting = 1\n").unwrap();
    kill(home.postmaster().unwrap(), Signal::SIGKILL).unwrap();
    eventually("two restarts have failed", async || {
        server.process.stderr().matches("no_such_setting").count() >= 2
    })
    .await;
    eventually("askd says that it is not ready", async || root.get("/readyz").await.status == 503).await;

    fs::write(&settings, "").unwrap();
    until_readable(&root, &ask).await;
}

/// This is the state after a power cut: everything died, and the recorded id now belongs to another of the user's
/// processes.
#[tokio::test]
async fn a_reused_process_id_neither_blocks_the_start_nor_gets_a_signal() {
    let (home, neighbour) = (Home::unprivileged(), Home::unprivileged());
    let other_server = neighbour.serve().await;
    let other_program = spawn(home.command("sleep").arg("600"));
    let mut server = home.serve().await;
    let root = server.printed_root();
    let ask = store_an_ask(&root).await;

    // Only Linux shows which folder another PostgreSQL works in; elsewhere askd asks the user.
    let other_postmaster = neighbour.postmaster().filter(|_| cfg!(target_os = "linux"));
    for bystander in [other_program.pid()].into_iter().chain(other_postmaster) {
        let postmaster = home.postmaster().unwrap();
        kill_9(&mut server.process).await;
        kill(postmaster, Signal::SIGKILL).unwrap();
        for name in ["postmaster.pid", ".s.PGSQL.5432.lock"] {
            let path = home.cluster().join(name);
            let text = fs::read_to_string(&path).unwrap();
            fs::write(&path, format!("{bystander}\n{}", text.split_once('\n').unwrap().1)).unwrap();
        }

        server = home.serve().await;
        assert_holds(&server.with_key(&root.secret), &ask).await;
        assert!(ps::find(bystander).is_some());
    }
    store_an_ask(&other_server.printed_root()).await;
}

#[tokio::test]
async fn a_failed_start_shows_the_end_of_postgresqls_log() {
    let home = Home::new();
    terminate(&mut home.serve().await.process).await;
    fs::write(home.cluster().join("postgresql.auto.conf"), "no_such_setting = 1\n").unwrap();
    assert_mentions(&home.refusal().await, &["postgres.log", "no_such_setting"]);
}
