use askd_testkit::*;

const NO_SWEEP: [(&str, &str); 1] = [("ASKD_SWEEP_MILLIS", "3600000")];

fn lasting(seconds: u32) -> Value {
    shell("ls").plus(json!({"ttl_seconds": seconds}))
}

#[tokio::test]
async fn an_overdue_ask_is_expired_for_whichever_command_meets_it_first() {
    let app = TestApp::with(&NO_SWEEP).await;
    let (agent, operator) = app.pair().await;
    let mut cases = Vec::new();
    for state in ["pending", "approved"] {
        for command in ["read", "repeat", "approve", "deny", "consume", "cancel", "revoke"] {
            let request = lasting(3);
            cases.push((command, agent.ask_in(state, &operator, request.clone()).await, request));
        }
    }
    sleep_past(&cases.last().unwrap().1["expires_at"]).await;
    assert_eq!(app.db.count("asks WHERE state = 'expired'").await, 0, "nothing has swept");

    for (command, ask, request) in cases {
        let seen = match command {
            "read" => agent.read(&ask).await,
            "repeat" => agent.post("/v1/asks", request).await.ok(),
            "approve" => operator.approve(&ask).await.conflict("expired"),
            "deny" => operator.deny(&ask).await.conflict("expired"),
            "consume" => agent.consume(&ask).await.conflict("expired"),
            "cancel" => agent.cancel(&ask).await.conflict("expired"),
            _ => operator.revoke(&ask).await.conflict("expired"),
        };
        assert_eq!(seen, seen.plus(json!({"state": "expired", "cause": "deadline"})), "{command}");
        assert_ne!(seen["answer"]["decision"], "deny");
        // Every response that said "expired" was about a committed change.
        let event = app.events().await.pop().unwrap();
        assert_eq!(event, event.plus(json!({"type": "ask.expired", "ask_id": ask.id, "actor": null})));
    }
}

#[tokio::test]
async fn before_any_sweep_an_overdue_ask_is_not_listed_streamed_joined_or_cancelled_as_live() {
    let app = TestApp::with(&NO_SWEEP).await;
    // Each way of reading has its own agent, so that no read expires the ask for the next.
    let (mut agents, mut asks) = (Vec::new(), Vec::new());
    let request = json!({"action": {"name": "t"}, "binding": {"user": "u"}, "ttl_seconds": 1});
    for name in ["pending", "expired", "all", "stream", "join", "cancel"] {
        let agent = app.member(name, "agent").await;
        asks.push(agent.ask(&request).await);
        agents.push(agent);
    }
    sleep_past(&asks[5]["expires_at"]).await;

    assert!(agents[0].list("state=pending").await.is_empty());
    assert_eq!(agents[1].list_ids("state=expired").await, [asks[1].id.as_str()]);
    assert_eq!(agents[2].list("").await[0]["cause"], "deadline");
    assert!(agents[3].watch("").await.view.pending.is_empty());
    assert_ne!(agents[4].ask(&request).await.id, asks[4].id);
    let cancelled = agents[5].post("/v1/asks/cancel", json!({"binding": {"user": "u"}})).await.ok();
    assert_eq!(cancelled["cancelled"], 0);
    assert_eq!(agents[5].read(&asks[5]).await["cause"], "deadline");
}

#[tokio::test]
async fn before_any_sweep_an_overdue_ask_does_not_count_against_the_cap() {
    let app = TestApp::with(&[NO_SWEEP[0], ("ASKD_MAX_PENDING", "1")]).await;
    let agent = app.agent("bot").await;
    sleep_past(&agent.ask(lasting(1)).await["expires_at"]).await;
    agent.ask(shell("another")).await;
}

#[tokio::test]
async fn a_wait_ends_at_the_deadline_before_any_sweep() {
    let app = TestApp::with(&NO_SWEEP).await;
    let agent = app.agent("bot").await;
    let (read, consumed) = (agent.ask(lasting(1)).await, agent.ask(lasting(1)).await);
    let (read, consumed) = tokio::join!(
        agent.get(&read.path("?wait=120")),
        agent.post(&consumed.path("/consume?wait=120"), consumed.claim()),
    );
    assert_eq!(read.ok()["cause"], "deadline");
    assert_eq!(consumed.conflict("expired")["cause"], "deadline");
}

#[tokio::test]
async fn sweepers_on_two_replicas_log_each_expiry_once_within_a_second() {
    let app = TestApp::start().await;
    let _replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let mut stream = operator.watch("").await;
    let asks = [agent.ask(lasting(2)).await, agent.ask_in("approved", &operator, lasting(2)).await];
    let consumed = agent.ask_in("consumed", &operator, lasting(2)).await;

    eventually("both are swept", async || app.db.count("asks WHERE state = 'expired'").await == 2).await;
    let events = app.events().await;
    for ask in &asks {
        let expiries: Vec<_> =
            events.iter().filter(|e| e["type"] == "ask.expired" && e["ask_id"] == ask.id).collect();
        assert_eq!(expiries.len(), 1);
        let late = (expiries[0]["at"].time() - ask["expires_at"].time()).as_seconds_f64();
        assert!((0.0..1.0).contains(&late), "expired {late} s after its deadline");
    }
    while stream.next().await.data["cause"] != "deadline" {}
    assert!(stream.view.pending.is_empty());

    sleep_past(&consumed["expires_at"]).await;
    assert_eq!(agent.read(&consumed).await["state"], "consumed");
}

#[tokio::test]
async fn use_within_seconds_moves_the_deadline_to_that_long_after_an_approval() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let request = |ttl, within| lasting(ttl).plus(json!({"use_within_seconds": within}));
    let (extended, shortened) = (agent.ask(request(2, 600)).await, agent.ask(request(600, 1)).await);
    for (ask, seconds) in [(&extended, 600), (&shortened, 1)] {
        let approved = &operator.approve(ask).await.ok()["ask"];
        assert_eq!(
            approved["expires_at"].time() - approved["answer"]["at"].time(),
            Duration::from_secs(seconds)
        );
    }
    let denied = agent.ask(request(600, 1)).await;
    assert_eq!(operator.deny(&denied).await.ok()["ask"]["expires_at"], denied["expires_at"]);

    sleep_past(&extended["expires_at"]).await;
    sleep_past(&agent.read(&shortened).await["expires_at"]).await;
    assert_eq!(agent.consume(&shortened).await.conflict("expired")["cause"], "deadline");
    agent.consume(&extended).await.ok();
}

#[tokio::test]
async fn a_consume_that_was_queued_before_the_deadline_is_judged_by_the_clock_after_the_lock() {
    let app = TestApp::with(&NO_SWEEP).await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls").plus(json!({"use_within_seconds": 1}))).await;
    let deadline = agent.read(&ask).await["expires_at"].clone();
    let head = app.db.hold_head("default").await;
    let consume = agent.consume(&ask).spawn();
    sleep_past(&deadline).await;
    head.release().await;
    consume.await.unwrap().conflict("expired");
}

#[tokio::test]
async fn no_reader_sees_expired_while_a_consume_from_before_the_deadline_is_committing() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    app.db.slow_commits("NEW.type = 'ask.consumed'", 1.8).await;
    let ask = agent.ask(shell("ls").plus(json!({"use_within_seconds": 2}))).await;
    let deadline = operator.approve(&ask).await.ok()["ask"]["expires_at"].clone();
    // The consume starts late enough for its commit to be in progress at the deadline.
    sleep(Duration::from_millis(700)).await;
    let consume = agent.consume(&ask).spawn();
    app.db.until_a_commit_is_slow().await;

    sleep_past(&deadline).await;
    let reader = operator.on(&replica);
    let (read, expired) = tokio::join!(reader.read(&ask), reader.list("state=expired"));
    assert_eq!(read["state"], "consumed");
    assert!(expired.is_empty());
    consume.await.unwrap().ok();
}
