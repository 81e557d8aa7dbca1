use askd_testkit::*;

fn at(id: &str) -> View {
    View { last_id: Some(id.to_owned()), ..View::default() }
}

#[tokio::test]
async fn a_resume_on_another_replica_gets_just_what_it_missed_in_commit_order() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    agent.ask(shell("untouched")).await;
    let known = agent.ask(shell("known")).await;
    let view = operator.watch("").await.view;

    let first = agent.ask(shell("first")).await;
    let brief = agent.ask_in("consumed", &operator, shell("came and went")).await;
    operator.deny(&known).await.ok();
    let last = agent.ask(shell("last")).await;

    let replica = app.replica().await;
    let mut stream = operator.on(&replica).resume("", &view).await;
    stream.expect_for("pending", &first.id).await;
    assert_eq!(stream.expect_for("resolved", &brief.id).await.data["state"], "approved");
    stream.expect_for("resolved", &known.id).await;
    stream.expect_for("pending", &last.id).await;
    stream.expect("ready").await;
    assert_eq!(stream.view.pending, operator.pending("").await);

    operator.deny(&last).await.ok();
    stream.expect_for("resolved", &last.id).await;
}

#[tokio::test]
async fn after_resumes_like_the_header_and_the_header_wins() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut live = operator.watch("").await;
    let early = format!("after={}", escape(live.view.last_id.as_ref().unwrap()));
    let ask = agent.ask(shell("ls")).await;
    live.expect("pending").await;

    operator.resume(&early, &View::default()).await.expect_for("pending", &ask.id).await;
    operator.resume(&early, &live.view).await.expect("ready").await;
    operator.resume(&early, &at("unknown")).await.expect("reset").await;
}

#[tokio::test]
async fn an_id_that_is_unknown_or_from_a_reset_gets_a_reset() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    let mut stream = operator.resume("", &View::default()).await;
    let from_reset = stream.until_ready().await[0].id.clone().unwrap();
    let good = stream.view.last_id.unwrap();

    let mut ids = vec![from_reset, format!("{good}0"), format!("9{good}"), good[..good.len() - 1].to_owned()];
    ids.extend(["", "0", "1", "-1", "nonsense", "99999999999999999999999999", "..", "é"].map(String::from));
    for id in ids {
        let mut stream = operator.resume("", &at(&id)).await;
        assert_eq!(stream.next().await.event, "reset", "for the id {id:?}");
        stream.expect_for("pending", &ask.id).await;
    }
}

#[tokio::test]
async fn an_id_is_good_only_for_the_same_view_of_the_same_log() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let narrow = app.key(json!({"name": "ops", "role": "operator", "only": {"c": "3"}})).await;
    let stranger = app.member("other", "operator").await;
    let query = "binding.a=1&binding.b=2";
    let view = operator.watch(query).await.view;

    operator.resume("binding.b=2&binding.a=1", &view).await.expect("ready").await;
    for other in ["", "binding.a=1", "binding.a=2&binding.b=1", "binding.a=1&binding.b=2&action=shell"] {
        operator.resume(other, &view).await.expect("reset").await;
    }
    for other in [agent, narrow, stranger] {
        other.resume(query, &view).await.expect("reset").await;
    }
}

#[tokio::test]
async fn an_id_that_is_too_far_behind_gets_a_reset() {
    let app = TestApp::with(&[("ASKD_MAX_REPLAY", "5")]).await;
    let (agent, operator) = app.pair().await;
    let view = operator.watch("").await.view;
    agent.ask_many(5, shell("ls")).await;
    operator.resume("", &view).await.expect("pending").await;

    agent.ask(shell("ls")).await;
    let mut stream = operator.resume("", &view).await;
    assert_eq!(stream.until_ready().await[0].event, "reset");
    assert_eq!(stream.view.pending, operator.pending("").await);
}

#[tokio::test]
async fn after_a_restore_open_streams_and_old_ids_get_a_reset() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let kept = agent.ask(shell("in the backup")).await;
    let backup = app.db.dump().await;
    agent.ask(shell("lost")).await;
    let mut open = operator.watch("").await;
    let before = open.view.clone();

    app.db.restore(&backup).await;
    open.expect("reset").await;
    open.until_ready().await;
    assert!(open.view.pending.keys().eq([&kept.id]));
    operator.resume("", &before).await.expect("reset").await;

    // The log now reaches the old id's position again, by another history.
    let request = shell("after the restore");
    eventually("writes work", async || agent.post("/v1/asks", &request).await.status != 503).await;
    open.expect_for("pending", request["id"].text()).await;
    operator.resume("", &before).await.expect("reset").await;
    assert_eq!(open.view.pending, operator.pending("").await);
}

#[tokio::test]
async fn an_open_stream_gets_a_reset_when_a_restored_log_has_already_overtaken_it() {
    let (app, proxy) = TestApp::behind_proxy(&[]).await;
    let (agent, operator) = app.pair().await;
    let backup = app.db.dump().await;
    agent.ask(shell("lost")).await;
    let mut open = operator.watch("").await;

    proxy.cut();
    app.db.restore(&backup).await;
    let replica = app.replica().await;
    agent.on(&replica).ask_many(3, shell("after the restore")).await;
    proxy.repair();

    open.expect("reset").await;
    open.until_ready().await;
    assert_eq!(open.view.pending, operator.on(&replica).pending("").await);
}
