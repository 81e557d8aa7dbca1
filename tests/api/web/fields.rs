use askd_testkit::*;

#[tokio::test]
async fn a_field_of_the_wrong_shape_is_named() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let cases = json!({
        "/id": [7, "", "not-a-uuid", "0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a1"],
        "/action": [null, "shell", ["shell"]],
        "/action/name": [null, "", 7, {}],
        "/action/arguments": ["{}", [], 7],
        "/action/effect": ["", "delete", "READ", 1],
        "/binding": ["user", [["user", "u"]]],
        "/binding/user": [7, null, true, ["u"], {}],
        "/title": [7, {}],
        "/detail": [false, []],
        "/metadata": ["text", []],
        "/ttl_seconds": [0, -1, 1.5, "60", true, 1e30, 4294967356u64],
        "/use_within_seconds": [0, -1, 0.5, "60", 1e30],
        "/coalesce": ["true", 1],
        "/editable": ["false", 0],
        "/kind": ["", "Approval", 1]
    });
    for (pointer, values) in cases.as_object().unwrap() {
        for value in values.list() {
            let mut request = json!({"action": {"name": "t"}});
            *pointer[1..].split('/').fold(&mut request, |parent, name| &mut parent[name]) = value.clone();
            agent.post("/v1/asks", request).await.invalid(pointer);
        }
    }
    for body in ["[]", "null", "7", r#""text""#, r#"[{"action":{"name":"t"}}]"#] {
        agent.post("/v1/asks", body).await.invalid("");
    }
    agent
        .post("/v1/asks", shell("ls").plus(json!({"binding": {"a/b~c": 1}})))
        .await
        .invalid("/binding/a~1b~0c");
    assert_eq!(app.db.count("asks").await, 0);
}

#[tokio::test]
async fn a_whole_number_may_be_spelt_any_way_but_must_be_whole() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let request =
        |ttl: &str| format!(r#"{{"id":"{}","action":{{"name":"t"}},"ttl_seconds":{ttl}}}"#, new_id());
    for spelling in ["60", "60.0", "6e1", "600E-1"] {
        assert_eq!(agent.ask(request(spelling)).await["ttl_seconds"], 60);
    }
    for spelling in ["60.00000000000000000001", "6e999999999", "18446744073709551676", "-0"] {
        agent.post("/v1/asks", request(spelling)).await.invalid("/ttl_seconds");
    }
}

#[tokio::test]
async fn every_body_is_closed() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls").plus(json!({"binding": {"user": "u"}}))).await;
    let (root, before) = (app.root(), app.events().await);
    for (client, path, body) in [
        (&agent, "/v1/asks".to_owned(), shell("ls")),
        (&agent, ask.path("/consume"), ask.claim()),
        (&agent, ask.path("/cancel"), json!({})),
        (&agent, "/v1/asks/cancel".to_owned(), json!({"binding": {"user": "u"}})),
        (&agent, "/v1/stream/tickets".to_owned(), json!({})),
        (&operator, ask.path("/answer"), json!({"decision": "approve"})),
        (&operator, ask.path("/revoke"), json!({})),
        (&operator, "/v1/asks/revoke".to_owned(), json!({"agent": "bot"})),
        (&root, "/v1/keys".to_owned(), json!({"name": "new", "role": "agent"})),
    ] {
        for name in ["state", "by"] {
            let refusal = client.post(&path, body.plus(json!({name: "approved"}))).await;
            refusal.problem(400, "unknown_field").pointer(&format!("/{name}")).says(name);
        }
        client
            .post(&format!("{path}?dry_run=1"), &body)
            .await
            .problem(400, "unknown_field")
            .pointer("/dry_run");
    }
    let misspelt = json!({"action": {"name": "t", "args": {"command": "rm"}}});
    for path in ["/v1/asks", &ask.path("/consume")] {
        agent.post(path, &misspelt).await.problem(400, "unknown_field").pointer("/action/args");
    }
    assert_eq!(app.events().await, before);
}

#[tokio::test]
async fn a_malformed_answer_names_its_field() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    for (field, value) in [
        ("reason", json!(7)),
        ("on_behalf_of", json!({})),
        ("digest", json!("")),
        ("digest", json!("sha256:abc")),
        ("digest", json!(ask["digest"].text().trim_start_matches("sha256:"))),
    ] {
        operator
            .answer(&ask, json!({"decision": "approve", field: value}))
            .await
            .invalid(&format!("/{field}"));
    }
    let nulls = json!({"decision": "approve", "reason": null, "digest": null, "on_behalf_of": null});
    assert_eq!(operator.answer(&ask, nulls).await.ok()["replayed"], false);
}

#[tokio::test]
async fn a_bad_or_unknown_query_parameter_is_named() {
    let app = TestApp::start().await;
    let read = app.agent("bot").await.ask(shell("ls")).await.path("");
    for (path, name, values) in [
        ("/v1/asks", "state", &["", "open", "Pending", "pending&state=denied"][..]),
        ("/v1/asks", "limit", &["", "0", "-1", "1.5", "ten", "99999999999999999999"]),
        ("/v1/asks", "order", &["", "latest"]),
        ("/v1/asks", "cursor", &["nonsense", "%00", "-"]),
        ("/v1/asks", "action", &["%ff", "a&action=b"]),
        ("/v1/asks", "binding.user", &["a&binding.user=b"]),
        (&read, "wait", &["", "-1", "soon", "NaN", "inf", "1e999", "1&wait=2"]),
        ("/v1/events", "after", &["-1", "x", "99999999999999999999"]),
        ("/v1/events", "ask", &["", "7"]),
        ("/v1/events", "limit", &["0"]),
        ("/v1/keys", "cursor", &["nonsense"]),
        ("/v1/keys", "workspace", &["a%00b"]),
    ] {
        for value in values {
            app.root().get(&format!("{path}?{name}={value}")).await.invalid(&format!("/{name}"));
        }
    }
    // A misspelt filter that was ignored would show more than was asked for.
    for path in ["/v1/asks", &read, "/v1/stream", "/v1/events", "/v1/keys"] {
        let refusal = app.root().get(&format!("{path}?bindings.user=u")).await;
        refusal.problem(400, "unknown_field").pointer("/bindings.user");
    }
}

#[tokio::test]
async fn a_malformed_id_in_a_path_is_named() {
    let app = TestApp::start().await;
    for id in ["7", "not-a-uuid", "%00", "%ff", &format!("{}0", new_id())] {
        app.root().get(&format!("/v1/asks/{id}")).await.invalid("/id");
        app.root().post(&format!("/v1/asks/{id}/revoke"), "").await.invalid("/id");
        app.root().delete(&format!("/v1/keys/{id}")).await.invalid("/id");
    }
}

#[tokio::test]
async fn nul_in_a_name_or_a_filter_never_reaches_the_database_as_an_error() {
    let app = TestApp::start().await;
    let (agent, root, text) = (app.agent("bot").await, app.root(), "a\u{0}b");
    for call in [
        root.get("/v1/asks?agent=a%00b"),
        root.post("/v1/asks/revoke", json!({"agent": text})),
        root.post("/v1/keys", json!({"name": text, "role": "agent"})),
    ] {
        let reply = call.await;
        assert!(reply.status < 500, "{reply:?}");
    }
    let narrow = app.key(json!({"name": "narrow", "role": "operator", "only": {text: text}})).await;
    let ask = agent.ask(shell("ls").plus(json!({"binding": {text: text}}))).await;
    narrow.approve(&ask).await.ok();
    agent.consume_with(&ask, json!({"attempt": text.repeat(8)})).await.ok();
    assert_eq!(app.events().await.last().unwrap()["type"], "ask.consumed");
}
