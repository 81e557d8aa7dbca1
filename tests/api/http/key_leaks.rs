//! Finding out whose a key is and what it did, revoking it by its secret, and making keys and webhooks repeatably.

use askd_testkit::*;

use crate::fixtures::{approve_always, assert_has, change};

#[tokio::test]
async fn a_key_has_a_label_a_prefix_a_maker_and_a_last_use() {
    let app = TestApp::start().await;
    let (used, idle) = (
        app.key(json!({"name": "ann", "role": "operator", "label": "laptop"})).await,
        app.operator("ann").await,
    );
    let facts =
        json!({"id": used.key["id"], "label": "laptop", "prefix": used.secret[..12], "created_by": "root"});
    assert_has(&used.key, facts.plus(json!({"last_used_at": null})));
    let me = used.get("/v1/me").await.ok();
    assert_has(&me, json!({"name": "ann", "role": "operator", "workspace": "default", "root": false}));
    assert_has(&me["key"], facts);
    let list = async || app.root().pages("/v1/keys?name=ann").await.concat();
    let keys = wait_for("the use is recorded", async || {
        Some(list().await).filter(|keys| !keys[0]["last_used_at"].is_null())
    })
    .await;
    assert_has(&keys[1], json!({"id": idle.key["id"], "last_used_at": null}));
    // The root key's secret can be one that somebody chose.
    assert_eq!(app.root().get("/v1/me").await.ok()["key"]["prefix"], Value::Null);
}

#[tokio::test]
async fn whoever_finds_a_secret_can_revoke_its_key() {
    let app = TestApp::start().await;
    let (agent, leaked, own) = (app.agent("bot").await, app.operator("ann").await, app.operator("bo").await);
    let revoke = |by: &Client, secret: &str| by.post("/v1/keys/revoke", json!({"secret": secret}));
    assert_eq!(revoke(&agent, &format!(" {}\r\n", leaked.secret)).await.ok()["key"]["id"], leaked.key["id"]);
    assert_eq!(revoke(&agent, &leaked.secret).await.ok()["replayed"], true);
    revoke(&own, &own.secret).await.ok();
    for ended in [&leaked, &own] {
        ended.get("/v1/me").await.problem(401, "unauthenticated");
    }
    revoke(&agent, &leaked.secret[..12]).await.problem(404, "not_found");
    revoke(&agent, ROOT_KEY).await.problem(409, "conflict");
    assert!(!app.process.stderr().contains(&leaked.secret));
    app.root().post("/v1/principals/bot/suspend", "").await.ok();
    revoke(&agent, &agent.secret).await.ok();
}

#[tokio::test]
async fn each_event_that_a_key_causes_names_that_key() {
    let app = TestApp::start().await;
    let (agent, laptop, phone) =
        (app.agent("bot").await, app.operator("ann").await, app.operator("ann").await);
    let first = agent.ask(shell("ls")).await;
    laptop.answer(&first, approve_always()).await.ok();
    agent.consume(&first).await.ok();
    agent.ask(shell("ls")).await;
    phone.post("/v1/asks/revoke", json!({"agent": "bot"})).await.ok();
    let root = app.root().get("/v1/me").await.ok()["key"]["id"].clone();
    let [agent, laptop, phone] = [&agent, &laptop, &phone].map(|holder| &holder.key["id"]);
    let acted = Value::from_iter(
        app.events().await.iter().skip(3).map(|event| json!([event["type"], event["data"]["actor_key"]])),
    );
    let expected = json!([
        ["key.created", root],
        ["ask.requested", agent],
        ["ask.approved", laptop],
        ["grant.created", laptop],
        ["ask.consumed", agent],
        ["ask.requested", agent],
        ["ask.approved", null],
        ["grant.revoked", phone],
        ["ask.expired", phone],
    ]);
    assert_eq!(acted, expected);
}

#[tokio::test]
async fn making_a_key_or_a_webhook_with_an_id_can_be_repeated() {
    let (app, receiver) = (TestApp::with(&[ALLOW_LOOPBACK]).await, Receiver::start().await);
    let (other, abroad) = (app.replica().await, app.member("other", "admin").await);
    let key =
        json!({"name": "bot", "role": "agent", "only": {"user": "u-7"}, "ttl_seconds": 60, "label": "ci"});
    let webhook = json!({"url": receiver.url, "types": ["ask.denied", "ask.approved"]});
    for (path, body, different) in [
        (
            "/v1/keys",
            key,
            vec![
                json!({"name": "other"}),
                json!({"only": null}),
                json!({"role": "operator"}),
                json!({"groups": ["a"]}),
                json!({"ttl_seconds": 61}),
            ],
        ),
        ("/v1/webhooks", webhook, vec![json!({"types": null}), json!({"url": format!("{}2", receiver.url)})]),
    ] {
        let (id, before) = (new_id(), app.events().await.len());
        let body = body.plus(json!({"id": id}));
        let mut replies =
            all([app.root(), app.root().on(&other), app.root()].map(|root| root.post(path, &body))).await;
        replies.sort_by_key(|reply| reply.status);
        let seen = Vec::from_iter(
            replies.iter().map(|it| (it.status, it.json["id"].text(), it.json["secret"].is_string())),
        );
        assert_eq!(seen, [(200, &*id, false), (200, &id, false), (201, &id, true)]);
        for fields in different {
            app.root().post(path, body.plus(fields)).await.problem(409, "id_conflict");
        }
        abroad.post(path, &body).await.problem(409, "id_conflict");
        assert_eq!(app.events().await.len(), before + 1);
    }
}

#[tokio::test]
async fn a_keys_request_can_be_repeated_after_its_person_has_changed() {
    let app = TestApp::start().await;
    let request = json!({"id": new_id(), "name": "ann", "role": "operator", "groups": ["a"]});
    app.key(request.clone()).await;
    change(&app, "ann", json!({"role": "auditor", "groups": ["b"]})).await.ok();
    assert_eq!(app.root().post("/v1/keys", request).await.ok()["role"], "auditor");
}
