//! How the embedded PostgreSQL is set up, seen through its socket.

use std::fs;
use std::process::Command;

use serde_json::json;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{Connection, PgConnection};

use crate::support::{Running, Sandbox, assert_mentions, eventually};

async fn connect(sandbox: &Sandbox) -> PgConnection {
    let options = PgConnectOptions::new_without_pgpass().socket(sandbox.cluster()).port(5432);
    let options = options.username("askd").database("askd").ssl_mode(PgSslMode::Disable);
    PgConnection::connect_with(&options).await.unwrap()
}

#[tokio::test]
async fn the_database_is_durable_and_off_the_network_whatever_its_files_say() {
    let sandbox = Sandbox::new();
    sandbox.serve().process.terminate();
    let unsafe_settings = "fsync = off\nsynchronous_commit = off\nlisten_addresses = 'localhost'\n";
    fs::write(sandbox.cluster().join("postgresql.auto.conf"), unsafe_settings).unwrap();

    let _server = sandbox.serve();
    let mut connection = connect(&sandbox).await;
    for (name, expected) in
        [("fsync", "on"), ("synchronous_commit", "on"), ("listen_addresses", ""), ("server_encoding", "UTF8")]
    {
        let query = sqlx::query_scalar("SELECT current_setting($1)").bind(name);
        let value: String = query.fetch_one(&mut connection).await.unwrap();
        assert_eq!(value, expected, "{name}");
    }
}

#[tokio::test]
async fn postgresqls_log_holds_no_statement_or_parameter_and_is_bounded() {
    let sandbox = Sandbox::new();
    let _server = sandbox.serve();
    let mut connection = connect(&sandbox).await;

    let create = "CREATE TEMPORARY TABLE notes (body text CONSTRAINT always_refused CHECK (false))";
    sqlx::query(create).execute(&mut connection).await.unwrap();
    let insert = sqlx::query("INSERT INTO notes VALUES ($1 || 'secret literal')").bind("secret parameter");
    insert.execute(&mut connection).await.unwrap_err();
    let marker = "DO $$ BEGIN RAISE LOG 'after the error'; END $$";
    sqlx::query(marker).execute(&mut connection).await.unwrap();
    eventually("the error is logged", || sandbox.log().contains("after the error"));
    assert_mentions(&sandbox.log(), &["always_refused"]);
    assert!(!sandbox.log().contains("secret"), "{}", sandbox.log());

    let five_megabytes = "DO $$ BEGIN FOR n IN 1..500 LOOP RAISE LOG '%', repeat('x', 10000); END LOOP; \
                          RAISE LOG 'the flood is over'; END $$";
    sqlx::query(five_megabytes).execute(&mut connection).await.unwrap();
    let read = |name| fs::read_to_string(sandbox.data.join(name)).unwrap_or_default();
    let whole_log = || read("postgres.log.1") + &read("postgres.log");
    eventually("the flood is logged", || whole_log().contains("the flood is over"));
    assert!(whole_log().len() <= 2 << 20);
    assert_eq!(sandbox.names().iter().filter(|name| name.starts_with("postgres.log")).count(), 2);
}

#[test]
fn a_copy_of_the_folder_is_a_restore_and_the_folder_itself_is_not() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.serve();
    let key = server.root().key;
    let ask = server.root().store_an_ask();
    let answer = format!("/v1/asks/{}/answer", ask["id"].as_str().unwrap());
    assert_eq!(server.root().post(&answer, &json!({"decision": "approve"})).0, 200);
    server.process.terminate();

    let state_after = |change: &str| {
        Running::succeeds(Command::new("sh").args(["-c", change]).arg(&sandbox.data));
        let mut server = sandbox.serve();
        let (_, found) = server.api(&key).read(&ask);
        server.process.terminate();
        json!([found["state"], found["cause"]])
    };
    assert_eq!(state_after(r#"mv "$0" "$0.away" && mv "$0.away" "$0""#), json!(["approved", null]));
    // A change time has whole seconds.
    let copy_back = r#"cp -a "$0" "$0.backup" && sleep 1 && cp -a "$0.backup/." "$0""#;
    assert_eq!(state_after(copy_back), json!(["expired", "restored"]));
}
