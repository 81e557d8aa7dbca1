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

fn in_shop(command: &str) -> Value {
    shell(command).plus(json!({"binding": {"session": "s-1", "cwd": "/srv/shop"}}))
}

#[tokio::test]
async fn a_wider_grant_is_chosen_by_its_number_in_show() {
    let ctx = Context::start().await;
    let ask = ctx.agent.ask(in_shop("cargo test cart")).await;
    let shown = ctx.askd(&["show", short(&ask)]).await.success();
    assert!(shown.contains("2. run commands that start with \"cargo test\""), "{shown}");
    ctx.askd(&["approve", short(&ask), "--grant", "always", "--covers", "3"]).await.failure("number 3");
    ctx.askd(&["approve", short(&ask), "--grant", "always", "--covers", "2"]).await.success();
    assert_eq!(ctx.agent.ask(in_shop("cargo test checkout")).await["state"], "approved");
    assert_eq!(ctx.agent.ask(in_shop("cargo publish")).await["state"], "pending");
}

#[tokio::test]
async fn a_repeat_shows_who_denied_it_and_a_denial_can_stand_for_the_session() {
    let ctx = Context::start().await;
    let first = ctx.agent.ask(in_shop("git push")).await;
    ctx.askd(&["deny", short(&first), "--reason", "Open a pull request."]).await.success();
    let second = ctx.agent.ask(in_shop("git push")).await;
    let shown = ctx.askd(&["show", short(&second)]).await.success();
    assert!(shown.contains("ops") && shown.contains("Open a pull request."), "{shown}");
    ctx.askd(&["deny", short(&second), "--for-session"]).await.success();
    assert_eq!(ctx.agent.ask(in_shop("git push")).await["state"], "denied");
}

#[tokio::test]
async fn what_suggest_prints_can_be_applied() {
    let ctx = Context::start().await;
    for name in ["cart", "checkout", "search"] {
        ctx.operator.approve(&ctx.agent.ask(in_shop(&format!("cargo test {name}"))).await).await.ok();
    }
    let admin = ctx.env_of(&ctx.app.root());
    let rules = admin.run(&["policy", "suggest"]).await.stdout;
    assert!(rules.contains("saved 3 prompts"), "{rules}");
    admin.run(&["policy", "apply", &Sandbox::file(rules)]).await.success();
    assert_eq!(ctx.agent.ask(in_shop("cargo test tax")).await["state"], "approved");
    assert_eq!(ctx.agent.ask(in_shop("cargo run")).await["state"], "pending");
}
