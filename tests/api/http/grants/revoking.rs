//! The three ways to end a grant: revoking it, revoking one of its asks, and revoking by filter.

use super::*;

#[tokio::test]
async fn revoking_a_grant_expires_its_unconsumed_approvals_and_no_others() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let by_hand = agent.ask_in("approved", &operator, call("ls")).await;
    let grant = Granted::new(&agent, &operator, call("ls"), session()).await;
    let (used, unused) = (agent.ask(call("ls")).await, agent.ask(call("ls")).await);
    agent.consume(&used).await.ok();

    let revoked = app.operator("second").await.delete(&grant.path()).await.ok();
    assert_has(&revoked, json!({"replayed": false, "revoked": 2}));
    assert_has(
        &revoked["grant"],
        json!({"id": grant.id, "state": "revoked", "revoked_by": "second", "uses": 2}),
    );
    for ask in [&grant.first, &unused] {
        assert_eq!(agent.consume(ask).await.conflict("expired")["cause"], "revoked");
    }
    assert_eq!(states(&agent, &[&used, &by_hand]).await, ["consumed", "approved"]);
    assert_eq!(agent.ask(call("ls")).await["state"], "pending");

    let again = operator.delete(&grant.path()).await.ok();
    assert_eq!(again, json!({"grant": revoked["grant"], "replayed": true, "revoked": 0}));
    let events = app.events().await;
    let logged: Vec<_> = events.iter().filter(|event| event["type"] == "grant.revoked").collect();
    assert_eq!(logged.len(), 1);
    assert_eq!((logged[0]["actor"].text(), details(logged[0])), ("second", json!({"grant_id": grant.id})));
}

#[tokio::test]
async fn an_exhausted_or_expired_grant_can_still_be_revoked_to_end_its_approvals() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for (command, limit) in [("a", json!({"max_uses": 1})), ("b", json!({"ttl_seconds": 1}))] {
        let waiting = agent.ask(call(command)).await;
        let grant = Granted::new(&agent, &operator, call(command), always().plus(limit)).await;
        eventually("the grant ends", async || grant.read(&operator).await["state"] != "active").await;
        assert_eq!(operator.delete(&grant.path()).await.ok()["revoked"], 2);
        agent.consume(&waiting).await.conflict("expired");
    }
}

#[tokio::test]
async fn revoking_an_ask_revokes_the_grant_that_it_made_or_used_but_cancelling_does_not() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for (command, target) in [("made", 0), ("used", 1)] {
        let grant = Granted::new(&agent, &operator, call(command), session()).await;
        agent.cancel(&agent.ask(call(command)).await).await.ok();
        let asks = [&grant.first, &agent.ask(call(command)).await];
        assert_eq!(states(&agent, &asks).await, ["approved", "approved"]);

        operator.revoke(asks[target]).await.ok();
        assert_eq!(grant.read(&operator).await["state"], "revoked");
        assert_eq!(states(&agent, &asks).await, ["expired", "expired"]);
        assert_eq!(agent.ask(call(command)).await["state"], "pending");
    }
}

#[tokio::test]
async fn the_stop_button_revokes_the_grants_that_match_even_with_no_live_ask() {
    let app = TestApp::start().await;
    let ((agent, operator), other) = (app.pair().await, app.agent("bot-2").await);
    let mut grants = Vec::new();
    for (holder, user) in [(&agent, "u-7"), (&agent, "u-8"), (&other, "u-7")] {
        let grant = Granted::new(holder, &operator, call_in("ls", user, "s-1"), always()).await;
        holder.consume(&grant.first).await.ok();
        grants.push(grant);
    }
    let stop = async |filter: Value| operator.post("/v1/asks/revoke", filter).await.ok();

    let both = json!({"agent": "bot", "binding": {"user": "u-7"}});
    assert_eq!(stop(both.clone()).await, json!({"revoked": 0, "grants_revoked": 1}));
    assert_eq!(stop(both).await, json!({"revoked": 0, "grants_revoked": 0}));
    assert_eq!(grants[0].read(&operator).await["state"], "revoked");
    assert_eq!(other.ask(call("ls")).await["state"], "approved");
    assert_eq!(stop(json!({"binding": {"user": "u-7"}})).await, json!({"revoked": 1, "grants_revoked": 1}));
    assert_eq!(grants[1].read(&operator).await["state"], "active");
    assert_eq!(stop(json!({"agent": "bot"})).await, json!({"revoked": 0, "grants_revoked": 1}));
}

#[tokio::test]
async fn stopping_a_session_revokes_the_wider_grant_that_one_of_its_live_asks_used() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    Granted::new(&agent, &operator, call("ls"), always()).await;
    agent.ask(call_in("ls", "u-7", "s-2")).await;

    let stopped = operator.post("/v1/asks/revoke", json!({"binding": {"session": "s-2"}})).await.ok();
    assert_eq!(stopped, json!({"revoked": 2, "grants_revoked": 1}));
    assert_eq!(agent.ask(call_in("ls", "u-7", "s-2")).await["state"], "pending");
}

#[tokio::test]
async fn only_an_operator_or_admin_of_its_workspace_revokes_a_grant() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let grant = Granted::new(&agent, &operator, call("ls"), session()).await;

    agent.delete(&grant.path()).await.problem(403, "forbidden");
    app.member("default", "auditor").await.delete(&grant.path()).await.problem(403, "forbidden");
    app.member("other", "admin").await.delete(&grant.path()).await.problem(404, "not_found");
    operator.delete(&format!("/v1/grants/{}", new_id())).await.problem(404, "not_found");
    operator.delete("/v1/grants/nonsense").await.invalid("/id");
    assert_eq!(app.root().delete(&grant.path()).await.ok()["replayed"], false);
}

#[tokio::test]
async fn an_agent_cannot_pile_up_more_approvals_from_a_grant_than_a_revoke_can_end() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    // Each counts 125 times, so 40 reach the limit.
    let binding: Value = (0..31).map(|n| (format!("k{n}"), json!("x".repeat(4096)))).collect();
    let request = || shell("ls").plus(json!({"binding": binding}));
    let grant = Granted::new(&agent, &operator, request(), json!({"scope": "always"})).await;
    let mut approved = Vec::new();
    for _ in 0..40 {
        approved.push(agent.ask(request()).await);
    }
    agent.post("/v1/asks", request()).await.problem(429, "too_many").says("5000");
    agent.consume(&approved[0]).await.ok();
    assert_eq!(agent.ask(request()).await["state"], "approved");
    assert_eq!(operator.delete(&grant.path()).await.ok()["revoked"], 41);
}

#[tokio::test]
async fn a_revoke_that_reaches_a_grant_beyond_the_key_s_filter_counts_only_what_that_key_sees() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    Granted::new(&agent, &operator, call_in("ls", "u-7", "s-1"), json!({"scope": "always"})).await;
    let elsewhere = agent.ask(call_in("ls", "u-7", "s-2")).await;
    let narrow = app.key(json!({"name": "narrow", "role": "operator", "only": {"session": "s-1"}})).await;
    let stopped = narrow.post("/v1/asks/revoke", json!({"binding": {"user": "u-7"}})).await.ok();
    assert_eq!(stopped, json!({"revoked": 1, "grants_revoked": 0}));
    agent.consume(&elsewhere).await.conflict("expired");
}
