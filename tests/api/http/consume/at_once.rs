//! A request that consumes its own ask, if a rule or a grant approves it.

use askd_testkit::*;

use crate::fixtures::{Granted, call, set_policy};

fn consuming(request: &Value, attempt: &str) -> Value {
    request.plus(json!({"consume": {"attempt": attempt}}))
}

async fn with_rules() -> TestApp {
    let app = TestApp::start().await;
    let rule = |then: &str| json!({"name": then, "when": format!("action.arguments.command == '{then}'"), "then": then});
    set_policy(&app, json!([rule("allow"), rule("deny")])).await;
    app
}

#[tokio::test]
async fn an_ask_that_a_rule_or_a_grant_approves_is_consumed_and_only_its_attempt_gets_the_receipt_again() {
    let app = with_rules().await;
    let ((agent, operator), replica) = (app.pair().await, app.replica().await);
    Granted::new(&agent, &operator, call("granted"), json!({"scope": "always"})).await;
    for command in ["allow", "granted"] {
        let (request, attempt) =
            (call(command).plus(json!({"id": new_id(), "use_within_seconds": 60})), new_id());
        let ask = agent.ask(consuming(&request, &attempt)).await;
        assert_eq!(ask["state"], "consumed");
        assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved", "ask.consumed"]);
        assert_eq!(agent.on(&replica).post("/v1/asks", consuming(&request, &attempt)).await.ok(), ask.json);
        let again = agent.consume_with(&ask, json!({"attempt": attempt})).await.ok();
        assert_eq!(again["ask"].plus(json!({"receipt": again["receipt"]})), ask.json);

        for other in [consuming(&request, &new_id()), request.plus(json!({"consume": {}})), request.clone()] {
            assert_eq!(agent.post("/v1/asks", other).await.ok(), again["ask"]);
        }
        agent.consume(&ask).await.conflict("already_consumed");
        agent.post(&ask.path("/outcome"), json!({"status": "succeeded"})).await.ok();
        assert!(agent.post("/v1/asks", consuming(&request, &attempt)).await.ok().get("receipt").is_none());
    }
}

#[tokio::test]
async fn any_other_request_is_ordinary_and_its_retry_consumes_nothing() {
    let app = with_rules().await;
    let (agent, operator) = app.pair().await;
    for (command, state) in [("deny", "denied"), ("other", "pending")] {
        let ask = agent.ask(consuming(&call(command), &new_id())).await;
        assert_eq!((ask["state"].text(), ask.json.get("receipt")), (state, None));
    }
    let request = consuming(&call("other").plus(json!({"id": new_id()})), &new_id());
    let ask = agent.ask(&request).await;
    operator.approve(&ask).await.ok();
    assert_eq!(agent.post("/v1/asks", &request).await.ok(), agent.read(&ask).await);
    agent.consume(&ask).await.ok();
    agent.post("/v1/asks", consuming(&call("allow"), "short")).await.invalid("/consume/attempt");
}

#[tokio::test]
async fn of_many_attempts_at_one_id_one_gets_a_receipt() {
    let app = with_rules().await;
    let (agent, replica) = (app.agent("bot").await, app.replica().await);
    let (clients, request) = ([agent.on(&replica), agent], call("allow").plus(json!({"id": new_id()})));
    let replies =
        all((0..40).map(|index| clients[index % 2].post("/v1/asks", consuming(&request, &new_id())))).await;
    assert!(replies.iter().all(|reply| reply.json["state"] == "consumed"));
    assert_eq!(replies.iter().filter(|reply| reply.json.get("receipt").is_some()).count(), 1);
}

#[tokio::test]
async fn the_schema_takes_no_new_ask_with_an_approval_that_needed_a_person() {
    let app = with_rules().await;
    app.agent("bot").await.ask(consuming(&call("allow"), &new_id())).await;
    let insert = |change: &str| {
        format!(
            "CREATE TEMP TABLE copy ON COMMIT DROP AS TABLE asks; UPDATE copy SET id = gen_random_uuid(), {change};
             INSERT INTO asks SELECT * FROM copy LIMIT 1"
        )
    };
    for change in [
        "answered_via = 'operator'",
        "approvals_needed = 1",
        "approvals_needed = NULL",
        "signer = NULL",
        "decision = 'deny'",
    ] {
        assert!(app.db.refuses(&insert(change)).await.contains("an ask begins as pending"), "{change}");
    }
    app.db.execute(&insert("seq = 1000")).await;
}
