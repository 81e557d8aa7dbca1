//! Frames reach each watcher at once, whatever other watchers do.

use askd_testkit::*;

#[tokio::test]
async fn a_stream_is_neither_compressed_nor_cached() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut stream = operator.get("/v1/stream").header("accept-encoding", "gzip, br").stream().await;
    assert_eq!(stream.headers().get("content-encoding"), None);
    assert!(stream.headers()["cache-control"].to_str().unwrap().contains("no-"));
    within(10.0, "the snapshot", stream.until_ready()).await;
    let ask = agent.ask(shell("ls")).await;
    within(10.0, "a frame", stream.expect_for("pending", &ask.id)).await;
}

#[tokio::test]
async fn many_watchers_all_stay_current_and_hold_no_database_connection() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut streams = futures_util::future::join_all((0..100).map(|_| operator.watch(""))).await;
    assert!((1..20).contains(&app.db.connections("true").await));
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    for stream in &mut streams {
        stream.expect_for("pending", &ask.id).await;
        stream.expect_for("resolved", &ask.id).await;
    }
}

#[tokio::test]
async fn a_watcher_that_never_reads_is_dropped_and_holds_up_nobody() {
    let app = TestApp::with(&[("ASKD_SEND_TIMEOUT_SECONDS", "2")]).await;
    let (agent, operator) = app.pair().await;
    let mut stalled = Socket::request(&app, &operator, "GET /v1/stream", "").await;
    stalled.read_until("ready").await;
    let mut healthy = operator.watch("binding.size=small").await;
    app.until_metric("askd_watchers", 2).await;

    // This is more than the kernel will buffer for one connection.
    for _ in 0..64 {
        agent.ask(large_request()).await;
        let small = agent.ask(shell("ls").plus(json!({"binding": {"size": "small"}}))).await;
        healthy.expect_for("pending", &small.id).await;
    }
    app.until_metric("askd_watchers", 1).await;
    assert!(stalled.read_to_end().await.len() < 8 << 20);
}

#[tokio::test]
async fn a_watcher_that_falls_far_behind_misses_nothing_when_it_reads_on_or_resumes() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut stream = operator.watch("").await;
    // This is more than the kernel's buffers and the replica's cache of recent frames hold together.
    let mut asks = Vec::new();
    for _ in 0..220 {
        asks.push(agent.ask(large_request()).await);
    }

    while stream.view.pending.len() < asks.len() {
        match stream.frame().await {
            Some(frame) => assert_ne!(frame.event, "resolved"),
            None => stream = operator.resume("", &stream.view).await,
        }
    }
    assert!(asks.iter().all(|ask| stream.view.pending[&ask.id] == ask.json));
}
