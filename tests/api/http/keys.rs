use askd_testkit::*;

#[tokio::test]
async fn a_secret_is_shown_once_and_stored_only_as_a_hash() {
    let app = TestApp::start().await;
    let agent = app.key(json!({"name": "bot", "role": "agent", "only": {"user": "u-7"}})).await;
    let listed = json!({
        "id": agent.key["id"], "name": "bot", "role": "agent", "workspace": "default", "only": {"user": "u-7"},
        "groups": [], "root": false, "created_at": agent.key["created_at"], "expires_at": null, "revoked_at": null,
        "label": null, "prefix": agent.secret[..12], "created_by": "root", "last_used_at": null
    });
    assert_eq!(agent.key, listed.plus(json!({"secret": agent.secret})));
    assert!(agent.secret.len() >= 32);
    let keys = app.root().pages("/v1/keys?limit=1").await.concat();
    assert_eq!((keys.len(), &keys[0]["root"], &keys[1]), (2, &json!(true), &listed));

    let dump = app.db.dump().await;
    assert!(dump.contains(agent.key["id"].text()));
    for secret in [&agent.secret, ROOT_KEY] {
        let tail = &secret[secret.len() - 20..];
        assert!(!dump.contains(tail) && !dump.contains(&hex::encode(tail)), "{secret} is in the database");
    }
}

#[tokio::test]
async fn only_a_bearer_header_with_the_exact_secret_authenticates() {
    let app = TestApp::start().await;
    let secret = app.agent("bot").await.secret;
    let send = |header: &str| app.anonymous().get("/v1/asks").header("authorization", header);
    send(&format!("bearer {secret}")).await.ok();
    for header in [
        secret.clone(),
        "Bearer".to_owned(),
        "Bearer é".to_owned(),
        format!("Basic {secret}"),
        format!("Bearer {secret}x"),
        format!("Bearer {}", &secret[..secret.len() - 1]),
        format!("Bearer {}", secret.to_uppercase()),
    ] {
        let refusal = send(&header).await.problem(401, "unauthenticated");
        assert!(refusal.header("www-authenticate").is_some_and(|scheme| scheme.starts_with("Bearer")));
    }
}

#[tokio::test]
async fn a_key_can_be_rotated_without_orphaning_its_asks() {
    let app = TestApp::start().await;
    let (old, operator) = app.pair().await;
    let ask = old.ask_in("approved", &operator, shell("ls")).await;
    let new = app.agent("bot").await;
    assert_eq!(old.read(&ask).await, new.read(&ask).await);

    let revoked = app.root().revoke_key(&old).await.ok();
    assert_eq!(revoked["replayed"], false);
    assert!(revoked["key"]["revoked_at"].time() >= old.key["created_at"].time());
    assert_eq!(app.root().revoke_key(&old).await.ok(), revoked.plus(json!({"replayed": true})));
    assert!(app.root().pages("/v1/keys").await.concat().contains(&revoked["key"]));

    old.consume(&ask).await.problem(401, "unauthenticated");
    new.consume(&ask).await.ok();
}

#[tokio::test]
async fn a_principal_keeps_its_one_role() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let promotion = json!({"name": "bot", "role": "operator"});
    app.root().post("/v1/keys", &promotion).await.problem(409, "conflict");
    app.root().revoke_key(&agent).await.ok();
    app.root().post("/v1/keys", &promotion).await.problem(409, "conflict");
    app.key(promotion.plus(json!({"workspace": "other"}))).await;
}

#[tokio::test]
async fn a_new_key_works_at_once_on_another_replica() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = (app.member("new", "agent").await, app.member("new", "operator").await);
    let mut stream = operator.on(&replica).watch("").await;
    let ask = agent.on(&replica).ask(shell("ls")).await;
    stream.expect_for("pending", &ask.id).await;
}

#[tokio::test]
async fn a_revoked_key_loses_its_requests_streams_and_waits_on_another_replica_within_a_second() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let (agent, sibling) = (agent.on(&replica), app.agent("bot").await.on(&replica));
    let ask = agent.ask(shell("ls")).await;
    let (mut stream, mut sibling_stream) = (agent.watch("").await, sibling.watch("").await);
    let waiters = [
        agent.get(&ask.path("?wait=120")).spawn(),
        agent.post(&ask.path("/consume?wait=120"), ask.claim()).spawn(),
    ];
    replica.until_metric("askd_waiters", 2).await;

    app.root().revoke_key(&agent).await.ok();
    within(1.0, "the revocation", async {
        assert!(stream.until_end().await.is_empty());
        for waiter in waiters {
            waiter.await.unwrap().problem(401, "unauthenticated");
        }
        agent.get("/v1/asks").await.problem(401, "unauthenticated");
    })
    .await;

    operator.approve(&ask).await.ok();
    sibling_stream.expect_for("resolved", &ask.id).await;
    sibling.consume(&ask).await.ok();
}

#[tokio::test]
async fn a_replica_that_is_cut_off_does_not_act_on_a_key_revoked_meanwhile() {
    let (app, proxy) = TestApp::behind_proxy(&[]).await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    let mut stream = operator.watch("").await;

    proxy.cut();
    replica.root().revoke_key(&operator).await.ok();
    agent.on(&replica).ask(shell("after the revocation")).await;
    // A replica may trust a cached key for up to a second.
    sleep(Duration::from_secs(1)).await;
    proxy.repair();

    let reply = operator.approve(&ask).await;
    assert!([401, 503].contains(&reply.status), "{reply:?}");
    let frames = stream.until_end().await;
    assert!(frames.is_empty(), "{frames:?}");
}

#[tokio::test]
async fn an_expired_key_loses_its_requests_streams_and_waits() {
    let app = TestApp::start().await;
    let agent = app.key(json!({"name": "bot", "role": "agent", "ttl_seconds": 2})).await;
    assert_eq!(agent.key["expires_at"].time() - agent.key["created_at"].time(), Duration::from_secs(2));
    let ask = agent.ask(shell("ls")).await;
    let mut stream = agent.watch("").await;
    let waiter = agent.get(&ask.path("?wait=120")).spawn();

    sleep_past(&agent.key["expires_at"]).await;
    agent.get("/v1/asks").await.problem(401, "unauthenticated");
    within(1.0, "ending the stream", stream.until_end()).await;
    within(1.0, "ending the wait", waiter).await.unwrap().problem(401, "unauthenticated");
}

#[tokio::test]
async fn the_root_key_alone_reaches_into_other_workspaces() {
    let app = TestApp::start().await;
    let far = app.member("acme", "admin").await;
    let near = app.member("default", "admin").await;
    let request = json!({"name": "bot", "role": "agent"});
    for (admin, own, other) in
        [(&far, "acme", "default"), (&near, "default", "acme"), (&near, "default", "new")]
    {
        admin.post("/v1/keys", request.plus(json!({"workspace": other}))).await.problem(403, "forbidden");
        admin.get(&format!("/v1/keys?workspace={other}")).await.problem(403, "forbidden");
        assert_eq!(admin.create_key(request.clone()).await.key["workspace"], own);
        admin.create_key(request.plus(json!({"workspace": own}))).await;
    }
    assert_eq!(app.db.count("workspaces").await, 2);

    let namesake = far.create_key(json!({"name": "root", "role": "admin"})).await;
    namesake.get("/v1/keys?workspace=default").await.problem(403, "forbidden");

    let ids = async |admin: &Client, path| {
        Vec::from_iter(admin.pages(path).await.concat().iter().map(|key| key["id"].clone()))
    };
    let listed = ids(&app.root(), "/v1/keys?workspace=acme").await;
    assert_eq!((listed.len(), &listed), (4, &ids(&far, "/v1/keys").await));
    near.revoke_key(&far).await.problem(404, "not_found");
    app.root().revoke_key(&far).await.ok();
    far.get("/v1/keys").await.problem(401, "unauthenticated");
    app.root().delete(&format!("/v1/keys/{}", new_id())).await.problem(404, "not_found");
}

#[tokio::test]
async fn a_malformed_key_request_names_its_field_and_makes_no_key() {
    let app = TestApp::start().await;
    for (change, pointer) in [
        (json!({"name": null}), "/name"),
        (json!({"name": ""}), "/name"),
        (json!({"name": "n".repeat(201)}), "/name"),
        (json!({"role": null}), "/role"),
        (json!({"role": "owner"}), "/role"),
        (json!({"workspace": ""}), "/workspace"),
        (json!({"workspace": "two words"}), "/workspace"),
        (json!({"workspace": "w".repeat(65)}), "/workspace"),
        (json!({"only": {}}), "/only"),
        (json!({"only": {"user": 7}}), "/only/user"),
        (json!({"only": {"user": "u-7"}, "role": "admin"}), "/only"),
        (json!({"ttl_seconds": 0}), "/ttl_seconds"),
        (json!({"ttl_seconds": 1e18}), "/ttl_seconds"),
    ] {
        let request = json!({"name": "bot", "role": "agent", "workspace": "new"}).plus(change);
        app.root().post("/v1/keys", request).await.invalid(pointer);
    }
    assert_eq!((app.db.count("keys").await, app.db.count("workspaces").await), (1, 1));
}

#[tokio::test]
async fn a_key_cannot_outlast_its_revocation_by_sending_a_body_slowly() {
    let app = TestApp::start().await;
    let admin = app.key(json!({"name": "leaver", "role": "admin"})).await;
    let body = json!({"name": "back-door", "role": "admin"}).to_string();
    let mut socket = Socket::open(&app).await;
    let head =
        format!("host: askd\r\nauthorization: Bearer {}\r\ncontent-length: {}", admin.secret, body.len());
    socket.send(&format!("POST /v1/keys HTTP/1.1\r\n{head}\r\nexpect: 100-continue\r\n\r\n")).await;
    // The server asks for the body only once it has accepted the key.
    socket.read_until("100 Continue").await;

    app.root().revoke_key(&admin).await.ok();
    socket.send(&body).await;
    socket.read_until("unauthenticated").await;
    assert_eq!(app.db.count("principals WHERE name = 'back-door'").await, 0);
}

#[tokio::test]
async fn changes_that_wait_for_held_log_heads_do_not_hold_up_another_workspace() {
    let app = TestApp::start().await;
    let leaver = app.operator("leaver").await;
    let (mut held, mut waiting) = (Vec::new(), Vec::new());
    // There are more workspaces than database connections for requests.
    let names = Vec::from_iter((0..12).map(|number| format!("stuck-{number}")));
    for name in &names {
        app.member(name, "agent").await;
        held.push(app.db.hold_head(name).await);
    }
    for name in names.iter().chain(&names) {
        waiting.push(
            app.root().post("/v1/keys", json!({"name": "x", "role": "agent", "workspace": name})).spawn(),
        );
    }
    eventually("a change waits", async || app.db.connections("wait_event_type = 'Lock'").await > 0).await;

    app.root().revoke_key(&leaver).await.ok();
    assert_eq!(app.db.count("keys WHERE principal = 'x'").await, 0);
}
