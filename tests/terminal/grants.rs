//! `grants`.

use askd_testkit::*;

use crate::context::{Context, first_word_of_row, short};

#[tokio::test]
async fn a_grant_is_given_listed_shown_and_revoked() {
    let ctx = Context::start().await;
    let request = || shell("make").plus(json!({"binding": {"session": "s-1"}}));
    let ask = ctx.agent.ask(request()).await;
    let give = ["approve", short(&ask), "--grant", "session", "--grant-ttl", "2h", "--max-uses", "5"];
    let said = ctx.askd(&give).await.success();
    assert!(said.contains("in session \"s-1\"") && said.contains("2 hours, for 5 more uses"), "{said}");
    assert_eq!(ctx.agent.ask(request()).await["state"], "approved");

    let list = ctx.askd(&["grants"]).await.success();
    let id = first_word_of_row(&list, "session  1/5   1h 59m  shell   make");
    let shown = ctx.askd(&["grants", "show", id]).await.success();
    assert!(shown.contains("in session \"s-1\"") && shown.contains("command │ make"), "{shown}");
    assert!(ctx.askd(&["grants", "revoke", id]).await.success().contains("2 unconsumed approvals"));
    assert_eq!(ctx.agent.ask(request()).await["state"], "pending");
    assert_eq!(ctx.askd(&["grants", "list", "--json"]).await.success(), "[]");
    assert_eq!(first_word_of_row(&ctx.askd(&["grants", "--all"]).await.success(), "revoked"), id);
}

#[tokio::test]
async fn a_session_grant_needs_a_session() {
    let ctx = Context::start().await;
    let ask = ctx.agent.ask(shell("make")).await;
    ctx.askd(&["approve", short(&ask), "--grant", "session"]).await.failure("has no session");
    assert_eq!(ctx.operator.read(&ask).await["state"], "pending");
}
