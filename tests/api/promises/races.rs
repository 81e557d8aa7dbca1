//! Commands that race each other on two replicas.

use askd_testkit::*;

/// Asserts that exactly one reply has `status`, and returns it and the others.
fn one_winner(replies: Vec<Reply>, status: u16) -> (Value, Vec<Reply>) {
    let (mut winners, losers): (Vec<_>, _) = replies.into_iter().partition(|reply| reply.status == status);
    assert_eq!(winners.len(), 1, "{winners:#?}\n{losers:#?}");
    (winners.remove(0).json, losers)
}

#[tokio::test]
async fn of_fifty_consumes_on_two_replicas_one_wins() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let agents = [agent.clone(), agent.on(&replica)];
    for round in 0..4 {
        let ask = agent.ask_in("approved", &operator, shell("ls")).await;
        let attempt = || json!({"attempt": (round % 2 == 1).then(new_id)});
        let replies = all((0..50).map(|index| agents[index % 2].consume_with(&ask, attempt()))).await;
        let (winner, losers) = one_winner(replies, 200);
        for loser in losers {
            assert_eq!(loser.conflict("already_consumed"), winner["ask"]);
        }
        assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved", "ask.consumed"]);
    }
}

#[tokio::test]
async fn racing_retries_of_one_attempt_consume_once_and_share_the_receipt() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let agents = [agent.clone(), agent.on(&replica)];
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    let attempt = json!({"attempt": new_id()});
    let replies = all((0..20).map(|index| agents[index % 2].consume_with(&ask, attempt.clone()))).await;
    let replies: Vec<_> = replies.into_iter().map(Reply::ok).collect();
    assert_eq!(replies.iter().filter(|reply| reply["replayed"] == false).count(), 1);
    assert!(replies.iter().all(|reply| reply["receipt"] == replies[0]["receipt"]));
}

#[tokio::test]
async fn approve_against_deny_has_one_winner_and_one_event_a_hundred_times() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, near) = app.pair().await;
    let far = app.operator("far").await.on(&replica);
    let mut expected = Vec::new();
    for (round, ask) in agent.ask_many(100, shell("ls")).await.iter().enumerate() {
        let (approver, denier) = if round % 2 == 0 { (&near, &far) } else { (&far, &near) };
        let (winner, mut losers) = one_winner(all([approver.approve(ask), denier.deny(ask)]).await, 200);
        assert_eq!(losers.remove(0).conflict("already_decided"), winner["ask"]);
        expected.push(json!([ask.id, format!("ask.{}", winner["ask"]["state"].text())]));
    }
    let events = app.events().await;
    let answers =
        events.iter().filter(|event| event["type"] == "ask.approved" || event["type"] == "ask.denied");
    assert_eq!(answers.map(|event| json!([event["ask_id"], event["type"]])).collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn revoke_against_consume_has_one_winner() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    for ask in agent.ask_many(30, shell("ls")).await {
        operator.approve(&ask).await.ok();
        let (winner, mut losers) =
            one_winner(all([agent.consume(&ask), operator.on(&replica).revoke(&ask)]).await, 200);
        let code = if winner["ask"]["state"] == "consumed" { "already_consumed" } else { "expired" };
        assert_eq!(losers.remove(0).conflict(code), winner["ask"]);
    }
}

#[tokio::test]
async fn equal_requests_that_race_make_one_ask_with_an_id_or_without() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let agent = app.agent("bot").await;
    let agents = [agent.clone(), agent.on(&replica)];
    for request in [shell("ls"), json!({"action": {"name": "t"}})] {
        let (winner, losers) =
            one_winner(all((0..30).map(|i| agents[i % 2].post("/v1/asks", &request))).await, 201);
        for loser in losers {
            assert_eq!(loser.ok(), winner);
        }
        assert_eq!(app.history(winner["id"].text()).await, ["ask.requested"]);
    }
}

#[tokio::test]
async fn keys_that_race_to_make_a_workspace_and_a_principal_agree_on_one_role() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    for workspace in ["a", "b", "c", "d", "e"] {
        let request = |role| json!({"name": "new", "role": role, "workspace": workspace});
        let calls = [
            app.root().post("/v1/keys", request("agent")),
            replica.root().post("/v1/keys", request("operator")),
        ];
        one_winner(all(calls).await, 201).1.remove(0).problem(409, "conflict");
    }
}

#[tokio::test]
async fn a_slow_commit_beside_a_quick_one_is_lost_to_no_stream() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (slow_agent, quick_agent) = (app.agent("slow").await, app.agent("quick").await.on(&replica));
    let operator = app.operator("ops").await;
    app.db.stall_commits("NEW.actor = 'slow'").await;
    let (near, far) = (operator.watch("").await, operator.on(&replica).watch("").await);

    let slow = slow_agent.post("/v1/asks", shell("slow")).spawn();
    app.db.until_a_commit_is_slow().await;
    let quick = quick_agent.post("/v1/asks", shell("quick")).spawn();
    let meanwhile = operator.on(&replica).watch("").await.view;
    // This gives the quick one the time to overtake, if it could.
    sleep(Duration::from_millis(300)).await;
    app.db.release_commits().await;
    let asks = [slow.await.unwrap().created(), quick.await.unwrap().created()];

    let resumed = operator.resume("", &near.view).await;
    for mut stream in [near, far, resumed] {
        for ask in &asks {
            stream.expect_for("pending", ask["id"].text()).await;
        }
    }
    let mut resumed = operator.resume("", &meanwhile).await;
    resumed.until_ready().await;
    assert_eq!(resumed.view.pending, operator.pending("").await);
}
