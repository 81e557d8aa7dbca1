//! `grants` and `keys`.

use askd_testkit::*;

use crate::desk::{Desk, short};

fn first_word_of_row<'a>(table: &'a str, holding: &str) -> &'a str {
    let row = table.lines().find(|row| row.contains(holding));
    row.unwrap_or_else(|| panic!("no {holding:?} in\n{table}")).split(' ').next().unwrap()
}

#[tokio::test]
async fn a_grant_is_given_listed_shown_and_revoked() {
    let desk = Desk::start().await;
    let request = || shell("make").plus(json!({"binding": {"session": "s-1"}}));
    let ask = desk.agent.ask(request()).await;
    let give = ["approve", short(&ask), "--grant", "session", "--grant-ttl", "2h", "--max-uses", "5"];
    let said = desk.askd(&give).await.success();
    assert!(said.contains("in session \"s-1\"") && said.contains("2 hours, for 5 more uses"), "{said}");
    assert_eq!(desk.agent.ask(request()).await["state"], "approved");

    let list = desk.askd(&["grants"]).await.success();
    let id = first_word_of_row(&list, "session  1/5   1h 59m  shell   make");
    let shown = desk.askd(&["grants", "show", id]).await.success();
    assert!(shown.contains("in session \"s-1\"") && shown.contains("command │ make"), "{shown}");
    assert!(desk.askd(&["grants", "revoke", id]).await.success().contains("2 unconsumed approvals"));
    assert_eq!(desk.agent.ask(request()).await["state"], "pending");
    assert_eq!(desk.askd(&["grants", "list", "--json"]).await.success(), "[]");
    assert_eq!(first_word_of_row(&desk.askd(&["grants", "--all"]).await.success(), "revoked"), id);
}

#[tokio::test]
async fn a_session_grant_needs_a_session() {
    let desk = Desk::start().await;
    let ask = desk.agent.ask(shell("make")).await;
    desk.askd(&["approve", short(&ask), "--grant", "session"]).await.failure("has no session");
    assert_eq!(desk.operator.read(&ask).await["state"], "pending");
}

#[tokio::test]
async fn a_key_is_made_listed_without_its_secret_and_revoked() {
    let desk = Desk::start().await;
    let root = desk.shell_of(&desk.app.root());
    let create = ["keys", "create", "portal", "--role", "operator", "--only", "user=u-7", "--ttl", "2d"];
    let secret = root.run(&create).await.success();
    let portal = desk.app.with_key(&secret);
    portal.get("/v1/asks").await.ok();

    let list = root.run(&["keys"]).await.success();
    assert!(list.contains(r#"1d 23h left  {"user":"u-7"}"#) && !list.contains(&secret), "{list}");
    let mistaken = root.run(&["keys", "revoke", &secret]).await;
    mistaken.failure("not an id");
    assert!(!mistaken.stderr.contains(&secret));
    root.run(&["keys", "revoke", first_word_of_row(&list, "portal")]).await.success();
    portal.get("/v1/asks").await.problem(401, "unauthenticated");
    desk.askd(&["keys"]).await.failure("forbidden");
}

#[tokio::test]
async fn the_root_key_manages_another_workspace() {
    let desk = Desk::start().await;
    let root = desk.shell_of(&desk.app.root());
    let made =
        root.run(&["keys", "create", "lead", "--role", "admin", "--workspace", "blue", "--json"]).await;
    assert_eq!(serde_json::from_str::<Value>(&made.success()).unwrap()["workspace"], "blue");
    let list = root.run(&["keys", "list", "--workspace", "blue"]).await.success();
    let id = first_word_of_row(&list, "lead");
    root.run(&["keys", "revoke", id]).await.failure("no key has an id that ends in");
    root.run(&["keys", "revoke", id, "--workspace", "blue"]).await.success();
}

#[tokio::test]
async fn an_agent_is_suspended_and_resumed() {
    let desk = Desk::start().await;
    desk.agent.ask(shell("make")).await;
    assert_eq!(
        desk.askd(&["suspend", "bot"]).await.success(),
        "Suspended bot, and ended 1 ask and 0 grants."
    );
    desk.agent.post("/v1/asks", shell("make")).await.problem(403, "suspended");
    desk.askd(&["suspend", "nobody"]).await.failure("has that name");
    assert_eq!(desk.askd(&["resume", "bot"]).await.success(), "Resumed bot.");
    desk.agent.ask(shell("make")).await;
}
