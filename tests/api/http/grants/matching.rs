//! What a grant covers, and for how long.

use super::*;

#[tokio::test]
async fn a_grant_of_ls_la_covers_no_other_command_agent_or_workspace() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    Granted::new(&agent, &operator, call("ls -la"), always()).await;

    for command in
        ["ls -la; echo x", "lsof", "ls", "ls -la ", "ls  -la", "LS -LA", "ls -la\0", "ls -la\nrm x"]
    {
        assert_eq!(agent.ask(call(command)).await["state"], "pending", "{command:?}");
    }
    for action in [
        json!({"name": "Shell", "arguments": {"command": "ls -la"}}),
        json!({"name": "shell", "arguments": {"command": "ls -la", "cwd": "/"}}),
        json!({"name": "shell", "arguments": {"command": "ls -la"}, "effect": "read"}),
        json!({"name": "shell"}),
    ] {
        assert_eq!(agent.ask(call("").plus(json!({"action": action}))).await["state"], "pending", "{action}");
    }
    let namesake = app.key(json!({"name": "bot", "role": "agent", "workspace": "other"})).await;
    for stranger in [app.agent("bot-2").await, namesake] {
        assert_eq!(stranger.ask(call("ls -la")).await["state"], "pending");
    }
    let rotated = app.agent("bot").await;
    assert_eq!(rotated.ask(call("ls -la")).await["state"], "approved");
}

#[tokio::test]
async fn no_character_in_an_action_or_a_binding_is_a_wildcard() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let places: [fn(&str) -> Value; 4] = [
        call,
        |text| call_in("user", text, "s-1"),
        |text| call_in("session", "u-7", text),
        |text| call("").plus(json!({"action": {"name": text}})),
    ];
    for request in places {
        for pattern in ["*", "a*", "%", "a_", "a?", ".*", "a[a-z]"] {
            Granted::new(&agent, &operator, request(pattern), session()).await;
            assert_eq!(agent.ask(request(pattern)).await["state"], "approved", "{}", request(pattern));
        }
        assert_eq!(agent.ask(request("ab")).await["state"], "pending", "{}", request("ab"));
    }
}

#[tokio::test]
async fn arguments_match_by_exact_value_and_not_by_spelling() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let pay = |arguments: &str| format!(r#"{{"action": {{"name": "pay", "arguments": {arguments}}}}}"#);
    Granted::new(&agent, &operator, pay(r#"{"to": 9007199254740993, "sum": 100}"#), always()).await;

    assert_eq!(agent.ask(pay(r#"{"sum": 1e2, "to": 9007199254740993}"#)).await["state"], "approved");
    assert_eq!(agent.ask(pay(r#"{"sum": 100, "to": 9007199254740992}"#)).await["state"], "pending");
    let listed = operator.get("/v1/grants").await.expect(200).text;
    assert!(listed.contains(r#"{"to":9007199254740993,"sum":100}"#), "{listed}");
}

#[tokio::test]
async fn each_scope_leaves_out_its_own_binding_entries_and_no_others() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    Granted::new(&agent, &operator, call("session"), session()).await;
    Granted::new(&agent, &operator, call("always"), always()).await;

    for (binding, by_session, by_always) in [
        (json!({"user": "u-7", "session": "s-1", "call": "another"}), "approved", "approved"),
        (json!({"session": "s-1", "user": "u-7"}), "approved", "approved"),
        (json!({"user": "u-7", "session": "s-2"}), "pending", "approved"),
        (json!({"user": "u-7", "session": ""}), "pending", "approved"),
        (json!({"user": "u-7"}), "pending", "approved"),
        (json!({"user": "u-8", "session": "s-1"}), "pending", "pending"),
        (json!({"user": "u-7", "session": "s-1", "host": ""}), "pending", "pending"),
        (json!({"user": "u-7", "session": "s-1", "Call": "c"}), "pending", "pending"),
        (json!({"session": "s-1"}), "pending", "pending"),
    ] {
        for (scope, state) in [("session", by_session), ("always", by_always)] {
            let ask = agent.ask(shell(scope).plus(json!({"binding": binding}))).await;
            assert_eq!(ask["state"], state, "{scope} with {binding}");
        }
    }
}

#[tokio::test]
async fn a_grant_on_an_approval_does_not_cover_a_plan_with_the_same_action() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let action = json!({"action": {"name": "plan", "arguments": {"plan": "Do it."}}});
    let plan = action.plus(json!({"kind": "plan"}));
    let waiting = agent.ask(&plan).await;
    Granted::new(&agent, &operator, &action, always()).await;

    assert_eq!(agent.read(&waiting).await["state"], "pending");
    assert_eq!(agent.ask(plan.plus(json!({"id": new_id()}))).await["state"], "pending");
    assert_eq!(agent.ask(action).await["state"], "approved");
}

#[tokio::test]
async fn a_grant_stops_at_its_deadline_without_any_sweep_and_its_approvals_stand() {
    let app = TestApp::with(&[("ASKD_SWEEP_MILLIS", "3600000")]).await;
    let (agent, operator) = app.pair().await;
    let waiting = agent.ask(call("ls")).await;
    let grant =
        Granted::new(&agent, &operator, call("ls"), json!({"scope": "always", "ttl_seconds": 1})).await;
    sleep_past(&grant.read(&operator).await["expires_at"]).await;

    assert_eq!(agent.ask(call("ls")).await["state"], "pending");
    assert_has(&grant.read(&operator).await, json!({"state": "expired", "uses": 1}));
    agent.consume(&waiting).await.ok();
}

#[tokio::test]
async fn max_uses_counts_asks_after_the_first_and_neither_replays_nor_cancels_change_the_count() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let grant = Granted::new(&agent, &operator, call("ls"), json!({"scope": "session", "max_uses": 2})).await;
    let request = call("ls");
    let used = agent.ask(&request).await;
    assert_eq!(agent.post("/v1/asks", &request).await.ok(), used.json);
    agent.cancel(&used).await.ok();
    assert_has(&grant.read(&operator).await, json!({"state": "active", "uses": 1, "max_uses": 2}));

    let last = agent.ask(call("ls")).await;
    assert_eq!(agent.ask(call("ls")).await["state"], "pending");
    assert_has(&grant.read(&operator).await, json!({"state": "exhausted", "uses": 2}));
    agent.consume(&last).await.ok();
}

#[tokio::test]
async fn a_grant_and_its_count_survive_a_crash() {
    let mut app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    Granted::new(&agent, &operator, call("ls"), json!({"scope": "always", "max_uses": 2})).await;
    for state in ["approved", "approved", "pending"] {
        assert_eq!(agent.ask(call("ls")).await["state"], state);
        app.restart().await;
    }
}
