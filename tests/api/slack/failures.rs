//! Posting, when Slack or a replica fails in the middle of it.

use std::sync::Arc;

use super::*;

/// Waits for the ask's message to say `words`. Meanwhile it cuts each backoff short, and counts it as the twentieth.
async fn after_many_failures(slack: &Slack, app: &TestApp, ask: &Ask, words: &str) -> mock::Message {
    let hurry = "UPDATE cursors SET failures = 20, free_at = now() WHERE holder IS NULL AND failures > 0";
    eventually("it is shown", async || {
        app.db.execute(hurry).await;
        slack.messages_about(ask).iter().any(|message| message.text().contains(words))
    })
    .await;
    slack.until_posted(ask).await
}

#[tokio::test]
async fn an_update_that_meets_a_passing_error_is_sent_again_whole() {
    let (slack, _app, agent, alice) = start().await;
    for code in ["update_failed", "external_channel_migrating", "team_access_not_granted"] {
        let ask = agent.ask(shell("make")).await;
        slack.until_posted(&ask).await;
        slack.state().errors.push_back(code);
        alice.deny(&ask).await.ok();
        assert!(slack.until_shown(&ask, "Denied by alice.").await.text().contains("make"), "{code}");
    }
}

#[tokio::test]
async fn a_message_on_which_slack_fails_every_time_does_not_hold_up_the_rest_for_good() {
    let (slack, app, agent, alice) = start().await;
    slack.state().fails_on = Some(("indigestible".into(), "internal_error"));
    let ask = agent.ask(shell("indigestible")).await;
    let message = after_many_failures(&slack, &app, &ask, "").await;
    assert_eq!(message.buttons(), ["Deny"]);

    slack.state().fails_on = Some((message.0["ts"].text().into(), "update_failed"));
    alice.deny(&ask).await.ok();
    let next = agent.ask(shell("make")).await;
    assert_eq!(slack.until_posted(&next).await.buttons(), ["Approve", "Deny"]);
    alice.deny(&next).await.ok();
    after_many_failures(&slack, &app, &next, "Denied by alice.").await;
}

#[tokio::test]
async fn a_replica_that_is_killed_during_a_post_loses_no_ask_and_its_stray_message_answers_once() {
    let (slack, mut app, agent, _) = start().await;
    slack.until_sockets(1).await;
    slack.state().holds_next_post = Some(Arc::default());
    let ask = agent.ask(shell("make")).await;
    let stray = slack.until_posted(&ask).await;
    app.restart().await;
    catch_up(&slack, &agent).await;
    assert_eq!(slack.messages_about(&ask).len(), 2);

    slack.send_on(1, stray.press(ALICE, "Approve")).await;
    let is_updated = async || slack.messages_about(&ask)[1].text().contains("Approved by alice.");
    eventually("the second message is updated", is_updated).await;
    slack.refused(stray.press(ALICE, "Deny"), "no longer open. Approved by alice.").await;
    assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved"]);
}

#[tokio::test]
async fn an_answer_that_comes_while_its_ask_is_being_posted_still_reaches_the_message() {
    let (slack, app, agent, alice) = start().await;
    let release = slack.state().holds_next_post.insert(Arc::default()).clone();
    let ask = agent.ask(shell("make")).await;
    slack.until_posted(&ask).await;
    alice.deny(&ask).await.ok();
    let caught_up = "cursors WHERE seq = (SELECT head_seq FROM workspaces WHERE id = workspace)";
    eventually("the updates have passed the answer", async || app.db.count(caught_up).await == 1).await;
    release.notify_one();
    slack.until_shown(&ask, "Denied by alice.").await;
}

#[tokio::test]
async fn a_database_with_no_cursor_for_updates_gets_one_that_misses_no_answer() {
    let (slack, mut app, agent, _) = start().await;
    let ask = agent.ask(shell("make")).await;
    eventually("it is stored", async || app.db.count("slack_messages").await == 1).await;
    slack.state().is_down = true;
    agent.cancel(&ask).await.ok();
    let is_split = async || app.db.count("cursors WHERE failures > 0").await == 1;
    eventually("the update has failed", is_split).await;
    app.terminate().await.success();
    // A database from before posts and updates had separate cursors has one cursor for both, held up by that update.
    let held_up = "WITH gone AS (DELETE FROM cursors WHERE failures > 0 RETURNING seq)
                   UPDATE cursors SET seq = (SELECT seq FROM gone) WHERE failures = 0";
    app.db.execute(held_up).await;
    slack.state().is_down = false;
    app.restart().await;
    slack.until_shown(&ask, "The agent has cancelled this ask.").await;
}
