//! Group commit: commands share a transaction, and neither a fault nor a busy workspace spreads.

use askd_testkit::*;
use tokio_util::task::AbortOnDropHandle;

/// Sends commands while the log head is locked, so that they meet in one batch when it is released.
///
/// `ASKD_MAX_QUEUE` must be one less than their number. A 429 for the last one to arrive then shows that all the others
/// are queued. That one is sent again.
async fn batched(app: &TestApp, calls: Vec<Call>) -> Vec<Reply> {
    let head = app.db.hold_head("default").await;
    let sent: Vec<_> = calls.iter().cloned().map(Call::spawn).collect();
    eventually("the queue is full", async || sent.iter().any(AbortOnDropHandle::is_finished)).await;
    head.release().await;
    let mut replies = Vec::new();
    for (call, reply) in calls.into_iter().zip(futures_util::future::join_all(sent).await) {
        let reply = reply.unwrap();
        replies.push(if reply.status == 429 { call.await } else { reply });
    }
    replies
}

#[tokio::test]
async fn commands_that_have_queued_share_a_transaction() {
    let app = TestApp::with(&[("ASKD_MAX_QUEUE", "59")]).await;
    let agent = app.agent("bot").await;
    for reply in batched(&app, (0..60).map(|_| agent.post("/v1/asks", shell("ls"))).collect()).await {
        reply.created();
    }
    let transactions: i64 = app.db.scalar("SELECT count(DISTINCT xmin::text) FROM asks").await;
    assert!(transactions <= 20, "60 requests took {transactions} transactions");
}

#[tokio::test]
async fn commands_on_one_ask_in_one_batch_each_see_the_one_before() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut stream = operator.watch("").await;
    let request = shell("ls").plus(json!({"binding": {}}));
    let ask = Ask::new(request.clone());

    let head = app.db.hold_head("default").await;
    let mut sent = Vec::new();
    for call in
        [agent.post("/v1/asks", request), operator.approve(&ask), agent.consume(&ask), agent.cancel(&ask)]
    {
        sent.push(call.spawn());
        app.until_metric("askd_queued_commands", sent.len() as u32).await;
        assert!(!sent.iter().any(AbortOnDropHandle::is_finished), "a command did not wait for the log head");
    }
    head.release().await;

    let mut statuses = Vec::new();
    for reply in sent {
        statuses.push(reply.await.unwrap().status);
    }
    assert_eq!(statuses, [201, 200, 200, 409]);
    assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved", "ask.consumed"]);
    assert_eq!(stream.expect_for("pending", &ask.id).await.data["state"], "pending");
    assert_eq!(stream.expect_for("resolved", &ask.id).await.data["state"], "approved");
}

#[tokio::test]
async fn a_replica_does_not_go_by_what_it_remembers_once_another_has_written() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let replica = app.replica().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;

    agent.on(&replica).consume(&ask).await.ok();
    agent.consume(&ask).await.conflict("already_consumed");
}

#[tokio::test]
async fn a_replica_does_not_go_by_what_it_remembers_of_a_log_that_was_restored_and_grew_as_long() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    let backup = app.db.dump().await;
    operator.approve(&ask).await.ok();

    app.db.restore(&backup).await;
    eventually("the denial is taken", async || operator.on(&replica).deny(&ask).await.status == 200).await;
    eventually("the consume is judged", async || {
        let reply = agent.consume(&ask).await;
        reply.status != 503 && reply.conflict("denied")["state"] == "denied"
    })
    .await;
}

#[tokio::test]
async fn a_command_that_the_database_refuses_fails_alone_and_leaves_nothing() {
    let app = TestApp::with(&[("ASKD_MAX_QUEUE", "21")]).await;
    let (agent, operator) = app.pair().await;
    let approved = agent.ask_in("approved", &operator, shell("ls")).await;
    let doomed = shell("doomed");
    // Refusing the event, and not the change, also shows that neither commits without the other.
    app.db
        .execute(&format!(
            "CREATE FUNCTION sabotage() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''sabotaged''; END';
             CREATE TRIGGER sabotage BEFORE INSERT ON events FOR EACH ROW
                 WHEN (NEW.ask_id IN ('{}', '{}')) EXECUTE FUNCTION sabotage()",
            doomed["id"].text(),
            approved.id
        ))
        .await;

    let mut calls: Vec<_> = (0..20).map(|_| agent.post("/v1/asks", shell("ls"))).collect();
    calls.insert(7, agent.post("/v1/asks", &doomed));
    calls.insert(14, agent.consume(&approved));
    for (index, reply) in batched(&app, calls).await.into_iter().enumerate() {
        if [7, 14].contains(&index) {
            assert!(!reply.problem(500, "internal").text.contains("sabotaged"));
        } else {
            reply.created();
        }
    }
    assert_eq!(agent.pending("").await.len(), 20);
    assert_eq!(agent.read(&approved).await["state"], "approved");
    assert_eq!(app.events().await.iter().filter(|event| event["type"] == "ask.requested").count(), 21);
}

#[tokio::test]
async fn a_held_log_head_stops_writes_to_its_own_workspace_only() {
    let app = TestApp::start().await;
    let (stuck, free) = (app.member("stuck", "agent").await, app.member("free", "agent").await);
    let earlier = stuck.ask(shell("earlier")).await;
    let mut stream = free.watch("").await;
    let head = app.db.hold_head("stuck").await;
    let began = Instant::now();
    let queued: Vec<_> = (0..20).map(|_| stuck.post("/v1/asks", shell("ls")).spawn()).collect();

    for _ in 0..10 {
        let ask = free.ask(shell("ls")).await;
        stream.expect_for("pending", &ask.id).await;
    }
    assert_eq!(stuck.read(&earlier).await, earlier.json);
    assert!(
        !queued.iter().any(AbortOnDropHandle::is_finished),
        "the free workspace waited for the stuck one"
    );

    for reply in queued {
        reply.await.unwrap().problem(503, "unavailable");
    }
    assert!(began.elapsed() < Duration::from_secs(5));
    head.release().await;
    stuck.ask(shell("later")).await;
}

#[tokio::test]
async fn a_full_queue_refuses_with_429_and_only_for_its_own_workspace() {
    let app = TestApp::with(&[("ASKD_MAX_QUEUE", "5")]).await;
    let (busy, quiet) = (app.member("busy", "agent").await, app.member("quiet", "agent").await);
    let head = app.db.hold_head("busy").await;
    let sent: Vec<_> = (0..40).map(|_| busy.post("/v1/asks", shell("ls")).spawn()).collect();
    eventually("some are refused", async || sent.iter().any(AbortOnDropHandle::is_finished)).await;
    quiet.ask(shell("ls")).await;
    head.release().await;

    let mut stored = 0;
    for reply in sent {
        match reply.await.unwrap() {
            reply if reply.status == 201 => stored += 1,
            reply => drop(reply.problem(429, "too_many")),
        }
    }
    assert!((5..40).contains(&stored), "{stored} were stored");
    assert_eq!(busy.list("").await.len(), stored);
}
