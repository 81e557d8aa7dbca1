//! Slack's settings, and the app's manifest.

use super::mock::web_api::{APP_TOKEN, BOT_TOKEN};
use super::*;

#[tokio::test]
async fn a_setting_that_is_missing_or_wrong_stops_the_start_and_is_named() {
    let (slack, db) = (Slack::start().await, Database::create().await);
    let whole = Settings::new(&db.url()).with(&slack.settings());
    for name in ["APP_TOKEN", "BOT_TOKEN", "CHANNEL"].map(|name| format!("ASKD_SLACK_{name}")) {
        whole.without(&name).run(&["serve"]).await.failure(&format!("also set {name},"));
    }
    let with_user = slack.settings()[0].1.replace("//", "//user@");
    for (name, value, cause) in [
        ("ASKD_SLACK_APP_TOKEN", BOT_TOKEN, "begins with xapp-"),
        ("ASKD_SLACK_BOT_TOKEN", APP_TOKEN, "begins with xoxb-"),
        ("ASKD_SLACK_CHANNEL", "#approvals", "not its name"),
        ("ASKD_SLACK_USERS", "U1=alice,bob=U2", "entry 2 of ASKD_SLACK_USERS"),
        ("ASKD_SLACK_USERS", "U1=alice;U2=bob", "entry 1 of ASKD_SLACK_USERS"),
        ("ASKD_SLACK_USERS", "U1=", "entry 1 of ASKD_SLACK_USERS"),
        ("ASKD_SLACK_USERS", "U1=alice,U1=bob", "has U1 twice"),
        ("ASKD_SLACK_USERS", ",", "names nobody"),
        ("ASKD_SLACK_WORKSPACE", "My Team", "a workspace in askd"),
        ("ASKD_SLACK_API_URL", with_user.as_str(), "no query or user"),
    ] {
        let output = whole.with(&[(name, value)]).run(&["serve"]).await;
        output.failure(cause);
        assert!(!output.stderr.contains(APP_TOKEN) && !output.stderr.contains(BOT_TOKEN));
    }
    let help = whole.run(&["serve", "--help"]).await.success();
    assert!(!help.contains(APP_TOKEN) && !help.contains(BOT_TOKEN));
    assert!(slack.state().calls.is_empty());
}

#[tokio::test]
async fn empty_settings_leave_slack_off() {
    let slack = Slack::start().await;
    let empty: Vec<_> = slack.settings()[1..].iter().map(|&(name, _)| (name, "")).collect();
    let mut app = slack.askd(&empty).await;
    app.agent("bot").await.ask(shell("make")).await;
    app.terminate().await.success();
    assert!(slack.state().calls.is_empty());
    assert_eq!(app.db.count("cursors").await, 0);
}

#[tokio::test]
async fn a_token_that_slack_refuses_is_logged_and_stops_nothing() {
    let (_slack, app, agent, alice) = start_with(&[("ASKD_SLACK_APP_TOKEN", "xapp-wrong")]).await;
    let cause = "invalid_auth to apps.connections.open";
    eventually("the log says why", async || app.process.stderr().contains(cause)).await;
    agent.ask_in("consumed", &alice, shell("make")).await;
}

#[test]
fn the_manifest_turns_on_buttons_over_a_socket_and_asks_only_to_write() {
    let manifest: Value =
        yaml_serde::from_str(include_str!("../../../examples/slack/manifest.yaml")).unwrap();
    assert_eq!(manifest["oauth_config"], json!({"scopes": {"bot": ["chat:write"]}}));
    assert_eq!(manifest["settings"]["socket_mode_enabled"], true);
    assert_eq!(manifest["settings"]["interactivity"], json!({"is_enabled": true}));
}
