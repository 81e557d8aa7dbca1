use askd_testkit::*;

#[tokio::test]
async fn a_new_stream_sends_reset_then_the_pending_asks_then_ready() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let first = agent.ask(shell("first")).await;
    for state in &STATES[1..] {
        agent.ask_in(state, &operator, shell(state)).await;
    }
    let second = agent.ask(shell("second")).await;

    let mut stream = operator.resume("", &View::default()).await;
    let reset = stream.expect("reset").await;
    assert_eq!((reset.data, reset.id.is_some()), (json!({}), true));
    for ask in [first, second] {
        let frame = stream.expect("pending").await;
        assert_eq!((frame.data, frame.id), (ask.json, None));
    }
    let ready = stream.expect("ready").await;
    assert_eq!((ready.data, ready.id.is_some()), (json!({}), true));
}

#[tokio::test]
async fn each_ask_is_sent_once_as_pending_and_once_as_resolved_on_another_replica() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let mut stream = operator.on(&replica).watch("").await;
    for (state, resolved_as) in
        [("approved", "approved"), ("consumed", "approved"), ("denied", "denied"), ("expired", "expired")]
    {
        let ask = agent.ask_in(state, &operator, shell(state)).await;
        let now = agent.read(&ask).await;
        // Neither a mismatch nor the end of an approval changes a map of pending asks.
        agent.consume_with(&ask, json!({"action": {"name": "other"}})).await.expect(409);
        operator.revoke(&ask).await;

        let pending = stream.expect("pending").await;
        assert_eq!((&pending.data, pending.id.is_some()), (&ask.json, true));
        let resolved = stream.expect("resolved").await;
        let expected =
            json!({"id": ask.id, "state": resolved_as, "cause": now["cause"], "answer": now["answer"]});
        assert_eq!((resolved.data, resolved.id.is_some()), (expected, true));
    }
    let last = agent.ask(shell("last")).await;
    stream.expect_for("pending", &last.id).await;
}

#[tokio::test]
async fn filters_apply_to_the_snapshot_and_to_both_kinds_of_delta() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let other = app.agent("other").await;
    let request =
        |name: &str, user: &str| json!({"id": new_id(), "action": {"name": name}, "binding": {"user": user}});
    let near_misses = async |state| {
        agent.ask_in(state, &operator, request("edit", "u-7")).await;
        agent.ask_in(state, &operator, request("shell", "u-70")).await;
        other.ask_in(state, &operator, request("shell", "u-7")).await;
    };
    near_misses("pending").await;
    let old = agent.ask(request("shell", "u-7")).await;
    let mut stream = operator.watch("binding.user=u-7&action=shell&agent=bot").await;
    assert!(stream.view.pending.keys().eq([&old.id]));

    near_misses("denied").await;
    let new = agent.ask(request("shell", "u-7")).await;
    operator.deny(&old).await.ok();
    stream.expect_for("pending", &new.id).await;
    stream.expect_for("resolved", &old.id).await;
}

#[tokio::test]
async fn text_in_an_ask_cannot_break_out_of_its_frame() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut stream = operator.watch("").await;
    let text = json!("\r\n\nevent: reset\ndata: {}\n\n\u{2028}\u{0}");
    let ask = agent
        .ask(format!(
            "{{\"title\":{text},\"metadata\":{{\r\"a\":1}},\"action\":{{\"name\":{text},\"arguments\":{{\r\n\n\"a\":{text}\n\n}}}}}}"
        ))
        .await;
    assert_eq!(stream.expect("pending").await.data, ask.json);
    operator.answer(&ask, json!({"decision": "deny", "reason": text})).await.ok();
    assert_eq!(stream.expect("resolved").await.data["answer"]["reason"], text);
}

#[tokio::test]
async fn heartbeats_carry_an_id_that_keeps_up_with_events_outside_the_filter() {
    let app = TestApp::with(&[("ASKD_HEARTBEAT_SECONDS", "1"), ("ASKD_MAX_REPLAY", "5")]).await;
    let (agent, operator) = app.pair().await;
    let mut stream = operator.watch("action=rare").await;
    // With more than five at once, the open stream could itself fall too far behind.
    for _ in 0..2 {
        agent.ask_many(4, shell("ls")).await;
        let head = format!("{}-", app.events().await.len());
        eventually("a heartbeat has the log's head", async || {
            let frame = within(10.0, "a heartbeat", stream.frame()).await.unwrap();
            assert_eq!((frame.event.as_str(), frame.data), ("heartbeat", json!({})));
            frame.id.unwrap().starts_with(&head)
        })
        .await;
    }
    // An id that had stayed behind those eight events would be too old.
    operator.resume("action=rare", &stream.view).await.expect("ready").await;
}
