//! Cancel and revoke, of one ask and by filter.

use askd_testkit::*;

fn bound(binding: Value) -> Value {
    shell("ls").plus(json!({"binding": binding}))
}

#[tokio::test]
async fn a_withdrawn_ask_is_expired_with_its_cause_and_keeps_its_answer() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for state in ["pending", "approved"] {
        for (cause, actor) in [("cancelled", "bot"), ("revoked", "ops")] {
            let ask = agent.ask_in(state, &operator, shell("ls")).await;
            let expected = agent.read(&ask).await.plus(json!({"state": "expired", "cause": cause}));
            let withdraw = || if actor == "bot" { agent.cancel(&ask) } else { operator.revoke(&ask) };

            assert_eq!(withdraw().await.ok(), json!({"ask": expected, "replayed": false}));
            assert_eq!(withdraw().await.ok(), json!({"ask": expected, "replayed": true}));
            assert_eq!(agent.consume(&ask).await.conflict("expired"), expected);
            let event = app.events().await.pop().unwrap();
            assert_eq!(event, event.plus(json!({"type": "ask.expired", "actor": actor, "ask_id": ask.id})));
        }
    }
}

#[tokio::test]
async fn cancel_by_binding_ends_the_agents_own_live_asks_that_match() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for state in STATES {
        agent.ask_in(state, &operator, bound(json!({"session": "s-1", "call": state}))).await;
    }
    let spared = [
        agent.ask(bound(json!({"session": "s-10"}))).await.json,
        agent.ask(bound(json!({}))).await.json,
        app.agent("other").await.ask(bound(json!({"session": "s-1"}))).await.json,
    ];

    let filter = json!({"binding": {"session": "s-1"}});
    assert_eq!(agent.post("/v1/asks/cancel", &filter).await.ok(), json!({"cancelled": 2}));
    assert_eq!(agent.post("/v1/asks/cancel", &filter).await.ok(), json!({"cancelled": 0}));

    let asks = operator.list("").await;
    let endings: Vec<_> =
        asks[..5].iter().map(|ask| ask["cause"].as_str().unwrap_or(ask["state"].text())).collect();
    assert_eq!(endings, ["cancelled", "cancelled", "denied", "consumed", "cancelled"]);
    assert_eq!(asks[5..], spared);
}

#[tokio::test]
async fn the_stop_button_takes_an_agent_a_binding_or_both() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let other = app.agent("other").await;
    for who in [&agent, &other] {
        for (state, user) in [("pending", "a"), ("approved", "b"), ("pending", ""), ("consumed", "a")] {
            who.ask_in(state, &operator, bound(json!({"user": user}))).await;
        }
    }
    for (filter, revoked) in [
        (json!({"agent": "nobody"}), 0),
        (json!({"agent": "bot", "binding": {"user": "a"}}), 1),
        (json!({"binding": {"user": ""}}), 2),
        (json!({"agent": "other"}), 2),
    ] {
        let reply = operator.post("/v1/asks/revoke", &filter).await.ok();
        assert_eq!(reply, json!({"revoked": revoked, "grants_revoked": 0}), "{filter}");
    }
    let asks = operator.list("").await;
    let endings: Vec<_> =
        asks.iter().map(|ask| ask["cause"].as_str().unwrap_or(ask["state"].text())).collect();
    assert_eq!(endings[..4], ["revoked", "approved", "revoked", "consumed"]);
    assert_eq!(endings[4..], ["revoked", "revoked", "revoked", "consumed"]);
}

#[tokio::test]
async fn an_empty_filter_withdraws_nothing() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    for body in ["", "{}", r#"{"binding":{}}"#, r#"{"binding":null}"#] {
        agent.post("/v1/asks/cancel", body).await.invalid("/binding");
        operator.post("/v1/asks/revoke", body).await.problem(400, "invalid_field");
    }
    operator.post("/v1/asks/revoke", json!({"agent": null})).await.problem(400, "invalid_field");
    agent.post("/v1/asks/cancel", json!({"binding": {"user": null}})).await.invalid("/binding/user");
    assert_eq!(agent.read(&ask).await, ask.json);
}

#[tokio::test]
async fn bulk_cancel_and_revoke_go_past_a_thousand_asks() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let filter = json!({"binding": {"session": "s-1"}});
    for (who, path, field) in
        [(&agent, "/v1/asks/cancel", "cancelled"), (&operator, "/v1/asks/revoke", "revoked")]
    {
        agent.ask_many(1030, shell("ls").plus(filter.clone())).await;
        let before = operator.watch("").await.view;
        assert_eq!(who.post(path, &filter).await.ok()[field], 1030);
        assert!(operator.pending("").await.is_empty());

        let mut resumed = operator.resume("", &before).await;
        assert_eq!(resumed.until_ready().await.len(), 1030);
        assert!(resumed.view.pending.is_empty());
    }
    assert_eq!(app.events().await.iter().filter(|event| event["type"] == "ask.expired").count(), 2060);
}
