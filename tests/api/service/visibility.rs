//! What an agent, a key with `only`, and another workspace can see.

use askd_testkit::*;

fn for_user(user: &str) -> Value {
    shell("ls").plus(json!({"binding": {"user": user, "session": "s"}}))
}

async fn only_u7(app: &TestApp, name: &str, role: &str) -> Client {
    app.key(json!({"name": name, "role": role, "only": {"user": "u-7"}})).await
}

/// Asserts that an agent's key finds no trace of `hidden` on any route.
async fn assert_hidden_from_agent(agent: &Client, operator: &Client, hidden: &Ask) {
    for call in [
        agent.get(&hidden.path("")),
        agent.get(&hidden.path("?wait=120")),
        agent.consume(hidden),
        agent.consume_with(hidden, json!({"action": {"name": "other"}})),
        agent.cancel(hidden),
    ] {
        assert!(call.await.problem(404, "not_found").json["ask"].is_null());
    }
    assert!(agent.list("").await.is_empty());
    assert!(agent.list("agent=bot&binding.user=u-8").await.is_empty());
    let cancelled = agent.post("/v1/asks/cancel", json!({"binding": {"session": "s"}})).await.ok();
    assert_eq!(cancelled["cancelled"], 0);
    let reused = agent.post("/v1/asks", for_user("u-7").plus(json!({"id": hidden.id}))).await;
    assert!(reused.problem(409, "id_conflict").json["ask"].is_null());

    let mut stream = agent.watch("").await;
    assert!(stream.view.pending.is_empty());
    operator.approve(hidden).await.ok();
    let own = agent.ask(for_user("u-7")).await;
    stream.expect_for("pending", &own.id).await;
}

#[tokio::test]
async fn an_agent_sees_nothing_of_another_agents_asks() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let hidden = agent.ask(for_user("u-8")).await;
    assert_hidden_from_agent(&app.agent("other").await, &operator, &hidden).await;
    assert_eq!(app.history(&hidden.id).await, ["ask.requested", "ask.approved"]);
}

#[tokio::test]
async fn only_hides_even_the_asks_of_the_keys_own_principal() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let hidden = agent.ask(for_user("u-8")).await;
    assert_hidden_from_agent(&only_u7(&app, "bot", "agent").await, &operator, &hidden).await;
}

#[tokio::test]
async fn an_agent_with_only_requests_nothing_else() {
    let app = TestApp::start().await;
    let agent = only_u7(&app, "bot", "agent").await;
    for request in [for_user("u-8"), for_user("u-70"), for_user(""), shell("ls")] {
        agent.post("/v1/asks", request).await.problem(403, "forbidden");
    }
    assert_eq!(app.db.count("asks").await, 0);
    agent.ask(for_user("u-7")).await;
}

#[tokio::test]
async fn an_empty_string_in_only_is_a_value() {
    let app = TestApp::start().await;
    let agent = app.key(json!({"name": "bot", "role": "agent", "only": {"user": ""}})).await;
    agent.post("/v1/asks", shell("ls")).await.problem(403, "forbidden");
    agent.post("/v1/asks", for_user("u-7")).await.problem(403, "forbidden");
    agent.ask(for_user("")).await;
}

#[tokio::test]
async fn an_operator_with_only_sees_answers_and_revokes_nothing_else() {
    let app = TestApp::start().await;
    let (agent, operator) = (app.agent("bot").await, only_u7(&app, "portal", "operator").await);
    let mut stream = operator.watch("").await;
    let (hidden, visible) = (agent.ask(for_user("u-8")).await, agent.ask(for_user("u-7")).await);

    for call in [operator.get(&hidden.path("")), operator.approve(&hidden), operator.revoke(&hidden)] {
        call.await.problem(404, "not_found");
    }
    assert_eq!(operator.list_ids("").await, [visible.id.as_str()]);
    stream.expect_for("pending", &visible.id).await;
    // The caller's filter narrows the key's. It does not replace it.
    assert!(operator.list("binding.user=u-8").await.is_empty());
    assert!(operator.watch("binding.user=u-8").await.view.pending.is_empty());

    operator.approve(&visible).await.ok();
    for (filter, revoked) in [(json!({"binding": {"user": "u-8"}}), 0), (json!({"agent": "bot"}), 1)] {
        assert_eq!(operator.post("/v1/asks/revoke", filter).await.ok()["revoked"], revoked);
    }
    assert_eq!(agent.read(&hidden).await, hidden.json);
}

#[tokio::test]
async fn an_auditor_with_only_reads_just_the_events_of_matching_asks() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let auditor = only_u7(&app, "audit", "auditor").await;
    let hidden = agent.ask_in("consumed", &operator, for_user("u-8")).await;
    let visible = agent.ask_in("consumed", &operator, for_user("u-7")).await;

    let mut expected = app.events().await;
    expected.retain(|event| event["ask_id"] == visible.id);
    assert_eq!(expected.len(), 3);
    assert_eq!(auditor.pages("/v1/events?limit=2").await.concat(), expected);
    assert!(auditor.pages(&format!("/v1/events?ask={}", hidden.id)).await.concat().is_empty());
}

#[tokio::test]
async fn two_workspaces_can_use_the_same_names_and_ids_and_share_nothing() {
    let app = TestApp::start().await;
    let request = shell("ls");
    let (agent, operator) = (app.member("a", "agent").await, app.member("a", "operator").await);
    let (far_agent, far_operator) = (app.member("b", "agent").await, app.member("b", "operator").await);
    let (ask, far_ask) = (agent.ask(&request).await, far_agent.ask(&request).await);
    let mut far_stream = far_operator.watch("").await;
    let far_waiter = far_agent.get(&ask.path("?wait=120")).spawn();
    app.until_metric("askd_waiters", 1).await;

    operator.approve(&ask).await.ok();
    assert_eq!(far_agent.consume(&ask).await.conflict("still_pending"), far_ask.json);
    far_operator.deny(&ask).await.ok();
    assert_eq!(far_waiter.await.unwrap().ok()["state"], "denied");
    assert_eq!(far_stream.expect("resolved").await.data["state"], "denied");
    agent.consume(&ask).await.ok();

    app.root().get(&ask.path("")).await.problem(404, "not_found");
    let idless = json!({"action": {"name": "t"}});
    assert_ne!(agent.ask(&idless).await.id, far_agent.ask(&idless).await.id);
}
