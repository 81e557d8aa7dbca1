//! Giving a grant, and what is recorded when it approves.

use super::*;

#[tokio::test]
async fn an_ask_that_a_grant_approves_names_the_grant_and_its_giver_and_is_consumed_once() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let grant = Granted::new(&agent, &operator, call("ls"), session()).await;
    let ask = agent.ask(call("ls")).await;

    let answer = json!({"decision": "approve", "by": "ops", "grant_id": grant.id});
    assert_has(&agent.read(&grant.first).await["answer"], answer.plus(json!({"via": "operator"})));
    assert_has(&ask["answer"], answer.plus(json!({"via": "grant"})));
    agent.consume_with(&ask, grant.first.claim()).await.conflict("digest_mismatch");
    let receipt = app.verify(&agent.consume(&ask).await.ok()["receipt"]).await;
    assert_has(&receipt.claims, json!({"via": "grant", "approved_by": ["ops"], "digest": ask["digest"]}));
    agent.consume(&ask).await.conflict("already_consumed");

    assert_eq!(app.history(&grant.first.id).await, ["ask.requested", "ask.approved", "grant.created"]);
    assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved", "ask.mismatch", "ask.consumed"]);
    let events = app.events().await;
    let [.., created, _, approved, _, _] = &events[..] else { panic!("{events:?}") };
    assert_has(created, json!({"type": "grant.created", "actor": "ops"}));
    assert_has(&created["data"], json!({"grant_id": grant.id, "scope": "session", "agent": "bot"}));
    assert_has(&approved["data"], json!({"grant_id": grant.id, "via": "grant"}));
}

#[tokio::test]
async fn a_new_grant_approves_the_oldest_matching_pending_asks_as_far_as_its_uses_go() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let denied = agent.ask_in("denied", &operator, call("ls")).await;
    let elsewhere = agent.ask(call_in("ls", "u-7", "s-2")).await;
    let strangers = app.agent("bot-2").await.ask(call("ls")).await;
    let [a, b, c] = [agent.ask(call("ls")).await, agent.ask(call("ls")).await, agent.ask(call("ls")).await];
    let waiter = agent.post(&a.path("/consume?wait=25"), a.claim()).spawn();
    app.until_metric("askd_waiters", 1).await;

    let grant = Granted::new(&agent, &operator, call("ls"), json!({"scope": "session", "max_uses": 2})).await;
    assert_has(&waiter.await.unwrap().ok()["ask"]["answer"], json!({"via": "grant", "grant_id": grant.id}));
    assert_eq!(
        states(&operator, &[&a, &b, &c, &denied, &elsewhere, &strangers]).await,
        ["consumed", "approved", "pending", "denied", "pending", "pending"]
    );
    assert_has(&grant.read(&operator).await, json!({"state": "exhausted", "uses": 2}));
}

#[tokio::test]
async fn a_new_grant_reaches_every_one_of_many_pending_asks_but_none_that_is_overdue() {
    let app = TestApp::with(&[("ASKD_SWEEP_MILLIS", "3600000")]).await;
    let (agent, operator) = app.pair().await;
    let overdue = agent.ask(call("ls").plus(json!({"ttl_seconds": 1}))).await;
    agent.ask_many(1100, call("ls")).await;
    sleep_past(&overdue["expires_at"]).await;

    let grant = Granted::new(&agent, &operator, call("ls"), always()).await;
    assert_eq!(grant.read(&operator).await["uses"], 1100);
    assert_has(&agent.read(&overdue).await, json!({"state": "expired", "answer": null}));
    assert_eq!(operator.delete(&grant.path()).await.ok()["revoked"], 1101);
    assert!(agent.list("state=approved").await.is_empty());
}

#[tokio::test]
async fn the_stream_resolves_asks_that_were_waiting_and_never_shows_one_that_was_not() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let waiting = agent.ask(call("ls")).await;
    let mut stream = operator.watch("").await;
    let before = stream.view.clone();
    let grant = Granted::new(&agent, &operator, call("ls"), session()).await;
    let at_once = agent.ask(call("ls")).await;
    let marker = agent.ask(call("other")).await;

    stream.expect_for("pending", &grant.first.id).await;
    stream.expect_for("resolved", &grant.first.id).await;
    let resolved = stream.expect_for("resolved", &waiting.id).await;
    assert_has(&resolved.data["answer"], json!({"via": "grant", "grant_id": grant.id}));
    while !stream.view.pending.contains_key(&marker.id) {
        let frame = stream.next().await;
        assert!(frame.event != "pending" || frame.data["id"] != at_once.id, "{frame:?}");
    }
    let mut resumed = operator.resume("", &before).await;
    resumed.until_ready().await;
    assert_eq!(stream.view.pending, operator.pending("").await);
    assert_eq!(resumed.view.pending, stream.view.pending);
}

#[tokio::test]
async fn a_granted_ask_is_not_held_to_the_pending_cap_and_gets_its_use_within_deadline() {
    let app = TestApp::with(&[("ASKD_MAX_PENDING", "1")]).await;
    let (agent, operator) = app.pair().await;
    Granted::new(&agent, &operator, call("ls"), session()).await;
    agent.ask(call("fills the cap")).await;

    let ask = agent.ask(call("ls").plus(json!({"use_within_seconds": 90}))).await;
    assert_eq!(ask["expires_at"].time() - ask["answer"]["at"].time(), Duration::from_secs(90));
    agent.post("/v1/asks", call("over the cap")).await.problem(429, "too_many");
}

#[tokio::test]
async fn repeating_the_answer_makes_no_second_grant_and_other_terms_are_another_answer() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let grant = Granted::new(&agent, &operator, call("ls"), session()).await;
    let again = operator.answer(&grant.first, approve_with(json!({"grant": session()}))).await.ok();
    assert_eq!((&again["replayed"], again["ask"]["answer"]["grant_id"].text()), (&json!(true), &*grant.id));

    operator.answer(&grant.first, approve_with(json!({"grant": always()}))).await.conflict("already_decided");
    operator.approve(&grant.first).await.conflict("already_decided");
    assert_eq!(list_grants(&operator, "").await.len(), 1);
}

#[tokio::test]
async fn an_answer_that_is_refused_leaves_no_grant() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls").plus(json!({"editable": true}))).await;
    let cancelled = agent.ask_in("expired", &operator, shell("ls")).await;
    let with_grant = approve_with(json!({"grant": always()}));
    let events = app.events().await;

    for (fields, pointer) in [
        (json!({"grant": session()}), "/grant/scope"),
        (json!({"decision": "deny"}), "/grant"),
        (json!({"arguments": {"command": "pwd"}}), "/grant"),
        (json!({"grant": "always"}), "/grant"),
        (json!({"grant": {}}), "/grant/scope"),
        (json!({"grant": {"scope": "forever"}}), "/grant/scope"),
        (json!({"grant": {"scope": "always", "max_uses": 0}}), "/grant/max_uses"),
        (json!({"grant": {"scope": "always", "max_uses": 1.5}}), "/grant/max_uses"),
        (json!({"grant": {"scope": "always", "ttl_seconds": 0}}), "/grant/ttl_seconds"),
        (json!({"grant": {"scope": "always", "ttl_seconds": 366 * 86400}}), "/grant/ttl_seconds"),
    ] {
        operator.answer(&ask, with_grant.plus(fields)).await.invalid(pointer);
    }
    let misspelt = approve_with(json!({"grant": {"scope": "always", "max_use": 1}}));
    operator.answer(&ask, misspelt).await.problem(400, "unknown_field").pointer("/grant/max_use");
    operator.answer(&ask, with_grant.plus(json!({"digest": sha256("")}))).await.conflict("digest_mismatch");
    operator.answer(&cancelled, &with_grant).await.conflict("expired");
    agent.answer(&ask, &with_grant).await.problem(403, "forbidden");

    assert_eq!(app.events().await, events);
    assert!(list_grants(&operator, "").await.is_empty());
}

#[tokio::test]
async fn the_answer_and_its_grant_commit_together_or_not_at_all() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(call("ls")).await;
    app.db.execute("ALTER TABLE grants ADD CONSTRAINT nothing_fits CHECK (false)").await;

    let reply = operator.answer(&ask, approve_with(json!({"grant": always()}))).await;
    assert!(reply.status >= 500, "{reply:?}");
    assert_eq!(agent.read(&ask).await["state"], "pending");
    assert_eq!(app.history(&ask.id).await, ["ask.requested"]);
}
