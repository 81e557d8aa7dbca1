//! `POST /v1/asks/{id}/outcome`.

use askd_testkit::*;

use crate::fixtures::*;

#[tokio::test]
async fn an_outcome_is_recorded_once_and_its_note_stays_out_of_the_log() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("consumed", &operator, call("ls")).await;
    let (path, report) = (ask.path("/outcome"), json!({"status": "failed", "note": "disk\u{0}full"}));
    assert_eq!(agent.read(&ask).await["outcome"], Value::Null);

    let first = agent.post(&path, &report).await.ok();
    assert_eq!((&first["replayed"], first["ask"]["state"].text()), (&json!(false), "consumed"));
    assert_has(&first["ask"]["outcome"], report.clone());
    assert_eq!(agent.post(&path, &report).await.ok(), first.plus(json!({"replayed": true})));
    for other in [json!({"status": "succeeded"}), json!({"note": "another"}), json!({"note": null})] {
        assert_eq!(agent.post(&path, report.plus(other)).await.conflict("conflict"), first["ask"]);
    }
    assert_eq!(operator.read(&ask).await, first["ask"]);

    assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved", "ask.consumed", "ask.outcome"]);
    let logged = json!({"actor": "bot", "at": first["ask"]["outcome"]["at"], "data": {"status": "failed",
        "actor_key": agent.key["id"]}});
    assert_has(app.events().await.last().unwrap(), logged);
}

#[tokio::test]
async fn only_a_consumed_ask_has_an_outcome() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for (state, code) in
        [("pending", "still_pending"), ("approved", "conflict"), ("denied", "denied"), ("expired", "expired")]
    {
        let ask = agent.ask_in(state, &operator, call("ls")).await;
        let refused = agent.post(&ask.path("/outcome"), json!({"status": "succeeded"})).await.conflict(code);
        assert_has(&refused, json!({"state": state, "outcome": null}));
    }
}

#[tokio::test]
async fn only_its_own_agent_reports_and_only_in_the_known_form() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("consumed", &operator, call("ls")).await;
    let (path, report) = (ask.path("/outcome"), json!({"status": "succeeded"}));

    operator.post(&path, &report).await.problem(403, "forbidden");
    app.agent("bot-2").await.post(&path, &report).await.problem(404, "not_found");
    agent.post(&path, "").await.invalid("/status");
    agent.post(&path, json!({"status": "ok"})).await.invalid("/status");
    agent.post(&path, report.plus(json!({"note": "n".repeat(10_001)}))).await.invalid("/note").says("10000");
    agent.post(&path, report.plus(json!({"output": "x"}))).await.problem(400, "unknown_field");
    assert_eq!(agent.post(&path, &report).await.ok()["replayed"], false);
}

#[tokio::test]
async fn an_outcome_ends_the_replays_of_the_consume() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (ask, attempt) =
        (agent.ask_in("approved", &operator, call("ls")).await, json!({"attempt": new_id()}));
    for replayed in [false, true] {
        assert_eq!(agent.consume_with(&ask, attempt.clone()).await.ok()["replayed"], replayed);
    }
    agent.post(&ask.path("/outcome"), json!({"status": "succeeded"})).await.ok();
    agent.consume_with(&ask, attempt).await.conflict("already_consumed");
}
