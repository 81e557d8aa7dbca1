use askd_testkit::*;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

#[tokio::test]
async fn a_consume_returns_a_receipt_that_verifies_offline() {
    let app = TestApp::with(&[("ASKD_ISSUER", "https://askd.example")]).await;
    let (agent, operator) = (app.member("acme", "agent").await, app.member("acme", "operator").await);
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    let reply = agent.consume(&ask).await.ok();
    assert_eq!(reply["replayed"], false);
    assert_eq!(reply["ask"]["state"], "consumed");
    assert_eq!(reply["ask"], agent.read(&ask).await);

    let Jws { header, claims } = app.verify(&reply["receipt"]).await;
    assert_eq!(header, json!({"alg": "EdDSA", "typ": "JWT", "kid": header["kid"]}));
    let now = reply["ask"]["consumed_at"].time().unix_timestamp();
    let expected = json!({
        "jti": ask.id, "iss": "https://askd.example", "workspace": "acme", "kind": "approval",
        "digest": ask["digest"], "via": "operator", "sub": "agent", "approved_by": ["operator"],
        "iat": now, "exp": now + 300
    });
    assert_eq!(claims, expected);

    let parts: Vec<_> = reply["receipt"].text().split('.').collect();
    let altered = URL_SAFE_NO_PAD.encode(claims.plus(json!({"digest": sha256("other")})).to_string());
    let altered = [parts[0], &altered, parts[2]].join(".");
    assert_eq!(verify_jws(&altered, &app.jwks().await).unwrap_err(), "bad signature");
}

#[tokio::test]
async fn another_action_or_binding_is_refused_and_logged_and_the_approval_stays_usable() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let action = json!({"name": "shell", "arguments": {"command": "ls"}, "effect": "read"});
    let request = json!({"action": action, "binding": {"user": "u-7", "call": "1"}});
    let ask = agent.ask_in("approved", &operator, request).await;
    let approved = agent.read(&ask).await;

    for change in [
        json!({"action": action.plus(json!({"name": "Shell"}))}),
        json!({"action": action.plus(json!({"arguments": {"command": "ls "}}))}),
        json!({"action": action.plus(json!({"arguments": null}))}),
        json!({"action": action.plus(json!({"effect": "write"}))}),
        json!({"action": action.plus(json!({"effect": null}))}),
        json!({"binding": {"user": "u-8", "call": "1"}}),
        json!({"binding": {"user": "u-7"}}),
        json!({"binding": {"user": "u-7", "call": "1", "more": ""}}),
        json!({"binding": null}),
    ] {
        assert_eq!(agent.consume_with(&ask, change).await.conflict("digest_mismatch"), approved);
    }
    assert_eq!(app.history(&ask.id).await[2..], ["ask.mismatch"; 9]);
    agent.consume(&ask).await.ok();
}

#[tokio::test]
async fn a_digest_cannot_stand_in_for_the_action() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    agent.post(&ask.path("/consume"), "").await.invalid("/action");
    agent.post(&ask.path("/consume"), json!({"digest": ask["digest"]})).await.expect(400);
    assert_eq!(agent.read(&ask).await["state"], "approved");
}

#[tokio::test]
async fn of_two_parallel_calls_only_the_approved_one_can_be_consumed() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let call = |call: &str| json!({"action": {"name": "send"}, "binding": {"call": call}});
    let (first, second) = tokio::join!(agent.ask(call("1")), agent.ask(call("2")));
    operator.approve(&second).await.ok();

    agent.consume(&first).await.conflict("still_pending");
    agent.post(&second.path("/consume"), first.claim()).await.conflict("digest_mismatch");
    agent.post(&first.path("/consume"), second.claim()).await.conflict("digest_mismatch");
    agent.consume(&second).await.ok();
}

#[tokio::test]
async fn a_denied_consume_carries_the_reason() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    operator.answer(&ask, json!({"decision": "deny", "reason": "Not on a Friday."})).await.ok();
    assert_eq!(agent.consume(&ask).await.conflict("denied")["answer"]["reason"], "Not on a Friday.");
}

#[tokio::test]
async fn the_same_attempt_gets_the_same_receipt_on_another_replica() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    let attempt = json!({"attempt": new_id()});
    let first = agent.consume_with(&ask, attempt.clone()).await.ok();
    assert_eq!(first["replayed"], false);

    // A receipt that was stamped afresh would differ only once the second has turned.
    sleep(Duration::from_secs(1)).await;
    let agent = agent.on(&replica);
    assert_eq!(agent.consume_with(&ask, attempt.clone()).await.ok(), first.plus(json!({"replayed": true})));

    agent.consume(&ask).await.conflict("already_consumed");
    agent.consume_with(&ask, json!({"attempt": new_id()})).await.conflict("already_consumed");
    assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved", "ask.consumed"]);
    agent
        .consume_with(&ask, attempt.plus(json!({"action": {"name": "rm"}})))
        .await
        .conflict("digest_mismatch");
}

#[tokio::test]
async fn an_attempt_stops_replaying_when_its_receipt_expires() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    let attempt = json!({"attempt": new_id()});
    agent.consume_with(&ask, attempt.clone()).await.ok();

    // Five minutes is too long to wait, so the row is aged, with the schema's triggers off. That logs no event, so
    // only a new replica is sure to see it.
    let retry_after = async |seconds: u32| {
        let earlier = format!("UPDATE asks SET ended_at = now() - interval '{seconds} s'");
        app.db.execute(&format!("SET LOCAL session_replication_role = replica; {earlier}")).await;
        let replica = app.replica().await;
        agent.on(&replica).consume_with(&ask, attempt.clone()).await
    };
    assert_eq!(retry_after(260).await.ok()["replayed"], true);
    retry_after(301).await.conflict("already_consumed");
}

#[tokio::test]
async fn an_attempt_is_never_shown_to_those_who_could_replay_it() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    let attempt = new_id();
    agent.consume_with(&ask, json!({"attempt": attempt})).await.ok();
    for reply in all([agent.get(&ask.path("")), agent.consume(&ask), app.root().get("/v1/events")]).await {
        assert!(reply.text.contains(&ask.id) && !reply.text.contains(&attempt), "{reply:?}");
    }
}

#[tokio::test]
async fn an_attempt_has_16_to_128_characters() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for (bad, good) in [(15, 16), (129, 128)] {
        let ask = agent.ask_in("approved", &operator, shell("ls")).await;
        let refusal = agent.consume_with(&ask, json!({"attempt": "a".repeat(bad)})).await;
        refusal.invalid("/attempt").says(&good.to_string());
        agent.consume_with(&ask, json!({"attempt": "a".repeat(good)})).await.ok();
    }
}
