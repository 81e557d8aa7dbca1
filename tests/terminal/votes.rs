//! Policy and several approvers, as the commands show them.

use askd_testkit::*;

use crate::desk::{Desk, short};

fn pay(amount: u32) -> Value {
    json!({"action": {"name": "pay", "arguments": {"amount": amount}}, "binding": {"user": "alice"}, "editable": true})
}

fn edit(amount: u32) -> Value {
    json!({"decision": "approve", "arguments": {"amount": amount}})
}

/// A payment needs two from finance: the desk's operator, `carol`, and `bob`, who is given back.
async fn team() -> (Desk, Client) {
    let mut desk = Desk::start().await;
    let rules = json!({"rules": [
        {"name": "echoes", "when": "action.name == 'run' && action.arguments.argv[0] == '/bin/echo'", "then": "allow"},
        {"name": "no-shells", "when": "action.name == 'run'", "then": "deny"},
        {"name": "payments", "when": "action.name == 'pay' && action.arguments.amount > 100", "then": "ask",
            "approvals": 2, "groups": ["finance"], "exclude_requester": true},
    ]});
    desk.app.root().call("PUT", "/v1/policy").body(rules.to_string()).await.ok();
    let member = |name| json!({"name": name, "role": "operator", "groups": ["finance"]});
    desk.operator = desk.app.key(member("carol")).await;
    let bob = desk.app.key(member("bob")).await;
    (desk, bob)
}

#[tokio::test]
async fn the_commands_say_who_has_approved_and_who_is_still_needed() {
    let (desk, bob) = team().await;
    let ask = desk.agent.ask(pay(900)).await;
    desk.askd(&["approve", &ask.id, "--grant", "always"]).await.failure("cannot be granted");
    let outsider = desk.shell_of(&desk.app.operator("dan").await);
    outsider.run(&["approve", &ask.id]).await.failure("finance");

    let said = desk.askd(&["approve", short(&ask), "--reason", "Invoice 7"]).await.success();
    let needed = "1 of 2. Needs one more from finance, not alice.";
    assert_eq!(said, format!("Recorded, and {} is still pending. {needed}", short(&ask)));
    assert_mentions(&desk.askd(&["pending"]).await.success(), &["APPROVALS", "1 of 2 from finance"]);
    let shown = desk.askd(&["show", &ask.id]).await.success();
    assert_mentions(
        &shown,
        &["rule \"payments\" of policy version 1", "carol has approved.", needed, "\"Invoice 7\""],
    );

    assert_mentions(
        &desk.shell_of(&bob).run(&["approve", &ask.id, "--reason", "Paid"]).await.success(),
        &["Approved"],
    );
    assert_mentions(
        &desk.askd(&["show", &ask.id]).await.success(),
        &["It was approved by carol and bob.", "\"Paid\""],
    );

    let unclear = desk.agent.ask(pay(0).plus(json!({"action": {"name": "pay"}}))).await;
    assert_mentions(
        &desk.askd(&["show", &unclear.id]).await.success(),
        &["could not be evaluated", "Needs 2 approvals"],
    );
}

#[tokio::test]
async fn someone_elses_edit_is_not_approved_unseen() {
    let (desk, bob) = team().await;
    let ask = desk.agent.ask(pay(900)).await;
    let mut terminal = desk.at_terminal(&[], &["approve", &ask.id]);
    terminal.sees(&["amount: 900", "Approve?"]).await;
    let edited = bob.answer(&ask, edit(9000)).await.ok();
    terminal.press("y\r");
    terminal.sees(&["has been edited since it was shown"]).await;
    assert!(!terminal.finish().await.success());
    desk.askd(&["approve", &ask.id]).await.failure("cannot be approved unseen");
    desk.askd(&["approve", &ask.id, "--digest", ask["digest"].text()]).await.failure("bob has edited it");

    let digest = edited["ask"]["proposed"]["digest"].text();
    assert_mentions(
        &desk.askd(&["show", &ask.id]).await.success(),
        &["arguments │ amount: 9000", "bob changed", digest],
    );
    for _ in 0..2 {
        let said = desk.askd(&["approve", &ask.id, "--digest", digest]).await.success();
        assert_eq!(said, format!("Approved {} as edited", short(&ask)));
    }
}

#[tokio::test]
async fn watch_follows_votes_and_stops_at_an_edit_until_it_is_noticed() {
    let (desk, bob) = team().await;
    let (first, second) = (desk.agent.ask(pay(900)).await, desk.agent.ask(pay(500)).await);
    let watch = desk.at_terminal(&[], &["watch"]);
    watch.sees(&["amount: 900", "Needs 2 approvals", "a approve"]).await;
    bob.approve(&first).await.ok();
    let screen = watch.sees(&["bob has approved. 1 of 2.", "2 pending"]).await;
    assert!(screen.find(&format!("> {}", short(&first))).unwrap() < screen.find(short(&second)).unwrap());

    bob.answer(&first, edit(9000)).await.ok();
    watch.sees(&["bob changed the action while it was open", "Enter read it again"]).await;
    watch.press("a\r");
    watch.sees(&["arguments │ amount: 9000", "a approve"]).await;
    assert_eq!(desk.operator.read(&first).await["state"], "pending");
    watch.press("a");
    watch.sees(&["as edited", "arguments │ amount: 500", "a approve"]).await;
    assert_eq!(desk.operator.read(&first).await["answer"]["arguments"]["amount"], 9000);

    watch.press("a");
    let screen = watch.sees(&["Recorded", "1 pending", "carol has approved.", "d deny"]).await;
    assert!(!screen.contains("a approve"), "{screen}");
}

#[tokio::test]
async fn watch_lets_a_person_approve_again_once_the_count_has_started_again() {
    let (desk, bob) = team().await;
    let ask = desk.agent.ask(pay(900)).await;
    let watch = desk.at_terminal(&[], &["watch"]);
    watch.sees(&["amount: 900", "a approve"]).await;
    watch.press("a");
    watch.sees(&["Recorded", "carol has approved.", "d deny"]).await;

    let seen = bob.answer(&ask, edit(9000)).await.ok()["ask"]["proposed"]["digest"].clone();
    watch.sees(&["amount: 9000", "Enter read it again"]).await;
    watch.press("\r");
    watch.sees(&["bob has approved.", "a approve"]).await;
    bob.answer(&ask, edit(900).plus(json!({"digest": seen}))).await.ok();
    watch.sees(&["Enter read it again"]).await;
    watch.press("\r");
    watch.sees(&["bob has approved.", "a approve"]).await;
    watch.press("a");
    watch.sees(&["Nothing is pending"]).await;
    assert_eq!(desk.operator.read(&ask).await["state"], "approved");
}

#[tokio::test]
async fn watch_names_every_approver_of_the_open_ask() {
    let (desk, bob) = team().await;
    let ask = desk.agent.ask(pay(900)).await;
    bob.approve(&ask).await.ok();
    let watch = desk.at_terminal(&[], &["watch"]);
    watch.sees(&["bob has approved. 1 of 2."]).await;
    desk.operator.approve(&ask).await.ok();
    watch.sees(&["was approved by bob and carol"]).await;
}

#[tokio::test]
async fn watch_does_not_leave_an_edit_beneath_the_approval_of_another() {
    let (desk, bob) = team().await;
    let ask = desk.agent.ask(pay(900)).await;
    let seen = bob.answer(&ask, edit(9000)).await.ok()["ask"]["proposed"]["digest"].clone();
    let watch = desk.at_terminal(&[], &["watch"]);
    watch.sees(&["amount: 9000"]).await;
    bob.answer(&ask, edit(75).plus(json!({"digest": seen}))).await.ok();
    let screen = watch.sees(&["was approved, after an edit, by bob", "\"amount\": 75"]).await;
    assert!(!screen.contains("amount: 9000"), "{screen}");
}

#[tokio::test]
async fn show_and_watch_put_an_approved_edit_first_and_the_original_below() {
    let (desk, bob) = team().await;
    let ask = desk.agent.ask(pay(90)).await;
    let watch = desk.at_terminal(&[], &["watch"]);
    watch.sees(&["amount: 90"]).await;
    let approved = bob.answer(&ask, edit(45)).await.ok();
    let watched = watch.sees(&["was approved", "amount: 45"]).await;
    let shown = desk.askd(&["show", &ask.id]).await.success();
    for text in [&watched, &shown] {
        let (edited, original) = (text.find("amount: 45"), text.find("\"amount\": 90"));
        assert!(edited.is_some() && edited < original, "{text}");
    }
    assert!(shown.contains(approved["ask"]["answer"]["digest"].text()), "{shown}");
}

#[tokio::test]
async fn run_waits_for_nobody_when_a_rule_decides() {
    let (desk, _) = team().await;
    let shell = desk.shell_of(&desk.agent);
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
