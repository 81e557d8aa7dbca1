//! `askd hook claude-code`, which decides one of a coding agent's tool calls with an ask.
//!
//! The host carries on if a hook fails, so nothing here returns an error. Every path prints a decision.

mod output;
mod project;
mod questions;
mod tool_call;

use std::io::Read as _;
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use askd_core::api::NewAsk;
use askd_core::json::{self, Json, NESTING_CEILING};
use askd_core::model::OutcomeStatus;
use futures_util::FutureExt as _;
use output::Decision;
pub use output::settings;
use serde::Deserialize;
use tokio::time::{Instant, sleep_until, timeout};
use tool_call::ToolCall;

use super::signals::Signals;
use super::{Config, describe, links, log};
use crate::agent::Refusal;

/// This plus [`HOST_MARGIN_SECONDS`] is the host's default timeout.
const DEFAULT_TTL_SECONDS: u32 = 540;
/// How much longer than the ask the host is told to wait.
const HOST_MARGIN_SECONDS: u32 = 60;
/// How much longer than the ask the hook waits, so that it is normally askd that says "expired".
const OWN_MARGIN: Duration = Duration::from_secs(5);
const INPUT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_INPUT_BYTES: u64 = 32 << 20;
const NOT_APPLIED: &str = "Not run: Claude Code cannot take this answer, so the call was denied.";

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum Event {
    /// Ask only about the calls for which Claude Code would prompt
    PermissionRequest,
    /// Ask about every call
    PreToolUse,
}

/// Reads an event from standard input, and prints the decision.
pub async fn answer(config: Result<Config>) -> ExitCode {
    let mut event = None;
    let decision = deny_on_failure(decide(config, &mut event)).await;
    decision.print(event)
}

/// Prints a denial, for a failure that happens before [`answer`] can run.
pub fn deny(error: &anyhow::Error) -> ExitCode {
    Decision::Deny(format!("{error:#}")).print(None)
}

/// The request for a recorded event, whose `cwd` is its project.
pub(crate) fn recorded_request(event: &Json<'_>) -> Result<NewAsk> {
    ToolCall::read(event).map(|(_, request)| links::check(request))
}

async fn deny_on_failure(deciding: impl Future<Output = Result<Decision>>) -> Decision {
    let result = AssertUnwindSafe(deciding).catch_unwind().await;
    let result = result.unwrap_or_else(|_| Err(anyhow!("the hook crashed")));
    result.unwrap_or_else(|error| Decision::Deny(format!("{error:#}")))
}

async fn decide(config: Result<Config>, event: &mut Option<Event>) -> Result<Decision> {
    let started = Instant::now();
    let mut signals = Signals::catch()?;
    let input = tokio::select! {
        input = read_input() => input?,
        received = signals.next() => bail!("the hook received {}", received.signal),
    };
    let event = *event.insert(read_event(&input)?);
    let config = config?;
    let input =
        json::parse_bytes(&input, NESTING_CEILING).context("the hook's input cannot be read exactly")?;
    text(&input, "session_id").context("the hook's input has no session_id")?;
    let (call, request) = ToolCall::read(&input)?;
    let request = project::bind(request, std::env::var_os("CLAUDE_PROJECT_DIR").as_deref());
    let request = config.apply(NewAsk { ttl_seconds: Some(DEFAULT_TTL_SECONDS), ..request });

    let ttl = Duration::from_secs(request.ttl_seconds.unwrap_or_default().into());
    let mut why = String::new();
    let give_up = async {
        why = tokio::select! {
            () = sleep_until(started + ttl + OWN_MARGIN) => "no answer came before the hook's deadline".into(),
            received = signals.next() => format!("the hook received {}", received.signal),
        };
    };
    let approval = match config.agent.ask_with(request, give_up, |notice| log(describe(&notice))).await {
        Ok(approval) => approval,
        Err(Refusal::GaveUp) => return Ok(Decision::Deny(why)),
        Err(refusal) => return Ok(Decision::Deny(refusal.to_string())),
    };
    let decision = call.allow(event, &approval);
    if decision.is_err()
        && let Err(error) = config.agent.report(approval.id, OutcomeStatus::Failed, Some(NOT_APPLIED)).await
    {
        log(format!("could not report the outcome: {error}"));
    }
    decision
}

async fn read_input() -> Result<Vec<u8>> {
    let reading = tokio::task::spawn_blocking(|| {
        let mut input = Vec::new();
        std::io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut input).map(|_| input)
    });
    let read = timeout(INPUT_TIMEOUT, reading).await.ok().context("the hook's input did not end")?;
    let input = read?.context("cannot read the hook's input")?;
    ensure!(input.len() as u64 <= MAX_INPUT_BYTES, "the hook's input is over {MAX_INPUT_BYTES} bytes");
    Ok(input)
}

/// The event is read on its own, so that a call that cannot be read is still denied in that event's format.
fn read_event(input: &[u8]) -> Result<Event> {
    #[derive(Deserialize)]
    struct Input {
        hook_event_name: Event,
    }

    let input: Input =
        serde_json::from_slice(input).context("the hook's input contains no event that it can answer")?;
    Ok(input.hook_event_name)
}

/// An object's member, if it is a string that is not empty.
fn text(object: &Json<'_>, name: &str) -> Option<String> {
    object.get(name)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_is_a_denial() {
        let decision = deny_on_failure(async { panic!("a bug") }).await;
        assert!(matches!(decision, Decision::Deny(why) if why == "the hook crashed"));
    }
}
