//! How routes interact with grants, caps, revoking by filter and later policies.

use super::*;

#[tokio::test]
async fn a_grant_never_overrides_a_denial_a_group_a_count_or_a_failing_rule() {
    let Team { app, agent, ann, .. } = Team::needing(json!({})).await;
    let granting = approve_with(json!({"grant": {"scope": "always"}}));
    let first = agent.ask(pay("a")).await;
    set_policy(&app, json!([payments(json!({"approvals": 2}))])).await;
    let waiting = agent.ask(pay("a")).await;
    ann.answer(&waiting, &granting).await.invalid("/grant");
    assert_eq!(counted(ann.answer(&first, &granting)).await, "approved: ann");
    assert_eq!(agent.read(&waiting).await, waiting.json);

    for (rule, state) in [
        (json!({"then": "deny"}), "denied"),
        (json!({"approvals": 2}), "pending"),
        (json!({"groups": ["finance"]}), "pending"),
        (json!({"exclude_requester": true}), "pending"),
        (json!({"when": "action.arguments.missing == 1"}), "pending"),
        (json!({}), "approved"),
    ] {
        set_policy(&app, json!([payments(rule.clone())])).await;
        assert_eq!(agent.ask(pay("a")).await["state"], state, "{rule}");
    }
}

#[tokio::test]
async fn what_a_rule_answers_is_not_held_up_by_the_cap_and_the_stop_button_ends_it() {
    let rules = json!([
        {"name": "no-theft", "when": "action.name == 'pay' && action.arguments.to == 'thief'", "then": "deny"},
        payments(json!({"then": "allow"})),
    ]);
    let Team { app, agent, ann, .. } = Team::with(&[("ASKD_MAX_PENDING", "1")], rules).await;
    agent.ask(shell("ls")).await;
    agent.post("/v1/asks", shell("ls")).await.problem(429, "too_many");
    let mut stream = ann.watch("").await;

    let denied = agent.ask(pay("thief")).await;
    assert_eq!(
        (state_and_voters(&denied.json).as_str(), denied["answer"]["by"].text()),
        ("denied:", "policy:no-theft")
    );
    stream.expect_for("resolved", &denied.id).await;
    let (used, stopped) = (agent.ask(pay("a")).await, agent.ask(pay("b")).await);
    let claims = app.verify(&agent.consume(&used).await.ok()["receipt"]).await.claims;
    assert_eq!((&claims["via"], &claims["approved_by"]), (&json!("policy"), &json!([])));
    assert_eq!(ann.post("/v1/asks/revoke", json!({"agent": "bot"})).await.ok()["revoked"], 2);
    agent.consume(&stopped).await.conflict("expired");
}

#[tokio::test]
async fn a_later_policy_routes_an_edit_and_nothing_else_of_an_earlier_ask() {
    let Team { app, agent, ann, bo, .. } = Team::needing(json!({"approvals": 2})).await;
    let request = pay("a");
    let ask = agent.ask(&request).await;
    set_policy(&app, json!([payments(json!({"then": "deny"}))])).await;
    assert_eq!(agent.post("/v1/asks", &request).await.ok(), ask.json);
    ann.answer(&ask, edit("b")).await.conflict("denied_by_policy");
    assert_eq!(counted(ann.answer(&ask, edit("a"))).await, "pending: ann");
    assert_eq!(counted(bo.approve(&ask)).await, "approved: ann bo");
    assert_eq!(agent.read(&ask).await["route"], ask["route"]);
}
