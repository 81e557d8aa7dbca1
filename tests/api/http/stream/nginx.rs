//! Through a real nginx with nothing set but `proxy_pass`. By default it buffers responses.

use askd_testkit::*;

#[tokio::test]
async fn each_frame_comes_through_a_default_nginx_at_once() {
    // With no heartbeat to fill nginx's buffer, a frame that was held back would never come.
    let app = TestApp::with(&[("ASKD_HEARTBEAT_SECONDS", "50")]).await;
    let nginx = Nginx::start(&[app.port()]).await;
    let url = format!("http://127.0.0.1:{}", nginx.port.number);
    let (agent, operator) = app.pair().await;
    let (agent, operator) = (agent.at(&url), operator.at(&url));

    let mut stream = operator.get("/v1/stream").header("accept-encoding", "gzip, br").stream().await;
    assert!(stream.headers()["server"].to_str().unwrap().starts_with("nginx"));
    stream.until_ready().await;
    let ask = agent.ask(shell("ls")).await;
    stream.expect_for("pending", &ask.id).await;

    let waiter = agent.post(&ask.path("/consume?wait=50"), ask.claim()).spawn();
    app.until_metric("askd_waiters", 1).await;
    operator.approve(&ask).await.ok();
    stream.expect_for("resolved", &ask.id).await;
    waiter.await.unwrap().ok();
}
