//! Every command in every state, and the order of the checks.

use askd_testkit::*;

#[tokio::test]
async fn every_command_in_every_state_does_what_the_table_says() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let colleague = app.operator("colleague").await;
    // Columns are in the order of STATES. `->` is a change, `replay` a repeat, and the rest are 409s.
    let table = [
        ("approve", ["-> approved", "already_decided", "already_decided", "already_decided", "expired"]),
        ("deny", ["-> denied", "already_decided", "already_decided", "already_decided", "expired"]),
        ("approve again", ["-> approved", "replay", "already_decided", "replay", "expired"]),
        ("deny again", ["-> denied", "already_decided", "replay", "already_decided", "expired"]),
        ("consume", ["still_pending", "-> consumed", "denied", "already_consumed", "expired"]),
        ("cancel", ["-> expired", "-> expired", "denied", "already_consumed", "replay"]),
        ("revoke", ["-> expired", "-> expired", "denied", "already_consumed", "expired"]),
    ];
    for (command, row) in table {
        for (state, expected) in STATES.into_iter().zip(row) {
            println!("{command} when {state}");
            let ask = agent.ask_in(state, &operator, shell("ls")).await;
            let (before, mut history) = (agent.read(&ask).await, app.history(&ask.id).await);
            let call = match command {
                "approve" => colleague.approve(&ask),
                "deny" => colleague.deny(&ask),
                "approve again" => operator.approve(&ask),
                "deny again" => operator.deny(&ask),
                "consume" => agent.consume(&ask),
                "cancel" => agent.cancel(&ask),
                _ => operator.revoke(&ask),
            };
            let (reply, after) = (call.await, agent.read(&ask).await);

            if let Some(next) = expected.strip_prefix("-> ") {
                let reply = reply.ok();
                assert_eq!((&reply["ask"], &reply["replayed"]), (&after, &json!(false)));
                assert_eq!(after["state"], next);
                history.push(format!("ask.{next}"));
            } else {
                assert_eq!(after, before);
                match expected {
                    "replay" => assert_eq!(reply.ok(), json!({"ask": before, "replayed": true})),
                    code => assert_eq!(reply.conflict(code), before),
                }
            }
            assert_eq!(app.history(&ask.id).await, history);
        }
    }
}

#[tokio::test]
async fn once_an_approval_is_revoked_neither_it_nor_a_cancel_is_a_replay() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    operator.revoke(&ask).await.ok();
    operator.approve(&ask).await.conflict("expired");
    assert_eq!(agent.cancel(&ask).await.conflict("expired")["cause"], "revoked");
}

#[tokio::test]
async fn checks_run_in_the_order_key_role_body_existence_digest_state() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("denied", &operator, shell("ls")).await;
    let answer = json!({"decision": "approve"});
    let wrong_answer = answer.plus(json!({"digest": sha256("other")}));

    // Each request is wrong in every later way too.
    for (route, allowed, barred, mismatched, matching, state_code) in [
        ("/consume", &agent, &operator, json!({"action": {"name": "other"}}), ask.claim(), "denied"),
        ("/answer", &operator, &agent, wrong_answer, answer, "already_decided"),
    ] {
        let missing = format!("/v1/asks/{}{route}", new_id());
        for path in [missing.clone(), format!("/v1/asks/not-an-id{route}?bogus=1")] {
            app.anonymous().post(&path, "{").await.problem(401, "unauthenticated");
            barred.post(&path, "{").await.problem(403, "forbidden");
        }
        allowed.post(&missing, "{").await.problem(400, "invalid_json");
        allowed.post(&missing, &mismatched).await.problem(404, "not_found");
        allowed.post(&ask.path(route), &mismatched).await.conflict("digest_mismatch");
        allowed.post(&ask.path(route), matching).await.conflict(state_code);
    }
}
