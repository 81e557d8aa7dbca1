use askd_testkit::*;

#[tokio::test]
async fn an_answer_records_who_decided_what_and_why() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for (decision, state) in [("approve", "approved"), ("deny", "denied")] {
        let ask = agent.ask(shell("ls")).await;
        let body = json!({"decision": decision, "reason": "Because.", "on_behalf_of": "u-7"});
        let reply = operator.answer(&ask, &body).await.ok();

        let at = &reply["ask"]["answer"]["at"];
        assert!(at.time() >= ask["created_at"].time());
        let answer = body.plus(json!({"by": "ops", "via": "operator", "at": at}));
        let vote = json!({"by": "ops", "at": at, "digest": ask["digest"], "reason": "Because.", "on_behalf_of": "u-7"});
        let votes = Value::from_iter((decision == "approve").then_some(vote));
        let expected = ask.json.plus(json!({"state": state, "answer": answer, "votes": votes}));
        assert_eq!(reply, json!({"ask": expected, "replayed": false}));
        assert_eq!(agent.read(&ask).await, expected);
    }
}

#[tokio::test]
async fn an_empty_reason_is_no_reason() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    let reply = operator.answer(&ask, json!({"decision": "deny", "reason": ""})).await.ok();
    assert_eq!(reply["ask"]["answer"].get("reason"), Some(&Value::Null));
    assert_eq!(operator.deny(&ask).await.ok()["replayed"], true);
}

#[tokio::test]
async fn only_the_same_answer_from_the_same_principal_is_a_replay() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (second_key, colleague) = (app.operator("ops").await, app.operator("colleague").await);
    let ask = agent.ask(shell("ls")).await;
    let body = json!({"decision": "approve", "reason": "Fine."});
    let answered = operator.answer(&ask, &body).await.ok()["ask"].clone();

    for key in [&operator, &second_key] {
        assert_eq!(key.answer(&ask, &body).await.ok(), json!({"ask": answered, "replayed": true}));
    }
    for call in [
        colleague.answer(&ask, &body),
        operator.answer(&ask, body.plus(json!({"decision": "deny"}))),
        operator.answer(&ask, body.plus(json!({"reason": "Another."}))),
        operator.answer(&ask, body.plus(json!({"on_behalf_of": "u-7"}))),
    ] {
        assert_eq!(call.await.conflict("already_decided"), answered);
    }
    assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved"]);
}

#[tokio::test]
async fn an_answer_to_another_digest_than_would_run_is_refused() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (ask, other) = (agent.ask(shell("rm -rf /")).await, agent.ask(shell("ls")).await);
    for decision in ["approve", "deny"] {
        let refusal = operator.answer(&ask, json!({"decision": decision, "digest": other["digest"]})).await;
        assert_eq!(refusal.conflict("digest_mismatch"), ask.json);
    }
    assert_eq!(app.history(&ask.id).await, ["ask.requested"]);
    operator.answer(&ask, json!({"decision": "approve", "digest": ask["digest"]})).await.ok();
}

#[tokio::test]
async fn an_answer_without_a_clear_decision_leaves_the_ask_pending() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    operator.answer(&ask, "").await.invalid("/decision");
    operator.answer(&ask, json!({"reason": "yes"})).await.invalid("/decision");
    let unclear = json!([null, "", "aprove", "approved", "Approve", " approve", true, 1, ["approve"], {"approve": null}]);
    for decision in unclear.list() {
        operator.answer(&ask, json!({"decision": decision})).await.invalid("/decision");
    }
    operator.answer(&ask, r#"{"decision":"deny","decision":"approve"}"#).await.problem(400, "invalid_json");
    assert_eq!(agent.read(&ask).await, ask.json);
}

#[tokio::test]
async fn an_agent_cannot_answer_whomever_it_names() {
    let app = TestApp::start().await;
    let (agent, _) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    for extra in [json!({}), json!({"on_behalf_of": "ops"}), json!({"by": "ops"}), json!({"approver": "ops"})]
    {
        agent.answer(&ask, extra.plus(json!({"decision": "approve"}))).await.problem(403, "forbidden");
    }
    assert_eq!(agent.read(&ask).await, ask.json);
}

#[tokio::test]
async fn on_behalf_of_is_recorded_but_never_stands_for_the_approver() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    operator.answer(&ask, json!({"decision": "approve", "on_behalf_of": "root"})).await.ok();
    assert_eq!(app.events().await.last().unwrap()["actor"], "ops");
    let receipt = app.verify(&agent.consume(&ask).await.ok()["receipt"]).await;
    assert_eq!(receipt.claims["approved_by"], json!(["ops"]));
}
