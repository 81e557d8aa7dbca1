//! Races between two replicas over a grant and the approvals that it gives.

use super::*;

/// Sends the two together, alternating which goes first, and returns the replies in the order given.
async fn race(round: usize, first: Call, second: Call) -> (Reply, Reply) {
    if round.is_multiple_of(2) {
        tokio::join!(first.into_future(), second.into_future())
    } else {
        let (second, first) = tokio::join!(second.into_future(), first.into_future());
        (first, second)
    }
}

#[tokio::test]
async fn fifty_requests_against_five_uses_approve_exactly_five() {
    let app = TestApp::start().await;
    let (replica, (agent, operator)) = (app.replica().await, app.pair().await);
    let agents = [agent.clone(), agent.on(&replica)];
    for command in ["a", "b", "c", "d", "e"] {
        let grant =
            Granted::new(&agent, &operator, call(command), json!({"scope": "session", "max_uses": 5})).await;
        let replies = all((0..50).map(|n| agents[n % 2].post("/v1/asks", call(command)))).await;
        let asks: Vec<_> = replies.into_iter().map(Reply::created).collect();

        let count = |state: &str| asks.iter().filter(|ask| ask["state"] == state).count();
        assert_eq!((count("approved"), count("pending")), (5, 45));
        assert_has(&grant.read(&operator).await, json!({"uses": 5, "state": "exhausted"}));
    }
    assert_eq!(app.events().await.iter().filter(|event| event["data"]["via"] == "grant").count(), 25);
}

#[tokio::test]
async fn revoking_a_grant_against_a_consume_has_one_winner() {
    let app = TestApp::start().await;
    let (replica, (agent, operator)) = (app.replica().await, app.pair().await);
    for round in 0..40 {
        let grant = Granted::new(&agent, &operator, call("ls"), json!({"scope": "session"})).await;
        let ask = agent.ask(call("ls")).await;
        let (consume, revoke) =
            race(round, agent.consume(&ask), operator.on(&replica).delete(&grant.path())).await;

        let (expired, ending) = if consume.status == 200 {
            (1, "ask.consumed")
        } else {
            assert_eq!(consume.conflict("expired")["cause"], "revoked");
            (2, "ask.expired")
        };
        assert_eq!(revoke.ok()["revoked"], expired);
        assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.approved", ending]);
    }
}

#[tokio::test]
async fn revoking_a_granted_ask_against_its_consume_has_one_winner() {
    let app = TestApp::start().await;
    let (replica, (agent, operator)) = (app.replica().await, app.pair().await);
    for round in 0..40 {
        let request = call(&round.to_string());
        let grant = Granted::new(&agent, &operator, request, json!({"scope": "session"})).await;
        let ask = &grant.first;
        let (consume, revoke) = race(round, agent.consume(ask), operator.on(&replica).revoke(ask)).await;

        let (winner, loser, code, grant_state) = match consume.status {
            200 => (consume, revoke, "already_consumed", "active"),
            _ => (revoke, consume, "expired", "revoked"),
        };
        assert_eq!(loser.conflict(code), winner.ok()["ask"]);
        assert_eq!(grant.read(&operator).await["state"], grant_state);
    }
}

#[tokio::test]
async fn a_request_that_races_a_grant_is_approved_and_one_that_races_its_revocation_is_not() {
    let app = TestApp::start().await;
    let (replica, (agent, operator)) = (app.replica().await, app.pair().await);
    for round in 0..20 {
        let request = || agent.on(&replica).post("/v1/asks", call(&round.to_string()));
        let first = Ask::new(request().await.created());
        let give = operator.answer(&first, approve_with(json!({"grant": {"scope": "session"}})));
        let (given, early) = race(round, give, request()).await;
        assert_eq!(agent.read(&Ask::new(early.created())).await["state"], "approved");

        let path = format!("/v1/grants/{}", given.ok()["ask"]["answer"]["grant_id"].text());
        let (revoked, late) = race(round, operator.delete(&path), request()).await;
        revoked.ok();
        assert_ne!(agent.read(&Ask::new(late.created())).await["state"], "approved");
    }
}

#[tokio::test]
async fn two_overlapping_consumes_neither_deadlock_nor_half_apply() {
    let app = TestApp::start().await;
    let (replica, (agent, operator)) = (app.replica().await, app.pair().await);
    Granted::new(&agent, &operator, call("ls"), json!({"scope": "session"})).await;
    for round in 0..40 {
        let asks = agent.ask_many(4, call("ls")).await;
        // The shared asks are in opposite orders, which is how row locks deadlock.
        let (left, right) = ([&asks[0], &asks[1], &asks[2]], [&asks[3], &asks[2], &asks[1]]);
        let path = "/v1/asks/consume";
        let (a, b) =
            race(round, agent.post(path, claims(&left)), agent.on(&replica).post(path, claims(&right))).await;

        let (winner, won, loser, spared) =
            if a.status == 200 { (a, left, b, right[0]) } else { (b, right, a, left[0]) };
        assert_eq!(winner.ok()["items"].list().len(), 3);
        loser.pointer("/items/1").conflict("already_consumed");
        assert_eq!(states(&agent, &won).await, ["consumed"; 3]);
        assert_eq!(agent.read(spared).await["state"], "approved");
    }
    assert_eq!(app.events().await.iter().filter(|event| event["type"] == "ask.consumed").count(), 120);
}
