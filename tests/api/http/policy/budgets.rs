//! A rule's `limit`.

use askd_testkit::*;

use super::{put, refund, rule};
use crate::fixtures::*;

fn limited(limit: Value) -> Value {
    rule("small", "true", "allow").plus(json!({"limit": limit}))
}

fn per_user(max: Value, per: &str) -> Value {
    limited(json!({"max": max, "per": per, "sum": "action.arguments.amount", "by": "binding.user"}))
}

#[tokio::test]
async fn of_50_simultaneous_refunds_of_40_over_two_replicas_exactly_12_are_approved() {
    let app = TestApp::start().await;
    let (other, (agent, operator)) = (app.replica().await, app.pair().await);
    put(&app.root(), &[per_user(json!(500), "24h")]).await.ok();
    let agents = [agent.clone(), agent.on(&other)];
    let replies = all((0..50).map(|index| agents[index % 2].post("/v1/asks", refund("40")))).await;
    let (approved, pending): (Vec<_>, Vec<_>) =
        replies.into_iter().map(Reply::created).partition(|ask| ask["state"] == "approved");
    assert_eq!((approved.len(), pending.len()), (12, 38));
    assert_eq!(
        pending[0]["why"],
        r#"The rule "small" has 20 of its 500 per 24h left for "ada", and this ask needs 40."#
    );
    assert_has(
        &pending[0]["route"],
        json!({"rule": "small", "then": "ask", "approvals": 1, "over_limit": true}),
    );

    let over = Ask::new(pending[0].clone());
    operator.answer(&over, approve_always()).await.invalid("/grant");
    operator.approve(&over).await.ok();
    assert_eq!(agent.ask(refund("40").replace("ada", "bob")).await["state"], "approved");

    // Neither another version of the policy nor a restart refills the budget.
    put(&app.root(), &[rule("other", "false", "deny"), per_user(json!(510), "48h")]).await.ok();
    let restarted = app.replica().await;
    assert_eq!(agent.on(&restarted).ask(refund("40")).await["state"], "pending");
    let last = agent.ask(refund("30")).await;
    assert_has(
        &last.json,
        json!({"state": "approved", "why": r#"The rule "small" has 0 of its 510 per 48h left for "ada"."#}),
    );
}

#[tokio::test]
async fn sums_are_exact_and_a_bad_amount_makes_the_rule_fail() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    put(&app.root(), &[per_user(json!(0.3), "1h")]).await.ok();
    for amount in ["-0.1", "null", "\"0.1\"", "1e-30", "1e40", "0.1000000000000000000001"] {
        let ask = agent.ask(refund(amount)).await;
        assert!(ask["state"] == "pending" && ask["route"]["error"].is_string(), "{amount}: {}", ask.json);
    }
    for (amount, state) in [("0.1", "approved"), ("0", "approved"), ("0.2", "approved"), ("1e-18", "pending")]
    {
        let ask = agent.ask(refund(amount)).await;
        assert_eq!((&ask["state"], &ask["route"]["error"]), (&json!(state), &Value::Null), "{amount}");
    }
}

#[tokio::test]
async fn a_retry_is_counted_once_and_the_window_rolls() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let finance = rule("finance", "true", "ask").plus(json!({"groups": ["finance"]}));
    put(&app.root(), &[limited(json!({"max": 2, "per": "1h"})), finance]).await.ok();
    let first = refund("1");
    agent.ask(&first).await;
    agent.post("/v1/asks", &first).await.ok();
    assert_eq!(agent.ask(refund("1")).await["state"], "approved");
    assert_has(&agent.ask(refund("1")).await["route"], json!({"over_limit": true, "groups": ["finance"]}));

    put(&app.root(), &[limited(json!({"max": 2, "per": "1s"}))]).await.ok();
    eventually("the window to roll", async || agent.ask(refund("1")).await["state"] == "approved").await;
}
