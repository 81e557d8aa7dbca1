//! The figures of the Insights page.

use super::*;

/// Changes rows in ways that the database's triggers forbid.
async fn rewrite(app: &TestApp, sql: &str) {
    app.db.execute(&format!("BEGIN; SET LOCAL session_replication_role = replica; {sql}; COMMIT")).await;
}

#[tokio::test]
async fn the_figures_count_who_decided_how_fast_and_what_expired() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let rules = json!({"rules": [{"name": "reads", "when": "action.name == 'read'", "then": "allow"}]});
    app.root().call("PUT", "/v1/policy").body(rules.to_string()).await.ok();
    app.agent("reader").await.ask_many(5, json!({"action": {"name": "read"}})).await;
    let granting = agent.ask(shell("make")).await;
    operator.answer(&granting, json!({"decision": "approve", "grant": {"scope": "always"}})).await.ok();
    agent.ask(shell("make")).await;
    for seconds in [20, 4000] {
        let id = agent.ask_in("denied", &operator, shell(&format!("sleep {seconds}"))).await.id;
        rewrite(
            &app,
            &format!("UPDATE asks SET answered_at = created_at + interval '{seconds} s' WHERE id = '{id}'"),
        )
        .await;
    }
    rewrite(&app, &format!("UPDATE asks SET answered_at = created_at WHERE id = '{}'", granting.id)).await;
    let expiring = agent.ask(json!({"action": {"name": "a\u{0}<b>"}, "ttl_seconds": 1})).await;
    assert_eq!(agent.get(&expiring.path("?wait=30")).await.ok()["state"], "expired");
    agent.cancel(&agent.ask(shell("later")).await).await.ok();
    app.member("other", "agent").await.ask(shell("elsewhere")).await;

    let browser = Browser::sign_in(&app, &app.member("default", "auditor").await).await;
    let page = browser.page("/insights?days=7").await;
    says(
        &page,
        &[
            "Asks11Prompts5Median time to answer20s90th percentile1h 6mExpired unanswered1",
            "A person 3A grant 1A rule 5Nobody 2",
            "Under 10s110s to 1m11m to 5m0",
            "1h to 4h14h or more0",
            "By actionaU+0000&lt;b&gt;1",
            "Noisiest agentsBy promptsbot5By asksbot6reader5",
        ],
    );
    assert!(!page.contains("too many") && !page.contains(" style="));
    assert_eq!(linked(&browser.page("/history?state=unanswered").await), [&expiring.id]);
    browser.get("/insights?days=8").await.expect(400);
}

#[tokio::test]
async fn a_period_leaves_out_older_asks() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    agent.ask(shell("old")).await;
    rewrite(&app, "UPDATE events SET at = at - interval '10 days'; UPDATE asks SET created_at = created_at - interval '10 days'").await;
    agent.ask(shell("new")).await;
    let browser = Browser::sign_in(&app, &app.root()).await;
    says(&browser.page("/insights?days=7").await, &["Asks1Prompts"]);
    says(&browser.page("/insights").await, &["Asks2Prompts"]);
}

#[tokio::test]
async fn the_page_says_when_the_log_is_too_long_to_count() {
    let app = TestApp::start().await;
    app.agent("bot").await.ask(shell("ls")).await;
    let browser = Browser::sign_in(&app, &app.root()).await;
    // Of this long log, only the last event exists, and those that the search for the period's start reads.
    let sql = "INSERT INTO events (seq, at, workspace, type, data, hash)
        SELECT (1 << power) + 1, now(), id, 'filler', '{}', head_hash FROM workspaces, generate_series(3, 24) AS power;
        UPDATE workspaces SET head_seq = (1 << 24) + 1";
    rewrite(&app, sql).await;
    says(&browser.page("/insights").await, &["too many asks to count"]);
}

#[tokio::test]
async fn insights_need_the_right_to_read_the_whole_log() {
    let app = TestApp::start().await;
    let narrow = app.key(json!({"name": "portal", "role": "auditor", "only": {"user": "u-7"}})).await;
    for holder in [narrow, app.operator("ana").await] {
        let browser = Browser::sign_in(&app, &holder).await;
        browser.get("/insights").await.expect(403);
        assert!(!browser.page("/").await.contains("/insights"));
    }
}
