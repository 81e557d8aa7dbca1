use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;

use askd_testkit::{Process, assert_mentions, json, ps};

use crate::home::Home;
use crate::support::*;

#[tokio::test]
async fn the_first_start_prints_the_key_the_address_and_what_to_do_next() {
    let home = Home::new();
    let mut server = home.serve().await;
    assert_eq!(admin_status(&server.printed_root()).await, 200);
    succeeds(&mut home.askd(&["health", "--url", &server.url()])).await;
    terminate(&mut server.process).await;

    let (key, stdout) = (server.printed_key().unwrap(), server.process.stdout());
    let (before, after) = stdout.split_once("askd is listening on http://127.0.0.1:").unwrap();
    assert_mentions(before, &["Root key: askd_"]);
    assert_mentions(after, &["/v1/"]);
    assert!(!server.process.stderr().contains(&key) && !home.log().contains(&key));
}

#[tokio::test]
async fn a_restart_keeps_the_data_and_does_not_print_the_key_again() {
    let home = Home::new();
    let mut first = home.serve().await;
    let root = first.printed_root();
    let ask = store_an_ask(&root).await;
    let signing_keys = first.jwks().await;
    terminate(&mut first.process).await;

    let second = home.serve().await;
    assert!(!second.process.stdout().contains(&root.secret));
    let root = second.with_key(&root.secret);
    assert_holds(&root, &ask).await;
    assert_eq!(second.jwks().await, signing_keys);
}

#[tokio::test]
async fn the_database_is_unprivileged_and_cannot_replace_the_root_key() {
    let home = Home::new();
    let _server = home.serve().await;
    let postmaster = ps::find(home.postmaster().unwrap()).unwrap();
    assert_ne!(postmaster.uid, 0);

    let owner_and_mode = |name: &str| {
        let metadata = fs::metadata(home.data.join(name)).unwrap();
        (metadata.uid(), metadata.mode() & 0o777)
    };
    assert_eq!(owner_and_mode("postgres"), (postmaster.uid, 0o700));
    assert_eq!(owner_and_mode("root.key"), (home.uid(), 0o600));
    let (owner, mode) = owner_and_mode(".");
    assert_eq!((owner, mode & 0o066), (home.uid(), 0));
}

#[tokio::test]
async fn an_ordinary_user_keeps_data_in_the_xdg_data_folder() {
    let mut home = Home::unprivileged();
    home.data = home.path(".local/share/askd");
    let mut first = serve(home.askd(&["serve"]).env_remove("ASKD_DATA_DIR")).await;
    let root = first.printed_root();
    let ask = store_an_ask(&root).await;
    assert_eq!(ps::find(home.postmaster().unwrap()).unwrap().uid, home.uid());
    terminate(&mut first.process).await;

    fs::rename(home.path(".local/share"), home.path("moved")).unwrap();
    let mut command = home.askd(&["serve"]);
    let second = serve(command.env_remove("ASKD_DATA_DIR").env("XDG_DATA_HOME", home.path("moved"))).await;
    assert_holds(&second.with_key(&root.secret), &ask).await;
}

#[tokio::test]
async fn a_second_askd_on_the_same_folder_is_refused_and_disturbs_nothing() {
    let home = Home::new();
    let first = home.serve().await;
    let postmaster = home.postmaster();
    assert_mentions(
        &home.refusal().await,
        &["already using", &first.process.pid().to_string(), "--data-dir"],
    );
    assert_eq!(home.postmaster(), postmaster);
    store_an_ask(&first.printed_root()).await;
}

#[tokio::test]
async fn of_two_first_starts_at_once_exactly_one_serves() {
    let home = Home::new();
    let mut both = [(); 2].map(|()| spawn(&mut home.askd(&["serve"])));
    eventually("one gives way", async || !both.iter_mut().all(Process::is_running)).await;
    let [first, second] = &mut both;
    let (winner, loser) = if first.is_running() { (first, second) } else { (second, first) };
    assert_mentions(&loser.finish().await.stderr, &["already using"]);
    eventually("the other listens", async || winner.stdout().contains("askd is listening")).await;
}

#[tokio::test]
async fn variables_meant_for_another_postgresql_have_no_effect() {
    let home = Home::new();
    let elsewhere = home.folder("elsewhere", 0o755);
    let mut command = home.askd(&["serve"]);
    command.env("PGHOST", &elsewhere).env("PGDATA", &elsewhere).envs([
        ("PGPORT", "6543"),
        ("PGUSER", "someone"),
        ("PGPASSWORD", "something"),
        ("PGDATABASE", "other"),
        ("PGSSLMODE", "verify-full"),
        ("PGCLIENTENCODING", "LATIN1"),
        ("PGOPTIONS", "-c default_transaction_read_only=on -c search_path=other -c statement_timeout=1"),
        ("LC_ALL", "xx_XX.UTF-8"),
    ]);
    let server = serve(&mut command).await;
    let request = json!({"action": {"name": "deploy"}, "title": "Déployer 本番"});
    let ask = new_agent(&server.printed_root()).await.ask(&request).await;
    assert_eq!(ask["title"], request["title"]);
    assert_holds(&server.printed_root(), &ask).await;
    assert_eq!(fs::read_dir(elsewhere).unwrap().count(), 0);
}

#[tokio::test]
async fn an_unreachable_database_url_never_falls_back_to_the_embedded_database() {
    let home = Home::new();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let no_socket = home.folder("no-socket", 0o755);
    for url in [
        format!("postgres://askd:hunter2@{}/askd", silent.local_addr().unwrap()),
        format!("postgres:///askd?host={}&user=askd&password=hunter2", no_socket.display()),
    ] {
        let mut command = home.askd(&["serve"]);
        let error = fails(command.env("DATABASE_URL", url).env("ASKD_DATABASE_WAIT_SECONDS", "1")).await;
        assert_mentions(&error.to_lowercase(), &["database"]);
        assert!(!error.contains("hunter2"), "{error}");
        assert!(!home.data.exists());
    }
}

#[tokio::test]
async fn a_port_in_use_stops_the_start_and_leaves_no_database_running() {
    let home = Home::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    assert_mentions(&fails(home.askd(&["serve"]).env("ASKD_LISTEN", &address)).await, &[&address]);
    assert_eq!(home.postmaster(), None);
    let server = home.serve().await;
    assert_eq!(
        admin_status(&server.printed_root()).await,
        200,
        "the root key was not lost with the failed start"
    );
}
