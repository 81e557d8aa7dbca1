//! Portals: the asks that are routed to an end user, and the tokens with which they answer.

mod routing;
mod tokens;
mod visibility;

use askd_testkit::*;

use crate::fixtures::{person, set_policy, token};

/// A shop whose customer `u-7` confirms each `refund`. A `large` one needs finance too, and an `audit` finance alone.
struct Shop {
    app: TestApp,
    agent: Client,
    portal: Client,
    customer: Client,
    ann: Client,
}

impl Shop {
    async fn open() -> Self {
        let app = TestApp::start().await;
        let rule = |name: &str, when: &str| json!({"name": name, "when": when, "then": "ask"});
        let rules = json!([
            {"name": "tiny", "when": "action.arguments.size == 'tiny'", "then": "allow"},
            rule("refunds", "action.arguments.size == 'small'").plus(json!({"user": true})),
            rule("secret-rule", "action.arguments.size == 'large'").plus(json!({"user": true, "groups": ["finance"]})),
            rule("audits", "action.arguments.size == 'audit'").plus(json!({"groups": ["finance"]})),
        ]);
        set_policy(&app, rules).await;
        let portal = app.key(json!({"name": "shop", "role": "portal"})).await;
        let (agent, ann) = (app.agent("bot").await, person(&app, "secret-ann", "finance").await);
        Self { customer: token(&portal, "u-7").await, app, agent, portal, ann }
    }
}

fn refund(size: &str, user: &str) -> Value {
    json!({
        "id": new_id(),
        "action": {"name": "refund", "arguments": {"size": size}},
        "binding": {"user": user},
        "metadata": {"risk": "secret-score"},
        "editable": true,
    })
}

async fn state_after(answer: Call) -> String {
    answer.await.ok()["ask"]["state"].text().to_owned()
}
