use askd_testkit::*;

#[tokio::test]
async fn the_probes_need_no_key() {
    let app = TestApp::start().await;
    app.anonymous().get("/healthz").await.expect(200);
    app.anonymous().get("/readyz").await.expect(200);
}

#[tokio::test]
async fn the_health_command_follows_readiness() {
    let (mut app, proxy) = TestApp::behind_proxy(&[]).await;
    let url = app.url();
    app.run(&["health", "--url", &url]).await.success();
    app.settings.with(&[("ASKD_URL", &url)]).run(&["health"]).await.success();

    proxy.cut();
    assert_eq!(app.run(&["health", "--url", &url]).await.status.code(), Some(1));
    // The proxy hangs up on whatever connects, like a server that is going down.
    app.terminate().await;
    let dead = format!("http://127.0.0.1:{}", proxy.port);
    assert_eq!(app.run(&["health", "--url", &dead]).await.status.code(), Some(1));
}
