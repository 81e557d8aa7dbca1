//! A database that has lost commits gives no approval back. `tests/faults` does the same to a failover.

use askd_testkit::*;

use crate::fixtures::approve_always;

/// The first answer that is not a 503.
async fn settled(call: impl Fn() -> Call) -> Reply {
    let mut reply = None;
    eventually("the database is back", async || reply.insert(call().await).status != 503).await;
    reply.unwrap()
}

async fn assert_ended_by_restore(agent: &Client, ask: &Ask) {
    assert_eq!(settled(|| agent.consume(ask)).await.conflict("expired")["cause"], "restored");
}

async fn restores(db: &Database) -> i64 {
    db.count("events WHERE type = 'database.restored'").await
}

#[tokio::test]
async fn a_restore_ends_approvals_and_grants_in_every_workspace_before_askd_serves_and_keeps_pending_asks() {
    let mut app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (granted, pending) = (agent.ask(shell("make")).await, agent.ask(shell("ls")).await);
    operator.answer(&granted, approve_always()).await.ok();
    // This is more than one step of a bulk change handles.
    let by_grant = agent.ask_many(520, shell("make")).await;
    let (far_agent, far_operator) = (app.member("far", "agent").await, app.member("far", "operator").await);
    let far = far_agent.ask_in("approved", &far_operator, shell("ls")).await;
    let backup = app.db.dump().await;
    agent.consume(&granted).await.ok();

    app.terminate().await;
    app.db.restore(&backup).await;
    app.restart().await;
    assert_eq!(agent.list_ids("state=approved").await, [""; 0]);
    for (agent, ask) in [(&agent, &granted), (&agent, &by_grant[0]), (&far_agent, &far)] {
        assert_ended_by_restore(agent, ask).await;
    }
    assert_eq!(agent.ask(shell("make")).await["state"], "pending");
    assert_eq!(operator.get("/v1/grants").await.ok()["items"][0]["state"], "revoked");
    operator.approve(&pending).await.ok();
    agent.consume(&pending).await.ok();

    let events = app.events().await;
    let restored = events.iter().position(|event| event["type"] == "database.restored").unwrap();
    assert_eq!(events[restored + 1]["type"], "grant.revoked");
    assert_eq!(restores(&app.db).await, 2);
    let transactions = "SELECT count(DISTINCT xmin::text) FROM events
        WHERE type IN ('database.restored', 'grant.revoked', 'ask.expired')";
    assert_eq!(app.db.scalar::<i64>(transactions).await, 1);
}

#[tokio::test]
async fn a_restore_with_clean_is_noticed_once_over_connections_that_stay_open_and_through_a_pooler() {
    let app = TestApp::start().await;
    let (_pooler, url) = app.db.behind_pgbouncer().await;
    let pooled = Settings::new(&url).serve().await;
    let (agent, operator) = app.pair().await;
    for server in [&*app, &pooled] {
        let ask = agent.ask_in("approved", &operator, shell("ls")).await;
        let (backup, before) = (app.db.dump_to_replace().await, restores(&app.db).await);
        agent.consume(&ask).await.ok();

        app.db.run_script(&backup).await;
        assert_ended_by_restore(&agent.on(server), &ask).await;
        let later = agent.ask_in("approved", &operator.on(&pooled), shell("ls")).await;
        agent.consume(&later).await.ok();
        assert_eq!(restores(&app.db).await, before + 1);
    }
}

#[tokio::test]
async fn nothing_is_consumed_while_a_restore_is_still_loading() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    let backup = app.db.dump_to_replace().await;
    agent.consume(&ask).await.ok();

    // The tables load in the order of their names, so the identity is there before the workspaces are.
    let (loaded, rest) = backup.split_at(backup.find("COPY public.workspaces").unwrap());
    app.db.run_script(loaded).await;
    eventually("askd notices", async || app.process.stderr().contains("has not finished")).await;
    app.db.run_script(rest).await;
    assert_ended_by_restore(&agent, &ask).await;
}

#[tokio::test]
async fn a_log_that_is_behind_what_a_replica_has_seen_is_a_restore_though_the_database_is_the_same() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    let tables = ["workspaces", "asks", "events"];
    app.db.execute(&tables.map(|it| format!("CREATE TABLE old_{it} AS TABLE {it};")).concat()).await;
    agent.consume(&ask).await.ok();

    // As a disk's snapshot would, this keeps the cluster, the timeline and the tables.
    let back = |it| format!("DELETE FROM {it}; INSERT INTO {it} OVERRIDING SYSTEM VALUE TABLE old_{it};");
    app.db
        .execute(&format!("SET LOCAL session_replication_role = replica; {}", tables.map(back).concat()))
        .await;
    assert_ended_by_restore(&agent, &ask).await;
}

#[tokio::test]
async fn a_new_grant_does_not_approve_an_ask_whose_answer_a_restore_may_have_lost() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ran = agent.ask(shell("pay")).await;
    let backup = app.db.dump().await;
    operator.approve(&ran).await.ok();
    agent.consume(&ran).await.ok();

    app.db.restore(&backup).await;
    let request = shell("pay");
    let next = Ask::new(settled(|| agent.post("/v1/asks", &request)).await.json);
    settled(|| operator.answer(&next, approve_always())).await.ok();
    agent.consume(&ran).await.conflict("still_pending");
}

#[tokio::test]
async fn a_restart_a_vacuum_and_a_pooler_change_nothing() {
    let mut app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("make")).await;
    operator.answer(&ask, approve_always()).await.ok();

    app.terminate().await;
    let mut vacuum = Cluster::shared().client("vacuumdb");
    Process::spawn(vacuum.args([
        "--full",
        "--table=asks",
        "--table=grants",
        "--table=installation",
        &app.db.name,
    ]))
    .finish()
    .await
    .success();
    let (_pooler, url) = app.db.behind_pgbouncer().await;
    app.settings = app.settings.with(&[("DATABASE_URL", &url)]);
    app.restart().await;
    agent.consume(&ask).await.ok();
    assert_eq!(agent.ask(shell("make")).await["state"], "approved");
}

#[tokio::test]
async fn a_database_that_was_moved_whole_and_adopted_keeps_its_approvals_and_grants() {
    let mut app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("make")).await;
    operator.answer(&ask, approve_always()).await.ok();
    app.terminate().await;

    // This restores into a database on which another askd is running, as happens with the embedded one.
    let target = TestApp::start().await;
    target.db.run_script(&(app.db.dump_to_replace().await + "CALL public.adopt_database();")).await;
    let agent = agent.on(&target);
    settled(|| agent.consume(&ask)).await.ok();
    assert_eq!(agent.ask(shell("make")).await["state"], "approved");
}
