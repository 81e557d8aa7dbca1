//! Policy and several approvers, as the commands show them.

use askd_testkit::*;

use crate::context::{Context, short};

fn pay(amount: u32) -> Value {
    json!({"action": {"name": "pay", "arguments": {"amount": amount}}, "binding": {"user": "alice"}, "editable": true})
}

fn edit(amount: u32) -> Value {
    json!({"decision": "approve", "arguments": {"amount": amount}})
}

/// Sets a policy under which a payment needs two approvers from finance. `carol` is the context's operator, and `bob`
/// is returned.
async fn team() -> (Context, Client) {
    let mut ctx = Context::start().await;
    let rules = json!({"rules": [
        {"name": "echoes", "when": "action.name == 'run' && action.arguments.argv[0] == '/bin/echo'", "then": "allow"},
        {"name": "no-shells", "when": "action.name == 'run'", "then": "deny"},
        {"name": "payments", "when": "action.name == 'pay' && action.arguments.amount > 100", "then": "ask",
            "approvals": 2, "groups": ["finance"], "exclude_requester": true},
    ]});
    ctx.app.root().call("PUT", "/v1/policy").body(rules.to_string()).await.ok();
    let member = |name| json!({"name": name, "role": "operator", "groups": ["finance"]});
    ctx.operator = ctx.app.key(member("carol")).await;
    let bob = ctx.app.key(member("bob")).await;
    (ctx, bob)
}

#[tokio::test]
async fn the_commands_say_who_has_approved_and_who_is_still_needed() {
    let (ctx, bob) = team().await;
    let ask = ctx.agent.ask(pay(900)).await;
    ctx.askd(&["approve", &ask.id, "--grant", "always"]).await.failure("cannot be granted");
    let outsider = ctx.env_of(&ctx.app.operator("dan").await);
    outsider.run(&["approve", &ask.id]).await.failure("finance");

    let said = ctx.askd(&["approve", short(&ask), "--reason", "Invoice 7"]).await.success();
    let needed = "1 of 2. Needs one more from finance, not alice.";
    assert_eq!(said, format!("Recorded, and {} is still pending. {needed}", short(&ask)));
    assert_mentions(&ctx.askd(&["pending", "--all"]).await.success(), &["APPROVALS", "1 of 2 from finance"]);
    let shown = ctx.askd(&["show", &ask.id]).await.success();
    assert_mentions(
        &shown,
        &["rule \"payments\" of policy version 1", "carol has approved.", needed, "\"Invoice 7\""],
    );

    assert_mentions(
        &ctx.env_of(&bob).run(&["approve", &ask.id, "--reason", "Paid"]).await.success(),
        &["Approved"],
    );
    assert_mentions(
        &ctx.askd(&["show", &ask.id]).await.success(),
        &["It was approved by carol and bob.", "\"Paid\""],
    );

    let unclear = ctx.agent.ask(pay(0).plus(json!({"action": {"name": "pay"}}))).await;
    assert_mentions(
        &ctx.askd(&["show", &unclear.id]).await.success(),
        &["could not be evaluated", "Needs 2 approvals"],
    );
}

#[tokio::test]
async fn someone_elses_edit_is_not_approved_unseen() {
    let (ctx, bob) = team().await;
    let ask = ctx.agent.ask(pay(900)).await;
    let mut terminal = ctx.at_terminal(&[], &["approve", &ask.id]);
    terminal.until_shows(&["amount: 900", "Approve?"]).await;
    let edited = bob.answer(&ask, edit(9000)).await.ok();
    terminal.press("y\r");
    terminal.until_shows(&["has been edited since it was shown"]).await;
    assert!(!terminal.finish().await.success());
    ctx.askd(&["approve", &ask.id]).await.failure("cannot be approved unseen");
    ctx.askd(&["approve", &ask.id, "--digest", ask["digest"].text()]).await.failure("bob has edited it");

    let digest = edited["ask"]["proposed"]["digest"].text();
    assert_mentions(
        &ctx.askd(&["show", &ask.id]).await.success(),
        &["arguments │ amount: 9000", "bob changed", digest],
    );
    for _ in 0..2 {
        let said = ctx.askd(&["approve", &ask.id, "--digest", digest]).await.success();
        assert_eq!(said, format!("Approved {} as edited", short(&ask)));
    }
}

#[tokio::test]
async fn watch_follows_votes_and_stops_at_an_edit_until_it_is_noticed() {
    let (ctx, bob) = team().await;
    let (first, second) = (ctx.agent.ask(pay(900)).await, ctx.agent.ask(pay(500)).await);
    let watch = ctx.at_terminal(&[], &["watch"]);
    watch.until_shows(&["amount: 900", "Needs 2 approvals", "a approve"]).await;
    bob.approve(&first).await.ok();
    let screen = watch.until_shows(&["bob has approved. 1 of 2.", "2 pending"]).await;
    assert!(screen.find(&format!("> {}", short(&first))).unwrap() < screen.find(short(&second)).unwrap());

    bob.answer(&first, edit(9000)).await.ok();
    watch.until_shows(&["bob changed the action while it was open", "Enter read it again"]).await;
    watch.press("a\r");
    watch.until_shows(&["arguments │ amount: 9000", "a approve"]).await;
    assert_eq!(ctx.operator.read(&first).await["state"], "pending");
    watch.press("a");
    watch.until_shows(&["as edited", "arguments │ amount: 500", "a approve"]).await;
    assert_eq!(ctx.operator.read(&first).await["answer"]["arguments"]["amount"], 9000);

    watch.press("a");
    let screen = watch.until_shows(&["Recorded", "1 pending", "carol has approved.", "d deny"]).await;
    assert!(!screen.contains("a approve"), "{screen}");
}

#[tokio::test]
async fn watch_lets_a_person_approve_again_once_the_count_has_started_again() {
    let (ctx, bob) = team().await;
    let ask = ctx.agent.ask(pay(900)).await;
    let watch = ctx.at_terminal(&[], &["watch"]);
    watch.until_shows(&["amount: 900", "a approve"]).await;
    watch.press("a");
    watch.until_shows(&["Recorded", "carol has approved.", "d deny"]).await;

    let seen = bob.answer(&ask, edit(9000)).await.ok()["ask"]["proposed"]["digest"].clone();
    watch.until_shows(&["amount: 9000", "Enter read it again"]).await;
    watch.press("\r");
    watch.until_shows(&["bob has approved.", "a approve"]).await;
    bob.answer(&ask, edit(900).plus(json!({"digest": seen}))).await.ok();
    watch.until_shows(&["Enter read it again"]).await;
    watch.press("\r");
    watch.until_shows(&["bob has approved.", "a approve"]).await;
    watch.press("a");
    watch.until_shows(&["Nothing is pending"]).await;
    assert_eq!(ctx.operator.read(&ask).await["state"], "approved");
}

#[tokio::test]
async fn watch_names_every_approver_of_the_open_ask() {
    let (ctx, bob) = team().await;
    let ask = ctx.agent.ask(pay(900)).await;
    bob.approve(&ask).await.ok();
    let watch = ctx.at_terminal(&[], &["watch"]);
    watch.until_shows(&["bob has approved. 1 of 2."]).await;
    ctx.operator.approve(&ask).await.ok();
    watch.until_shows(&["was approved by bob and carol"]).await;
}

#[tokio::test]
async fn watch_does_not_leave_an_edit_beneath_the_approval_of_another() {
    let (ctx, bob) = team().await;
    let ask = ctx.agent.ask(pay(900)).await;
    let seen = bob.answer(&ask, edit(9000)).await.ok()["ask"]["proposed"]["digest"].clone();
    let watch = ctx.at_terminal(&[], &["watch"]);
    watch.until_shows(&["amount: 9000"]).await;
    bob.answer(&ask, edit(75).plus(json!({"digest": seen}))).await.ok();
    let screen = watch.until_shows(&["was approved, after an edit, by bob", "\"amount\": 75"]).await;
    assert!(!screen.contains("amount: 9000"), "{screen}");
}

#[tokio::test]
async fn show_and_watch_put_an_approved_edit_first_and_the_original_below() {
    let (ctx, bob) = team().await;
    let ask = ctx.agent.ask(pay(90)).await;
    let watch = ctx.at_terminal(&[], &["watch"]);
    watch.until_shows(&["amount: 90"]).await;
    let approved = bob.answer(&ask, edit(45)).await.ok();
    let watched = watch.until_shows(&["was approved", "amount: 45"]).await;
    let shown = ctx.askd(&["show", &ask.id]).await.success();
    for text in [&watched, &shown] {
        let (edited, original) = (text.find("amount: 45"), text.find("\"amount\": 90"));
        assert!(edited.is_some() && edited < original, "{text}");
    }
    assert!(shown.contains(approved["ask"]["answer"]["digest"].text()), "{shown}");
}

#[tokio::test]
async fn run_waits_for_nobody_when_a_rule_decides() {
    let (ctx, _) = team().await;
    let shell = ctx.env_of(&ctx.agent);
    let allowed = shell.run(&["run", "--", "/bin/echo", "hello"]).await;
    assert_eq!(
        (allowed.success().as_str(), allowed.stderr.trim()),
        ("hello", "askd: approved by policy:echoes")
    );

    let denied = shell.run(&["run", "--", "/bin/sh", "-c", "echo ran"]).await;
    denied.failure("denied by policy:no-shells");
    assert_eq!((denied.status.code(), denied.stdout.as_str()), (Some(122), ""));
    assert!(!denied.stderr.contains("waiting"), "{}", denied.stderr);
}
