use askd_testkit::*;

use super::{Hook, askd, start};

#[tokio::test]
async fn a_410_disables_a_webhook_until_a_replay_which_loses_no_event() {
    let (app, receiver, other) = (start().await, Receiver::start().await, Receiver::start().await);
    let (control, hook) = (Hook::to(&app.root(), &other).await, Hook::to(&app.root(), &receiver).await);
    receiver.answer(410, &[]);
    let agent = app.agent("bot").await;
    let state = hook.failing().await;
    assert!(state["disabled_at"].is_string() && state["next_attempt_at"].is_null(), "{state}");
    assert_eq!(state["last_error"], "the endpoint answered 410");
    let id = hook.json["id"].text();
    let table = askd(&app, "webhooks").await;
    for words in ["disabled", &format!("askd webhooks replay {}", &id[28..])] {
        assert!(table.contains(words), "no {words:?} in {table}");
    }

    // With no backoff left, it would be claimed together with the control webhook.
    receiver.answer(200, &[]);
    app.db.execute("UPDATE cursors SET free_at = now() WHERE holder IS NULL").await;
    for _ in 0..2 {
        agent.ask(shell("ls")).await;
        control.caught_up().await;
    }
    assert_eq!(receiver.seqs(), [hook.start() + 1]);
    let logged = app.events().await.into_iter().filter(|event| event["type"] == "webhook.disabled");
    assert_eq!(
        Vec::from_iter(logged.map(|event| json!([event["actor"], event["data"]]))),
        [json!([null, {"webhook_id": id, "position": hook.start()}])]
    );

    askd(&app, &format!("webhooks replay {id}")).await;
    let expected = hook.expected().await;
    assert_eq!(receiver.seqs()[1..], expected);
    assert_eq!(app.root().get(&hook.path()).await.ok()["disabled_at"], Value::Null);
}

#[tokio::test]
async fn a_410_to_a_delivery_from_before_a_replay_disables_nothing() {
    let (app, receiver) = (start().await, Receiver::start().await);
    receiver.answer(410, &[]);
    receiver.hang_after(0);
    let hook = Hook::to(&app.root(), &receiver).await;
    app.agent("bot").await;
    receiver.until(1).await;
    receiver.answer(200, &[]);
    hook.replay(hook.start()).await.ok();
    receiver.hang_after(usize::MAX);

    hook.caught_up().await;
    assert!(app.events().await.iter().all(|event| event["type"] != "webhook.disabled"));
}
