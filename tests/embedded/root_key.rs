use askd_testkit::assert_mentions;

use crate::home::Home;
use crate::support::*;

/// Runs `askd root-key ACTION`, which must print one key and nothing else.
async fn root_key(home: &Home, action: &str) -> String {
    let output = succeeds(&mut home.askd(&["root-key", action])).await;
    let key = output.strip_suffix('\n').unwrap();
    assert!(key.starts_with("askd_") && !key.contains(char::is_whitespace), "{output:?}");
    key.to_owned()
}

#[tokio::test]
async fn show_prints_the_key_with_the_server_up_or_down() {
    let home = Home::new();
    let mut server = home.serve().await;
    assert_eq!(Some(root_key(&home, "show").await), server.printed_key());
    terminate(&mut server.process).await;
    assert_eq!(Some(root_key(&home, "show").await), server.printed_key());
}

#[tokio::test]
async fn reset_beside_a_running_server_replaces_the_key_and_leaves_the_database_running() {
    let home = Home::new();
    let server = home.serve().await;
    let (old, postmaster) = (server.printed_root(), home.postmaster());
    assert_eq!(admin_status(&old).await, 200);

    let new = root_key(&home, "reset").await;
    assert_eq!(admin_status(&server.with_key(&new)).await, 200);
    eventually("the old key is refused", async || admin_status(&old).await == 401).await;
    assert_eq!(root_key(&home, "show").await, new);
    assert_eq!(home.postmaster(), postmaster);
}

#[tokio::test]
async fn reset_with_the_server_down_starts_the_database_and_stops_it_again() {
    let home = Home::new();
    let mut first = home.serve().await;
    let old = first.printed_root();
    let ask = store_an_ask(&old).await;
    terminate(&mut first.process).await;

    let new = root_key(&home, "reset").await;
    home.until_database_stops().await;
    assert_eq!(root_key(&home, "show").await, new);
    let second = home.serve().await;
    assert_holds(&second.with_key(&new), &ask).await;
    assert_eq!(admin_status(&second.with_key(&old.secret)).await, 401);
}

#[tokio::test]
async fn commands_at_once_after_kill_9_take_turns_and_leave_nothing_running() {
    let home = Home::new();
    let mut first = home.serve().await;
    let _orphans = Descendants::of(&first.process);
    kill_9(&mut first.process).await;

    for mut reset in [(); 3].map(|()| spawn(&mut home.askd(&["root-key", "reset"]))) {
        assert!(reset.wait().await.success());
    }
    home.until_database_stops().await;
    let server = home.serve().await;
    assert_eq!(admin_status(&server.with_key(&root_key(&home, "show").await)).await, 200);
}

#[tokio::test]
async fn a_command_never_makes_a_database() {
    let home = Home::new();
    let refused = async |command: &[&str]| fails(&mut home.askd(command)).await;
    assert_mentions(&refused(&["root-key", "show"]).await, &[home.data.to_str().unwrap()]);
    assert_mentions(&refused(&["root-key", "reset"]).await, &["no askd data", "askd serve"]);
    assert!(!home.data.exists());

    home.folder("data", 0o700);
    assert_mentions(&refused(&["signing-key", "list"]).await, &["no askd data"]);
    assert_eq!(home.names(), [""; 0]);
}
