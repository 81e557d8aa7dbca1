//! Slack's rate limits, which it counts for each method.

use super::*;

#[tokio::test]
async fn by_default_each_method_keeps_to_slacks_rate() {
    let slack = Slack::start().await;
    let app = TestApp::with(&slack.settings()).await;
    let _other = app.replica().await;
    let (agent, alice) = (app.agent("bot").await, app.operator("alice").await);
    // Each ask comes after the last was posted, so that either replica can be the one to post it.
    let mut posted = Vec::new();
    for _ in 0..3 {
        let ask = agent.ask(shell("make")).await;
        posted.push((slack.until_posted(&ask).await, ask));
    }
    for (message, ask) in &posted {
        alice.deny(ask).await.ok();
        slack.send_on(0, message.press("U0GUEST", "Approve")).await;
    }
    for (method, least_ms) in [("chat.postMessage", 1000), ("chat.update", 1200), ("chat.postEphemeral", 600)]
    {
        eventually("all the calls are made", async || slack.calls(method) == 3).await;
        let times =
            Vec::from_iter(slack.state().calls.iter().filter(|call| call.0 == method).map(|call| call.1));
        assert!(
            times.windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_millis(least_ms)),
            "{method}"
        );
    }
}

#[tokio::test]
async fn a_429_on_one_method_does_not_hold_up_the_other() {
    for limited in ["chat.update", "chat.postMessage"] {
        let (slack, _app, agent, alice) = start().await;
        let first = agent.ask(shell("make")).await;
        slack.until_posted(&first).await;
        slack.state().limit_next = Some((limited, 200));
        if limited == "chat.update" {
            alice.deny(&first).await.ok();
            eventually("the update is refused", async || slack.state().limit_next.is_none()).await;
            catch_up(&slack, &agent).await;
        } else {
            agent.ask(shell("make all")).await;
            eventually("the post is refused", async || slack.state().limit_next.is_none()).await;
            alice.deny(&first).await.ok();
            slack.until_shown(&first, "Denied by alice.").await;
        }
        assert_eq!(slack.state().too_early, 0);
    }
}

#[tokio::test]
async fn a_429_is_obeyed_though_the_cursor_is_rewound_during_the_call() {
    let (slack, app, agent, alice) = start().await;
    let ask = agent.ask(shell("make")).await;
    slack.until_posted(&ask).await;
    // This rewinds a cursor just after its claim, as a post does that finds its ask changed.
    app.db
        .execute(
            "CREATE FUNCTION rewind() RETURNS trigger LANGUAGE plpgsql AS
                 'BEGIN UPDATE cursors SET replays = replays + 1 WHERE id = NEW.id; RETURN NULL; END';
             CREATE TRIGGER rewind AFTER UPDATE ON cursors FOR EACH ROW
                 WHEN (OLD.holder IS NULL AND NEW.holder IS NOT NULL) EXECUTE FUNCTION rewind()",
        )
        .await;
    slack.state().limit_next = Some(("chat.update", 200));
    alice.deny(&ask).await.ok();

    let has_failed = "cursors WHERE last_error IS NOT NULL";
    eventually("the failure is saved", async || app.db.count(has_failed).await == 1).await;
    assert_eq!(slack.state().too_early, 0);
    assert_eq!(app.db.count("cursors WHERE free_at > now() + '100 s'").await, 1);
}

#[tokio::test]
async fn a_429_just_before_a_shutdown_holds_for_the_other_replicas() {
    let slack = Slack::start().await;
    let mut app = TestApp::with(&slack.settings()).await;
    let (agent, alice) = (app.agent("bot").await, app.operator("alice").await);
    let ask = agent.ask(shell("make")).await;
    slack.until_posted(&ask).await;
    slack.state().limit_next = Some(("chat.update", 200));
    alice.deny(&ask).await.ok();
    eventually("the update is refused", async || slack.state().limit_next.is_none()).await;

    app.terminate().await.success();
    assert_eq!(app.db.count("cursors WHERE free_at > now() + '100 s'").await, 1);
}
