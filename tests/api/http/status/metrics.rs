use askd_testkit::*;

#[tokio::test]
async fn the_gauges_follow_the_pending_asks_of_all_replicas() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let asks = agent.ask_many(3, shell("ls")).await;
    replica.until_metric("askd_pending_asks", 3).await;
    let age = async || replica.metric("askd_oldest_pending_age_seconds").await.unwrap();
    eventually("the oldest has aged", async || age().await >= 0.5).await;
    assert!(age().await < 60.0);

    for ask in &asks {
        operator.approve(ask).await.ok();
    }
    replica.until_metric("askd_pending_asks", 0).await;
    replica.until_metric("askd_oldest_pending_age_seconds", 0).await;
    assert!((0.0..10.0).contains(&replica.metric("askd_feed_lag_seconds").await.unwrap()));
}

#[tokio::test]
async fn answers_batches_and_requests_are_counted() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    // This is the time to answer that the metric must show.
    sleep(Duration::from_millis(200)).await;
    operator.approve(&ask).await.ok();
    operator.approve(&ask).await.ok();
    agent.ask_in("expired", &operator, shell("never answered")).await;

    app.until_metric(r#"askd_time_to_answer_seconds_count{via="operator"}"#, 1).await;
    let seconds = app.metric(r#"askd_time_to_answer_seconds_sum{via="operator"}"#).await.unwrap();
    assert!((0.2..60.0).contains(&seconds), "{seconds}");
    assert!(app.metric(r#"askd_batch_size_bucket{le="+Inf"}"#).await.unwrap() >= 4.0);
    app.until_metric(r#"askd_http_requests_total{route="/v1/asks/{id}/answer",status="200"}"#, 2).await;
}

#[tokio::test]
async fn no_label_holds_what_a_caller_chose() {
    let app = TestApp::start().await;
    let agent = app.key(json!({"name": "chosen", "role": "agent", "workspace": "chosen"})).await;
    let ask = agent.ask(json!({"action": {"name": "chosen"}, "binding": {"chosen": "chosen"}})).await;
    let _stream = agent.watch("action=chosen").await;
    all([
        agent.get(&ask.path("")),
        agent.get("/chosen"),
        agent.get("/v1/asks/chosen"),
        agent.call("chosen", "/v1/asks"),
    ])
    .await;

    let scrape = app.root().get("/metrics").await.expect(200);
    assert!(scrape.header("content-type").unwrap().starts_with("text/plain"));
    assert!(scrape.text.contains(r#"status="404""#), "{}", scrape.text);
    assert!(!scrape.text.contains("chosen") && !scrape.text.contains(&ask.id), "{}", scrape.text);
}

#[tokio::test]
async fn the_metrics_need_an_auditors_or_admins_key_of_the_default_workspace() {
    let app = TestApp::start().await;
    for keyless in [app.anonymous(), app.with_key("askd_wrong")] {
        keyless.get("/metrics").await.problem(401, "unauthenticated");
    }
    for (role, status) in
        [("agent", 403), ("portal", 403), ("operator", 403), ("auditor", 200), ("admin", 200)]
    {
        let scrape = app.member("default", role).await.get("/metrics").await.expect(status);
        assert_eq!(scrape.text.contains("askd_pending_asks"), status == 200);
        app.member("other", role).await.get("/metrics").await.problem(403, "forbidden");
    }
    let narrow = app.key(json!({"name": "narrow", "role": "auditor", "only": {"user": "u-7"}})).await;
    narrow.get("/metrics").await.problem(403, "forbidden");
}

#[tokio::test]
async fn the_metrics_address_needs_no_key_and_serves_nothing_else() {
    let mut app = TestApp::with(&[("ASKD_METRICS_LISTEN", "127.0.0.1:0")]).await;
    let scraper = app.metrics_address().expect("the address is printed");
    app.agent("bot").await.ask(shell("ls")).await;
    assert!(scraper.get("/metrics").await.expect(200).text.contains("askd_pending_asks 1\n"));
    for path in ["/", "/v1/asks", "/healthz"] {
        scraper.with_key(ROOT_KEY).get(path).await.expect(404);
    }
    app.anonymous().get("/metrics").await.problem(401, "unauthenticated");

    let taken = app.url().replace("http://", "");
    app.settings.with(&[("ASKD_METRICS_LISTEN", &taken)]).run(&["serve"]).await.failure("--metrics-listen");
    app.terminate().await.success();
}
