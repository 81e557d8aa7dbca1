//! Keeps calls within Slack's rate limits, which it counts for each method separately.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::Slack;
use super::error::Error;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Post,
    Update,
    /// A message that only one person sees.
    Ephemeral,
}

/// Makes the calls of one method, with a pause after each.
pub(super) struct Pacer<'a> {
    slack: &'a Slack,
    name: &'static str,
    interval: Duration,
    next_call: Option<Instant>,
}

impl<'a> Pacer<'a> {
    pub(super) fn new(slack: &'a Slack, method: Method) -> Self {
        let (name, calls_a_minute) = match method {
            Method::Post => ("chat.postMessage", 60),
            Method::Update => ("chat.update", 50),
            Method::Ephemeral => ("chat.postEphemeral", 100),
        };
        Self { slack, name, interval: slack.config.post_interval * 60 / calls_a_minute, next_call: None }
    }

    pub(super) async fn call(&mut self, arguments: &Value) -> Result<Value, Error> {
        self.wait().await;
        let reply = self.slack.api.call(self.name, arguments).await;
        self.next_call = Some(Instant::now() + self.interval);
        reply
    }

    /// Returns when the next call may be made.
    pub(super) async fn wait(&self) {
        if let Some(next_call) = self.next_call {
            sleep_until(next_call).await;
        }
    }
}
