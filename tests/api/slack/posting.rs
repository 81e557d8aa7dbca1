//! One message for each ask that needs a person, whatever happens to Slack or to replicas.

use super::*;

#[tokio::test]
async fn replicas_and_restarts_post_each_ask_once() {
    let (slack, mut app, agent, alice) = start().await;
    let mut other = app.replica().await;
    let mut asks = agent.ask_many(10, shell("make")).await;
    asks.extend(agent.on(&other).ask_many(10, shell("make")).await);
    eventually("all are stored", async || app.db.count("slack_messages").await == 20).await;

    other.terminate().await.success();
    app.restart().await;
    for ask in &asks {
        alice.deny(ask).await.ok();
    }
    for ask in &asks {
        slack.until_shown(ask, "Denied by alice.").await;
    }
    assert_eq!((slack.calls("chat.postMessage"), slack.calls("chat.update")), (20, 20));
}

#[tokio::test]
async fn turning_slack_on_posts_what_is_pending_in_its_workspace_and_no_history() {
    let (slack, mut app) = (Slack::start().await, TestApp::start().await);
    let (agent, operator) = (app.member("acme", "agent").await, app.member("acme", "operator").await);
    let pending = agent.ask(shell("make")).await;
    agent.ask_in("denied", &operator, shell("old")).await;
    app.agent("bot").await.ask(shell("elsewhere")).await;

    app.settings = app.settings.with(&slack.settings()).with(&[("ASKD_SLACK_WORKSPACE", "acme")]);
    app.restart().await;
    slack.until_posted(&pending).await;
    catch_up(&slack, &agent).await;
    assert_eq!(slack.state().messages.len(), 2);
}

#[tokio::test]
async fn a_workspace_that_is_made_later_is_waited_for() {
    let (slack, app, ..) = start_with(&[("ASKD_SLACK_WORKSPACE", "acme")]).await;
    eventually("the log says so", async || app.process.stderr().contains("no such workspace yet")).await;
    catch_up(&slack, &app.member("acme", "agent").await).await;
}

#[tokio::test]
async fn what_a_grant_answers_is_not_posted() {
    let (slack, _app, agent, alice) = start().await;
    let first = agent.ask(shell("make")).await;
    slack.until_posted(&first).await;
    alice.answer(&first, json!({"decision": "approve", "grant": {"scope": "always"}})).await.ok();
    let second = agent.ask(shell("make")).await;
    agent.consume(&second).await.ok();
    catch_up(&slack, &agent).await;
    assert!(slack.messages_about(&second).is_empty());
}

#[tokio::test]
async fn askd_works_while_slack_is_down_and_then_posts_what_still_needs_a_person() {
    let slack = Slack::start().await;
    slack.state().is_down = true;
    let app = slack.askd(&[]).await;
    let (agent, alice) = (app.agent("bot").await, app.operator("alice").await);
    let waiting = agent.ask(shell("make")).await;
    let done = agent.ask_in("consumed", &alice, shell("ls")).await;
    app.anonymous().get("/readyz").await.ok();
    eventually("a post has failed", async || slack.calls("chat.postMessage") > 0).await;

    slack.state().is_down = false;
    slack.send(slack.until_posted(&waiting).await.press(ALICE, "Approve")).await;
    slack.until_shown(&waiting, "Approved by alice.").await;
    assert!(slack.messages_about(&done).is_empty());
}

#[tokio::test]
async fn no_replica_calls_before_retry_after_is_over() {
    let (slack, app, agent, _) = start().await;
    let _other = app.replica().await;
    slack.state().limit_next = Some(("chat.postMessage", 3));
    for ask in agent.ask_many(3, shell("make")).await {
        slack.until_posted(&ask).await;
    }
    assert_eq!(slack.calls("chat.postMessage"), 4);
    assert_eq!(slack.state().too_early, 0);
}

#[tokio::test]
async fn a_message_that_slack_refuses_gets_a_link_instead_or_is_passed_over() {
    let (slack, _app, agent, alice) = start().await;
    slack.state().errors.push_back("msg_blocks_too_long");
    let linked = agent.ask(shell("make")).await;
    assert_eq!(slack.until_shown(&linked, "approve it in the inbox").await.buttons(), ["Deny"]);

    slack.state().errors.extend(["invalid_blocks"; 2]);
    let lost = agent.ask(shell("make")).await;
    catch_up(&slack, &agent).await;
    assert!(slack.messages_about(&lost).is_empty());

    // Someone deletes the messages.
    slack.state().messages.clear();
    alice.deny(&linked).await.ok();
    catch_up(&slack, &agent).await;
    assert_eq!(slack.state().messages.len(), 1);
}

#[tokio::test]
async fn nothing_is_lost_while_the_bot_is_not_in_the_channel() {
    let (slack, app, agent, _) = start().await;
    slack.state().errors.push_back("not_in_channel");
    let ask = agent.ask(shell("make")).await;
    assert_eq!(slack.until_posted(&ask).await.buttons(), ["Approve", "Deny"]);
    eventually("the log says why", async || app.process.stderr().contains("not_in_channel")).await;
}

#[tokio::test]
async fn a_message_whose_id_could_not_be_stored_at_first_is_not_posted_again() {
    let (slack, app, agent, alice) = start().await;
    app.db.execute("ALTER TABLE slack_messages ADD CONSTRAINT jammed CHECK (false)").await;
    let ask = agent.ask(shell("make")).await;
    eventually("storing has failed", async || app.process.stderr().contains("jammed")).await;
    app.db.execute("ALTER TABLE slack_messages DROP CONSTRAINT jammed").await;
    alice.deny(&ask).await.ok();
    slack.until_shown(&ask, "Denied by alice.").await;
    assert_eq!(slack.calls("chat.postMessage"), 1);
}

#[tokio::test]
async fn a_former_channel_that_is_gone_does_not_hold_up_the_new_one() {
    let (slack, mut app, agent, alice) = start().await;
    let (old, other) = (agent.ask(shell("make")).await, agent.ask(shell("make all")).await);
    eventually("they are stored", async || app.db.count("slack_messages").await == 2).await;

    app.terminate().await.success();
    slack.state().moved_to = Some("C0NEW");
    app.settings = app.settings.with(&[("ASKD_SLACK_CHANNEL", "C0NEW")]);
    app.restart().await;
    alice.deny(&old).await.ok();
    assert_eq!(slack.until_posted(&agent.ask(shell("ls")).await).await.0["channel"], "C0NEW");
    eventually("the update is tried", async || slack.calls("chat.update") > 0).await;

    slack.state().fails_on = Some((mock::web_api::CHANNEL.into(), "restricted_action"));
    alice.deny(&other).await.ok();
    let next = agent.ask(shell("make")).await;
    slack.until_posted(&next).await;
    alice.deny(&next).await.ok();
    slack.until_shown(&next, "Denied by alice.").await;
}
