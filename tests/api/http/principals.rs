//! Suspending an agent, and what goes when a person loses access.

use askd_testkit::*;

use crate::fixtures::approve_always;

fn suspend(by: &Client, name: &str) -> Call {
    by.post(&format!("/v1/principals/{}/suspend", escape(name)), "")
}

fn resume(by: &Client, name: &str) -> Call {
    by.post(&format!("/v1/principals/{}/resume", escape(name)), "")
}

fn action(name: &str) -> Value {
    json!({"id": new_id(), "action": {"name": name}})
}

async fn start() -> TestApp {
    let app = TestApp::start().await;
    let rules = json!({"rules": [
        {"name": "reads", "when": "action.name == 'read'", "then": "allow"},
        {"name": "pairs", "when": "action.name == 'pay'", "then": "ask", "approvals": 2},
    ]});
    app.root().call("PUT", "/v1/policy").body(rules.to_string()).await.ok();
    app
}

#[tokio::test]
async fn a_suspended_agent_loses_its_asks_and_grants_and_is_refused_on_every_replica_until_it_is_resumed() {
    let app = start().await;
    let replica = app.replica().await;
    let ((agent, operator), bystander) = (app.pair().await, app.agent("other").await);
    let (far, spared) = (agent.on(&replica), bystander.ask_in("approved", &operator, shell("ls")).await);
    let (granted, pending) = (agent.ask(shell("make")).await, agent.ask(shell("ls")).await);
    operator.answer(&granted, approve_always()).await.ok();
    let running = far.ask_in("consumed", &operator, shell("sleep")).await;
    let waiting = far.post(&pending.path("/consume?wait=30"), pending.claim()).spawn();
    replica.until_metric("askd_waiters", 1).await;

    let reply = suspend(&operator, "bot").await.ok();
    assert_eq!(
        reply,
        json!({"name": "bot", "suspended": true, "replayed": false, "revoked": 2, "grants_revoked": 1})
    );
    far.post("/v1/asks", action("read")).await.problem(403, "suspended");
    far.consume(&granted).await.problem(403, "suspended");
    waiting.await.unwrap().problem(403, "suspended");
    assert_eq!(far.read(&pending).await["cause"], "suspended");
    far.post(&running.path("/outcome"), json!({"status": "failed"})).await.ok();
    assert_eq!(suspend(&operator, "bot").await.ok()["replayed"], true);
    let second_key = app.agent("bot").await;
    assert_eq!(second_key.key["suspended"], true);
    second_key.post("/v1/asks", action("read")).await.problem(403, "suspended");
    bystander.consume(&spared).await.ok();

    assert_eq!(resume(&operator, "bot").await.ok()["suspended"], false);
    assert_eq!(far.ask(action("read")).await["state"], "approved");
    assert_eq!(far.ask(shell("make")).await["state"], "pending");
    far.consume(&granted).await.conflict("expired");
    let events = app.events().await;
    let about = events.iter().filter(|event| event["type"].text().starts_with("principal."));
    let about = Vec::from_iter(about.map(|it| json!([it["type"], it["actor"], it["data"]["name"]])));
    assert_eq!(
        json!(about),
        json!([["principal.suspended", "ops", "bot"], ["principal.resumed", "ops", "bot"]])
    );
}

#[tokio::test]
async fn an_operator_suspends_agents_and_an_admin_anyone_but_root() {
    let app = TestApp::start().await;
    let (operator, admin) = (app.operator("ops").await, app.member("default", "admin").await);
    app.agent("ci/déploy 1").await;
    app.operator("leaver").await;
    app.member("far", "agent").await;
    let narrow = app.key(json!({"name": "narrow", "role": "operator", "only": {"user": "u-7"}})).await;

    for change in [suspend, resume] {
        change(&operator, "admin").await.problem(403, "forbidden");
        change(&narrow, "ci/déploy 1").await.problem(403, "forbidden");
        change(&admin, "root").await.problem(409, "conflict");
        for unknown in ["agent", "nobody", "a\0b"] {
            change(&admin, unknown).await.problem(404, "not_found");
        }
        assert_eq!(change(&operator, "ci/déploy 1").await.ok()["replayed"], false);
        assert_eq!(change(&admin, "leaver").await.ok()["replayed"], false);
    }
    admin.post("/v1/principals/agent/suspend?workspace=far", "").await.problem(403, "forbidden");
    app.root().post("/v1/principals/agent/suspend?workspace=far", "").await.ok();
}

#[tokio::test]
async fn a_suspended_admin_can_do_nothing_even_on_a_replica_that_has_just_accepted_their_key() {
    let app = TestApp::start().await;
    let (replica, agent) = (app.replica().await, app.agent("bot").await);
    let (admin, ask) = (app.member("default", "admin").await.on(&replica), agent.ask(shell("ls")).await);
    let mut stream = admin.get("/v1/stream").stream().await;

    suspend(&app.root(), "admin").await.ok();
    let new_key = admin.post("/v1/keys", json!({"name": "again", "role": "admin"}));
    let policy = admin.call("PUT", "/v1/policy").body(r#"{"rules": []}"#);
    for reply in
        all([admin.approve(&ask), resume(&admin, "admin"), new_key, policy, admin.revoke_key(&agent)]).await
    {
        reply.problem(403, "suspended");
    }
    stream.until_end().await;
    admin.get("/v1/asks").await.problem(403, "suspended");
    resume(&app.root(), "admin").await.ok();
    admin.approve(&ask).await.ok();
}

/// One of each thing that `ann` can have approved.
struct Approvals {
    agent: Client,
    alone: Ask,
    by_grant: Ask,
    jointly: Ask,
    voted: Ask,
    by_another: Ask,
}

impl Approvals {
    async fn give(app: &TestApp, ann: &Client) -> Self {
        let (agent, bo) = (app.agent("bot").await, app.operator("bo").await);
        let (alone, jointly, voted) =
            (agent.ask(shell("make")).await, agent.ask(action("pay")).await, agent.ask(action("pay")).await);
        ann.answer(&alone, approve_always()).await.ok();
        for call in [ann.approve(&jointly), bo.approve(&jointly)] {
            call.await.ok();
        }
        ann.answer(&voted, json!({"decision": "approve", "reason": "Looks right."})).await.ok();
        let (by_grant, by_another) =
            (agent.ask(shell("make")).await, agent.ask_in("approved", &bo, shell("ls")).await);
        Self { agent, alone, by_grant, jointly, voted, by_another }
    }

    async fn assert_ended(&self, app: &TestApp) {
        let agent = &self.agent;
        for ask in [&self.alone, &self.by_grant, &self.jointly] {
            assert_eq!(agent.read(ask).await["cause"], "revoked");
        }
        assert_eq!(agent.ask(shell("make")).await["state"], "pending");
        agent.consume(&self.by_another).await.ok();

        // The same person under a new name still counts as one voter.
        let after = app.operator("ann-in-finance").await.approve(&self.voted).await.ok()["ask"].take();
        assert_eq!((after["state"].text(), after["votes"].list().len()), ("pending", 1));
        let void = &after["void_votes"][0];
        assert_eq!([&void["by"], &void["cause"], &void["reason"]], ["ann", "access_lost", "Looks right."]);
        assert_eq!(
            app.history(&self.voted.id).await,
            ["ask.requested", "ask.voted", "ask.vote_voided", "ask.voted"]
        );
        app.events().await;
    }
}

#[tokio::test]
async fn a_suspended_persons_grants_approvals_and_votes_end() {
    let app = start().await;
    let approvals = Approvals::give(&app, &app.operator("ann").await).await;
    let (other_case, mut watcher) = (app.operator("Ann").await, app.root().watch("").await);
    suspend(&app.root(), "ann").await.ok();
    assert_eq!(watcher.expect_for("pending", &approvals.voted.id).await.data["votes"], json!([]));
    approvals.assert_ended(&app).await;
    other_case.approve(&approvals.voted).await.problem(403, "suspended");
    app.root().post("/v1/keys", json!({"name": "ANN", "role": "operator"})).await.problem(409, "conflict");
}

#[tokio::test]
async fn rotating_a_key_keeps_a_persons_approvals_and_revoking_the_last_ends_them() {
    let app = start().await;
    let (old, replica) = (app.operator("ann").await, app.replica().await);
    let approvals = Approvals::give(&app, &old).await;
    let new = app.operator("ann").await.on(&replica);
    app.root().revoke_key(&old).await.ok();
    assert_eq!(new.list("state=approved").await.len(), 4);
    assert_eq!(new.read(&approvals.voted).await["votes"][0]["by"], "ann");

    app.root().revoke_key(&new).await.ok();
    new.approve(&approvals.voted).await.problem(401, "unauthenticated");
    approvals.assert_ended(&app).await;
}

#[tokio::test]
async fn a_person_with_an_account_keeps_their_approvals_until_it_is_removed_which_revokes_their_keys() {
    let app = start().await;
    let (first, account) = (app.operator("ann").await, app.db.add_account("default").await);
    app.db.execute("UPDATE accounts SET name = 'ann'").await;
    let approvals = Approvals::give(&app, &first).await;
    app.root().revoke_key(&first).await.ok();
    assert_eq!(app.root().list("state=approved").await.len(), 4);

    let keys = [app.operator("ann").await, app.operator("ANN").await];
    app.root().delete(&format!("/v1/accounts/{account}")).await.ok();
    for key in keys {
        key.approve(&approvals.voted).await.problem(401, "unauthenticated");
    }
    approvals.assert_ended(&app).await;
}
