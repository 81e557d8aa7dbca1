//! `/v1/events`.

use askd_testkit::*;

#[tokio::test]
async fn each_change_is_logged_with_its_actor_time_and_digest() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    agent.consume_with(&ask, json!({"action": {"name": "rm"}})).await.expect(409);
    let consumed = agent.consume(&ask).await.ok()["ask"].take();
    app.root().revoke_key(&agent).await.ok();

    let events = app.events().await;
    let summary: Vec<_> =
        events[1..].iter().map(|event| (event["type"].text(), event["actor"].text())).collect();
    let expected = [
        ("key.created", "root"),
        ("key.created", "root"),
        ("ask.requested", "bot"),
        ("ask.approved", "ops"),
        ("ask.mismatch", "bot"),
        ("ask.consumed", "bot"),
        ("key.revoked", "root"),
    ];
    assert_eq!(summary, expected);
    for (event, at) in
        [(3, &consumed["created_at"]), (4, &consumed["answer"]["at"]), (6, &consumed["consumed_at"])]
    {
        let about = json!({"workspace": "default", "ask_id": ask.id, "digest": ask["digest"], "at": at});
        assert_eq!(events[event], events[event].plus(about));
    }
    let offered = digest_of(&json!({"action": {"name": "rm", "arguments": {}}, "binding": {}}));
    assert!(events[5].to_string().contains(&offered), "a mismatch says what was offered: {}", events[5]);
    assert!(events[7].to_string().contains(agent.key["id"].text()));
    assert!(events.is_sorted_by_key(|event| event["at"].time()));
    assert!(events.iter().all(|event| event["at"].text().len() == "2030-01-01T00:00:00.000000Z".len()));
}

#[tokio::test]
async fn events_hold_no_arguments_free_text_or_secrets() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let private = json!({"text": "PRIVATE"});
    let request =
        json!({"action": {"name": "t", "arguments": private}, "title": "PRIVATE", "metadata": private});
    let ask = agent.ask(request).await;
    operator.answer(&ask, json!({"decision": "approve", "reason": "PRIVATE"})).await.ok();
    agent.consume_with(&ask, json!({"action": {"name": "other", "arguments": private}})).await.expect(409);
    agent.consume(&ask).await.ok();

    let log = json!(app.events().await).to_string();
    assert!(
        log.contains("ask.consumed") && !log.contains("PRIVATE") && !log.contains(&agent.secret),
        "{log}"
    );
}

#[tokio::test]
async fn the_log_is_paged_by_seq_and_filtered_by_ask() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    agent.ask_in("denied", &operator, shell("other")).await;
    operator.approve(&ask).await.ok();
    let (events, root) = (app.events().await, app.root());
    assert_eq!(events.len(), 7);

    let page = root.get("/v1/events?after=2&limit=3").await.ok();
    assert_eq!(page["items"].list(), &events[2..5]);
    let last = root.get(&format!("/v1/events?after={}&limit=2", page["next_cursor"].text())).await.ok();
    assert_eq!(last, json!({"items": events[5..], "next_cursor": null}));
    assert_eq!(root.get("/v1/events?after=99").await.ok(), json!({"items": [], "next_cursor": null}));
    let of_ask = root.pages(&format!("/v1/events?ask={}&limit=1", ask.id)).await.concat();
    assert_eq!(of_ask, [events[3].clone(), events[6].clone()]);
}

#[tokio::test]
async fn the_events_of_an_ask_are_those_that_name_it_in_the_whole_log() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (used, revoked) = (agent.ask(shell("ls")).await, agent.ask(shell("pwd")).await);
    for ask in [&used, &revoked] {
        operator.answer(ask, json!({"decision": "approve", "grant": {"scope": "always"}})).await.ok();
        let mismatch = agent.consume_with(ask, json!({"action": {"name": "other"}})).await;
        assert_eq!(mismatch.status, 409);
    }
    agent.consume(&used).await.ok();
    agent.post(&used.path("/outcome"), json!({"status": "failed"})).await.ok();
    operator.revoke(&revoked).await.ok();

    let log = app.events().await;
    for ask in [&used, &revoked] {
        let expected: Vec<_> = log.iter().filter(|event| event["ask_id"] == ask.id).cloned().collect();
        assert_eq!(expected.len(), 6);
        for limit in [1, 4, 100] {
            let pages = app.root().pages(&format!("/v1/events?ask={}&limit={limit}", ask.id)).await;
            assert_eq!(pages.concat(), expected);
        }
    }
}

#[tokio::test]
async fn each_workspace_has_its_own_gapless_chain_under_writes_from_two_replicas() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let mut calls = Vec::new();
    for workspace in ["a", "b", "c"] {
        let agent = app.member(workspace, "agent").await;
        for _ in 0..25 {
            calls.extend([
                agent.post("/v1/asks", shell("ls")),
                agent.on(&replica).post("/v1/asks", shell("ls")),
            ]);
        }
    }
    for reply in all(calls).await {
        reply.created();
    }
    for workspace in ["a", "b", "c"] {
        let events = app.member(workspace, "auditor").await.pages("/v1/events").await.concat();
        assert_eq!(events.len(), 52);
        assert!(events.iter().all(|event| event["workspace"] == workspace));
        check_chain(&events).unwrap();
    }
}

#[tokio::test]
async fn an_event_rewritten_past_the_schemas_guards_breaks_the_chain_at_its_seq() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    agent.ask_in("consumed", &operator, shell("ls")).await;
    let rewrite = "UPDATE events SET actor = 'someone' WHERE seq = 5";
    app.db.execute(&format!("SET LOCAL session_replication_role = replica; {rewrite}")).await;
    let fault = check_chain(&app.root().pages("/v1/events").await.concat()).unwrap_err();
    assert!(fault.starts_with("seq 5 has the wrong hash"), "{fault}");
}
