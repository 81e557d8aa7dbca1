//! Policy and several approvers, from Slack.

use super::*;

async fn start_with_policy() -> (Slack, TestApp, Client, [Client; 2]) {
    let (slack, app, agent, _) = start().await;
    let rules = json!([
        {"name": "reads", "when": "action.name == 'read'", "then": "allow"},
        {"name": "drops", "when": "action.name == 'drop'", "then": "deny"},
        {"name": "pay", "when": "action.name == 'pay'", "then": "ask", "approvals": 2, "groups": ["finance"], "exclude_requester": true},
    ]);
    app.root().call("PUT", "/v1/policy").body(json!({"rules": rules}).to_string()).await.ok();
    let member = |name: &str| json!({"name": name, "role": "operator", "groups": ["finance"]});
    let finance = [app.key(member("bob")).await, app.key(member("carol")).await];
    (slack, app, agent, finance)
}

fn payment(user: &str) -> Value {
    json!({"action": {"name": "pay", "arguments": {"amount": 900}}, "binding": {"user": user}, "editable": true})
}

#[tokio::test]
async fn what_a_rule_answers_is_neither_posted_nor_looked_up() {
    let (slack, app, agent, _) = start_with_policy().await;
    for (name, state) in [("read", "approved"), ("drop", "denied")] {
        assert_eq!(agent.ask(json!({"action": {"name": name}})).await["state"], state);
    }
    catch_up(&slack, &agent).await;
    assert_eq!(slack.calls("chat.postMessage"), 1);
    // Each delivery costs queries.
    app.until_metric(r#"askd_deliveries_total{sink="slack",result="delivered"}"#, 1).await;
}

#[tokio::test]
async fn presses_are_votes_under_the_rule_and_the_message_keeps_count() {
    let (slack, _app, agent, [bob, _]) = start_with_policy().await;
    let ask = agent.ask(payment("dan")).await;
    let message = slack.until_shown(&ask, "\"pay\"").await;
    assert!(message.text().contains("finance"), "{}", message.text());
    for label in ["Approve", "Deny"] {
        slack.refused(message.press(ALICE, label), "finance").await;
    }

    slack.send(message.press(BOB, "Approve")).await;
    assert_eq!(slack.until_shown(&ask, "1 of 2").await.buttons(), ["Approve", "Deny"]);
    slack.refused(message.press(BOB, "Approve"), "already").await;
    assert_eq!(bob.approve(&ask).await.ok()["ask"]["state"], "pending");
    slack.send(message.press(CAROL, "Approve")).await;
    slack.until_shown(&ask, "Approved by bob and carol.").await;

    let own = agent.ask(payment("bob")).await;
    slack.refused(slack.until_posted(&own).await.press(BOB, "Approve"), "made for you").await;
    assert_eq!(agent.read(&own).await["votes"], json!([]));
}

#[tokio::test]
async fn after_an_edit_only_the_redrawn_message_approves() {
    let (slack, _app, agent, [bob, _]) = start_with_policy().await;
    let ask = agent.ask(payment("dan")).await;
    let before = slack.until_shown(&ask, "amount: 900").await;
    bob.answer(&ask, json!({"decision": "approve", "arguments": {"amount": 90}})).await.ok();
    let after = slack.until_shown(&ask, "edited by bob.").await;
    assert!(
        after.text().contains("amount: 90\n") && !after.text().contains("amount: 900"),
        "{}",
        after.text()
    );

    slack.refused(before.press(CAROL, "Approve"), "has been edited").await;
    slack.send(after.press(CAROL, "Approve")).await;
    assert!(
        slack
            .until_shown(&ask, "Edited by bob, and approved by bob and carol.")
            .await
            .text()
            .contains("amount: 90\n")
    );
    agent.consume_with(&ask, json!({"action": {"name": "pay", "arguments": {"amount": 90}}})).await.ok();
}

#[tokio::test]
async fn an_edit_that_is_too_long_takes_the_approve_button_away() {
    let (slack, _app, agent, [bob, _]) = start_with_policy().await;
    let ask = agent.ask(payment("dan")).await;
    slack.until_posted(&ask).await;
    bob.answer(&ask, json!({"decision": "approve", "arguments": {"memo": "x".repeat(4_000)}})).await.ok();
    assert_eq!(slack.until_shown(&ask, "too long").await.buttons(), ["Deny"]);
}

#[tokio::test]
async fn an_ask_that_a_grant_approves_says_so_in_the_inboxs_words() {
    let (slack, _app, agent, alice) = start().await;
    let (first, second) = (agent.ask(shell("make")).await, agent.ask(shell("make")).await);
    slack.until_posted(&second).await;
    alice.answer(&first, json!({"decision": "approve", "grant": {"scope": "always"}})).await.ok();
    slack.until_shown(&first, "Approved by alice.").await;
    slack.until_shown(&second, "Approved under a grant given by alice.").await;
}

#[tokio::test]
async fn an_ask_that_expires_with_a_vote_says_so_in_the_inboxs_words() {
    let (slack, _app, agent, [bob, _]) = start_with_policy().await;
    // An ask that expires before its turn is never posted, so a slow machine needs a longer one.
    for ttl in [2, 8, 25] {
        let ask = agent.ask(payment("dan").plus(json!({"ttl_seconds": ttl}))).await;
        let has_vote = bob.approve(&ask).await.status == 200;
        catch_up(&slack, &agent).await;
        if has_vote && !slack.messages_about(&ask).is_empty() {
            slack.until_shown(&ask, "Too few approved in time, so it has expired.").await;
            return;
        }
    }
    panic!("no short-lived ask was posted");
}
