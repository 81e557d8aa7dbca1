use askd_testkit::{assert_mentions, json, ps};
use nix::sys::signal::{Signal, kill, killpg};

use crate::database::connect;
use crate::home::Home;
use crate::support::*;

#[tokio::test]
async fn sigterm_exits_zero_in_five_seconds_and_leaves_no_postgresql() {
    let home = Home::new();
    let mut server = home.serve().await;
    store_an_ask(&server.printed_root()).await;
    let database = Descendants::of(&server.process);
    assert!(database.0.contains(&home.postmaster().unwrap()));

    terminate(&mut server.process).await;
    assert_mentions(&home.log(), &["received fast shutdown request"]);
    database.until_gone().await;
}

#[tokio::test]
async fn the_writer_stops_before_the_database_does() {
    let home = Home::new();
    let mut server = home.serve().await;
    let agent = new_agent(&server.printed_root()).await;
    let mut db = connect(&home).await;
    sqlx::raw_sql("BEGIN; SELECT FROM workspaces FOR UPDATE").execute(&mut db).await.unwrap();
    let request = agent.post("/v1/asks", json!({"action": {"name": "deploy"}})).spawn();
    let waiting = "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)";
    eventually("the writer waits", async || sqlx::query_scalar(waiting).fetch_one(&mut db).await.unwrap())
        .await;
    request.abort();

    terminate(&mut server.process).await;
    let log = server.process.stderr();
    assert!(!log.contains("administrator command"), "{log}");
}

#[tokio::test]
async fn ctrl_c_reaches_askd_alone_which_stops_the_database() {
    let home = Home::new();
    let mut server = home.serve().await;
    let database = Descendants::of(&server.process);
    assert_ne!(ps::find(home.postmaster().unwrap()).unwrap().group, server.process.pid());

    killpg(server.process.pid(), Signal::SIGINT).unwrap();
    server.process.finish().await.success();
    assert!(!server.process.stderr().contains("restarting"));
    database.until_gone().await;
}

#[tokio::test]
async fn a_frozen_database_neither_delays_the_exit_nor_loses_data() {
    let home = Home::new();
    let mut first = home.serve().await;
    let root = first.printed_root();
    let ask = store_an_ask(&root).await;
    kill(home.postmaster().unwrap(), Signal::SIGSTOP).unwrap();
    let database = Descendants::of(&first.process);

    terminate(&mut first.process).await;
    database.until_gone().await;
    assert_holds(&home.serve().await.with_key(&root.secret), &ask).await;
}

#[tokio::test]
async fn sigterm_during_initdb_leaves_no_process_and_spoils_nothing() {
    let home = Home::new();
    let mut starting = spawn(&mut home.askd(&["serve"]));
    home.until_initdb_begins().await;
    terminate(&mut starting).await;
    home.until_database_stops().await;

    let _server = home.serve().await;
    assert_eq!(home.names(), ["askd.lock", "postgres", "postgres.lock", "postgres.log", "root.key"]);
}

#[tokio::test]
async fn sigterm_while_postgresql_starts_leaves_no_process_and_spoils_nothing() {
    let home = Home::new();
    let mut starting = spawn(&mut home.askd(&["serve"]));
    eventually("the postmaster runs", async || home.postmaster().is_some()).await;
    terminate(&mut starting).await;
    home.until_database_stops().await;

    let server = home.serve().await;
    let key = succeeds(&mut home.askd(&["root-key", "show"])).await;
    store_an_ask(&server.with_key(key.trim())).await;
}
