//! `POST /v1/asks/consume`: all or none.

use askd_testkit::*;

use crate::fixtures::*;

const PATH: &str = "/v1/asks/consume";

#[tokio::test]
async fn each_ask_is_consumed_with_a_receipt_of_its_own_in_the_order_given() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let grant = Granted::new(&agent, &operator, call("ls"), json!({"scope": "always"})).await;
    let (granted, plain) =
        (agent.ask(call("ls")).await, agent.ask_in("approved", &operator, call("id")).await);
    let asks = [&plain, &grant.first, &granted];

    let consumed = agent.post(PATH, claims(&asks)).await.ok();
    assert_eq!((consumed["items"].list().len(), &consumed["replayed"]), (3, &json!(false)));
    for (item, ask) in consumed["items"].list().iter().zip(asks) {
        assert_has(&item["ask"], json!({"id": ask.id, "state": "consumed", "action": ask["action"]}));
        assert_has(
            &app.verify(&item["receipt"]).await.claims,
            json!({"jti": ask.id, "digest": ask["digest"]}),
        );
        assert_eq!(app.history(&ask.id).await.last().unwrap(), "ask.consumed");
    }
    agent.post(PATH, claims(&asks)).await.pointer("/items/0").conflict("already_consumed");
}

#[tokio::test]
async fn one_refusal_burns_no_approval_and_the_first_is_pointed_at() {
    let app = TestApp::with(&[("ASKD_SWEEP_MILLIS", "3600000")]).await;
    let (agent, operator) = app.pair().await;
    let approved = async |request| agent.ask_in("approved", &operator, request).await;
    let (a, b) = (approved(call("a")).await, approved(call("b")).await);
    let overdue = agent.ask(call("c").plus(json!({"use_within_seconds": 1}))).await;
    let deadline = operator.approve(&overdue).await.ok()["ask"]["expires_at"].take();
    let denied = agent.ask_in("denied", &operator, call("d")).await;
    let edited = agent.ask(call("e").plus(json!({"editable": true}))).await;
    operator.answer(&edited, approve_with(json!({"arguments": {}}))).await.ok();
    let foreign = app.agent("bot-2").await.ask_in("approved", &operator, call("f")).await;
    sleep_past(&deadline).await;

    for (third, code) in [
        (overdue, "expired"),
        (edited, "action_edited"),
        (agent.ask(call("g")).await, "still_pending"),
        (agent.ask_in("denied", &operator, call("h")).await, "denied"),
        (agent.ask_in("consumed", &operator, call("i")).await, "already_consumed"),
        (Ask::new(approved(call("j")).await.json.plus(json!({"binding": {}}))), "digest_mismatch"),
    ] {
        let refused = agent.post(PATH, claims(&[&a, &b, &third, &denied])).await.pointer("/items/2");
        assert_eq!(refused.conflict(code)["id"], third.id);
    }
    for unseen in [Ask::new(a.json.plus(json!({"id": new_id()}))), foreign] {
        let refused =
            agent.post(PATH, claims(&[&a, &unseen])).await.problem(404, "not_found").pointer("/items/1");
        assert_eq!(refused.json.get("ask"), None);
    }
    assert_eq!(app.history(&a.id).await, ["ask.requested", "ask.approved"]);
    agent.post(PATH, claims(&[&a, &b])).await.ok();
}

#[tokio::test]
async fn a_retry_gets_the_same_receipts_but_cannot_take_in_a_fresh_ask() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let approved = async || agent.ask_in("approved", &operator, call("ls")).await;
    let (a, b, fresh) = (approved().await, approved().await, approved().await);
    let attempt = json!({"attempt": new_id()});
    let request = claims(&[&a, &b]).plus(attempt.clone());
    let first = agent.post(PATH, &request).await.ok();

    let replica = app.replica().await;
    assert_eq!(agent.on(&replica).post(PATH, &request).await.ok(), first.plus(json!({"replayed": true})));
    agent.post(PATH, request.plus(json!({"attempt": new_id()}))).await.conflict("already_consumed");
    agent
        .post(PATH, claims(&[&fresh, &a]).plus(attempt))
        .await
        .pointer("/items/1")
        .conflict("already_consumed");
    assert_eq!(agent.read(&fresh).await["state"], "approved");

    agent.post(&b.path("/outcome"), json!({"status": "failed"})).await.ok();
    agent.post(PATH, &request).await.pointer("/items/1").conflict("already_consumed");
}

#[tokio::test]
async fn it_takes_one_to_a_hundred_well_formed_items_and_no_id_twice() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let asks = agent.ask_many(100, call("ls")).await;
    let grant = Granted::new(&agent, &operator, call("ls"), json!({"scope": "always"})).await;
    let (hundred, ask): (Vec<_>, _) = (asks.iter().collect(), &grant.first);
    let item = claims(&[ask])["items"][0].take();
    let respelt = item.plus(json!({"id": ask.id.replace('-', "").to_uppercase()}));

    for (body, pointer) in [
        (json!({}), "/items"),
        (claims(&[]), "/items"),
        (claims(&[&hundred[..], &[ask]].concat()), "/items"),
        (json!({"items": [item, respelt]}), "/items/1/id"),
        (json!({"items": [ask.claim()]}), "/items/0/id"),
        (json!({"items": [{"id": ask.id}]}), "/items/0/action"),
        (json!({"items": [item], "attempt": "short"}), "/attempt"),
    ] {
        agent.post(PATH, body).await.invalid(pointer);
    }
    let with_digest = json!({"items": [item.plus(json!({"digest": ask["digest"]}))]});
    agent.post(PATH, with_digest).await.problem(400, "unknown_field").pointer("/items/0/digest");
    operator.post(PATH, claims(&[ask])).await.problem(403, "forbidden");

    assert_eq!(agent.post(PATH, claims(&hundred)).await.ok()["items"].list().len(), 100);
    assert_eq!(agent.list_ids("state=approved").await, [&*ask.id]);
}

#[tokio::test]
async fn asks_too_large_to_return_together_are_refused_before_any_is_consumed() {
    let app = TestApp::with(&[("ASKD_MAX_BODY_BYTES", "2000")]).await;
    let (agent, operator) = app.pair().await;
    let mut items = Vec::new();
    for _ in 0..5 {
        let request = shell("ls").plus(json!({"detail": "x".repeat(1800)}));
        let ask = agent.ask_in("approved", &operator, request).await;
        items.push(ask.claim().plus(json!({"id": ask["id"]})));
    }
    agent.post("/v1/asks/consume", json!({"items": items})).await.problem(413, "too_large").says("8000");
    agent.post("/v1/asks/consume", json!({"items": items[..4]})).await.ok();
}
