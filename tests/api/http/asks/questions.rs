//! Questions, and answers that must fit them.

use askd_testkit::*;

use crate::fixtures::*;

fn colour() -> Value {
    let options = json!([{"label": "Red", "description": "Warm"}, {"label": "Blue"}]);
    json!({"header": "Colour", "question": "Which colour?", "options": options})
}

fn asking(questions: Value) -> Value {
    json!({"id": new_id(), "kind": "question", "action": {"name": "ask_user", "arguments": {"questions": questions}}})
}

fn answering(answers: Value) -> Value {
    approve_with(json!({"answers": answers}))
}

#[tokio::test]
async fn single_multiple_and_free_text_answers_reach_the_agent_as_they_were_given() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let questions = json!([
        colour(),
        colour().plus(json!({"header": "Trim", "multi_select": true, "allow_other": true})),
        {"header": "Name", "question": "What is it called?", "allow_other": true},
    ]);
    let ask = agent.ask(asking(questions)).await;
    let answers = json!([
        {"header": "Name", "selected": [], "note": "a\u{0}b"},
        {"header": "Colour", "selected": ["Blue"], "note": "Dark, please"},
        {"header": "Trim", "selected": ["Red", "Blue", "Gold leaf"]},
    ]);
    operator.answer(&ask, answering(answers.clone())).await.ok();
    assert_eq!(operator.answer(&ask, answering(answers.clone())).await.ok()["replayed"], true);
    let mut other = answers.clone();
    other[1]["selected"] = json!(["Red"]);
    operator.answer(&ask, answering(other)).await.conflict("already_decided");

    let consumed = agent.consume(&ask).await.ok();
    assert_eq!(consumed["ask"]["answer"]["answers"], answers);
    assert_eq!(app.verify(&consumed["receipt"]).await.claims["kind"], "question");
    assert!(!json!(app.events().await).to_string().contains("Gold leaf"));
}

#[tokio::test]
async fn a_question_of_the_wrong_shape_is_refused_at_its_fault() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let with = |fields: Value| json!([colour().plus(fields)]);
    let many = |count, item: &dyn Fn(String) -> Value| {
        (0..count).map(|n: u8| item(n.to_string())).collect::<Value>()
    };
    for (questions, pointer) in [
        (json!(null), ""),
        (json!([]), ""),
        (many(33, &|header| colour().plus(json!({"header": header}))), ""),
        (json!(["Which?"]), "/0"),
        (json!([colour(), colour()]), "/1/header"),
        (with(json!({"header": ""})), "/0/header"),
        (with(json!({"question": null})), "/0/question"),
        (with(json!({"options": []})), "/0/options"),
        (with(json!({"options": many(65, &|label| json!({"label": label}))})), "/0/options"),
        (with(json!({"options": ["Red"]})), "/0/options/0"),
        (with(json!({"options": [{"description": "Warm"}]})), "/0/options/0/label"),
        (with(json!({"options": [{"label": "A"}, {"label": "A"}]})), "/0/options/1/label"),
        (with(json!({"multi_select": "yes"})), "/0/multi_select"),
    ] {
        agent
            .post("/v1/asks", asking(questions))
            .await
            .invalid(&format!("/action/arguments/questions{pointer}"));
    }
    let mut extra = asking(json!([colour()]));
    extra["action"]["arguments"]["command"] = json!("rm");
    for (request, pointer) in [
        (extra, "/command"),
        (asking(with(json!({"multiSelect": true}))), "/questions/0/multiSelect"),
        (asking(with(json!({"options": [{"label": "A", "run": "rm"}]}))), "/questions/0/options/0/run"),
    ] {
        let pointer = format!("/action/arguments{pointer}");
        agent.post("/v1/asks", request).await.problem(400, "unknown_field").pointer(&pointer);
    }
    agent
        .post("/v1/asks", asking(json!([colour()])).plus(json!({"editable": true})))
        .await
        .invalid("/editable");
    assert_eq!(app.db.count("asks").await, 0);
}

#[tokio::test]
async fn an_answer_that_does_not_fit_is_refused_at_its_fault() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let trim = colour().plus(json!({"header": "Trim", "multi_select": true, "allow_other": true}));
    let ask = agent.ask(asking(json!([colour(), trim]))).await;
    let pick = |header: &str, selected: &[&str]| json!({"header": header, "selected": selected});
    let (colour, trim) = (pick("Colour", &["Red"]), pick("Trim", &["Red"]));

    for (answers, pointer) in [
        (json!(null), ""),
        (json!([]), ""),
        (json!([colour]), ""),
        (json!([colour, trim, colour]), "/2/header"),
        (json!([pick("colour", &["Red"]), trim]), "/0/header"),
        (json!([pick("Colour", &[]), trim]), "/0/selected"),
        (json!([{"header": "Colour", "note": "Green"}, trim]), "/0/selected"),
        (json!([{"header": "Colour", "selected": "Red"}, trim]), "/0/selected"),
        (json!([pick("Colour", &["Red", "Blue"]), trim]), "/0/selected"),
        (json!([pick("Colour", &["red"]), trim]), "/0/selected/0"),
        (json!([colour, pick("Trim", &[])]), "/1/selected"),
        (json!([colour, pick("Trim", &["Red", "Red"])]), "/1/selected/1"),
        (json!([colour, pick("Trim", &["Gold", "Red", "Tin"])]), "/1/selected/2"),
    ] {
        operator.answer(&ask, answering(answers)).await.invalid(&format!("/answers{pointer}"));
    }
    let fitting = answering(json!([colour, trim]));
    for (fields, pointer) in [
        (json!({"grant": {"scope": "always"}}), "/grant"),
        (json!({"arguments": {"questions": []}}), "/arguments"),
        (json!({"mode": "auto"}), "/mode"),
        (json!({"decision": "deny"}), "/answers"),
    ] {
        operator.answer(&ask, fitting.plus(fields)).await.invalid(pointer);
    }
    operator.answer(&agent.ask(shell("ls")).await, &fitting).await.invalid("/answers");
    assert_eq!(operator.answer(&ask, fitting).await.ok()["replayed"], false);
}

#[tokio::test]
async fn a_question_can_be_declined_without_answers() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(asking(json!([colour()]))).await;
    operator.answer(&ask, json!({"decision": "deny", "reason": "You choose."})).await.ok();
    assert_eq!(agent.consume(&ask).await.conflict("denied")["answer"]["reason"], "You choose.");
}
