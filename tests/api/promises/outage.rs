//! The database goes away in several ways, and comes back.

use askd_testkit::*;

async fn until_stored(agent: &Client, request: &Value) {
    eventually("the service is back", async || match agent.post("/v1/asks", request).await {
        reply if reply.status < 300 => true,
        reply => reply.problem(503, "unavailable").status < 300,
    })
    .await;
}

async fn assert_survives(outage: fn(&Proxy)) {
    let (app, proxy) =
        TestApp::behind_proxy(&[("ASKD_HEARTBEAT_SECONDS", "1"), ("ASKD_METRICS_LISTEN", "127.0.0.1:0")])
            .await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let unseen_key = replica.operator("unseen").await.on(&app);
    let approved = agent.ask_in("approved", &operator, shell("approved")).await;
    let pending = agent.ask(shell("pending")).await;
    let mut stream = operator.watch("").await;
    let waiter = agent.get(&pending.path("?wait=120")).spawn();
    app.until_metric("askd_waiters", 1).await;

    outage(&proxy);
    let request = shell("during the outage");
    let calls = [
        agent.post("/v1/asks", &request),
        agent.consume(&approved),
        operator.approve(&pending),
        agent.get(&approved.path("")),
        operator.get("/v1/asks"),
        // A 401 here would tell a client to give up a key that is good.
        unseen_key.get("/v1/asks"),
        app.anonymous().get("/readyz"),
    ];
    for reply in within(5.0, "refusing", all(calls)).await {
        reply.problem(503, "unavailable");
    }
    within(5.0, "the liveness probe", app.anonymous().get("/healthz")).await.expect(200);
    within(5.0, "a scrape", app.metrics_address().unwrap().get("/metrics")).await.expect(200);
    operator.on(&replica).deny(&pending).await.ok();
    let missed = agent.on(&replica).ask(shell("missed")).await;

    proxy.repair();
    stream.expect_for("resolved", &pending.id).await;
    stream.expect_for("pending", &missed.id).await;
    match waiter.await.unwrap() {
        reply if reply.status == 200 => assert_eq!(reply.json["state"], "denied"),
        reply => drop(reply.problem(503, "unavailable")),
    }
    until_stored(&agent, &request).await;
    stream.expect_for("pending", request["id"].text()).await;
    eventually("it is ready", async || app.anonymous().get("/readyz").await.status == 200).await;
    // The consume that was refused must not have been carried out later.
    agent.consume(&approved).await.ok();
}

#[tokio::test]
async fn with_the_database_down_requests_get_503_and_streams_stay_open_and_catch_up() {
    assert_survives(Proxy::cut).await;
}

#[tokio::test]
async fn with_the_database_silent_requests_get_503_and_streams_stay_open_and_catch_up() {
    assert_survives(Proxy::black_hole).await;
}

#[tokio::test]
async fn a_consume_whose_commit_is_never_confirmed_is_a_503_and_its_attempt_recovers_it() {
    let (app, proxy) = TestApp::behind_proxy(&[]).await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    app.db.stall_commits("NEW.type = 'ask.consumed'").await;
    let attempt = json!({"attempt": new_id()});
    let consume = agent.consume_with(&ask, attempt.clone()).spawn();
    app.db.until_a_commit_is_slow().await;
    proxy.cut();
    consume.await.unwrap().problem(503, "unavailable");
    app.db.release_commits().await;
    eventually("it commits anyway", async || app.db.count("asks WHERE state = 'consumed'").await == 1).await;

    proxy.repair();
    until_stored(&agent, &shell("probe")).await;
    // Reads have connections of their own, and one that was in use just before the cut is tried unchecked.
    eventually("reads are back", async || agent.get(&ask.path("")).await.status == 200).await;
    let retry = agent.consume_with(&ask, attempt).await.ok();
    assert_eq!(retry["replayed"], true);
    assert_eq!(app.verify(&retry["receipt"]).await.claims["jti"], ask.id);
    assert_eq!(app.events().await.iter().filter(|event| event["type"] == "ask.consumed").count(), 1);
}

#[tokio::test]
async fn with_every_notification_lost_streams_waits_and_revocations_still_arrive() {
    let (app, proxy) = TestApp::behind_proxy(&[]).await;
    proxy.drop_notifications();
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let mut stream = operator.watch("").await;
    let ask = agent.on(&replica).ask(shell("ls")).await;
    stream.expect_for("pending", &ask.id).await;

    let waiter = agent.post(&ask.path("/consume?wait=120"), ask.claim()).spawn();
    app.until_metric("askd_waiters", 1).await;
    operator.on(&replica).approve(&ask).await.ok();
    waiter.await.unwrap().ok();
    stream.expect_for("resolved", &ask.id).await;

    replica.root().revoke_key(&operator).await.ok();
    within(1.0, "the revocation", stream.until_end()).await;
    assert!(proxy.counts().dropped_notifications > 0);
}

#[tokio::test]
async fn terminated_connections_cost_a_stream_no_event() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let mut stream = operator.on(&replica).watch("").await;
    for _ in 0..4 {
        assert!(app.db.terminate_connections().await > 0);
        let request = shell("ls");
        until_stored(&agent, &request).await;
        stream.expect_for("pending", request["id"].text()).await;
    }
}

#[tokio::test]
async fn two_hundred_hang_ups_on_a_slow_database_leave_no_open_transaction() {
    let (app, proxy) = TestApp::behind_proxy(&[]).await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    proxy.delay(Duration::from_millis(50));
    for _ in 0..10 {
        let mut sockets = Vec::new();
        for _ in 0..4 {
            sockets.push(Socket::request(&app, &agent, "POST /v1/asks", &shell("ls").to_string()).await);
            sockets.push(Socket::request(&app, &agent, &format!("GET {}", ask.path("")), "").await);
            sockets.push(Socket::request(&app, &operator, "GET /v1/asks", "").await);
            sockets.push(Socket::request(&app, &operator, "GET /v1/stream", "").await);
            sockets.push(Socket::begin(&app, &agent, "POST /v1/asks", 100).await);
        }
        // The hang-up comes after one round trip to the database and before the second has ended.
        sleep(Duration::from_millis(70)).await;
    }
    proxy.repair();

    // The deadline is shorter than the database's own timeout for idle transactions.
    let none_open =
        eventually("none is open", async || app.db.connections("state LIKE 'idle in%'").await == 0);
    within(3.0, "closing transactions", none_open).await;
    operator.approve(&ask).await.ok();
    assert_eq!(
        app.db.count("asks WHERE state = 'approved'").await,
        1,
        "another session sees the later write"
    );
    app.until_metric("askd_watchers", 0).await;
    let requested = app.events().await.iter().filter(|event| event["type"] == "ask.requested").count();
    assert_eq!(app.db.count("asks").await, requested as i64);
}
