//! Whose approvals an ask needs when its rule has `user = true`.

use askd_testkit::*;

use super::{Shop, refund, state_after};
use crate::fixtures::{approve_always, approve_with, assert_has, person, set_policy, token};

#[tokio::test]
async fn the_end_user_alone_decides_and_staff_can_only_revoke() {
    let Shop { app, agent, customer, ann, .. } = Shop::open().await;
    let ask = agent.ask(refund("small", "u-7")).await;
    assert_has(&ask["route"], json!({"user": true, "approvals": 0}));
    let namesake = app.operator("u-7").await;
    for staff in [&ann, &namesake, &app.root()] {
        staff.approve(&ask).await.problem(403, "forbidden").says("end user");
        staff.deny(&ask).await.problem(403, "forbidden");
        assert!(staff.list("mine=true").await.is_empty());
    }
    assert_eq!(customer.list_ids("mine=true").await, [ask.id.as_str()]);
    let approved = customer.approve(&ask).await.ok();
    assert_has(&approved["ask"]["answer"], json!({"by": "end user", "via": "user"}));
    assert_eq!(customer.approve(&ask).await.ok()["replayed"], true);
    agent.consume(&ask).await.ok();

    let (denied, revoked) =
        (agent.ask(refund("small", "u-7")).await, agent.ask(refund("small", "u-7")).await);
    assert_eq!(state_after(customer.deny(&denied)).await, "denied");
    assert_eq!(state_after(ann.revoke(&revoked)).await, "expired");
    for binding in [json!({}), json!({"user": ""})] {
        let nobodys = agent.ask(refund("small", "").plus(json!({"binding": binding}))).await;
        assert_mentions(nobodys["answer"]["reason"].text(), &["end user", "names nobody"]);
    }
    for name in ["end user", "End User"] {
        app.root().post("/v1/keys", json!({"name": name, "role": "operator"})).await.problem(409, "conflict");
    }
}

#[tokio::test]
async fn with_staff_it_needs_both_in_either_order_and_neither_counts_as_the_other() {
    let Shop { app, agent, portal, ann, .. } = Shop::open().await;
    let (bo, customer) = (person(&app, "bo", "finance").await, token(&portal, "bo").await);
    let first = agent.ask(refund("large", "bo")).await;
    assert_eq!(ann.list("mine=true").await.len(), 1);
    assert_eq!(state_after(ann.approve(&first)).await, "pending");
    bo.approve(&first).await.problem(403, "forbidden");
    assert!(bo.list("mine=true").await.is_empty());
    assert_eq!(state_after(customer.approve(&first)).await, "approved");

    let second = agent.ask(refund("large", "bo")).await;
    assert_eq!(state_after(customer.approve(&second)).await, "pending");
    assert_eq!(state_after(token(&portal, "bo").await.approve(&second)).await, "pending");
    assert!(customer.list("mine=true").await.is_empty());
    app.operator("cy").await.approve(&second).await.problem(403, "forbidden");
    assert_eq!(state_after(bo.approve(&second)).await, "approved");
}

#[tokio::test]
async fn no_edit_grant_or_unmatched_part_gets_around_the_end_user_or_staff() {
    let Shop { app, agent, customer, ann, .. } = Shop::open().await;
    let edit = |size: &str| approve_with(json!({"arguments": {"size": size}}));
    for (from, to) in [("large", "tiny"), ("large", "audit"), ("audit", "small")] {
        let ask = agent.ask(refund(from, "u-7")).await;
        let edited = ann.answer(&ask, edit(to)).await.ok()["ask"].clone();
        assert_eq!(edited["state"], "pending");
        assert_eq!(customer.list_ids("state=pending").await, [ask.id.as_str()]);
        customer.approve(&ask).await.conflict("digest_mismatch");
        let seen = approve_with(json!({"digest": edited["proposed"]["digest"]}));
        assert_eq!(state_after(customer.answer(&ask, seen)).await, "approved");
    }
    let ask = agent.ask(refund("large", "u-7")).await;
    ann.answer(&ask, approve_always()).await.invalid("/grant");
    for (field, value) in [
        ("arguments", json!({"size": "tiny"})),
        ("grant", json!({"scope": "always"})),
        ("on_behalf_of", json!("ann")),
    ] {
        let refused = customer.answer(&ask, approve_with(json!({field: value}))).await;
        refused.problem(403, "forbidden").pointer(&format!("/{field}"));
    }
    // A rule that cannot be evaluated might have been the end user's, or one that they must not see.
    let failed = agent.ask(json!({"action": {"name": "refund"}, "binding": {"user": "u-7"}})).await;
    assert_eq!(failed["state"], "denied");

    set_policy(&app, json!([{"name": "lists", "when": "part.program == 'ls'", "then": "ask", "user": true}]))
        .await;
    let both = agent.ask(shell("ls && rm -r /").plus(json!({"binding": {"user": "u-7"}}))).await;
    assert_has(&both["route"], json!({"user": true, "approvals": 1}));
}

#[tokio::test]
async fn an_end_user_answers_a_question() {
    let Shop { app, agent, customer, .. } = Shop::open().await;
    set_policy(&app, json!([{"name": "all", "when": "true", "then": "ask", "user": true}])).await;
    let questions =
        json!([{"header": "Size", "question": "Which?", "options": [{"label": "S"}, {"label": "L"}]}]);
    let action = json!({"name": "ask_user", "arguments": {"questions": questions}});
    let ask = agent.ask(json!({"kind": "question", "action": action, "binding": {"user": "u-7"}})).await;
    customer
        .answer(&ask, approve_with(json!({"answers": [{"header": "Size", "selected": ["L"]}]})))
        .await
        .ok();
    assert_eq!(agent.read(&ask).await["answer"]["answers"][0]["selected"], json!(["L"]));
}

#[tokio::test]
async fn a_rule_for_the_end_user_alone_takes_no_option_that_is_for_staff() {
    let app = TestApp::start().await;
    for (option, pointer) in [
        (json!({"escalate": {"after": "1m", "groups": ["a"]}}), "/rules/0/escalate"),
        (json!({"slack_channel": "C1"}), "/rules/0/slack_channel"),
        (json!({"then": "allow"}), "/rules/0/user"),
    ] {
        let rule = json!({"name": "r", "when": "true", "then": "ask", "user": true}).plus(option);
        app.root()
            .call("PUT", "/v1/policy")
            .body(json!({"rules": [rule]}).to_string())
            .await
            .invalid(pointer);
    }
}

#[tokio::test]
async fn a_grant_from_before_the_rule_does_not_approve_in_the_end_users_place() {
    let Shop { app, agent, ann, .. } = Shop::open().await;
    ann.answer(&agent.ask(refund("other", "u-7")).await, approve_always()).await.ok();
    assert_eq!(agent.ask(refund("other", "u-7")).await["state"], "approved");
    set_policy(&app, json!([{"name": "all", "when": "true", "then": "ask", "user": true}])).await;
    assert_eq!(agent.ask(refund("other", "u-7")).await["state"], "pending");
}
