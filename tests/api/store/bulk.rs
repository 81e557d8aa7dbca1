//! A change to more rows than a batch holds is in force with its first commit, and reaches the rows in steps.

use askd_testkit::*;

use crate::fixtures::approve_always;

/// This is more than two steps of a bulk change handle.
const MANY: usize = 1_100;

fn in_session() -> Value {
    json!({"binding": {"session": "s"}})
}

async fn largest_transaction(db: &Database) -> i64 {
    db.scalar("SELECT count(*) FROM events GROUP BY xmin::text ORDER BY 1 DESC LIMIT 1").await
}

#[tokio::test]
async fn a_grant_approves_many_waiting_asks_oldest_first_and_its_revoke_ends_them_in_bounded_batches() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let asks = agent.ask_many(MANY, shell("make")).await;
    let in_order = agent.list_ids("limit=1000").await;
    let terms = json!({"decision": "approve", "grant": {"scope": "always", "max_uses": MANY - 11}});
    let grant = operator.answer(&asks[0], terms).await.ok()["ask"]["answer"]["grant_id"].take();
    assert_eq!(agent.list_ids("state=pending").await, in_order[MANY - 10..]);

    let revoked = operator.delete(&format!("/v1/grants/{}", grant.text())).await.ok();
    assert_eq!(revoked["revoked"], MANY - 10);
    assert_eq!(agent.list_ids("state=approved").await, [""; 0]);
    assert!(largest_transaction(&app.db).await <= 520);
}

async fn refuse_events_of(db: &Database, ask: &Ask) {
    let when = format!("NEW.ask_id = '{}'", ask.id);
    db.execute(&format!("CREATE TRIGGER stuck BEFORE INSERT ON events FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION refuse('stuck')")).await;
}

#[tokio::test]
async fn a_grant_that_a_revoke_by_filter_has_yet_to_reach_approves_nothing_within_that_filter() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let request = || shell("make").plus(in_session());
    operator.answer(&agent.ask(request()).await, approve_always()).await.ok();
    // These are too many for the next request's batch to load.
    agent.ask_many(520, request()).await;
    refuse_events_of(&app.db, &agent.ask(shell("stuck").plus(in_session())).await).await;
    operator.post("/v1/asks/revoke", in_session()).await.expect(500);
    assert_eq!(agent.ask(request()).await["state"], "pending");
}

/// The bulk change has committed, and each of its steps fails, as if the replica that took it had died.
async fn is_in_force_before_it_has_reached_any_row(stop: &str, body: Value) {
    let mut app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut approved = Vec::new();
    for command in ["make", "ls", "stuck"] {
        approved.push(agent.ask(shell(command)).await);
        operator.answer(approved.last().unwrap(), approve_always()).await.ok();
    }
    refuse_events_of(&app.db, &approved[2]).await;
    app.root().post(stop, body).await;
    assert_eq!(app.db.count("asks WHERE state = 'approved'").await, 3);

    app.root().post("/v1/principals/bot/resume", "").await.ok();
    app.restart().await;
    agent.consume(&approved[0]).await.conflict("expired");
    assert_eq!(agent.ask(shell("ls")).await["state"], "pending");

    app.db.execute("DROP TRIGGER stuck ON events").await;
    // Other replicas would otherwise leave the change to its own request for ten seconds.
    app.db
        .execute(
            r#"UPDATE workspaces SET bulk = regexp_replace(bulk, '"began_at":"\d+', '"began_at":"2000')"#,
        )
        .await;
    eventually("the rest is ended", async || app.db.count("workspaces WHERE bulk IS NOT NULL").await == 0)
        .await;
    assert_eq!(app.db.count("grants WHERE revoked_at IS NULL").await, 0);
    assert_eq!(
        Vec::from_iter(agent.list("").await.iter().map(|ask| &ask["state"])),
        ["expired", "expired", "expired", "pending"]
    );
}

#[tokio::test]
async fn a_revoke_by_filter_takes_effect_first_and_is_finished_by_any_replica() {
    is_in_force_before_it_has_reached_any_row("/v1/asks/revoke", json!({"agent": "bot"})).await;
}

#[tokio::test]
async fn a_suspension_of_an_agent_takes_effect_first_and_is_finished_by_any_replica() {
    is_in_force_before_it_has_reached_any_row("/v1/principals/bot/suspend", json!({})).await;
}

#[tokio::test]
async fn a_suspension_of_a_person_takes_effect_first_and_is_finished_by_any_replica() {
    is_in_force_before_it_has_reached_any_row("/v1/principals/ops/suspend", json!({})).await;
}

#[tokio::test]
async fn a_revoke_by_filter_ends_many_grants_that_are_wider_than_it_in_a_few_transactions() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for round in 0..12 {
        let request = |number| shell(&format!("make {round} {number}")).plus(in_session());
        let requests = (0..50).map(|number| agent.post("/v1/asks", request(number)));
        let asks = all(requests).await.into_iter().map(|reply| Ask::new(reply.created()));
        all(asks.map(|ask| operator.answer(&ask, approve_always()))).await;
        all((0..50).map(|number| agent.post("/v1/asks", request(number)))).await;
    }
    let stopped = operator.post("/v1/asks/revoke", in_session()).await.ok();
    assert_eq!(stopped, json!({"revoked": 1200, "grants_revoked": 600}));
    let transactions =
        "SELECT count(DISTINCT xmin::text) FROM events WHERE type IN ('grant.revoked', 'ask.expired')";
    assert!(app.db.scalar::<i64>(transactions).await <= 6);
}
