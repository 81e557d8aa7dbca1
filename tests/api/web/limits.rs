use askd_testkit::*;

struct Limits {
    body_bytes: usize,
    nesting: usize,
    title_chars: usize,
    binding_entries: usize,
    binding_bytes: usize,
    ttl_seconds: usize,
    wait_seconds: usize,
}

type BodyOfSize<'a> = &'a dyn Fn(usize) -> String;

/// Asserts of each limit that the limit itself passes, and that one more is refused by name.
async fn assert_enforced(app: &TestApp, limits: Limits) {
    let agent = app.agent("bot").await;
    let with = |fields| shell("ls").plus(fields).to_string();
    let entries = |count| (0..count).map(|index: usize| (index.to_string(), "v")).collect::<Value>();
    let fields: [(usize, &str, BodyOfSize); 6] = [
        // Multi-byte characters tell a limit in bytes from a limit in characters.
        (limits.title_chars, "/title", &|size| with(json!({"title": "🌍".repeat(size)}))),
        (limits.binding_entries, "/binding", &|size| with(json!({"binding": entries(size)}))),
        (limits.binding_bytes, "/binding/k", &|size| {
            with(json!({"binding": {"k": "é".to_owned() + &"v".repeat(size - 2)}}))
        }),
        (limits.binding_bytes, "/binding", &|size| with(json!({"binding": {"k".repeat(size): "v"}}))),
        (limits.ttl_seconds, "/ttl_seconds", &|size| with(json!({"ttl_seconds": size}))),
        (limits.ttl_seconds, "/use_within_seconds", &|size| with(json!({"use_within_seconds": size}))),
    ];
    for (limit, pointer, request) in fields {
        let refusal = agent.post("/v1/asks", request(limit + 1)).await.problem(400, "invalid_field");
        assert!(refusal.json["pointer"].text().starts_with(pointer), "{refusal:?}");
        refusal.says(&limit.to_string());
        agent.ask(request(limit)).await;
    }

    let nested = |depth: usize| {
        let (open, close) = ("[".repeat(depth - 3), "]".repeat(depth - 3));
        format!(r#"{{"action":{{"name":"t","arguments":{{"a":{open}{close}}}}}}}"#)
    };
    let refusal = agent.post("/v1/asks", nested(limits.nesting + 1)).await;
    refusal.problem(400, "invalid_json").says(&limits.nesting.to_string());
    agent.ask(nested(limits.nesting)).await;

    let padded = |size: usize| {
        let request = with(json!({}));
        format!("{request}{}", " ".repeat(size - request.len()))
    };
    let mut socket = Socket::begin(app, &agent, "POST /v1/asks", limits.body_bytes + 1).await;
    socket.send(&padded(limits.body_bytes + 1)).await;
    let refusal = socket.read_until("}").await;
    assert!(refusal.starts_with("HTTP/1.1 413") && refusal.contains(r#""too_large""#), "{refusal}");
    assert!(refusal.replace(',', "").contains(&format!("{} bytes", limits.body_bytes)), "{refusal}");
    let ask = agent.ask(padded(limits.body_bytes)).await;

    agent.cancel(&ask).await.ok();
    let (wait, too_long) = (limits.wait_seconds, limits.wait_seconds + 1);
    agent.get(&ask.path(&format!("?wait={wait}"))).await.ok();
    agent.get(&ask.path(&format!("?wait={too_long}"))).await.invalid("/wait").says(&wait.to_string());
    agent.post(&ask.path(&format!("/consume?wait={too_long}")), ask.claim()).await.invalid("/wait");
    assert_eq!(app.db.count("asks").await, 8);
}

#[tokio::test]
async fn the_default_limits_are_exact_and_named() {
    let limits = Limits {
        body_bytes: 4 << 20,
        nesting: 64,
        title_chars: 1000,
        binding_entries: 32,
        binding_bytes: 4096,
        ttl_seconds: 30 * 24 * 3600,
        wait_seconds: 300,
    };
    assert_enforced(&TestApp::start().await, limits).await;
}

#[tokio::test]
async fn each_limit_is_a_setting() {
    let app = TestApp::with(&[
        ("ASKD_MAX_BODY_BYTES", "777"),
        ("ASKD_MAX_NESTING", "7"),
        ("ASKD_MAX_TITLE_CHARS", "11"),
        ("ASKD_MAX_BINDING_ENTRIES", "3"),
        ("ASKD_MAX_BINDING_BYTES", "13"),
        ("ASKD_MAX_TTL_SECONDS", "99"),
        ("ASKD_MAX_WAIT_SECONDS", "17"),
    ])
    .await;
    let limits = Limits {
        body_bytes: 777,
        nesting: 7,
        title_chars: 11,
        binding_entries: 3,
        binding_bytes: 13,
        ttl_seconds: 99,
        wait_seconds: 17,
    };
    assert_enforced(&app, limits).await;
    assert_eq!(
        app.agent("bot").await.ask(shell("ls")).await["ttl_seconds"],
        99,
        "the default obeys the limit"
    );
}

#[tokio::test]
async fn the_fixed_limits_are_exact_and_named() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    agent
        .post("/v1/asks", json!({"action": {"name": "é".repeat(1001)}}))
        .await
        .invalid("/action/name")
        .says("1000");
    for (field, limit) in [("reason", 10_000), ("on_behalf_of", 200)] {
        let ask = agent.ask(json!({"action": {"name": "é".repeat(1000)}})).await;
        let answer = |size| operator.answer(&ask, json!({"decision": "deny", field: "é".repeat(size)}));
        answer(limit + 1).await.invalid(&format!("/{field}")).says(&limit.to_string());
        answer(limit).await.ok();
    }
    for path in ["/v1/asks", "/v1/events", "/v1/keys"] {
        app.root().get(&format!("{path}?limit=1001")).await.invalid("/limit").says("1000");
    }
    let exponent = r#"{"action":{"name":"t","arguments":{"n":1e1000000000}}}"#;
    agent.post("/v1/asks", exponent).await.expect(400).says("exponent");
}

#[tokio::test]
async fn the_largest_binding_and_name_are_stored_and_found_though_they_do_not_compress() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let random = Random::new(1);
    let noise =
        |chars| (0..chars).filter_map(|_| char::from_u32(0x20000 + random.below(40_000) as u32)).collect();
    let binding: serde_json::Map<_, _> = (0..32).map(|_| (noise(1024), Value::String(noise(1024)))).collect();
    let name: String = noise(1000);
    let ask = agent.ask(json!({"action": {"name": name}, "binding": binding})).await;

    assert_eq!(agent.list_ids(&format!("action={}", escape(&name))).await, [ask.id.as_str()]);
    assert_eq!(agent.post("/v1/asks/cancel", json!({"binding": binding})).await.ok()["cancelled"], 1);
}

#[tokio::test]
async fn a_million_open_brackets_are_refused_without_overflowing_a_stack() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    for opening in ["[", r#"{"":"#] {
        agent.post("/v1/asks", opening.repeat(1_000_000)).await.problem(400, "invalid_json").says("64");
    }
}

#[tokio::test]
async fn a_body_that_is_too_large_is_refused_before_it_has_all_come() {
    let app = TestApp::with(&[("ASKD_MAX_BODY_BYTES", "1000")]).await;
    let agent = app.agent("bot").await;
    let mut announced = Socket::begin(&app, &agent, "POST /v1/asks", 1 << 30).await;

    let mut chunked = Socket::open(&app).await;
    let headers =
        format!("host: askd\r\nauthorization: Bearer {}\r\ntransfer-encoding: chunked", agent.secret);
    let chunks = format!("200\r\n{}\r\n", " ".repeat(0x200)).repeat(2);
    chunked.send(&format!("POST /v1/asks HTTP/1.1\r\n{headers}\r\n\r\n{chunks}")).await;

    for socket in [&mut announced, &mut chunked] {
        assert!(
            within(10.0, "the refusal", socket.read_until("too_large")).await.starts_with("HTTP/1.1 413")
        );
    }
    agent.post("/v1/asks", " ".repeat(1001)).await.problem(413, "too_large").says("ASKD_MAX_BODY_BYTES");
}

#[tokio::test]
async fn the_cap_on_pending_asks_is_per_agent_and_holds_across_replicas() {
    let app = TestApp::with(&[("ASKD_MAX_PENDING", "5")]).await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let clients = [agent.clone(), agent.on(&replica)];
    let mut asks = Vec::new();
    for reply in all((0..30).map(|index| clients[index % 2].post("/v1/asks", shell("ls")))).await {
        match reply.status {
            201 => asks.push(Ask::new(reply.json)),
            _ => drop(reply.problem(429, "too_many").says("5")),
        }
    }
    assert_eq!((asks.len(), app.db.count("asks").await), (5, 5));

    // A repeated or coalesced request adds no ask, so the cap does not stop it.
    agent.post("/v1/asks", asks[0].claim().plus(json!({"id": asks[0].id}))).await.ok();
    agent.post("/v1/asks", asks[0].claim()).await.ok();
    app.agent("other").await.ask(shell("ls")).await;

    operator.approve(&asks[0]).await.ok();
    agent.cancel(&asks[1]).await.ok();
    clients[1].ask_many(2, shell("ls")).await;
    agent.post("/v1/asks", shell("ls")).await.problem(429, "too_many");
}
