//! What an idle replica costs its database, and that it still keeps its bounds.

use askd_testkit::*;

/// Waits for two seconds in which the database runs at most `limit` statements.
async fn until_quiet(proxy: &Proxy, limit: usize) {
    eventually("polling has backed off", async || {
        let before = proxy.counts().statements;
        sleep(Duration::from_secs(2)).await;
        proxy.counts().statements - before <= limit
    })
    .await;
}

#[tokio::test]
async fn an_idle_replica_backs_off_and_still_signs_with_a_new_key_within_a_second() {
    let (app, proxy) = TestApp::behind_proxy(&[]).await;
    app.replica().await.agent("bot").await.ask(shell("nobody answers")).await;
    until_quiet(&proxy, 2).await;

    let kid = Settings::new(&app.db.url()).run(&["signing-key", "rotate"]).await.success();
    // A second is how long askd promises that it may take.
    sleep(Duration::from_secs(1)).await;
    let checkpoint = app.root().get("/v1/checkpoint").await.ok()["checkpoint"].take();
    assert_eq!(app.verify(&checkpoint).await.header["kid"], kid);
}

#[tokio::test]
async fn behind_a_pooler_an_open_stream_backs_off_and_still_ends_within_a_second_of_a_revocation() {
    let (app, proxy) = TestApp::behind_proxy(&[("ASKD_DATABASE_POOLER", "true")]).await;
    let other = app.replica().await;
    let (agent, operator) = other.pair().await;
    let mut stream = operator.on(&app).watch("").await;
    until_quiet(&proxy, 40).await;

    let ask = agent.ask(shell("ls")).await;
    stream.expect_for("pending", &ask.id).await;
    other.root().revoke_key(&operator).await.ok();
    within(1.0, "the revocation", stream.until_end()).await;
}

#[tokio::test]
async fn a_sweeper_that_has_backed_off_wakes_for_a_deadline() {
    let app = TestApp::start().await;
    // Pauses that only doubled would end after about 4 and 8 seconds.
    let ask = app.agent("bot").await.ask(shell("ls").plus(json!({"ttl_seconds": 5}))).await;
    sleep_past(&ask["expires_at"]).await;
    let swept = eventually("it is swept", async || app.db.count("asks WHERE state = 'expired'").await == 1);
    within(2.0, "the sweep", swept).await;
}
