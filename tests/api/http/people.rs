//! Listing and changing principals, and listing workspaces.

use askd_testkit::*;

use crate::fixtures::{assert_has, change, details, person};

#[tokio::test]
async fn a_change_is_logged_and_holds_on_every_replica_when_the_call_returns() {
    let app = TestApp::start().await;
    let other = app.replica().await;
    let (ann, agent) = (person(&app, "ann", "finance").await.on(&other), app.agent("bot").await);
    let ask = agent.ask(shell("ls")).await;
    let (mut stream, waiting) = (ann.watch("").await, ann.get(&ask.path("?wait=60")).spawn());
    other.until_metric("askd_waiters", 1).await;
    for (role, status) in [("admin", 200), ("operator", 403), ("auditor", 200), ("operator", 403)] {
        ann.get("/v1/me").await.ok();
        assert_has(
            &change(&app, "ann", json!({"role": role})).await.ok(),
            json!({"role": role, "replayed": false}),
        );
        ann.get("/v1/events").await.expect(status);
    }
    stream.until_end().await;
    assert_eq!(waiting.await.unwrap().ok()["state"], "pending");

    let fields =
        json!({"role": "operator", "groups": ["legal"], "email": "ann@example.com", "aliases": ["ann-dev"]});
    change(&app, "ann", fields.clone()).await.ok();
    assert_has(&ann.get("/v1/me").await.ok(), fields.clone());
    assert_eq!(change(&app, "ann", fields.clone()).await.ok()["replayed"], true);
    let events = app.events().await;
    let before = json!({"role": "operator", "groups": ["finance"], "aliases": [], "muted": []});
    assert_has(events.last().unwrap(), json!({"type": "principal.changed", "actor": "root"}));
    assert_eq!(
        details(events.last().unwrap()),
        before.plus(json!({"name": "ann", "groups": ["legal"],
        "aliases": ["ann-dev"], "email_changed": true, "before": before}))
    );
    assert_eq!(events.iter().filter(|event| event["type"] == "principal.changed").count(), 5);
}

#[tokio::test]
async fn an_agent_never_becomes_a_person_or_the_reverse_and_the_root_stays_an_admin() {
    let app = TestApp::start().await;
    app.pair().await;
    let before = app.events().await;
    for (name, fields) in [
        ("bot", json!({"role": "operator"})),
        ("bot", json!({"email": "bot@example.com"})),
        ("bot", json!({"aliases": ["slack:U1"]})),
        ("ops", json!({"role": "agent"})),
        ("root", json!({"role": "auditor"})),
    ] {
        change(&app, name, fields).await.problem(409, "conflict");
    }
    for address in
        ["ann", "a b@example.com", "a@example.com, b@example.com", "Ann <a@example.com>", "a@b\r\nBcc: c"]
    {
        change(&app, "ops", json!({"email": address})).await.invalid("/email");
    }
    for name in ["nobody", "OPS", "a\0b"] {
        change(&app, name, json!({})).await.problem(404, "not_found");
    }
    assert_eq!(app.events().await, before);
}

#[tokio::test]
async fn a_key_with_a_filter_does_not_become_an_admins_with_its_holder() {
    let app = TestApp::start().await;
    let narrow = app.key(json!({"name": "ann", "role": "operator", "only": {"user": "u-7"}})).await;
    let whole = app.operator("ann").await;
    change(&app, "ann", json!({"role": "admin"})).await.ok();
    whole.get("/v1/keys").await.ok();
    narrow.post("/v1/keys", json!({"name": "ann", "role": "admin"})).await.problem(403, "forbidden");
    assert_eq!(narrow.get("/v1/me").await.ok()["role"], "operator");
}

#[tokio::test]
async fn principals_are_listed_once_each_by_name_and_the_root_key_lists_workspaces() {
    let app = TestApp::start().await;
    let (agent, _) = app.pair().await;
    app.operator("ops").await;
    agent.ask(shell("ls")).await;
    let abroad = app.member("other", "admin").await;
    app.root().post("/v1/principals/ops/suspend", "").await.ok();
    let listed = app.root().pages("/v1/principals?limit=2").await.concat();
    let rows = Value::from_iter(
        listed.iter().map(|it| json!([it["name"], it["role"], it["keys"], it["suspended"]])),
    );
    assert_eq!(
        rows,
        json!([["bot", "agent", 1, false], ["ops", "operator", 2, true], ["root", "admin", 1, false]])
    );
    assert_eq!(app.root().get("/v1/principals/admin?workspace=other").await.ok()["workspace"], "other");
    let workspaces = json!([{"name": "default", "principals": 3, "pending": 1}, {"name": "other", "principals": 1,
        "pending": 0}]);
    assert_eq!(json!(app.root().pages("/v1/workspaces?limit=1").await.concat()), workspaces);
    for admin in [abroad, app.member("default", "admin").await] {
        admin.get("/v1/workspaces").await.problem(403, "forbidden");
    }
    app.anonymous().get("/v1/workspaces").await.problem(401, "unauthenticated");
}

#[tokio::test]
async fn an_invitation_is_listed_as_a_key_and_never_works_as_one() {
    let app = TestApp::start().await;
    let new = json!({"name": "ann", "role": "operator", "groups": ["finance"], "email": "ann@example.com"});
    let invitation = app.root().post("/v1/invitations", &new).await.created();
    let (_, token) = invitation["url"].text().split_once("/login/invitation#").unwrap();
    app.with_key(token).get("/v1/me").await.problem(401, "unauthenticated");
    assert_has(
        &app.root().get("/v1/principals/ann").await.ok(),
        new.plus(json!({"keys": 0, "invited": true})),
    );
    let keys = app.root().pages("/v1/keys?name=ann").await.concat();
    assert_has(
        &keys[0],
        json!({"id": invitation["key_id"], "label": "invitation", "expires_at": invitation["expires_at"]}),
    );
    assert!(keys.len() == 1 && !app.db.dump().await.contains(token));
    app.root()
        .post("/v1/invitations", json!({"name": "ann", "role": "operator", "email": "new@example.com"}))
        .await
        .created();
    assert!(app.events().await.iter().any(|event| event["data"]["email_changed"] == true));
    app.root().post("/v1/invitations", new.plus(json!({"role": "agent"}))).await.invalid("/role");
    app.root().post("/v1/invitations", new.plus(json!({"role": "admin"}))).await.problem(409, "conflict");
}

#[tokio::test]
async fn an_open_invitation_does_not_keep_the_approvals_of_someone_whose_last_key_is_revoked() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    app.root().post("/v1/invitations", json!({"name": "ops", "role": "operator"})).await.created();
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    app.root().revoke_key(&operator).await.ok();
    agent.consume(&ask).await.conflict("expired");
}
