//! Approving with edited arguments.

use askd_testkit::*;

use crate::fixtures::*;

fn editable(command: &str) -> Value {
    call(command).plus(json!({"editable": true}))
}

fn edit_to(command: &str) -> Value {
    approve_with(json!({"arguments": {"command": command}}))
}

/// The body that consumes `ask` with another command.
fn running(ask: &Ask, command: &str) -> Value {
    ask.claim().plus(json!({"action": ask["action"].plus(json!({"arguments": {"command": command}}))}))
}

#[tokio::test]
async fn both_versions_are_kept_and_only_the_edited_one_can_be_consumed() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let action = json!({"name": "shell", "arguments": {"command": "rm -rf /"}, "effect": "execute"});
    let ask = agent.ask(editable("").plus(json!({"action": action}))).await;
    let edited = running(&ask, "rm -rf build");
    let answered = operator.answer(&ask, edit_to("rm -rf build")).await.ok()["ask"].take();

    assert_has(&answered, json!({"state": "approved", "action": action, "digest": ask["digest"]}));
    assert_has(
        &answered["answer"],
        json!({"arguments": {"command": "rm -rf build"}, "digest": digest_of(&edited)}),
    );
    assert_eq!(agent.consume(&ask).await.conflict("action_edited"), answered);
    agent.consume_with(&ask, running(&ask, "rm -rf src")).await.conflict("digest_mismatch");
    agent.consume_with(&ask, edited.plus(json!({"binding": {}}))).await.conflict("digest_mismatch");

    let consumed = agent.consume_with(&ask, edited.clone()).await.ok();
    assert_eq!(app.verify(&consumed["receipt"]).await.claims["digest"], digest_of(&edited));
    assert_eq!(consumed["ask"]["answer"], answered["answer"]);
    agent.consume_with(&ask, edited.clone()).await.conflict("already_consumed");
    let events = app.events().await;
    let approved = events.iter().find(|event| event["type"] == "ask.approved").unwrap();
    assert_eq!(approved["digest"], digest_of(&edited));
    assert_eq!(approved["data"]["edited_from"], ask["digest"]);
}

#[tokio::test]
async fn an_agent_waiting_to_run_the_original_is_told_of_the_edit_and_consumes_nothing() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(editable("ls /")).await;
    let mut stream = agent.watch("").await;
    let waiter = agent.post(&ask.path("/consume?wait=25"), ask.claim()).spawn();
    app.until_metric("askd_waiters", 1).await;
    operator.answer(&ask, edit_to("ls")).await.ok();

    let told = waiter.await.unwrap().conflict("action_edited");
    assert_eq!((told["state"].text(), &told["answer"]["arguments"]), ("approved", &json!({"command": "ls"})));
    assert_eq!(stream.expect_for("resolved", &ask.id).await.data["answer"], told["answer"]);
}

#[tokio::test]
async fn edited_arguments_keep_their_order_digits_and_nul() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(json!({"action": {"name": "pay"}, "editable": true})).await;
    let arguments = r#"{"z":9007199254740993,"a":1.50,"n":"a\u0000b"}"#;
    operator.answer(&ask, format!(r#"{{"decision":"approve","arguments":{arguments}}}"#)).await.ok();

    let read = agent.get(&ask.path("")).await.text;
    assert!(read.contains(arguments), "{read}");
    let claim = format!(r#"{{"action":{{"name":"pay","arguments":{arguments}}}}}"#);
    agent.post(&ask.path("/consume"), claim.replace("993", "992")).await.conflict("digest_mismatch");
    agent.post(&ask.path("/consume"), claim).await.ok();
}

#[tokio::test]
async fn an_edit_needs_an_editable_ask_an_approval_and_an_object() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (fixed, open) = (agent.ask(call("ls")).await, agent.ask(editable("ls")).await);

    operator.answer(&fixed, edit_to("pwd")).await.invalid("/arguments").says("editable");
    operator.answer(&open, edit_to("pwd").plus(json!({"decision": "deny"}))).await.invalid("/arguments");
    operator.answer(&open, approve_with(json!({"arguments": ["pwd"]}))).await.invalid("/arguments");
    let twice = r#"{"decision": "approve", "arguments": {"command": "ls", "command": "rm"}}"#;
    operator.answer(&open, twice).await.problem(400, "invalid_json").says("command");
    operator
        .answer(&open, edit_to("pwd").plus(json!({"digest": sha256("")})))
        .await
        .conflict("digest_mismatch");
    assert_eq!(states(&agent, &[&fixed, &open]).await, ["pending", "pending"]);
}

#[tokio::test]
async fn an_edit_may_carry_the_digest_of_either_version() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for shown in ["ls", "pwd"] {
        let ask = agent.ask(editable("ls")).await;
        operator
            .answer(&ask, edit_to("pwd").plus(json!({"digest": digest_of(&running(&ask, shown))})))
            .await
            .ok();
        agent.consume_with(&ask, running(&ask, "pwd")).await.ok();
    }
}

#[tokio::test]
async fn an_edit_that_changes_nothing_is_no_edit_but_empty_arguments_are_one() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (same, emptied) = (agent.ask(editable("ls")).await, agent.ask(editable("ls")).await);

    let answered = operator.answer(&same, edit_to("ls")).await.ok();
    assert_eq!(answered["ask"]["answer"].get("arguments"), None);
    agent.consume(&same).await.ok();
    operator.answer(&emptied, approve_with(json!({"arguments": {}}))).await.ok();
    agent.consume(&emptied).await.conflict("action_edited");
    agent.consume_with(&emptied, json!({"action": {"name": "shell"}})).await.ok();
}

#[tokio::test]
async fn the_same_edit_again_is_a_replay_and_any_other_answer_is_too_late() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(editable("ls")).await;
    let first = operator.answer(&ask, edit_to("pwd")).await.ok();

    assert_eq!(operator.answer(&ask, edit_to("pwd")).await.ok(), first.plus(json!({"replayed": true})));
    assert_eq!(operator.answer(&ask, edit_to("id")).await.conflict("already_decided"), first["ask"]);
    operator.approve(&ask).await.conflict("already_decided");
}

#[tokio::test]
async fn learning_of_an_edit_logs_no_mismatch_but_presenting_a_third_action_does() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("rm -rf build").plus(json!({"editable": true}))).await;
    let waiting = agent.post(&ask.path("/consume?wait=20"), ask.claim()).spawn();
    app.until_metric("askd_waiters", 1).await;
    operator.answer(&ask, approve_with(json!({"arguments": {"command": "ls"}}))).await.ok();
    waiting.await.unwrap().conflict("action_edited");
    agent.consume(&ask).await.conflict("action_edited");
    assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved"]);

    let third = ask.claim().plus(json!({"action": {"name": "shell", "arguments": {"command": "id"}}}));
    agent.post(&ask.path("/consume"), third).await.conflict("digest_mismatch");
    assert_eq!(app.history(&ask.id).await[2..], ["ask.mismatch"]);
}
