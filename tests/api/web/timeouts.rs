//! Clients that stall.

use askd_testkit::*;

const SHORT: [(&str, &str); 2] = [("ASKD_HEADER_TIMEOUT_SECONDS", "1"), ("ASKD_BODY_TIMEOUT_SECONDS", "1")];

/// Sends a little at a time, which would defeat a timeout that each byte resets.
async fn send_slowly(socket: &mut Socket) {
    while socket.send(" ").await {
        sleep(Duration::from_millis(100)).await;
    }
}

#[tokio::test]
async fn a_connection_that_sends_no_whole_head_in_time_is_closed() {
    let app = TestApp::with(&SHORT).await;
    let (mut silent, mut idle, mut slow) =
        tokio::join!(Socket::open(&app), Socket::open(&app), Socket::open(&app));
    idle.send("GET /healthz HTTP/1.1\r\nhost: askd\r\n\r\n").await;
    slow.send("GET /healthz HTTP/1.1\r\nx-slow: ").await;
    let closing = async { tokio::join!(silent.read_to_end(), idle.read_to_end(), send_slowly(&mut slow)) };
    assert!(within(8.0, "closing all three", closing).await.1.starts_with("HTTP/1.1 200"));
}

#[tokio::test]
async fn a_body_that_does_not_come_in_time_gets_a_408_and_stores_nothing() {
    let app = TestApp::with(&SHORT).await;
    let agent = app.agent("bot").await;
    let mut stalled = Socket::begin(&app, &agent, "POST /v1/asks", 1000).await;
    stalled.send(&shell("complete, but shorter than promised").to_string()).await;
    let mut slow = Socket::begin(&app, &agent, "POST /v1/asks", 1000).await;

    let both_refused = app.until_metric(r#"askd_http_requests_total{route="/v1/asks",status="408"}"#, 2);
    let dripping = async {
        send_slowly(&mut slow).await;
        std::future::pending().await
    };
    tokio::select! {
        () = within(8.0, "refusing both", both_refused) => {}
        () = dripping => {}
    }
    let response = stalled.read_to_end().await;
    assert!(response.starts_with("HTTP/1.1 408"), "{response}");
    assert!(response.contains("application/problem+json") && response.contains(r#""timeout""#), "{response}");
    assert_eq!(app.db.count("asks").await, 0);
}

#[tokio::test]
async fn the_timeouts_cut_neither_a_wait_nor_a_quiet_stream() {
    let app = TestApp::with(&[SHORT[0], SHORT[1], ("ASKD_SEND_TIMEOUT_SECONDS", "1")]).await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    let mut stream = operator.watch("").await;
    agent.post(&ask.path("/consume?wait=2"), ask.claim()).await.conflict("still_pending");
    operator.deny(&ask).await.ok();
    stream.expect_for("resolved", &ask.id).await;
}

#[tokio::test]
async fn connections_over_the_limit_are_not_served_until_others_close() {
    let app = TestApp::with(&[("ASKD_MAX_CONNECTIONS", "3")]).await;
    let root = app.root();
    let streams = tokio::join!(root.watch(""), root.watch(""), root.watch(""));
    let served = async || root.get("/healthz").try_send().await.is_ok_and(|reply| reply.status == 200);
    assert_ne!(tokio::time::timeout(Duration::from_millis(500), served()).await, Ok(true));
    drop(streams);
    eventually("there is room again", served).await;
}
