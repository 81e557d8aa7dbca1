//! `kill -9`, and a replica that freezes.

use askd_testkit::*;
use nix::sys::signal::Signal;

#[tokio::test]
async fn after_kill_9_asks_in_every_state_are_as_they_were() {
    let mut app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut asks = Vec::new();
    for state in STATES {
        asks.push(agent.ask_in(state, &operator, shell(state)).await);
    }
    let retried = agent.ask_in("approved", &operator, shell("retried")).await;
    let attempt = json!({"attempt": new_id()});
    let receipt = agent.consume_with(&retried, attempt.clone()).await.ok()["receipt"].take();
    let (listed, events, view) = (operator.list("").await, app.events().await, operator.watch("").await.view);

    app.restart().await;
    assert_eq!(operator.list("").await, listed);
    assert_eq!(app.events().await, events);
    operator.resume("", &view).await.expect("ready").await;
    assert_eq!(agent.consume_with(&retried, attempt).await.ok()["receipt"], receipt);
    agent.consume(&asks[1]).await.ok();
    agent.consume(&asks[1]).await.conflict("already_consumed");
    agent.consume(&asks[3]).await.conflict("already_consumed");
}

#[tokio::test]
async fn what_got_a_2xx_survives_kill_9_in_the_middle_of_writes_and_has_its_event() {
    let mut app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let write_until_it_fails = async || {
        let mut acknowledged = Vec::new();
        while let Ok(reply) = agent.post("/v1/asks", shell("ls")).try_send().await {
            acknowledged.push(reply.created());
        }
        acknowledged
    };
    let killing = async {
        eventually("writes are flowing", async || app.db.count("asks").await > 100).await;
        app.process.signal(Signal::SIGKILL);
    };
    let (acknowledged, ()) =
        tokio::join!(futures_util::future::join_all((0..16).map(|_| write_until_it_fails())), killing);
    eventually("its sessions have ended", async || app.db.connections("true").await == 0).await;

    app.restart().await;
    let stored = agent.pending("").await;
    assert!(acknowledged.concat().iter().all(|ask| stored.get(ask["id"].text()) == Some(ask)));
    let events = app.events().await;
    let mut logged: Vec<_> = events.iter().filter_map(|event| event["ask_id"].as_str()).collect();
    logged.sort_unstable();
    assert!(stored.keys().eq(logged));
}

#[tokio::test]
async fn a_replica_that_freezes_in_a_transaction_does_not_keep_the_log_head() {
    let mut app = TestApp::start().await;
    let replica = app.replica().await;
    let agent = app.agent("bot").await;
    // The lock stops the writer after it has taken the head and before it can commit.
    let table = app.db.hold("LOCK events IN SHARE MODE").await;
    let frozen_request = shell("frozen");
    let frozen = agent.post("/v1/asks", &frozen_request).spawn();
    eventually("the writer is stopped", async || app.db.connections("wait_event_type = 'Lock'").await > 0)
        .await;
    app.process.signal(Signal::SIGSTOP);
    table.release().await;

    let request = shell("ls");
    let other = agent.on(&replica);
    eventually("the other replica writes", async || other.post("/v1/asks", &request).await.status < 300)
        .await;

    app.process.signal(Signal::SIGCONT);
    match frozen.await.unwrap() {
        reply if reply.status == 201 => {
            assert_eq!(other.read(&Ask::new(reply.json)).await["state"], "pending")
        }
        reply => drop(reply.problem(503, "unavailable")),
    }
    eventually("it writes again", async || agent.post("/v1/asks", &frozen_request).await.status < 300).await;
    assert_eq!(app.events().await.iter().filter(|event| event["type"] == "ask.requested").count(), 2);
}
