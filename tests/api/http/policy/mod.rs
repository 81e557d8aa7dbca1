//! Policy: its versions, where it sends asks, and testing a draft.

mod backtest;
mod budgets;
mod routing;
mod suggestions;
mod versions;

use askd_testkit::*;

fn rule(name: &str, when: &str, then: &str) -> Value {
    json!({"name": name, "when": when, "then": then})
}

fn put(admin: &Client, rules: &[Value]) -> Call {
    admin.call("PUT", "/v1/policy").body(json!({"rules": rules}).to_string())
}

/// `amount` is sent as it is spelt.
fn refund(amount: &str) -> String {
    let action = format!(r#"{{"name": "refund", "arguments": {{"amount": {amount}}}}}"#);
    format!(r#"{{"id": "{}", "action": {action}, "binding": {{"user": "ada"}}, "editable": true}}"#, new_id())
}

/// Up to 100 is allowed, over 1,000 denied, and over 500 needs two.
fn refund_rules() -> [Value; 3] {
    [
        rule("small", "action.arguments.amount <= 100", "allow"),
        rule("huge", "action.arguments.amount > 1000", "deny"),
        rule("large", "action.arguments.amount > 500", "ask").plus(json!({"approvals": 2})),
    ]
}
