//! What a message shows.

use super::*;

fn request(name: &str, arguments: Value) -> Value {
    json!({"id": new_id(), "action": {"name": name, "arguments": arguments}})
}

#[tokio::test]
async fn a_message_shows_all_that_is_bound_with_hidden_characters_spelt_out() {
    let (slack, _app, agent, _) = start().await;
    let arguments = json!({"command": "rm -rf \u{202e}dliub", "cwd": "/srv", "retries": 1, "env": {"N": "1", "T": "a\nb: 2"}});
    let action = json!({"name": "shell", "arguments": arguments, "effect": "execute"});
    let ask =
        agent.ask(json!({"action": action, "binding": {"user": "u\u{200b}7"}, "title": "Tidy up"})).await;

    let message = slack.until_posted(&ask).await;
    for part in [
        "bot asks to run shell\n",
        "Command\nrm -rf <U+202E>dliub\n",
        "Directory\n/srv\n",
        "env:\n  N: \"1\"\n  T:\n    | a\n    | b: 2\n",
        "retries: 1\n",
        "Binding\nuser: \"u\\u200b7\"\n",
        "claims\nexecute\n",
        "Title, in the agent's own words\nTidy up\n",
        "1 hidden character",
    ] {
        assert!(message.text().contains(part), "{part:?} is not in {:?}", message.text());
    }
    assert!(!message.0.to_string().contains(['\u{202e}', '\u{200b}']));
    assert_eq!(message.buttons(), ["Approve", "Deny"]);
    assert_eq!(message.0["text"], "bot asks to run shell (pending)");

    let edit = json!({"file_path": "a.txt", "old_string": "one\ntwo\n", "new_string": "one\nthree\n"});
    slack
        .until_shown(&agent.ask(request("Edit", edit)).await, "File\na.txt\nChange\n one\n-two\n+three\n")
        .await;
    slack.until_shown(&agent.ask(shell("").plus(json!({"title": "\0"}))).await, "<U+0000>").await;
}

#[tokio::test]
async fn an_agents_text_stays_text() {
    let (slack, _app, agent, alice) = start().await;
    let words = "<!channel> @here <@U0BOB> <https://a.test|safe> https://b.test ``` *bold* :tada: &amp;";
    let more = json!({"title": words, "detail": words, "binding": {"user": words}});
    let ask = agent.ask(request(words, json!({"note": words})).plus(more)).await;
    let posted = slack.until_posted(&ask).await;
    alice.answer(&ask, json!({"decision": "deny", "reason": words})).await.ok();
    let updated = slack.until_shown(&ask, "Denied").await;

    for (message, times, state) in [(posted, 6, "pending"), (updated, 7, "denied")] {
        // Only text elements are read for this, and they are the one place where Slack parses nothing.
        assert_eq!(message.text().matches(words).count(), times);
        assert_eq!(message.0.to_string().matches("<!channel>").count(), times);
        let links: Vec<_> = message.elements().filter_map(|element| element.get("url")).collect();
        assert_eq!(links, [&ask["url"]]);
        assert_eq!(message.0["text"], format!("bot asks to run a tool ({state})"));
        for feature in ["mrkdwn", "unfurl_links", "unfurl_media"] {
            assert_eq!(message.0[feature], false, "{feature}");
        }
    }
}

#[tokio::test]
async fn what_cannot_be_shown_whole_or_needs_a_choice_gets_a_link_and_cannot_be_approved() {
    let (slack, _app, agent, alice) = start().await;
    let questions =
        json!({"questions": [{"header": "H", "question": "Where?", "options": [{"label": "EU"}]}]});
    let of_kind = |kind: &str, arguments| request(kind, arguments).plus(json!({"kind": kind}));
    for (body, why) in [
        (shell(&"start ".repeat(500)), "too long"),
        (shell(&"start\n".repeat(60)), "too long"),
        (shell(&format!("start{}", "\u{200b}".repeat(400))), "too long"),
        (shell(&"start ".repeat(20_000)), "too long"),
        (shell("start").plus(json!({"binding": {"user": "u".repeat(3_000)}})), "too long"),
        (of_kind("question", questions), "needs a choice"),
        (of_kind("plan", json!({"plan": "Do it", "modes": ["step", "all"]})), "needs a choice"),
    ] {
        let ask = agent.ask(body).await;
        let message = slack.until_shown(&ask, why).await;
        assert_eq!(message.buttons(), ["Deny"]);
        assert!(!message.text().contains("start"), "a part is shown: {}", message.text());

        let mut approval = message.press(ALICE, "Deny");
        approval["actions"][0]["action_id"] = json!("approve");
        slack.refused(approval, why).await;
        assert_eq!(alice.read(&ask).await["state"], "pending");
        slack.send(message.press(ALICE, "Deny")).await;
        slack.until_shown(&ask, "Denied by alice.").await;
    }

    let plan = agent.ask(of_kind("plan", json!({"plan": "# Steps\n1. Do it"}))).await;
    slack.send(slack.until_shown(&plan, "# Steps\n1. Do it").await.press(ALICE, "Approve")).await;
    slack.until_shown(&plan, "Approved by alice.").await;
}

#[tokio::test]
async fn the_longest_action_that_fits_is_taken_by_slack_with_everything_around_it() {
    let (slack, _app, agent, alice) = start().await;
    let (command, prose) = ("\"".repeat(3_000 - "shell".len()), "\"".repeat(1_000));
    let ask = agent.ask(shell(&command).plus(json!({"title": prose, "detail": prose}))).await;
    assert_eq!(slack.until_shown(&ask, &command).await.buttons(), ["Approve", "Deny"]);
    alice.answer(&ask, json!({"decision": "deny", "reason": prose})).await.ok();
    assert!(slack.until_shown(&ask, "Denied").await.text().contains(&command));
    slack.until_shown(&agent.ask(shell(&format!("{command}x"))).await, "too long").await;
}

#[tokio::test]
async fn a_message_says_how_its_ask_ended_and_loses_its_buttons() {
    let (slack, _app, agent, alice) = start().await;
    let ended = async |ask: &Ask, words: &str| {
        assert_eq!(slack.until_shown(ask, words).await.buttons(), [""; 0], "{words}");
    };
    let posted = async |more: Value| {
        let ask = agent.ask(shell("make").plus(more)).await;
        slack.until_posted(&ask).await;
        ask
    };

    let ask = posted(json!({})).await;
    alice.approve(&ask).await.ok();
    ended(&ask, "Approved by alice.").await;
    agent.consume(&ask).await.ok();
    ended(&ask, "Approved by alice. The agent has used the approval.").await;

    let ask = posted(json!({})).await;
    agent.cancel(&ask).await.ok();
    ended(&ask, "The agent has cancelled this ask.").await;

    let ask = posted(json!({})).await;
    alice.revoke(&ask).await.ok();
    ended(&ask, "This ask has been revoked.").await;

    let ask = posted(json!({"use_within_seconds": 1})).await;
    alice.approve(&ask).await.ok();
    ended(&ask, "Approved by alice. The approval expired unused.").await;

    let ask = posted(json!({"editable": true})).await;
    alice.answer(&ask, json!({"decision": "approve", "arguments": {"command": "make check"}})).await.ok();
    ended(&ask, "edited by alice.\nAction\nshell\nCommand\nmake check\n").await;

    // An ask that expires before its turn is never posted, so a slow machine needs a longer one.
    for ttl in [2, 8, 25] {
        let ask = agent.ask(shell("make").plus(json!({"ttl_seconds": ttl}))).await;
        catch_up(&slack, &agent).await;
        if !slack.messages_about(&ask).is_empty() {
            return ended(&ask, "Nobody answered in time, so it has expired.").await;
        }
    }
    panic!("no short-lived ask was posted");
}

#[tokio::test]
async fn retention_erases_the_message_too() {
    let (slack, _app, agent, alice) = start_with(&[("ASKD_RETENTION_DAYS", "0.00001")]).await;
    let ask = agent.ask(shell("PRIVATE").plus(json!({"title": "PRIVATE", "detail": "PRIVATE"}))).await;
    slack.until_shown(&ask, "PRIVATE").await;
    alice.answer(&ask, json!({"decision": "deny", "reason": "PRIVATE"})).await.ok();
    let message = slack.until_shown(&ask, "Denied by alice. Its text has been erased.").await;
    assert!(!message.0.to_string().contains("PRIVATE"), "{message:?}");
}
