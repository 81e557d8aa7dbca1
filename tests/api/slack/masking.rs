//! Secrets stay out of Slack.

use super::mock::Message;
use super::*;

const SAYS_SO: &str = "What looks like a secret is shown as [masked].";

/// A token in a well-known format.
fn token() -> String {
    format!("ghp_{}", "HUNTER22".repeat(5))
}

fn assert_masked(message: &Message) {
    let sent = message.0.to_string();
    assert!(!sent.contains("HUNT") && !sent.contains("ghp_"), "{sent}");
    assert!(message.text().contains(SAYS_SO) && !message.buttons().contains(&"Approve"), "{sent}");
}

#[tokio::test]
async fn a_secret_is_masked_in_every_part_of_an_ask_and_before_any_cut() {
    let (slack, app, agent, _) = start().await;
    let rule = json!({"name": "own", "when": "has(binding.user)", "then": "ask", "exclude_requester": true});
    app.root().call("PUT", "/v1/policy").body(json!({"rules": [rule]}).to_string()).await.ok();
    let action = |name: &str, arguments: Value| json!({"action": {"name": name, "arguments": arguments}});
    let cut_at = |length: usize| format!("{} {}", "x".repeat(length - 10), token());
    let edit =
        json!({"file_path": ".env", "old_string": "A=1\n", "new_string": "A=1\nDB_PASSWORD=HUNTER2\n"});
    let question = json!({"header": "H", "question": token(), "options": [{"label": token()}]});
    for more in [
        action("shell", json!({"command": "get -H 'Authorization: Bearer HUNTER2' a.test"})),
        action("run", json!({"argv": ["db", "--password", "HUNTER2"]})),
        action("connect", json!({"to": [{"url": "postgres://app:HUNTER2@db"}], "apiKey": "HUNTER2"})),
        action("Edit", edit),
        action(&token(), json!({})),
        action("ask", json!({"questions": [question]})).plus(json!({"kind": "question"})),
        action("plan", json!({"plan": "Run TOKEN=HUNTER2 make"})).plus(json!({"kind": "plan"})),
        json!({"title": token()}),
        json!({"detail": cut_at(400)}),
        json!({"binding": {"session_token": "HUNTER2"}}),
        json!({"binding": {"user": cut_at(60)}}),
    ] {
        assert_masked(&slack.until_posted(&agent.ask(shell("make").plus(more)).await).await);
    }
}

#[tokio::test]
async fn a_masked_ask_links_to_the_inbox_and_an_old_approve_button_does_not_approve_it() {
    let (slack, _app, agent, alice) = start().await;
    let ask = agent.ask(shell("TOKEN=HUNTER2 make")).await;
    let message = slack.until_shown(&ask, "Command\nTOKEN=[masked] make\n").await;
    assert!(message.text().contains("approve it in the inbox") && message.is_about(&ask));
    assert_eq!(message.buttons(), ["Deny"]);

    let mut approval = message.press(ALICE, "Deny");
    approval["actions"][0]["action_id"] = json!("approve");
    slack.refused(approval, "masked here, so approve it in the inbox").await;
    let unchanged = alice.read(&ask).await;
    assert_eq!(
        [&unchanged["state"], &unchanged["action"]["arguments"]["command"]],
        ["pending", "TOKEN=HUNTER2 make"]
    );
    slack.send(message.press(ALICE, "Deny")).await;
    assert_masked(&slack.until_shown(&ask, "Denied by alice.").await);
}

#[tokio::test]
async fn a_secret_in_an_edit_a_reason_or_a_brief_message_is_masked() {
    let (slack, _app, agent, alice) = start().await;
    for answer in [
        json!({"decision": "approve", "arguments": {"command": "make --token=HUNTER2"}}),
        json!({"decision": "deny", "reason": format!("Use {}", token())}),
    ] {
        let ask = agent.ask(shell("make").plus(json!({"editable": true}))).await;
        assert_eq!(slack.until_posted(&ask).await.buttons(), ["Approve", "Deny"]);
        alice.answer(&ask, answer).await.ok();
        assert_masked(&slack.until_shown(&ask, " by alice.").await);
    }
    slack.state().errors.push_back("msg_blocks_too_long");
    assert_masked(
        &slack.until_shown(&agent.ask(json!({"action": {"name": token()}})).await, "too long").await,
    );
}
