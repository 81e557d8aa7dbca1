//! `grants`.

use askd_testkit::*;

use crate::desk::{Desk, first_word_of_row, short};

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
