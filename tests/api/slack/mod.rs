//! Slack, against a mock on this machine. Nothing here dials the real service.

mod connection;
mod failures;
mod masking;
mod messages;
pub mod mock;
mod pacing;
mod posting;
mod presses;
mod routing;
mod settings;
mod votes;

use askd_testkit::*;
use mock::{ALICE, BOB, CAROL, Slack};

/// The mock, an askd that uses it, an agent, and the operator `alice`.
async fn start() -> (Slack, TestApp, Client, Client) {
    start_with(&[]).await
}

async fn start_with(settings: &[(&str, &str)]) -> (Slack, TestApp, Client, Client) {
    let slack = Slack::start().await;
    let app = slack.askd(settings).await;
    let (agent, alice) = (app.agent("bot").await, app.operator("alice").await);
    (slack, app, agent, alice)
}

/// Waits until every ask so far has been posted or passed over, by waiting for one more ask's message.
async fn catch_up(slack: &Slack, agent: &Client) {
    slack.until_posted(&agent.ask(shell("true")).await).await;
}
