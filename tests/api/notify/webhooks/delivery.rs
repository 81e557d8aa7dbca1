use askd_testkit::*;

use super::{Hook, start};

#[tokio::test]
async fn each_event_comes_once_and_in_order_as_the_log_has_it_with_its_asks_url() {
    let (app, receiver) = (start().await, Receiver::start().await);
    let hook = Hook::to(&app.root(), &receiver).await;
    let (agent, operator) = app.pair().await;
    agent.ask_in("consumed", &operator, shell("echo hunter2")).await;
    app.member("other", "agent").await.ask(shell("ls")).await;
    // This is more than one page of events.
    agent.ask_many(250, shell("ls")).await;

    let expected = hook.expected().await;
    assert_eq!((receiver.seqs(), expected.len()), (expected, 255));
    for (delivery, event) in receiver.deliveries().iter().zip(&app.events().await[hook.start() as usize..]) {
        let url = event["ask_id"].as_str().map(|id| format!("{PUBLIC_URL}/asks/{id}"));
        let data = event.plus(json!({"url": url}));
        assert_eq!(delivery.body, json!({"type": event["type"], "timestamp": event["at"], "data": data}));
        assert_eq!(delivery.headers["webhook-id"], format!("evt_{}", &event["hash"].text()[7..39]));
        assert_eq!(delivery.headers["content-type"], "application/json");
        assert!(!delivery.body.to_string().contains("hunter2"));
    }
    assert_eq!(app.metric(r#"askd_deliveries_total{sink="webhook",result="delivered"}"#).await, Some(255.0));
}

#[tokio::test]
async fn a_webhook_with_types_gets_only_those() {
    let (app, receiver) = (start().await, Receiver::start().await);
    let body = json!({"url": receiver.url, "types": ["ask.denied", "ask.consumed", "ask.denied"]});
    let hook = Hook::add(&app.root(), body).await;
    assert_eq!(hook.json["types"], json!(["ask.denied", "ask.consumed"]));
    let (agent, operator) = app.pair().await;
    for state in STATES {
        agent.ask_in(state, &operator, shell("ls")).await;
    }
    hook.caught_up().await;
    let types: Vec<_> = receiver.deliveries().iter().map(|it| it.body["type"].clone()).collect();
    assert_eq!(types, ["ask.denied", "ask.consumed"]);
}

#[tokio::test]
async fn a_refused_event_comes_again_after_growing_pauses_and_nothing_passes_it() {
    let (app, receiver) = (start().await, Receiver::start().await);
    receiver.answer(500, &[]);
    let hook = Hook::to(&app.root(), &receiver).await;
    app.pair().await;

    let state = hook.until("it has failed three times", |state| state["failures"].as_i64() >= Some(3)).await;
    assert_eq!((&state["position"], &state["backlog"]), (&json!(hook.start()), &json!(2)));
    assert_eq!(state["last_error"], "the endpoint answered 500");
    assert!(state["next_attempt_at"].time() - state["last_error_at"].time() >= Duration::from_secs(2));
    let tries = receiver.deliveries();
    assert!(
        tries
            .iter()
            .all(|it| it.body == tries[0].body && it.headers["webhook-id"] == tries[0].headers["webhook-id"])
    );
    assert!(tries[1].at - tries[0].at >= Duration::from_millis(500));
    assert!(tries[2].at - tries[1].at >= Duration::from_secs(1));
    app.until_metric(r#"askd_failing_endpoints{sink="webhook"}"#, 1).await;

    receiver.answer(204, &[]);
    let state = hook.until("it has caught up", |state| state["backlog"] == 0).await;
    assert_eq!((&state["failures"], &state["next_attempt_at"]), (&json!(0), &Value::Null));
    let mut seqs = receiver.seqs();
    seqs.dedup();
    assert_eq!(seqs, hook.expected().await);
    app.until_metric(r#"askd_failing_endpoints{sink="webhook"}"#, 0).await;
}

#[tokio::test]
async fn a_replay_ends_the_pause_that_an_endpoint_asked_for_and_can_repeat_or_skip() {
    let (app, receiver) = (start().await, Receiver::start().await);
    receiver.answer(429, &[("retry-after", "200")]);
    let hook = Hook::to(&app.root(), &receiver).await;
    app.pair().await;
    let (state, first) = (hook.failing().await, hook.start() + 1);
    assert!(state["next_attempt_at"].time() - state["last_error_at"].time() >= Duration::from_secs(200));

    receiver.answer(200, &[]);
    let replayed = hook.replay(first).await.ok()["webhook"].take();
    assert_eq!([&replayed["position"], &replayed["backlog"], &replayed["failures"]], [first, 2, 0]);
    hook.caught_up().await;
    assert_eq!(receiver.seqs(), [first, first + 1, first + 2]);

    hook.replay(0).await.ok();
    let end = hook.caught_up().await;
    assert_eq!(receiver.seqs()[3..], Vec::from_iter(1..=end));
    let deliveries = receiver.deliveries();
    assert_eq!(deliveries[0].headers["webhook-id"], deliveries[2 + first as usize].headers["webhook-id"]);
    hook.replay(end + 1).await.problem(409, "conflict").says(&format!("ends at {end}"));
}

#[tokio::test]
async fn a_replay_is_not_undone_by_the_delivery_that_was_under_way() {
    let (app, receiver) = (start().await, Receiver::start().await);
    receiver.hang_after(1);
    let hook = Hook::to(&app.root(), &receiver).await;
    app.pair().await;
    receiver.until(2).await;
    hook.replay(0).await.ok();
    receiver.hang_after(usize::MAX);

    let end = hook.caught_up().await;
    assert!(receiver.seqs().ends_with(&Vec::from_iter(1..=end)), "{:?}", receiver.seqs());
}

#[tokio::test]
async fn endpoints_that_hang_or_fail_hold_up_no_other() {
    let (app, live) = (start().await, Receiver::start().await);
    let (silent, broken) = (Receiver::start().await, Receiver::start().await);
    silent.hang_after(0);
    broken.answer(503, &[]);
    let (agent, mut stuck) = (app.agent("bot").await, Vec::new());
    // This is far more than the number of askd's database connections.
    for _ in 0..18 {
        stuck.push(Hook::to(&app.root(), &silent).await);
    }
    let failing = Hook::to(&app.root(), &broken).await;
    let hook = Hook::to(&app.root(), &live).await;
    silent.until(18).await;
    failing.failing().await;

    agent.ask_many(20, shell("ls")).await;
    let expected = hook.expected().await;
    assert_eq!((live.seqs(), expected.len()), (expected, 20));
    for hook in stuck {
        assert_eq!(app.root().get(&hook.path()).await.ok()["position"], hook.start());
    }
}

#[tokio::test]
async fn a_failed_handshake_is_a_visible_error_that_does_not_repeat_the_url() {
    let (app, receiver) = (start().await, Receiver::start().await);
    let url = format!("https://127.0.0.1:{}/hunter2?token=hunter2", receiver.port);
    let hook = Hook::add(&app.root(), json!({"url": url})).await;
    app.agent("bot").await;
    let error = hook.failing().await["last_error"].text().to_owned();
    assert!(error.starts_with("cannot ") && !error.contains("hunter2"), "{error}");
    eventually("it is logged", async || app.process.stderr().contains("a delivery failed")).await;
    assert!(!app.process.stderr().contains("hunter2"));
}
