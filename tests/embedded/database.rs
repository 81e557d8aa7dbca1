//! How the embedded PostgreSQL is set up, seen through its socket.

use std::fs;
use std::process::Command;

use askd_testkit::{assert_mentions, json};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{Connection as _, PgConnection};

use crate::home::Home;
use crate::support::*;

pub async fn connect(home: &Home) -> PgConnection {
    let options = PgConnectOptions::new_without_pgpass().socket(home.cluster()).port(5432);
    let options = options.username("askd").database("askd").ssl_mode(PgSslMode::Disable);
    PgConnection::connect_with(&options).await.unwrap()
}

#[tokio::test]
async fn the_database_is_durable_and_off_the_network_whatever_its_files_say() {
    let home = Home::new();
    terminate(&mut home.serve().await.process).await;
    let unsafe_settings = "fsync = off\nsynchronous_commit = off\nlisten_addresses = 'localhost'\n";
    fs::write(home.cluster().join("postgresql.auto.conf"), unsafe_settings).unwrap();

    let _server = home.serve().await;
    let mut connection = connect(&home).await;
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
    let home = Home::new();
    let _server = home.serve().await;
    let mut connection = connect(&home).await;

    let create = "CREATE TEMPORARY TABLE notes (body text CONSTRAINT always_refused CHECK (false))";
    sqlx::query(create).execute(&mut connection).await.unwrap();
    let insert = sqlx::query("INSERT INTO notes VALUES ($1 || 'secret literal')").bind("secret parameter");
    insert.execute(&mut connection).await.unwrap_err();
    let marker = "DO $$ BEGIN RAISE LOG 'after the error'; END $$";
    sqlx::query(marker).execute(&mut connection).await.unwrap();
    eventually("the error is logged", async || home.log().contains("after the error")).await;
    assert_mentions(&home.log(), &["always_refused"]);
    assert!(!home.log().contains("secret"), "{}", home.log());

    let five_megabytes = "DO $$ BEGIN FOR n IN 1..500 LOOP RAISE LOG '%', repeat('x', 10000); END LOOP; \
                          RAISE LOG 'the flood is over'; END $$";
    sqlx::query(five_megabytes).execute(&mut connection).await.unwrap();
    let read = |name| fs::read_to_string(home.data.join(name)).unwrap_or_default();
    let whole_log = || read("postgres.log.1") + &read("postgres.log");
    eventually("the flood is logged", async || whole_log().contains("the flood is over")).await;
    assert!(whole_log().len() <= 2 << 20);
    assert_eq!(home.names().iter().filter(|name| name.starts_with("postgres.log")).count(), 2);
}

#[tokio::test]
async fn a_copy_of_the_folder_is_a_restore_and_the_folder_itself_is_not() {
    let home = Home::new();
    let mut server = home.serve().await;
    let key = server.printed_root().secret;
    let ask = store_an_ask(&server.printed_root()).await;
    server.printed_root().approve(&ask).await.ok();
    terminate(&mut server.process).await;

    let state_after = async |change: &str| {
        succeeds(Command::new("sh").args(["-c", change]).arg(&home.data)).await;
        let mut server = home.serve().await;
        let found = server.with_key(&key).read(&ask).await;
        terminate(&mut server.process).await;
        json!([found["state"], found["cause"]])
    };
    assert_eq!(state_after(r#"mv "$0" "$0.away" && mv "$0.away" "$0""#).await, json!(["approved", null]));
    // A file's change time is in whole seconds, so the copy back has to wait for the next one.
    let copy_back = r#"cp -a "$0" "$0.backup" && sleep 1 && cp -a "$0.backup/." "$0""#;
    assert_eq!(state_after(copy_back).await, json!(["expired", "restored"]));
}
