use askd_testkit::*;

#[tokio::test]
async fn a_request_comes_back_with_its_fields() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let request = json!({
        "id": "0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11",
        "action": {"name": "shell", "arguments": {"command": "rm -rf build"}, "effect": "execute"},
        "binding": {"user": "u-7", "session": "s-81", "call": "call_4"},
        "title": "Delete the build folder",
        "detail": "The cache is stale after the compiler upgrade.",
        "ttl_seconds": 600,
        "use_within_seconds": 30,
        "metadata": {"trace": "4bf92f35", "depth": [1, {"a": null}]}
    });
    let ask = agent.ask(&request).await;

    let added = json!({
        "kind": "approval", "state": "pending", "requested_by": "bot", "editable": false,
        "digest": digest_of(&ask.claim()), "created_at": ask["created_at"], "expires_at": ask["expires_at"],
        "answer": null, "consumed_at": null, "cause": null, "outcome": null, "erased_at": null,
        "route": null, "votes": [], "proposed": null, "url": format!("{PUBLIC_URL}/asks/{}", ask.id)
    });
    assert_eq!(ask.json, request.plus(added));
    assert_eq!(ask["expires_at"].time() - ask["created_at"].time(), Duration::from_secs(600));
    assert_eq!(agent.read(&ask).await, ask.json);
    assert_eq!(operator.list("").await, [ask.json]);
}

#[tokio::test]
async fn only_the_name_is_required_and_null_means_absent() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let ask = agent.ask(json!({"action": {"name": "ping"}})).await;
    let defaults = json!({
        "action": {"name": "ping", "arguments": {}}, "binding": {}, "metadata": {}, "title": null,
        "detail": null, "ttl_seconds": 1800, "use_within_seconds": null, "kind": "approval"
    });
    assert_eq!(ask.json, ask.json.plus(defaults.clone()));
    assert_eq!(ask["expires_at"].time() - ask["created_at"].time(), Duration::from_secs(1800));
    assert_eq!(uuid::Uuid::parse_str(&ask.id).unwrap().to_string(), ask.id);

    agent.cancel(&ask).await.ok();
    let nulls = json!({
        "id": null, "action": {"name": "ping", "arguments": null, "effect": null}, "binding": null,
        "title": null, "detail": null, "metadata": null, "ttl_seconds": null, "use_within_seconds": null,
        "kind": null, "editable": null, "coalesce": null
    });
    let again = agent.ask(nulls).await;
    assert_eq!(again.json, again.json.plus(defaults));
    assert_eq!(again["digest"], ask["digest"]);
}

#[tokio::test]
async fn each_effect_is_kept_and_bound() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    for effect in ["read", "write", "execute", "external_write"] {
        let ask = agent.ask(json!({"action": {"name": "t", "effect": effect}})).await;
        assert_eq!(ask["action"]["effect"], effect);
        assert_eq!(ask["digest"], digest_of(&ask.claim()));
    }
}

#[tokio::test]
async fn an_id_is_read_in_any_case_with_or_without_hyphens() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let id = "0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11";
    let bare = id.replace('-', "");
    let ask = agent.ask(shell("ls").plus(json!({"id": bare.to_uppercase()}))).await;
    assert_eq!(ask.id, id);
    for spelling in [id, &id.to_uppercase(), &bare, &bare.to_uppercase()] {
        assert_eq!(agent.get(&format!("/v1/asks/{spelling}")).await.ok(), ask.json);
        assert_eq!(agent.post("/v1/asks", shell("ls").plus(json!({"id": spelling}))).await.ok(), ask.json);
    }
}

#[tokio::test]
async fn a_request_repeated_with_its_id_gives_the_same_ask_in_every_state() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for state in STATES {
        let request = shell(state).plus(json!({"title": "first"}));
        let ask = agent.ask_in(state, &operator, request.clone()).await;
        let (stored, history) = (agent.read(&ask).await, app.history(&ask.id).await);

        let reworded = request.plus(json!({"title": "second", "ttl_seconds": 5, "metadata": {"a": 1}}));
        for repeat in [request, reworded] {
            assert_eq!(agent.post("/v1/asks", repeat).await.ok(), stored);
        }
        assert_eq!(stored["state"], state);
        assert_eq!(app.history(&ask.id).await, history);
        assert_eq!(history.iter().filter(|event| *event == "ask.requested").count(), 1);
    }
}

#[tokio::test]
async fn any_other_use_of_an_id_is_a_conflict() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let request = shell("ls");
    let ask = agent.ask(&request).await;
    for change in [
        json!({"action": {"name": "shell", "arguments": {"command": "rm"}}}),
        json!({"action": {"name": "shell", "arguments": {"command": "ls"}, "effect": "read"}}),
        json!({"binding": {"user": "u-7"}}),
        json!({"editable": true}),
    ] {
        assert_eq!(agent.post("/v1/asks", request.plus(change)).await.conflict("id_conflict"), ask.json);
    }
    assert_eq!(agent.list("").await, [ask.json]);
}

#[tokio::test]
async fn another_agent_that_reuses_an_id_learns_nothing_of_the_ask() {
    let app = TestApp::start().await;
    let request = shell("ls");
    app.agent("bot").await.ask(request.plus(json!({"title": "private words"}))).await;
    let refusal = app.agent("other").await.post("/v1/asks", request).await.problem(409, "id_conflict");
    assert!(refusal.json["ask"].is_null() && !refusal.text.contains("private words"), "{refusal:?}");
}

#[tokio::test]
async fn a_request_without_an_id_joins_the_same_ask_only_while_that_is_pending() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for state in STATES {
        let request = json!({"action": {"name": state}, "title": "first"});
        let first = agent.ask_in(state, &operator, request.clone()).await;
        let second = agent.post("/v1/asks", request.plus(json!({"title": "second"}))).await;
        if state == "pending" {
            assert_eq!(second.ok(), first.json);
            assert_eq!(app.history(&first.id).await, ["ask.requested"]);
        } else {
            assert_ne!(second.created()["id"], first["id"]);
        }
    }
}

#[tokio::test]
async fn requests_that_differ_in_agent_digest_or_editable_do_not_join() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let request = json!({"action": {"name": "t"}});
    agent.ask(&request).await;
    agent.ask(request.plus(json!({"binding": {"call": "1"}}))).await;
    agent.ask(request.plus(json!({"editable": true}))).await;
    app.agent("other").await.ask(&request).await;
    assert_eq!(app.root().list("state=pending").await.len(), 4);
}

#[tokio::test]
async fn a_request_with_an_id_joins_another_only_if_it_says_coalesce() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let joining = || shell("ls").plus(json!({"coalesce": true}));
    let request = joining();
    let first = agent.ask(&request).await;
    assert_eq!(first["id"], request["id"], "with nothing to join, it keeps its id");

    let request = joining();
    assert_eq!(agent.post("/v1/asks", &request).await.ok(), first.json);
    agent.get(&format!("/v1/asks/{}", request["id"].text())).await.problem(404, "not_found");

    assert_ne!(agent.ask(shell("ls")).await.id, first.id);
}

#[tokio::test]
async fn joined_requests_share_one_approval_and_one_consume() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let request = json!({"action": {"name": "t"}});
    let first = agent.ask(&request).await;
    let second = Ask::new(agent.post("/v1/asks", &request).await.ok());
    operator.approve(&first).await.ok();
    agent.consume(&second).await.ok();
    agent.consume(&first).await.conflict("already_consumed");
}

#[tokio::test]
async fn nul_is_ordinary_text_in_every_field() {
    let mut app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let text = "a\u{0}b";
    let request = json!({
        "action": {"name": text, "arguments": {text: text}}, "binding": {text: text},
        "title": text, "detail": text, "metadata": {text: text}
    });
    let ask = agent.ask(&request).await;
    let lookalike = "a\\u0000b";
    agent.ask(json!({"action": {"name": lookalike}, "binding": {lookalike: lookalike}})).await;
    operator.answer(&ask, json!({"decision": "approve", "reason": text, "on_behalf_of": text})).await.ok();

    app.restart().await;
    let stored = agent.read(&ask).await;
    assert_eq!(stored, stored.plus(request));
    assert_eq!(stored["answer"]["reason"], text);
    assert_eq!(stored["answer"]["on_behalf_of"], text);
    for query in ["action=a%00b", "binding.a%00b=a%00b"] {
        assert_eq!(agent.list_ids(query).await, [ask.id.as_str()], "{query}");
    }
    agent.consume(&ask).await.ok();
    assert_eq!(app.events().await.last().unwrap()["type"], "ask.consumed");
}
