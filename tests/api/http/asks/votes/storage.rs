//! Votes in the database: the schema's guards, retention and the audit.

use super::*;

#[tokio::test]
async fn the_schema_refuses_a_changed_route_and_an_approval_short_of_its_count() {
    let Team { app, agent, ann, .. } = Team::needing(json!({"approvals": 3})).await;
    let ask = agent.ask(pay("a")).await;
    ann.approve(&ask).await.ok();
    let update = |change: &str| format!("UPDATE asks SET {change} WHERE id = '{}'", ask.id);
    let approved = |by: &str, via: &str| {
        format!(
            "state = 'approved', decision = 'approve', answered_at = now(), answered_by = '{by}', answered_via = '{via}'"
        )
    };
    let refuses = async |change: &str| {
        assert!(app.db.refuses(&update(change)).await.contains("illegal transition"), "{change}");
    };
    for change in ["route = NULL", "approvals_needed = 1", "voters = '{ann,ann}'", "voters = '{ann,bo,cy}'"] {
        refuses(change).await;
    }
    refuses(&approved("bo", "operator")).await;

    app.db.execute(&update("voters = '{ann,bo}'")).await;
    refuses("proposed_digest = sha256('other'), edited_arguments = '{}'").await;
    refuses(&approved("ann", "operator")).await;
    refuses(&approved("policy:payments", "policy")).await;
    refuses(&(approved("cy", "operator") + ", edited_digest = sha256('other'), edited_arguments = '{}'"))
        .await;
    app.db.execute(&update(&approved("cy", "operator"))).await;
}

#[tokio::test]
async fn retention_erases_the_text_of_votes_and_proposals_and_the_log_still_verifies() {
    let Team { mut app, agent, ann, bo, .. } = Team::needing(json!({"approvals": 2})).await;
    let private = json!({"reason": "PRIVATE"});
    let (cancelled, consumed) = (agent.ask(pay("a")).await, agent.ask(pay("a")).await);
    for ask in [&cancelled, &consumed] {
        bo.answer(ask, approve_with(private.clone())).await.ok();
        ann.answer(ask, edit("PRIVATE").plus(private.clone())).await.ok();
    }
    agent.cancel(&cancelled).await.ok();
    bo.answer(&consumed, edit("PRIVATE").plus(private)).await.ok();
    agent.consume_with(&consumed, json!({"action": pay("PRIVATE")["action"]})).await.ok();
    assert!(app.db.dump().await.contains("PRIVATE"));

    app.settings = app.settings.with(&[("ASKD_RETENTION_DAYS", "0.00001")]);
    app.restart().await;
    eventually("both are erased", async || app.db.count("asks WHERE erased_at IS NULL").await == 0).await;
    assert!(!app.db.dump().await.contains("PRIVATE"));
    let erased = agent.read(&cancelled).await;
    assert_eq!(
        (state_and_voters(&erased).as_str(), &erased["proposed"]["arguments"]),
        ("expired: ann", &json!({}))
    );
    assert_eq!(state_and_voters(&agent.read(&consumed).await), "consumed: ann bo");

    let auditor = app.settings.with(&[("ASKD_URL", &app.url()), ("ASKD_KEY", ROOT_KEY)]);
    assert!(auditor.run(&["audit", "verify"]).await.success().starts_with("INTACT"));
}
