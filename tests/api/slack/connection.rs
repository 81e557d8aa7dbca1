//! What happens when Slack or the network ends the socket.

use super::mock::socket_mode::SocketCommand;
use super::mock::web_api::{APP_TOKEN, BOT_TOKEN, TICKET};
use super::*;

async fn approve_on(socket: usize, slack: &Slack, agent: &Client) {
    let ask = agent.ask(shell("make")).await;
    slack.send_on(socket, slack.until_posted(&ask).await.press(ALICE, "Approve")).await;
    slack.until_shown(&ask, "Approved by alice.").await;
}

fn disconnect(reason: &str) -> SocketCommand {
    SocketCommand::Send(
        json!({"type": "disconnect", "reason": reason, "debug_info": {"host": "mock"}}).to_string(),
    )
}

#[tokio::test]
async fn a_socket_that_ends_is_replaced_and_no_secret_is_logged() {
    let (slack, mut app, agent, _) = start_with(&[("ASKD_LOG", "trace,sqlx=off")]).await;
    let endings = [
        disconnect("refresh_requested"),
        disconnect("link_disabled"),
        SocketCommand::Drop,
        SocketCommand::Send("x".repeat(2 << 20)),
    ];
    for (socket, ending) in endings.into_iter().enumerate() {
        slack.command(socket, ending).await;
        approve_on(socket + 1, &slack, &agent).await;
    }

    let output = app.terminate().await;
    assert!(output.status.success() && output.stderr.contains("Socket Mode has been turned off"));
    let stored = app.db.dump().await;
    for secret in [APP_TOKEN, BOT_TOKEN, TICKET] {
        assert!(
            [&output.stdout, &output.stderr, &stored].iter().all(|text| !text.contains(secret)),
            "{secret}"
        );
    }
}

#[tokio::test]
async fn a_socket_is_still_heard_after_its_warning_and_after_a_frame_that_is_not_json() {
    let (slack, _app, agent, _) = start().await;
    let ask = agent.ask(shell("make")).await;
    let message = slack.until_posted(&ask).await;
    slack.command(0, SocketCommand::Send("not JSON".into())).await;
    slack.command(0, disconnect("warning")).await;
    slack.send_on(0, message.press(ALICE, "Approve")).await;
    slack.until_shown(&ask, "Approved by alice.").await;
    approve_on(1, &slack, &agent).await;
}

#[tokio::test]
async fn a_socket_that_has_gone_silent_is_replaced_and_one_that_answers_pings_is_kept() {
    let (slack, app, ..) = start_with(&[("ASKD_HEARTBEAT_SECONDS", "1")]).await;
    slack.command(0, SocketCommand::StopReading).await;
    slack.until_sockets(2).await;
    eventually("the log says why", async || app.process.stderr().contains("gone silent")).await;
    eventually("one socket is pinged again", async || slack.state().most_pings >= 2).await;
}

#[tokio::test]
async fn calls_and_sockets_go_over_tls_and_only_with_a_trusted_certificate() {
    let (trusted, stranger) = (self_signed_authority(), self_signed_authority());
    let authority = Sandbox::file(trusted.pem());
    let trusting = [("SSL_CERT_FILE", authority.as_str())];

    let slack = Slack::start_with_tls([Some(&*trusted), Some(&*trusted)]).await;
    let app = slack.askd(&trusting).await;
    app.operator("alice").await;
    approve_on(0, &slack, &app.agent("bot").await).await;

    let slack = Slack::start_with_tls([Some(&*trusted), Some(&*stranger)]).await;
    let app = slack.askd(&trusting).await;
    eventually("the log says why", async || app.process.stderr().contains("invalid peer certificate")).await;
    assert!(slack.calls("apps.connections.open") > 0 && slack.state().sockets.is_empty());
    assert!(!app.process.stderr().contains(TICKET));
}

#[tokio::test]
async fn a_web_api_without_tls_can_give_a_socket_with_it() {
    let trusted = self_signed_authority();
    let (slack, authority) =
        (Slack::start_with_tls([None, Some(&*trusted)]).await, Sandbox::file(trusted.pem()));
    let app = slack.askd(&[("SSL_CERT_FILE", authority.as_str())]).await;
    app.operator("alice").await;
    approve_on(0, &slack, &app.agent("bot").await).await;
}

#[tokio::test]
async fn too_many_sockets_is_logged_with_its_cause_and_askd_connects_again() {
    let (slack, app, agent, _) = start().await;
    slack.command(0, disconnect("too_many_websockets")).await;
    eventually("the log says why", async || app.process.stderr().contains("an app can have ten sockets"))
        .await;
    approve_on(1, &slack, &agent).await;
}
