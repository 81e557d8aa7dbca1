//! A workspace's only writer commits a batch with one statement, which checks what the batch assumed.

use askd_testkit::*;

struct Setup {
    app: TestApp,
    proxy: Proxy,
    agent: Client,
    operator: Client,
}

impl Setup {
    async fn start() -> Self {
        let (app, proxy) = TestApp::behind_proxy(&[]).await;
        let (agent, operator) = app.pair().await;
        Self { app, proxy, agent, operator }
    }

    /// Waits until each call of a lifecycle takes one statement.
    async fn until_predicting(&self) {
        eventually("a lifecycle takes three statements", async || {
            let before = self.proxy.counts().implicit_commits;
            self.agent.ask_in("consumed", &self.operator, shell("warm")).await;
            self.proxy.counts().implicit_commits == before + 3
        })
        .await;
    }

    /// Returns the reply to a call whose batch was refused by its statement's guard. `prepare` runs while the writer is
    /// predicting, and returns the call unsent. On a busy machine the writer can stop predicting, so this tries again.
    async fn missed<F: IntoFuture<Output = Reply>>(&self, prepare: impl AsyncFn() -> F) -> Reply {
        let misses = async || self.app.metric("askd_batch_misses_total").await.unwrap();
        wait_for("the batch misses", async || {
            self.app.db.execute("UPDATE workspaces SET bulk = NULL").await;
            self.until_predicting().await;
            let call = prepare().await;
            let before = misses().await;
            let reply = call.await;
            (misses().await > before).then_some(reply)
        })
        .await
    }
}

#[tokio::test]
async fn an_answer_and_the_consume_that_waits_for_it_take_one_statement() {
    let setup = Setup::start().await;
    let Setup { app, proxy, agent, operator } = &setup;
    let ask = wait_for("both take one statement", async || {
        setup.until_predicting().await;
        let ask = agent.ask(shell("ls")).await;
        let consume = agent.post(&ask.path("/consume?wait=20"), ask.claim()).spawn();
        app.until_metric("askd_waiters", 1).await;
        let before = proxy.counts().implicit_commits;
        operator.approve(&ask).await.ok();
        assert_eq!(consume.await.unwrap().ok()["ask"], agent.read(&ask).await);
        (proxy.counts().implicit_commits == before + 1).then_some(ask)
    })
    .await;
    assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved", "ask.consumed"]);
}

#[tokio::test]
async fn a_late_report_takes_one_statement_and_shows_an_erasure_by_either_replica() {
    let setup = Setup::start().await;
    let Setup { app, proxy, agent, operator } = &setup;
    let report = |ask: &Ask| agent.post(&ask.path("/outcome"), json!({"status": "succeeded"}));
    eventually("a report takes one statement", async || {
        let ask =
            agent.ask_in("approved", operator, shell("ls").plus(json!({"use_within_seconds": 3}))).await;
        let consumed = agent.consume(&ask).await.ok();
        sleep_past(&consumed["ask"]["expires_at"]).await;
        setup.until_predicting().await;
        let before = proxy.counts().implicit_commits;
        assert_eq!(report(&ask).await.ok()["ask"], agent.read(&ask).await);
        proxy.counts().implicit_commits == before + 1
    })
    .await;

    let replica = app.replica().await;
    for admin in [app.root(), app.root().on(&replica)] {
        setup.until_predicting().await;
        let ask = agent.ask_in("consumed", operator, shell("private")).await;
        admin.post(&ask.path("/erase"), json!({})).await.ok();
        let refused = report(&ask).await;
        assert_eq!((refused.status, &refused.json["ask"]), (409, &agent.read(&ask).await));
    }
}

#[tokio::test]
async fn a_request_finds_the_ask_the_denial_and_the_grant_that_are_not_cached() {
    let setup = Setup::start().await;
    let Setup { agent, operator, .. } = &setup;
    let request =
        async |body: &dyn Fn() -> Value| setup.missed(async || agent.post("/v1/asks", body())).await;

    let repeated = shell("repeated");
    agent.ask_in("expired", operator, repeated.clone()).await;
    assert_eq!(request(&|| repeated.clone()).await.ok()["state"], "expired");

    agent.ask_in("denied", operator, shell("denied")).await;
    assert!(request(&|| shell("denied")).await.created()["denied_before"].is_object());

    let first = agent.ask(shell("granted")).await;
    operator.answer(&first, json!({"decision": "approve", "grant": {"scope": "always"}})).await.ok();
    assert_eq!(request(&|| shell("granted")).await.created()["answer"]["via"], "grant");
}

#[tokio::test]
async fn a_consume_sees_what_another_replica_did_and_a_bulk_change_that_has_no_event() {
    let setup = Setup::start().await;
    let Setup { app, agent, operator, .. } = &setup;
    let replica = app.replica().await;
    let reply = setup.missed(async || {
        let ask = agent.ask_in("approved", operator, shell("ls")).await;
        agent.on(&replica).consume(&ask).await.ok();
        agent.consume(&ask)
    });
    reply.await.conflict("already_consumed");

    let reply = setup.missed(async || {
        let ask = agent.ask_in("approved", operator, shell("ls")).await;
        let bulk = "json_build_array(json_build_object(
            'target', json_build_object('person', (SELECT max(answered_by) FROM asks)),
            'actor', '{\"name\": null, \"sees\": []}'::json, 'before_seq', head_seq + 1,
            'began_at', '2100-01-01T00:00:00.000000Z', 'asks_ended', 0, 'grants_ended', 0
        ))";
        app.db.execute(&format!("UPDATE workspaces SET bulk = {bulk}")).await;
        agent.consume(&ask)
    });
    reply.await.conflict("expired");
}

#[tokio::test]
#[expect(clippy::async_yields_async, reason = "`missed` takes the call unsent")]
async fn a_consume_whose_statement_arrives_after_the_deadline_is_refused() {
    let setup = Setup::start().await;
    let Setup { app, proxy, agent, operator } = &setup;
    let reply = setup.missed(async || {
        let ask =
            agent.ask_in("approved", operator, shell("ls").plus(json!({"use_within_seconds": 2}))).await;
        async move {
            let hit = proxy.break_at(Point::BeforeStatement, b"ask.consumed");
            let consume = agent.consume(&ask).spawn();
            let paused = within(WAIT_TIMEOUT.as_secs_f64(), "sending the statement", hit).await.unwrap();
            let overdue = format!("asks WHERE id = '{}' AND expires_at < now()", ask.id);
            eventually("the deadline passes", async || app.db.count(&overdue).await == 1).await;
            paused.release();
            consume.await.unwrap()
        }
    });
    reply.await.conflict("expired");
}

#[tokio::test]
async fn a_database_that_has_been_restored_refuses_a_batch_whose_head_is_unchanged() {
    let setup = Setup::start().await;
    let Setup { app, agent, operator, .. } = &setup;
    setup.until_predicting().await;
    let ask = agent.ask_in("approved", operator, shell("ls")).await;
    app.db.execute("UPDATE installation SET identity = 'restored'").await;
    let reply = wait_for("a reply", async || Some(agent.consume(&ask).await).filter(|it| it.status != 503));
    reply.await.conflict("expired");
}

#[tokio::test]
async fn a_statement_that_is_cut_off_gets_a_503_and_its_retry_is_a_replay_only_if_it_committed() {
    let setup = Setup::start().await;
    let Setup { proxy, agent, operator, .. } = &setup;
    for (point, is_committed) in [(Point::BeforeCommit, false), (Point::AfterCommit, true)] {
        setup.until_predicting().await;
        let ask = agent.ask_in("approved", operator, shell("ls")).await;
        let consume = || agent.consume_with(&ask, json!({"attempt": ask.id}));
        let hit = proxy.break_at(point, b"ask.consumed");
        let first = consume().spawn();
        drop(within(WAIT_TIMEOUT.as_secs_f64(), "committing", hit).await);
        first.await.unwrap().problem(503, "unavailable");
        assert_eq!(consume().await.ok()["replayed"], is_committed);
    }
}
