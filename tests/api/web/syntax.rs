use askd_testkit::*;

fn with_arguments(arguments: &str) -> String {
    format!(r#"{{"action":{{"name":"t","arguments":{arguments}}}}}"#)
}

#[tokio::test]
async fn a_byte_order_mark_crlf_and_curls_content_type_are_accepted() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let plain = r#"{"action":{"name":"a+b%20c&d=e"}}"#;
    let ask = agent.ask(plain).await;
    let windows = format!("\u{feff}{}\r\n", plain.replace(':', ":\r\n\t"));
    for body in [plain, &windows] {
        // A 200 means that it was coalesced, so askd read it as the very same request.
        assert_eq!(agent.call("POST", "/v1/asks").body(body).await.ok(), ask.json);
        for content_type in ["application/x-www-form-urlencoded", "application/json; charset=utf-8"] {
            let call = agent.call("POST", "/v1/asks").header("content-type", content_type).body(body);
            assert_eq!(call.await.ok(), ask.json);
        }
    }
}

#[tokio::test]
async fn an_empty_body_is_an_empty_object() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    agent.call("POST", "/v1/asks").await.invalid("/action");
    let ask = agent.ask(shell("ls")).await;
    agent.call("POST", &ask.path("/cancel")).await.ok();
    agent.post(&ask.path("/cancel"), "{}").await.ok();
}

#[tokio::test]
async fn what_is_not_strict_json_is_refused() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let good = with_arguments("{}");
    let values = [
        "NaN",
        "Infinity",
        "-",
        "+1",
        "01",
        "1.",
        ".5",
        "1e",
        "0x10",
        "1_000",
        "True",
        "nul",
        "'a'",
        "[1,]",
        "[1 2]",
        "{a:1}",
        "/**/1",
        r#""\x41""#,
        r#""\u12""#,
        r#""\u+123""#,
        "\"a\nb\"",
        "\"\u{0}\"",
        "\u{a0}1",
        "\u{feff}1",
    ];
    let mut bodies: Vec<Vec<u8>> =
        values.map(|value| with_arguments(&format!(r#"{{"v":{value}}}"#)).into()).into();
    bodies.extend((1..good.len()).map(|length| good[..length].into()));
    bodies.extend(
        [format!("{good}x"), format!("{good}\n{good}"), format!("{good}\0"), "a=b".into()].map(Vec::from),
    );
    for encoded in [&b"caf\xe9"[..], b"\xc0\xaf", b"\xed\xa0\x80"] {
        bodies.push([br#"{"action":{"name":""#, encoded, br#""}}"#].concat());
    }
    bodies.push(format!("\u{feff}{good}").encode_utf16().flat_map(u16::to_le_bytes).collect());
    for body in bodies {
        agent.call("POST", "/v1/asks").body(body).await.problem(400, "invalid_json");
    }
    assert_eq!(app.db.count("asks").await, 0);
}

#[tokio::test]
async fn a_duplicate_key_at_any_depth_is_refused_by_name() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask =
        agent.ask_in("approved", &operator, json!({"action": {"name": "t", "arguments": {"qty": 1}}})).await;
    for (body, key) in [
        (with_arguments(r#"{"qty": 1, "qty": -1}"#), "qty"),
        (with_arguments(r#"{"qty": 1, "qty": 1}"#), "qty"),
        (with_arguments(r#"{"qty": 1, "q\u0074y": -1}"#), "qty"),
        (with_arguments(r#"{"a": [0, {"b": {"qty": 1, "x": 0, "qty": -1}}]}"#), "qty"),
        (r#"{"action":{"name":"t"},"binding":{"user":"a","user":"b"}}"#.into(), "user"),
        (r#"{"action":{"name":"t"},"action":{"name":"u"}}"#.into(), "action"),
    ] {
        for path in ["/v1/asks", &ask.path("/consume")] {
            agent.post(path, &body).await.problem(400, "invalid_json").says(key);
        }
    }
    assert_eq!(agent.list_ids("state=approved").await, agent.list_ids("").await);
}

#[tokio::test]
async fn a_lone_surrogate_is_refused_with_its_cause() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    for text in [r"\ud800", r"\udc00", r"\ud800x", r"\ud800\u0041", r"\udf0d\ud83c"] {
        for body in [
            with_arguments(&format!(r#"{{"a":"{text}"}}"#)),
            with_arguments(&format!(r#"{{"{text}":1}}"#)),
            format!(r#"{{"action":{{"name":"t"}},"title":"{text}"}}"#),
        ] {
            agent.post("/v1/asks", body).await.problem(400, "invalid_json").says("surrogate");
        }
    }
    let ask = agent.ask(with_arguments(r#"{"a":"\ud83c\udf0d"}"#)).await;
    assert_eq!(ask["action"]["arguments"]["a"], "🌍");
}

#[tokio::test]
async fn a_damaged_body_is_refused_or_read_as_another_parser_reads_it() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let good = r#"{"action":{"name":"t\n","arguments":{"a":[1.5,true,null,"é\u00e9"]}},"binding":{"u":"x"},"ttl_seconds":600}"#;
    let (random, mut accepted) = (Random::new(1), 0);
    for _ in 0..400 {
        let mut body = good.as_bytes().to_vec();
        let (index, byte) = (random.below(body.len()), *random.pick(b"{}[]\",:\\-.019eu \0\n\xff"));
        match random.below(3) {
            0 => body[index] = byte,
            1 => body.insert(index, byte),
            _ => drop(body.remove(index)),
        }
        let reply = agent.call("POST", "/v1/asks").body(body.clone()).await;
        match serde_json::from_slice::<Value>(&body) {
            Err(_) => drop(reply.problem(400, "invalid_json")),
            Ok(_) if reply.status == 400 => assert!(reply.json["pointer"].is_string(), "{reply:?}"),
            Ok(sent) => {
                let expected = digest_of(&json!({"action": sent["action"], "binding": sent["binding"]}));
                assert_eq!(reply.json["digest"], expected, "{reply:?}");
                accepted += i64::from(reply.status == 201);
            }
        }
    }
    assert!(accepted > 0);
    assert_eq!(app.db.count("asks").await, accepted);
}

#[tokio::test]
async fn unknown_routes_and_methods_are_problems_too() {
    let app = TestApp::start().await;
    for path in ["/v1/nothing", "/v2/asks", &format!("/v1/asks/{}/nothing", new_id())] {
        app.root().get(path).await.problem(404, "not_found");
    }
    for (method, path) in [("PUT", "/v1/asks"), ("DELETE", "/v1/events"), ("POST", "/healthz")] {
        let refusal = app.root().call(method, path).await.problem(405, "method_not_allowed");
        assert!(refusal.header("allow").is_some_and(|allowed| allowed.contains("GET")), "{refusal:?}");
    }
}
