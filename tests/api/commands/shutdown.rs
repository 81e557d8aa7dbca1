use askd_testkit::*;
use futures_util::future::select_all;
use nix::sys::signal::Signal;

async fn assert_stops_in_time(app: &mut TestApp) {
    within(5.0, "stopping", app.terminate()).await.success();
}

#[tokio::test]
async fn sigterm_ends_streams_and_waits_and_changes_no_ask() {
    let mut app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    let mut stream = operator.watch("").await;
    let reader = agent.get(&ask.path("?wait=120")).spawn();
    let consumer = agent.post(&ask.path("/consume?wait=120"), ask.claim()).spawn();
    app.until_metric("askd_waiters", 2).await;

    assert_stops_in_time(&mut app).await;
    assert!(stream.until_end().await.is_empty());
    assert_eq!(reader.await.unwrap().ok(), ask.json);
    assert_eq!(consumer.await.unwrap().conflict("still_pending"), ask.json);

    app.restart().await;
    assert_eq!(agent.read(&ask).await, ask.json);
    operator.resume("", &stream.view).await.expect("ready").await;
}

#[tokio::test]
async fn sigterm_finishes_the_write_in_flight_and_those_queued_behind_it() {
    let mut app = TestApp::with(&[("ASKD_MAX_QUEUE", "1")]).await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    app.db.stall_commits("NEW.type = 'ask.consumed'").await;
    let consume = agent.consume(&ask).spawn();
    app.db.until_a_commit_is_slow().await;
    // The queue holds one command, so a 429 for one of these shows that the other is queued.
    let both = [(); 2].map(|()| agent.post("/v1/asks", shell("queued")).spawn());
    let (refused, _, mut queued) = select_all(both).await;
    refused.unwrap().problem(429, "too_many");

    app.process.signal(Signal::SIGTERM);
    let stopping = async {
        eventually("it is stopping", async || app.process.stderr().contains("stopping")).await;
        app.db.release_commits().await;
        app.process.finish().await
    };
    within(5.0, "stopping", stopping).await.success();
    consume.await.unwrap().ok();
    queued.remove(0).await.unwrap().created();
    assert_eq!(app.db.count("asks WHERE state IN ('consumed', 'pending')").await, 2);
}

#[tokio::test]
async fn clients_that_stall_do_not_hold_up_the_exit() {
    let mut app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let _silent = Socket::open(&app).await;
    let mut half_a_head = Socket::open(&app).await;
    half_a_head.send("POST /v1/asks HTTP/1.1\r\nhost: a").await;
    let _no_body = Socket::begin(&app, &agent, "POST /v1/asks", 100).await;
    let _stalled_watcher = Socket::request(&app, &operator, "GET /v1/stream", "").await;
    for _ in 0..56 {
        agent.ask(large_request()).await;
    }
    let mut stalled_reader = Socket::request(&app, &operator, "GET /v1/asks", "").await;
    stalled_reader.read_until("200 OK").await;

    assert_stops_in_time(&mut app).await;
}

#[tokio::test]
async fn a_silent_database_does_not_hold_up_the_exit() {
    let (mut app, proxy) = TestApp::behind_proxy(&[]).await;
    let agent = app.agent("bot").await;
    agent.ask(shell("ls")).await;
    let in_flight = proxy.break_at(Point::BeforeStatement, b"in flight");
    let write = tokio::spawn(agent.post("/v1/asks", shell("in flight")).try_send());
    let _paused = within(WAIT_TIMEOUT.as_secs_f64(), "starting the write", in_flight).await.unwrap();
    proxy.black_hole();

    assert_stops_in_time(&mut app).await;
    assert!(!write.await.unwrap().is_ok_and(|reply| reply.status != 503));
}

#[tokio::test]
async fn ctrl_c_stops_it_like_sigterm() {
    let mut app = TestApp::start().await;
    let _stream = app.root().watch("").await;
    app.process.signal(Signal::SIGINT);
    within(5.0, "stopping", app.process.finish()).await.success();
}

#[tokio::test]
async fn sigterm_ends_the_wait_for_a_database() {
    let (db, proxy) = (Database::create().await, Proxy::start().await);
    proxy.cut();
    let mut process = Settings::new(&db.url_with(proxy.port, "sslmode=disable")).spawn(&["serve"]);
    eventually("it says that it waits", async || process.stderr().contains("database")).await;
    process.signal(Signal::SIGTERM);
    within(5.0, "stopping", process.finish()).await.success();
}
