//! Plan review.

use askd_testkit::*;

use crate::fixtures::*;

fn proposing(arguments: Value) -> Value {
    json!({"id": new_id(), "kind": "plan", "action": {"name": "plan", "arguments": arguments}})
}

fn plan() -> Value {
    proposing(json!({"plan": "# Steps\n1. Drop the table", "modes": ["auto", "step"]}))
}

#[tokio::test]
async fn a_plan_is_approved_with_a_mode_or_without_or_sent_back_with_a_reason() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for mode in [json!("step"), json!(null)] {
        let ask = agent.ask(plan()).await;
        operator.answer(&ask, approve_with(json!({"mode": mode}))).await.ok();
        operator.answer(&ask, approve_with(json!({"mode": "auto"}))).await.conflict("already_decided");
        let consumed = agent.consume(&ask).await.ok();
        assert_eq!(consumed["ask"]["answer"]["mode"], mode);
        assert_eq!(app.verify(&consumed["receipt"]).await.claims["kind"], "plan");
    }
    let ask = agent.ask(plan()).await;
    operator.answer(&ask, json!({"decision": "deny", "reason": "Back up first."})).await.ok();
    assert_eq!(agent.consume(&ask).await.conflict("denied")["answer"]["reason"], "Back up first.");
}

#[tokio::test]
async fn a_plan_is_editable_unless_it_says_not_and_only_the_edit_can_be_consumed() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let fixed = agent.ask(plan().plus(json!({"editable": false}))).await;
    for arguments in [json!({"plan": "Back up"}), json!({"plan": "Back up", "modes": ["auto", "step"]})] {
        let (ask, edit) =
            (agent.ask(plan()).await, approve_with(json!({"arguments": arguments, "mode": "auto"})));
        operator.answer(&fixed, &edit).await.invalid("/arguments");
        operator.answer(&ask, &edit).await.ok();

        let answer = agent.consume(&ask).await.conflict("action_edited")["answer"].take();
        assert_has(&answer, json!({"arguments": arguments, "mode": "auto"}));
        agent.consume_with(&ask, json!({"action": {"name": "plan", "arguments": arguments}})).await.ok();
    }
}

#[tokio::test]
async fn a_plan_of_the_wrong_shape_is_refused_at_its_fault() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    for (arguments, code, pointer) in [
        (json!({}), "invalid_field", "plan"),
        (json!({"plan": ""}), "invalid_field", "plan"),
        (json!({"plan": ["a"]}), "invalid_field", "plan"),
        (json!({"plan": "a", "modes": "auto"}), "invalid_field", "modes"),
        (json!({"plan": "a", "modes": [1]}), "invalid_field", "modes/0"),
        (json!({"plan": "a", "modes": ["auto", "auto"]}), "invalid_field", "modes/1"),
        (json!({"plan": "a", "command": "rm"}), "unknown_field", "command"),
    ] {
        let pointer = format!("/action/arguments/{pointer}");
        agent.post("/v1/asks", proposing(arguments)).await.problem(400, code).pointer(&pointer);
    }
    assert_eq!(app.db.count("asks").await, 0);
}

#[tokio::test]
async fn a_review_that_does_not_fit_is_refused_at_its_fault() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(plan()).await;
    for (fields, pointer) in [
        (json!({"mode": "Auto"}), "/mode"),
        (json!({"mode": "auto", "decision": "deny"}), "/mode"),
        (json!({"arguments": {}}), "/arguments/plan"),
        (
            json!({"arguments": {"plan": "a", "modes": ["unattended"]}, "mode": "unattended"}),
            "/arguments/modes",
        ),
        (json!({"answers": [{"header": "a", "selected": ["b"]}]}), "/answers"),
        (json!({"grant": {"scope": "always"}}), "/grant"),
    ] {
        operator.answer(&ask, approve_with(fields)).await.invalid(pointer);
    }
    let smuggled = approve_with(json!({"arguments": {"plan": "a", "command": "rm"}}));
    operator.answer(&ask, smuggled).await.problem(400, "unknown_field").pointer("/arguments/command");
    for without_modes in [proposing(json!({"plan": "a"})), shell("ls")] {
        operator
            .answer(&agent.ask(without_modes).await, approve_with(json!({"mode": "auto"})))
            .await
            .invalid("/mode");
    }
    assert_eq!(agent.list("state=pending").await.len(), 3);
}
