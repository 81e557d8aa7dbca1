use askd_testkit::*;

#[tokio::test]
async fn every_published_vector_gives_its_digest_and_can_be_consumed() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let vectors: Value = serde_json::from_str(include_str!("../../../cases/digests.json")).unwrap();
    assert!(!vectors.list().is_empty());
    for vector in vectors.list() {
        assert_eq!(vector["digest"], sha256(vector["canonical"].text()), "{vector}");
        let ask = agent.ask(vector["request"].text()).await;
        assert_eq!(ask["digest"], vector["digest"], "{vector}");
        operator.answer(&ask, json!({"decision": "approve", "digest": vector["digest"]})).await.ok();
        // The canonical form is one more spelling of the same action and binding.
        agent.post(&ask.path("/consume"), vector["canonical"].text()).await.ok();
    }
}

fn transfer(arguments: &str) -> String {
    format!(r#"{{"action":{{"name":"transfer","arguments":{arguments}}}}}"#)
}

#[tokio::test]
async fn another_amount_is_a_mismatch_but_another_spelling_is_not() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(transfer(r#"{"amount": 100, "to": "a"}"#)).await;
    operator.approve(&ask).await.ok();
    let consume = |arguments| agent.post(&ask.path("/consume"), transfer(arguments));

    consume(r#"{"amount": 50, "to": "a"}"#).await.conflict("digest_mismatch");
    consume(r#"{"amount": "100", "to": "a"}"#).await.conflict("digest_mismatch");
    consume(r#"{"amount": 100.00000000000000001, "to": "a"}"#).await.conflict("digest_mismatch");
    consume(r#"{"amount": 100, "to": "a", "memo": null}"#).await.conflict("digest_mismatch");
    consume(r#"{"to": "\u0061", "amount": 100.0}"#).await.ok();
}

#[tokio::test]
async fn neighbouring_64_bit_ids_are_different_actions() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (odd, even) = (r#"{"account":9007199254740993}"#, r#"{"account":9007199254740992}"#);
    let (ask, neighbour) = (agent.ask(transfer(odd)).await, agent.ask(transfer(even)).await);
    operator.approve(&ask).await.ok();
    agent.post(&ask.path("/consume"), transfer(even)).await.conflict("digest_mismatch");

    assert!(operator.get(&ask.path("")).await.text.contains(odd));
    assert!(operator.get(&neighbour.path("")).await.text.contains(even));
    agent.post(&ask.path("/consume"), transfer(odd)).await.ok();
}

#[tokio::test]
async fn arguments_keep_their_key_order_and_number_spellings_everywhere() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let arguments = r#"{"z":123456789012345678901234567890,"a":[1.0,1E2,-0.0,0.50],"m":{"y":1,"b":2}}"#;
    let mut live = operator.watch("").await;
    let created = agent.post("/v1/asks", transfer(arguments)).await.expect(201);
    let ask = Ask::new(created.json);

    let texts = [
        created.text,
        live.expect("pending").await.text,
        operator.resume("", &View::default()).await.until_ready().await[1].text.clone(),
        operator.get(&ask.path("")).await.text,
        operator.get("/v1/asks").await.text,
        agent.post(&ask.path("/consume"), transfer(arguments)).await.expect(409).text,
        operator.approve(&ask).await.text,
        agent.post(&ask.path("/consume"), transfer(arguments)).await.expect(200).text,
    ];
    for text in texts {
        assert!(text.contains(arguments), "{text}");
    }
}

#[tokio::test]
async fn what_serde_json_would_misread_is_kept_as_sent() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    for (arguments, canonical) in [
        (r#"{"n":1e400}"#, r#"{"n":1e+400}"#),
        (r#"{"n":1e-400}"#, r#"{"n":1e-400}"#),
        (r#"{"n":1e999999999}"#, r#"{"n":1e+999999999}"#),
        (r#"{"$serde_json::private::RawValue":"1"}"#, r#"{"$serde_json::private::RawValue":"1"}"#),
        (r#"{"n":{"$serde_json::private::Number":"1"}}"#, r#"{"n":{"$serde_json::private::Number":"1"}}"#),
    ] {
        let reply = agent.post("/v1/asks", transfer(arguments)).await.expect(201);
        let digest =
            sha256(format!(r#"{{"action":{{"arguments":{canonical},"name":"transfer"}},"binding":{{}}}}"#));
        assert!(reply.text.contains(arguments) && reply.text.contains(&digest), "{reply:?}");
    }
}

#[tokio::test]
async fn doubles_get_the_digest_of_rfc_8785() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let random = Random::new(1);
    for _ in 0..20 {
        let double = || {
            let digits = random.below(1_000_000_000) as f64 / 997.0;
            digits * 10f64.powi(random.below(80) as i32 - 40) * random.pick(&[1.0, -1.0])
        };
        let numbers: Vec<f64> = (0..50).map(|_| double()).collect();
        let request = json!({"action": {"name": "t", "arguments": {"n": numbers}}, "binding": {}});
        assert_eq!(agent.ask(&request).await["digest"], digest_of(&request), "{request}");
    }
}
