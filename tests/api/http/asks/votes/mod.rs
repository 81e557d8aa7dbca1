//! Several approvers, and what else a route does to an ask.

mod changes;
mod counting;
mod edits;
mod follow_ups;
mod groups;
mod policy;
mod storage;

use askd_testkit::*;

use crate::fixtures::{approve_with, change, person, set_policy};

/// `ann` and `bo` are in finance, `cy` is in legal, and the action `pay` is routed by one rule.
struct Team {
    app: TestApp,
    agent: Client,
    ann: Client,
    bo: Client,
    cy: Client,
}

impl Team {
    async fn needing(needs: Value) -> Self {
        Self::with(&[], json!([payments(needs)])).await
    }

    async fn with(settings: &[(&str, &str)], rules: Value) -> Self {
        let app = TestApp::with(settings).await;
        set_policy(&app, rules).await;
        let (ann, bo) = (person(&app, "ann", "finance").await, person(&app, "bo", "finance").await);
        Self { agent: app.agent("bot").await, ann, bo, cy: person(&app, "cy", "legal").await, app }
    }
}

fn payments(needs: Value) -> Value {
    json!({"name": "payments", "when": "action.name == 'pay'", "then": "ask"}).plus(needs)
}

/// An editable request to pay `to`, made for the user `eve`.
fn pay(to: &str) -> Value {
    let action = json!({"name": "pay", "arguments": {"to": to}});
    json!({"id": new_id(), "action": action, "binding": {"user": "eve"}, "editable": true})
}

fn edit(to: &str) -> Value {
    approve_with(json!({"arguments": {"to": to}}))
}

/// The ask's state and its voters, such as `pending: ann bo`.
fn state_and_voters(ask: &Value) -> String {
    let voters = ask["votes"].list().iter().map(|vote| format!(" {}", vote["by"].text()));
    format!("{}:{}", ask["state"].text(), String::from_iter(voters))
}

/// Asserts that an answer is not a replay, and returns the ask's state and voters.
async fn counted(answer: Call) -> String {
    let reply = answer.await.ok();
    assert_eq!(reply["replayed"], false);
    state_and_voters(&reply["ask"])
}

async fn replayed(answer: Call) -> String {
    let reply = answer.await.ok();
    assert_eq!(reply["replayed"], true);
    state_and_voters(&reply["ask"])
}
