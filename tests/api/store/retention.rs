//! Erasing the text of asks that ended long ago.

use askd_testkit::*;

use crate::audit::Auditor;
use crate::fixtures::*;

/// A retention period of under a second.
const BRIEF: [(&str, &str); 1] = [("ASKD_RETENTION_DAYS", "0.00001")];

async fn restart_with(app: &mut TestApp, settings: &[(&str, &str)]) {
    app.settings = app.settings.with(settings);
    app.restart().await;
}

async fn until_erased(reader: &Client, ask: &Ask) -> Value {
    eventually("the ask is erased", async || !reader.read(ask).await["erased_at"].is_null()).await;
    reader.read(ask).await
}

/// A request with `word` in every place that holds free text.
fn full_of(word: &str) -> Value {
    call(word).plus(json!({"title": word, "detail": word, "metadata": {word: word}, "editable": true}))
}

/// An ended ask of each kind and state, with `word` wherever it can go.
async fn ended_asks(agent: &Client, operator: &Client, word: &str) -> Vec<Ask> {
    let of_kind = |kind: &str, arguments: Value| {
        full_of(word)
            .plus(json!({"kind": kind, "editable": null, "action": {"name": kind, "arguments": arguments}}))
    };
    let questions = json!({"questions": [{"header": word, "question": word, "options": [{"label": word}]}]});
    let mut asks = vec![agent.ask_in("expired", operator, full_of(word)).await];
    for (request, answer) in [
        (full_of(word), json!({"decision": "deny"})),
        (full_of(word), json!({"arguments": {"edited": word}, "on_behalf_of": "ada"})),
        (
            of_kind("question", questions),
            json!({"answers": [{"header": word, "selected": [word], "note": word}]}),
        ),
        (of_kind("plan", json!({"plan": word, "modes": [word]})), json!({"mode": word})),
    ] {
        let ask = agent.ask(request).await;
        let answered = operator.answer(&ask, approve_with(answer).plus(json!({"reason": word}))).await.ok();
        if answered["ask"]["state"] == "approved" {
            let arguments = answered["ask"]["answer"].get("arguments").unwrap_or(&ask["action"]["arguments"]);
            let action = ask["action"].plus(json!({"arguments": arguments}));
            agent.consume_with(&ask, json!({"action": action})).await.ok();
            agent.post(&ask.path("/outcome"), json!({"status": "failed", "note": word})).await.ok();
        }
        asks.push(ask);
    }
    asks
}

#[tokio::test]
async fn no_erased_text_is_left_in_the_database_and_all_else_stays_and_verifies() {
    let mut app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let asks = ended_asks(&agent, &operator, "PRIVATE").await;
    let grant = Granted::new(&agent, &operator, full_of("PRIVATE"), json!({"scope": "always"})).await;
    operator.delete(&grant.path()).await.ok();
    let (before, events) = (agent.list("").await, app.events().await);
    let earlier = Auditor::of(&app).await.save_checkpoint().await;
    assert!(app.db.dump().await.contains("PRIVATE"));

    restart_with(&mut app, &BRIEF).await;
    for (ask, mut expected) in asks.iter().chain([&grant.first]).zip(before) {
        let erased = until_erased(&agent, ask).await;
        for (pointer, empty) in [
            ("/action/arguments", json!({})),
            ("/metadata", json!({})),
            ("/title", Value::Null),
            ("/detail", Value::Null),
            ("/answer/reason", Value::Null),
            ("/votes/0/reason", Value::Null),
            ("/answer/arguments", json!({})),
            ("/answer/answers", json!([])),
            ("/outcome/note", Value::Null),
            ("/erased_at", erased["erased_at"].clone()),
        ] {
            expected.pointer_mut(pointer).into_iter().for_each(|place| *place = empty.clone());
        }
        expected["answer"].as_object_mut().map(|answer| answer.remove("mode"));
        expected.as_object_mut().map(|ask| ask.remove("denied_before"));
        assert_eq!(erased, expected);
        assert_eq!(app.history(&ask.id).await.iter().filter(|kind| *kind == "ask.erased").count(), 1);
    }
    eventually("the grant is erased", async || !grant.read(&operator).await["erased_at"].is_null()).await;
    assert_eq!(grant.read(&operator).await["action"], json!({"name": "shell", "arguments": {}}));

    let dump = app.db.dump().await;
    assert!(!dump.contains("PRIVATE") && !dump.contains(&hex::encode("PRIVATE")), "{dump}");
    let after = app.events().await;
    assert_eq!(after[..events.len()], events);
    assert_has(after.iter().find(|event| event["type"] == "grant.erased").unwrap(), json!({"actor": null}));
    let auditor = Auditor::of(&app).await;
    let export = auditor.export().await;
    auditor.verify_lines(&export, &["--checkpoint", &earlier]).await.intact(export.len() - 1);
}

#[tokio::test]
async fn an_erased_ask_keeps_its_id_and_cannot_be_brought_back_or_written_to() {
    let app = TestApp::with(&BRIEF).await;
    let (agent, operator) = app.pair().await;
    let request = full_of("PRIVATE");
    let ask = agent.ask_in("consumed", &operator, request.clone()).await;
    let erased = until_erased(&agent, &ask).await;

    assert_eq!(agent.post("/v1/asks", &request).await.ok(), erased);
    for action in [json!({"name": "other"}), erased["action"].clone()] {
        agent.post("/v1/asks", request.plus(json!({"action": action}))).await.conflict("id_conflict");
    }
    agent.consume(&ask).await.conflict("already_consumed");
    operator
        .answer(&ask, approve_with(json!({"arguments": {"a": "PRIVATE"}})))
        .await
        .conflict("already_decided");
    agent
        .post(&ask.path("/outcome"), json!({"status": "failed", "note": "PRIVATE"}))
        .await
        .conflict("conflict");
    assert_eq!(agent.list("binding.user=u-7&action=shell").await, [erased]);
    assert!(!app.db.dump().await.contains("PRIVATE"));
}

#[tokio::test]
async fn live_asks_and_live_grants_are_untouched_however_old() {
    let app = TestApp::with(&BRIEF).await;
    let (agent, operator) = app.pair().await;
    let pending = agent.ask(full_of("pending")).await;
    let approved = agent.ask_in("approved", &operator, full_of("approved")).await;
    let grant = Granted::new(&agent, &operator, full_of("granted"), json!({"scope": "always"})).await;
    let before = (agent.read(&approved).await, grant.read(&operator).await);
    agent.consume(&grant.first).await.ok();

    // It is younger than the others, so by then they have been passed over.
    until_erased(&agent, &grant.first).await;
    assert_eq!(agent.read(&pending).await, pending.json);
    assert_eq!((agent.read(&approved).await, grant.read(&operator).await), before);
    assert_eq!(agent.ask(full_of("granted")).await["state"], "approved");
}

#[tokio::test]
async fn an_ask_is_erased_only_once_it_has_been_ended_for_the_whole_period() {
    let app = TestApp::with(&[("ASKD_RETENTION_DAYS", "0.00003")]).await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(full_of("old")).await;
    let backdate = "UPDATE asks SET created_at = now() - interval '9 days'";
    app.db.execute(&format!("SET LOCAL session_replication_role = replica; {backdate}")).await;
    operator.deny(&ask).await.ok();

    let erased = until_erased(&agent, &ask).await;
    let kept_for = erased["erased_at"].time() - erased["answer"]["at"].time();
    assert!(kept_for >= Duration::from_millis(2592), "{kept_for}");
}

#[tokio::test]
async fn two_replicas_erase_a_backlog_in_small_batches_and_each_ask_once() {
    let mut app = TestApp::start().await;
    let agent = app.agent("bot").await;
    agent.ask_many(450, full_of("PRIVATE")).await;
    agent.post("/v1/asks/cancel", json!({"binding": {"user": "u-7"}})).await.ok();
    restart_with(&mut app, &BRIEF).await;
    let _replica = app.replica().await;
    eventually("all are erased", async || app.db.count("asks WHERE erased_at IS NULL").await == 0).await;

    let events = app.events().await;
    let erasures: Vec<_> = events.iter().filter(|event| event["type"] == "ask.erased").collect();
    assert_eq!(erasures.len(), 450);
    assert!(erasures.chunk_by(|a, b| a["at"] == b["at"]).all(|batch| batch.len() <= 100));
}

#[tokio::test]
async fn a_period_that_is_no_positive_number_stops_the_start() {
    let db = Database::create().await;
    for days in ["-1", "0", "NaN", "inf", "a week"] {
        Settings::new(&db.url())
            .with(&[("ASKD_RETENTION_DAYS", days)])
            .run(&["serve"])
            .await
            .failure("retention");
    }
}
