//! Who can answer with a button.

use super::*;

#[tokio::test]
async fn a_press_on_any_replica_is_the_operators_answer() {
    let (slack, app, agent, _) = start().await;
    slack.until_sockets(1).await;
    let _other = app.replica().await;
    for (socket, label, words) in [(0, "Deny", "Denied by alice."), (1, "Approve", "Approved by alice.")] {
        let ask = agent.ask(shell("make")).await;
        slack.send_on(socket, slack.until_posted(&ask).await.press(ALICE, label)).await;
        slack.until_shown(&ask, words).await;
        let answer = agent.read(&ask).await["answer"].clone();
        assert_eq!(
            [&answer["by"], &answer["via"], &answer["on_behalf_of"]],
            ["alice", "operator", "slack:U0ALICE"]
        );
        assert_eq!(agent.consume(&ask).await.status, if label == "Approve" { 200 } else { 409 });
    }
    assert!(slack.state().ephemeral.is_empty());
}

#[tokio::test]
async fn only_a_mapped_user_with_a_live_operators_key_that_reaches_the_ask_can_answer() {
    let (slack, app, agent, alice) = start().await;
    let ask = agent.ask(shell("make").plus(json!({"binding": {"team": "blue"}}))).await;
    let message = slack.until_posted(&ask).await;
    let bob = |team: &str| json!({"name": "bob", "role": "operator", "only": {"team": team}});

    slack.refused(message.press(BOB, "Approve"), "bob, who has no live key").await;
    app.key(bob("red")).await;
    app.key(json!({"name": "carol", "role": "auditor"})).await;
    app.root().revoke_key(&alice).await.ok();
    let brief = app.key(json!({"name": "alice", "role": "operator", "ttl_seconds": 1})).await;
    app.key(json!({"name": "alice", "role": "operator", "workspace": "other"})).await;
    sleep_past(&brief.key["expires_at"]).await;
    for label in ["Approve", "Deny"] {
        slack.refused(message.press("U0GUEST", label), "the alias slack:U0GUEST").await;
        slack.refused(message.press(ALICE, label), "alice, who has no live key").await;
        slack.refused(message.press(BOB, label), "no key that reaches this ask").await;
        slack.refused(message.press(CAROL, label), "not an operator").await;
    }
    assert_eq!(app.history(&ask.id).await, ["ask.requested"]);

    app.key(bob("blue")).await;
    app.key(bob("green")).await;
    slack.send(message.press(BOB, "Approve")).await;
    slack.until_shown(&ask, "Approved by bob.").await;
}

#[tokio::test]
async fn what_is_not_a_press_of_ours_is_acknowledged_and_changes_nothing() {
    let (slack, app, agent, _) = start().await;
    let ask = agent.ask(shell("make")).await;
    let message = slack.until_posted(&ask).await;
    for (pointer, value) in [
        ("/type", json!("view_submission")),
        ("/user", json!(7)),
        ("/actions", json!([])),
        ("/actions/0/action_id", json!("revoke")),
        ("/actions/0/value", json!(ask.id)),
        ("", json!("text")),
    ] {
        let mut payload = message.press(ALICE, "Approve");
        *payload.pointer_mut(pointer).unwrap() = value;
        slack.send(payload).await;
    }
    for label in ["Approve", "Deny"] {
        let mut payload = message.press(ALICE, label);
        payload["actions"][0]["value"] = json!(format!("{} sha256:{}", ask.id, "0".repeat(64)));
        slack.refused(payload, "Read it again").await;
    }
    assert!(!app.history(&ask.id).await.iter().any(|kind| kind == "ask.approved" || kind == "ask.denied"));

    let mut from_a_sister_workspace =
        message.press(ALICE, "Deny").plus(json!({"enterprise": {"id": mock::web_api::ENTERPRISE}}));
    from_a_sister_workspace["user"]["team_id"] = json!("T0SISTER");
    slack.send(from_a_sister_workspace).await;
    slack.until_shown(&ask, "Denied by alice.").await;
}

#[tokio::test]
async fn a_press_from_another_workspace_or_channel_changes_nothing_and_the_person_and_the_log_are_told() {
    let (slack, app, agent, _) = start().await;
    let ask = agent.ask(shell("make")).await;
    let message = slack.until_posted(&ask).await;
    for (change, why) in [
        (json!({"user": {"id": ALICE, "team_id": "T0OTHER"}}), "Only members of the Slack workspace"),
        (json!({"team": {"id": "T0OTHER"}}), "Only members of the Slack workspace"),
        (json!({"team": null}), "Only members of the Slack workspace"),
        (json!({"team": null, "enterprise": {"id": "E0OTHER"}}), "Only members of the Slack workspace"),
        (json!({"channel": {"id": "C0OTHER"}}), "in another channel"),
    ] {
        slack.refused(message.press(ALICE, "Approve").plus(change), why).await;
        let is_logged =
            || app.process.stderr().lines().any(|line| line.contains(ALICE) && line.contains(why));
        eventually("the log says who and why", async || is_logged()).await;
    }
    assert_eq!(app.history(&ask.id).await, ["ask.requested"]);
}

#[tokio::test]
async fn a_press_counts_if_the_app_is_installed_for_the_whole_organisation() {
    let (slack, _app, agent, _) = start().await;
    let ask = agent.ask(shell("make")).await;
    let organisation =
        json!({"team": null, "enterprise": {"id": mock::web_api::ENTERPRISE}, "is_enterprise_install": true});
    slack.send(slack.until_posted(&ask).await.press(ALICE, "Approve").plus(organisation)).await;
    slack.until_shown(&ask, "Approved by alice.").await;
}

#[tokio::test]
async fn a_late_or_repeated_press_is_told_what_happened() {
    let (slack, app, agent, _) = start().await;
    app.operator("bob").await;
    let ask = agent.ask(shell("make")).await;
    let message = slack.until_posted(&ask).await;
    slack.send(message.press(ALICE, "Approve")).await;
    slack.until_shown(&ask, "Approved").await;

    slack.refused(message.press(ALICE, "Approve"), "already given this answer").await;
    slack.state().limit_next = Some(("chat.postEphemeral", 1));
    slack.refused(message.press(BOB, "Deny"), "no longer open. Approved by alice.").await;
    assert_eq!(slack.state().too_early, 0);
    agent.cancel(&ask).await.ok();
    slack.refused(message.press(BOB, "Approve"), "The agent has cancelled this ask.").await;
    assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved", "ask.expired"]);
}

#[tokio::test]
async fn a_press_is_acknowledged_before_the_database_answers() {
    let (slack, app, agent, _) = start().await;
    let ask = agent.ask(shell("make")).await;
    let message = slack.until_posted(&ask).await;
    let held = app.db.hold_head("default").await;
    slack.send(message.press(ALICE, "Approve")).await;
    // Had askd waited for the answer, that would have timed out by now.
    held.release().await;
    slack.until_shown(&ask, "Approved by alice.").await;
}
