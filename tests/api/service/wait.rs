//! `?wait=`, on a read and on a consume.

use askd_testkit::*;

/// This is longer than `WAIT_TIMEOUT`, so a waiter that nothing wakes fails the test.
const LONG: &str = "wait=120";

#[tokio::test]
async fn a_wait_that_runs_out_reports_a_pending_ask() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let ask = agent.ask(shell("ls")).await;

    let began = Instant::now();
    assert_eq!(agent.get(&ask.path("?wait=0.3")).await.ok(), ask.json);
    assert!(began.elapsed() >= Duration::from_millis(300));
    let refusal = agent.post(&ask.path("/consume?wait=0.3"), ask.claim()).await;
    assert_eq!(refusal.conflict("still_pending"), ask.json);
    assert!(began.elapsed() >= Duration::from_millis(600));
    assert_eq!(agent.get(&ask.path("?wait=0")).await.ok(), ask.json);
}

#[tokio::test]
async fn nothing_waits_for_an_ask_that_is_not_pending_or_not_there() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for (state, status) in [("approved", 200), ("denied", 409), ("consumed", 409), ("expired", 409)] {
        let ask = agent.ask_in(state, &operator, shell("ls")).await;
        assert_eq!(agent.get(&ask.path(&format!("?{LONG}"))).await.ok()["state"], state);
        agent.post(&ask.path(&format!("/consume?{LONG}")), ask.claim()).await.expect(status);
    }
    agent.get(&format!("/v1/asks/{}?{LONG}", new_id())).await.problem(404, "not_found");
}

#[tokio::test]
async fn waiters_wake_for_every_ending_on_another_replica() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let (far_agent, far_operator) = (agent.on(&replica), operator.on(&replica));
    for ending in ["approve", "deny", "cancel", "revoke", "stop"] {
        let ask = agent.ask(shell("ls")).await;
        let reader = operator.get(&ask.path(&format!("?{LONG}"))).spawn();
        let consumer = agent.post(&ask.path(&format!("/consume?{LONG}")), ask.claim()).spawn();
        app.until_metric("askd_waiters", 2).await;

        let (command, state) = match ending {
            "approve" => (far_operator.approve(&ask), "approved"),
            "deny" => (far_operator.deny(&ask), "denied"),
            "cancel" => (far_agent.cancel(&ask), "expired"),
            "revoke" => (far_operator.revoke(&ask), "expired"),
            _ => (far_operator.post("/v1/asks/revoke", json!({"agent": "bot"})), "expired"),
        };
        command.await.ok();
        let (read, consumed) = (reader.await.unwrap().ok(), consumer.await.unwrap());
        if state == "approved" {
            assert!(["approved", "consumed"].contains(&read["state"].text()), "{read}");
            assert_eq!(consumed.ok()["ask"]["state"], "consumed");
        } else {
            assert_eq!(read["state"], state);
            assert_eq!(consumed.conflict(state), read);
        }
        app.until_metric("askd_waiters", 0).await;
    }
}

#[tokio::test]
async fn an_answer_that_races_the_start_of_a_wait_is_not_missed() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    for ask in agent.ask_many(40, shell("ls")).await {
        let replies = all([
            operator.on(&replica).approve(&ask),
            agent.get(&ask.path(&format!("?{LONG}"))),
            agent.post(&ask.path(&format!("/consume?{LONG}")), ask.claim()),
        ]);
        for reply in replies.await {
            assert_ne!(reply.ok()["state"], "pending");
        }
    }
}

#[tokio::test]
async fn a_waiting_consume_of_another_action_is_refused_at_once() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let ask = agent.ask(shell("ls")).await;
    let other = json!({"action": {"name": "other"}});
    agent.post(&ask.path(&format!("/consume?{LONG}")), other).await.conflict("digest_mismatch");
}

#[tokio::test]
async fn a_waiter_that_has_hung_up_consumes_nothing() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    let target = format!("POST {}?{LONG}", ask.path("/consume"));
    let socket = Socket::request(&app, &agent, &target, &ask.claim().to_string()).await;
    app.until_metric("askd_waiters", 1).await;
    drop(socket);
    app.until_metric("askd_waiters", 0).await;

    // Once a watcher has received the answer, any waiter that was left behind has received it too.
    let mut stream = operator.watch("").await;
    operator.approve(&ask).await.ok();
    stream.expect_for("resolved", &ask.id).await;
    agent.ask(shell("one more batch")).await;
    assert_eq!(agent.consume(&ask).await.ok()["replayed"], false);
}

#[tokio::test]
async fn a_waiter_that_sent_stray_bytes_and_then_hung_up_consumes_nothing() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (half, whole) = ("GET /healthz HT", "GET /healthz HTTP/1.1\r\nhost: askd\r\n\r\n");
    let many = whole.repeat(1000);
    for (at_once, later) in [("\r\n", ""), ("", "\r\n"), (half, ""), (whole, half), ("\r\n", many.as_str())] {
        let ask = agent.ask(shell("ls")).await;
        let (target, body) = (format!("POST {}?{LONG}", ask.path("/consume")), ask.claim().to_string());
        let mut socket = Socket::begin(&app, &agent, &target, body.len()).await;
        socket.send(&(body + at_once)).await;
        app.until_metric("askd_waiters", 1).await;
        socket.send(later).await;
        drop(socket);
        app.until_metric("askd_waiters", 0).await;
        operator.approve(&ask).await.ok();
        assert_eq!(agent.consume(&ask).await.ok()["replayed"], false);
    }
}

#[tokio::test]
async fn a_waiter_that_stays_gets_its_receipt_and_then_the_reply_to_a_pipelined_request() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    let target = format!("POST {}?{LONG}", ask.path("/consume"));
    let mut socket = Socket::request(&app, &agent, &target, &ask.claim().to_string()).await;
    socket.send("GET /healthz HTTP/1.1\r\nhost: askd\r\nconnection: close\r\n\r\n").await;
    app.until_metric("askd_waiters", 1).await;
    operator.approve(&ask).await.ok();
    let replies = socket.read_to_end().await;
    assert!(replies.contains("receipt") && replies.matches("200 OK").count() == 2, "{replies}");
}

#[tokio::test]
async fn many_waiters_hold_no_database_connection_and_one_of_them_wins() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    let path = ask.path(&format!("/consume?{LONG}"));
    let waiters: Vec<_> = (0..100).map(|_| agent.post(&path, ask.claim()).spawn()).collect();
    app.until_metric("askd_waiters", 100).await;
    assert!((1..20).contains(&app.db.connections("true").await));

    operator.approve(&ask).await.ok();
    let mut winners = 0;
    for waiter in waiters {
        match waiter.await.unwrap() {
            reply if reply.status == 200 => winners += 1,
            reply => drop(reply.conflict("already_consumed")),
        }
    }
    assert_eq!(winners, 1);
}

#[tokio::test]
async fn waiters_that_wake_together_are_not_turned_away_by_a_short_queue() {
    let app = TestApp::with(&[("ASKD_MAX_QUEUE", "2")]).await;
    let (agent, operator) = app.pair().await;
    let mut stream = operator.watch("").await;
    let ask = agent.ask(shell("ls")).await;
    // The feed wakes every waiter when it first finds the log's head, so that must come before they do.
    stream.expect_for("pending", &ask.id).await;
    let mut waiting = Vec::new();
    for count in 1..=12 {
        waiting.push(agent.post(&ask.path("/consume?wait=60"), ask.claim()).spawn());
        app.until_metric("askd_waiters", count).await;
        // This goes through the writer, so it returns after that waiter's first try.
        agent.consume(&ask).await.conflict("still_pending");
    }
    operator.deny(&ask).await.ok();
    for waiter in waiting {
        waiter.await.unwrap().conflict("denied");
    }
}

#[tokio::test]
async fn a_consume_that_commits_with_its_answer_is_reported_even_if_its_wait_ends_meanwhile() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    app.db.slow_commits("NEW.type = 'ask.consumed'", 2.0).await;
    let waiting = agent.post(&ask.path("/consume?wait=2"), ask.claim()).spawn();
    app.until_metric("askd_waiters", 1).await;
    // This goes through the writer, so it returns after the waiter's first try.
    agent.consume(&ask).await.conflict("still_pending");

    assert_eq!(operator.approve(&ask).await.ok()["ask"]["state"], "approved");
    assert_eq!(waiting.await.unwrap().ok()["replayed"], false);
    assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved", "ask.consumed"]);
}
