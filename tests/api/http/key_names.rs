//! No new name may look empty, or look like another.

use askd_testkit::*;

fn make(app: &TestApp, name: &str) -> Call {
    app.root().post("/v1/keys", json!({"name": name, "role": "operator"}))
}

#[tokio::test]
async fn a_name_with_something_that_cannot_be_seen_is_refused() {
    let app = TestApp::start().await;
    for name in [
        "ann\u{3164}",
        "ann\u{fe0f}",
        "\u{2800}",
        "\u{115f}",
        "a\u{200d}nn",
        "ann\u{34f}",
        "\u{301}",
        "ann  lee",
    ] {
        make(&app, name).await.invalid("/name");
    }
}

#[tokio::test]
async fn a_name_that_looks_like_another_in_its_workspace_is_refused() {
    let app = TestApp::start().await;
    // These have Cyrillic letters among Latin ones, and a combining accent.
    for (known, twin) in [
        ("ann", "\u{430}nn"),
        ("\u{412}ob", "bob"),
        ("José", "Jose\u{301}"),
        ("ops", "\u{43e}\u{440}\u{455}"),
    ] {
        make(&app, known).await.created();
        make(&app, twin).await.problem(409, "conflict").pointer("/name").says("looks the same");
        app.key(json!({"name": twin, "role": "operator", "workspace": "far"})).await;
    }
    for distinct in ["Ann", "agent-1", "agent-l", "Jose", "می\u{200c}نا", "李", "❤\u{fe0f}"] {
        make(&app, distinct).await.created();
    }
}

#[tokio::test]
async fn a_stored_name_keeps_working_and_can_have_new_keys() {
    let app = TestApp::start().await;
    let stored = "ann\u{3164}";
    app.operator("ann").await;
    app.db
        .execute(&format!("INSERT INTO principals SELECT id, '{stored}', 'operator' FROM workspaces"))
        .await;
    let ask = app.agent("bot").await.ask(shell("ls")).await;
    assert_eq!(app.operator(stored).await.approve(&ask).await.ok()["ask"]["answer"]["by"], stored);
}
