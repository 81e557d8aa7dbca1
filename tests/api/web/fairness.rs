//! A client that takes all that it can leaves room for others. `scripts/bench fairness` measures the times.

use askd_testkit::*;

use crate::fixtures::{approve_with, call_in};

const CAPACITY: f64 = (96 << 20) as f64;

fn sized(bytes: usize) -> Value {
    shell(&"x".repeat(bytes)).plus(json!({"id": new_id(), "editable": true}))
}

async fn reserved(app: &Server, what: &str) -> f64 {
    app.metric(&format!(r#"askd_reserved_bytes{{for="{what}"}}"#)).await.unwrap()
}

/// Checks that another key of the same workspace, and another workspace, can take an ask of 20 kB through its life.
async fn assert_others_are_served(app: &Server) {
    for workspace in ["default", "other"] {
        let (agent, operator) =
            (app.member(workspace, "agent").await, app.member(workspace, "operator").await);
        let ask = agent.ask_in("consumed", &operator, sized(20_000)).await;
        assert_eq!(agent.list_ids("").await, [ask.id]);
    }
}

#[tokio::test]
async fn stalled_uploads_hold_only_their_keys_share() {
    let app = TestApp::start().await;
    let noisy = app.agent("noisy").await;
    let upload = || Socket::begin(&app, &noisy, "POST /v1/asks", 4 << 20);
    let stalled = futures_util::future::join_all((0..32).map(|_| upload())).await;
    // The server may take the uploads in any order, so only one that comes after these is sure to be refused.
    eventually("the share is taken", async || reserved(&app, "requests").await == CAPACITY * 0.75).await;
    let refusal = upload().await.read_until("too_many").await;
    assert!(refusal.starts_with("HTTP/1.1 429") && refusal.contains("retry-after"), "{refusal}");
    assert_eq!(reserved(&app, "requests").await, CAPACITY * 0.75);
    assert_others_are_served(&app).await;
    drop(stalled);
    eventually("the memory is free", async || reserved(&app, "requests").await == 0.0).await;
    noisy.ask(sized(4_000_000)).await;
}

#[tokio::test]
async fn unread_replies_snapshots_and_frames_hold_only_their_keys_share() {
    let app = TestApp::start().await;
    let noisy = app.agent("noisy").await;
    let ask = noisy.ask(sized(4_000_000)).await;
    let one = format!("GET {}", ask.path(""));
    let cancel = format!("POST {}", ask.path("/cancel"));
    for target in ["GET /v1/stream", "GET /v1/asks", &one, "live", &cancel] {
        let mut unread = Vec::new();
        for _ in 0..40 {
            let mut socket =
                Socket::begin(&app, &noisy, &target.replace("live", "GET /v1/stream?action=later"), 0).await;
            if target == "live" {
                socket.read_until("ready").await;
            }
            unread.push(socket);
        }
        if target == "live" {
            // The first frame can fit in a socket's buffers.
            for _ in 0..2 {
                app.key(json!({"name": "noisy", "role": "agent"}))
                    .await
                    .ask(
                        json!({"action": {"name": "later"}, "detail": "x".repeat(4_000_000)})
                            .plus(json!({"id": new_id()})),
                    )
                    .await;
            }
        }
        eventually(target, async || reserved(&app, "replies").await > CAPACITY * 0.7).await;
        noisy.get(&ask.path("")).await.problem(429, "too_many").says("share");
        assert!(reserved(&app, "replies").await <= CAPACITY * 0.76, "{target}");
        let quiet = app.key(json!({"name": new_id(), "role": "agent"})).await;
        let served = quiet.ask_in("consumed", &app.root(), sized(100_000)).await;
        assert_eq!(quiet.read(&served).await["state"], "consumed");
        drop(unread);
        eventually("the memory is free", async || reserved(&app, "replies").await == 0.0).await;
    }
}

#[tokio::test]
async fn a_key_whose_reads_are_stuck_leaves_a_connection_for_others() {
    let app = TestApp::start().await;
    let noisy = app.operator("noisy").await;
    noisy.get("/v1/grants").await.ok();
    let lock = app.db.hold("LOCK policies").await;
    let auditor = app.key(json!({"name": "reader", "role": "auditor"})).await;
    let stuck = Vec::from_iter((0..32).map(|_| auditor.get("/v1/policy").spawn()));
    eventually("the reads wait", async || app.db.connections("wait_event_type = 'Lock'").await == 3).await;
    noisy.get("/v1/asks").await.ok();
    assert_eq!(app.db.connections("wait_event_type = 'Lock'").await, 3);
    let mut statuses = Vec::new();
    for reply in stuck {
        statuses.push(reply.await.unwrap().status);
    }
    assert!(statuses.contains(&429), "{statuses:?}");
    lock.release().await;
}

#[tokio::test]
async fn a_change_to_a_large_ask_is_either_answered_or_not_made() {
    let app = TestApp::with(&[("ASKD_DATABASE_READERS", "1")]).await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(sized(100_000)).await;
    let edited = json!({"command": "y".repeat(100_000)});
    let answer = operator.answer(&ask, approve_with(json!({"arguments": edited}))).await.ok();
    assert_eq!(answer["ask"], agent.read(&ask).await);
    let consume = || agent.consume_with(&ask, json!({"action": {"name": "shell", "arguments": edited}}));

    // The consume's commit waits, and meanwhile the only connection for reads is taken.
    app.db.stall_commits("NEW.type = 'ask.consumed'").await;
    let consuming = consume().spawn();
    app.db.until_a_commit_is_slow().await;
    let lock = app.db.hold("LOCK policies").await;
    let _stuck = app.root().get("/v1/policy").spawn();
    eventually("the read waits", async || app.db.connections("wait_event = 'relation'").await == 1).await;
    app.db.release_commits().await;
    assert_eq!(consuming.await.unwrap().ok()["ask"]["answer"]["arguments"], edited);
    lock.release().await;
}

#[tokio::test]
async fn streams_that_resume_together_share_one_read_of_the_log_and_each_gets_its_own_asks() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (mut views, mut pending) = (Vec::new(), Vec::new());
    for user in 0..40 {
        views.push(operator.watch(&format!("binding.user={user}")).await.view);
    }
    agent.ask_many(1200, shell("ls")).await;
    for user in 0..40 {
        agent.ask_in("denied", &operator, call_in("ended", &user.to_string(), "s")).await;
        pending.push(agent.ask(call_in("open", &user.to_string(), "s")).await);
    }
    let replica = app.replica().await;
    let operator = operator.on(&replica);
    // A stream that read the log for itself would apply its filter with this function.
    let signature = "ask_has_terms(in_workspace int, ask_seq bigint, terms uuid[]) RETURNS boolean";
    app.db
        .execute(&format!(
            "CREATE OR REPLACE FUNCTION {signature} LANGUAGE plpgsql AS 'BEGIN RAISE no_data_found; END'"
        ))
        .await;
    let mut streams = Vec::new();
    for (user, view) in views.iter().enumerate() {
        streams.push(operator.resume(&format!("binding.user={user}"), view).await);
    }
    for (stream, ask) in streams.iter_mut().zip(&pending) {
        stream.expect("resolved").await;
        stream.expect_for("pending", &ask.id).await;
        stream.expect("ready").await;
    }

    let lock = app.db.hold("LOCK ask_terms").await;
    let _snapshot = operator.resume("", &View::default()).await;
    let lag = async || replica.metric("askd_stream_lag_seconds").await.unwrap();
    eventually("the lag shows", async || lag().await > 0.5).await;
    lock.release().await;
    eventually("the lag is gone", async || lag().await == 0.0).await;
}

#[tokio::test]
async fn a_burst_of_changes_to_keys_gets_no_503() {
    let app = TestApp::start().await;
    app.db.slow_commits("NEW.type = 'key.created'", 0.1).await;
    let create =
        |number| app.root().post("/v1/keys", json!({"name": format!("a-{number}"), "role": "agent"}));
    let statuses = Vec::from_iter(all((0..40).map(create)).await.iter().map(|reply| reply.status));
    assert!(statuses.contains(&429) && statuses.iter().all(|it| [201, 429].contains(it)), "{statuses:?}");
}
