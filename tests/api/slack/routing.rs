//! A rule's channel, its reminder and its escalation.

use super::mock::web_api::{CHANNEL, FINANCE_CHANNEL};
use super::*;
use crate::fixtures::set_policy;

fn rule(more: Value) -> Value {
    json!([json!({"name": "pay", "when": "action.name == 'pay'", "then": "ask"}).plus(more)])
}

fn payment() -> Value {
    json!({"action": {"name": "pay", "arguments": {"to": "confidential"}}})
}

#[tokio::test]
async fn an_ask_is_posted_answered_and_updated_in_its_rules_channel() {
    let (slack, app, agent, _) = start().await;
    set_policy(&app, rule(json!({"slack_channel": FINANCE_CHANNEL}))).await;
    let (ask, other) = (agent.ask(payment()).await, agent.ask(shell("ls")).await);
    let (message, elsewhere) = (slack.until_posted(&ask).await, slack.until_posted(&other).await);
    assert_eq!([&message.0["channel"], &elsewhere.0["channel"]], [FINANCE_CHANNEL, CHANNEL]);
    let in_finance = json!({"channel": {"id": FINANCE_CHANNEL}});
    slack.refused(elsewhere.press(ALICE, "Approve").plus(in_finance.clone()), "another channel").await;
    slack.send(message.press(ALICE, "Approve").plus(in_finance)).await;
    assert_eq!(slack.until_shown(&ask, "Approved by alice.").await.0["channel"], FINANCE_CHANNEL);
}

#[tokio::test]
async fn if_a_rules_channel_is_closed_the_default_one_hears_of_the_ask_but_never_gets_its_details() {
    let (slack, app, agent, alice) = start().await;
    set_policy(&app, rule(json!({"slack_channel": "C0CLOSED"}))).await;
    let ask = agent.ask(payment()).await;
    let posted = slack.until_posted(&ask).await;
    alice.approve(&ask).await.ok();
    for message in [posted, slack.until_shown(&ask, "Approved by alice.").await] {
        assert!(message.0["channel"] == CHANNEL && !message.text().contains("confidential"), "{message:?}");
    }
}

#[tokio::test]
async fn a_reminder_and_an_escalation_are_one_reply_each_in_the_asks_thread() {
    let (slack, app, agent, _) = start().await;
    let _other = app.replica().await;
    set_policy(
        &app,
        rule(json!({"groups": ["finance"], "remind_after": "1s", "escalate": {"after": "2s",
        "groups": ["oncall"]}})),
    )
    .await;
    let ask = agent.ask(payment()).await;
    eventually("the message names the new group", async || {
        let messages = slack.messages_about(&ask);
        messages.len() == 3 && messages[0].text().contains("finance or oncall")
    })
    .await;
    catch_up(&slack, &agent).await;
    let [first, reminder, escalation] = &slack.messages_about(&ask)[..] else {
        panic!("there are more messages")
    };
    for (reply, word) in [(reminder, "Reminder"), (escalation, "Escalated")] {
        assert!(reply.text().starts_with(word) && reply.0["thread_ts"] == first.0["ts"], "{reply:?}");
    }
}

#[tokio::test]
async fn an_ask_for_the_end_user_alone_is_not_posted() {
    let (slack, app, agent, _) = start().await;
    set_policy(&app, rule(json!({"user": true}))).await;
    let theirs = agent.ask(payment().plus(json!({"binding": {"user": "u-7"}}))).await;
    slack.until_posted(&agent.ask(shell("ls")).await).await;
    assert_eq!(app.db.count(&format!("slack_messages WHERE ask_id = '{}'", theirs.id)).await, 0);
}
