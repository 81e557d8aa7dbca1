//! `askd hook AGENT`, which decides one of a coding agent's tool calls with an ask. The coding agent is called the host.
//!
//! A host carries on if a hook fails, so nothing here returns an error. Every path prints a decision.

mod after;
mod host;
mod listener;
mod marker;
mod output;
mod project;
mod protected;
mod questions;
mod tool_call;

use std::io::Read as _;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use askd_core::api::NewAsk;
use askd_core::json::{self, Json, NESTING_CEILING};
use askd_core::model::{Kind, OutcomeStatus, State, Via};
use futures_util::FutureExt as _;
pub use host::Host;
pub(crate) use host::config_home;
pub use marker::Marker;
use output::Decision;
use serde::Deserialize;
use tokio::time::{Instant, sleep_until, timeout};
use tool_call::ToolCall;
use uuid::Uuid;

use super::signals::Signals;
use super::{Config, describe, links, log, needs_person};
use crate::agent::{Agent, CLEANUP_TIMEOUT, Refusal};

pub(crate) const DEFAULT_TTL_SECONDS: u32 = 540;
/// How much longer than the ask the hook waits, so that it is normally askd that says "expired".
const OWN_MARGIN: Duration = Duration::from_secs(5);
const INPUT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_INPUT_BYTES: u64 = 32 << 20;
const NOT_APPLIED: &str = "Not run: the coding agent did not take this answer.";
/// Every host blocks the call on this exit code, whatever was printed.
const BLOCK: u8 = 2;

/// The events have Claude Code's names.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
enum Event {
    #[serde(alias = "BeforeTool")]
    PreToolUse,
    /// The host is about to prompt for a call.
    PermissionRequest,
    #[serde(alias = "AfterTool")]
    PostToolUse,
    PostToolUseFailure,
}

pub struct Hook {
    pub host: Host,
    /// Whether a call that the host prompts for has been through `PreToolUse` already.
    pub sees_every_call: bool,
    /// The files and folders of this installation, which only a person may let the agent touch.
    pub own_paths: Vec<PathBuf>,
    pub marker: Option<Marker>,
}

/// What has happened so far, which decides how a failure is reported.
#[derive(Default)]
struct Progress {
    event: Option<Event>,
    consumed: Option<(Agent, Uuid)>,
}

/// Prints a denial, for a failure that happens before [`Hook::answer`] can run.
pub fn deny(host: Host, error: &anyhow::Error) -> ExitCode {
    Decision::Deny(format!("{error:#}")).print(host, None);
    ExitCode::from(BLOCK)
}

/// The request for a recorded event of Claude Code, whose `cwd` is its project.
pub(crate) fn recorded_request(input: &Json<'_>) -> Result<NewAsk> {
    let (_, request) = ToolCall::read(Host::ClaudeCode, Event::PreToolUse, input)?;
    Ok(protected::check(links::check(request), &[]))
}

impl Hook {
    /// Reads an event from standard input, and prints the decision.
    pub async fn answer(&self, config: Result<Config>) -> ExitCode {
        let mut progress = Progress::default();
        let decision = match (deny_on_failure(self.decide(config, &mut progress)).await, progress.event) {
            (Decision::Deny(why), Some(Event::PostToolUse | Event::PostToolUseFailure)) => {
                log(format!("could not report the outcome: {why}"));
                Decision::Nothing
            }
            (decision, _) => decision,
        };
        let is_printed = decision.print(self.host, progress.event);
        if let Some((agent, id)) =
            progress.consumed.filter(|_| !is_printed || matches!(decision, Decision::Deny(_)))
            && let Err(error) = agent.report(id, OutcomeStatus::Failed, Some(NOT_APPLIED)).await
        {
            log(format!("could not report the outcome: {error}"));
        }
        if is_printed { ExitCode::SUCCESS } else { ExitCode::from(BLOCK) }
    }

    async fn decide(&self, config: Result<Config>, progress: &mut Progress) -> Result<Decision> {
        let started = Instant::now();
        let mut signals = Signals::catch()?;
        let input = tokio::select! {
            input = read_input() => input?,
            received = signals.next() => bail!("the hook received {}", received.signal),
        };
        let event = *progress.event.insert(read_event(&input)?);
        let config = config?;
        let input =
            json::parse_bytes(&input, NESTING_CEILING).context("the hook's input cannot be read exactly")?;
        let session = text(&input, "session_id").context("the hook's input has no session_id")?;
        let (call, request) = ToolCall::read(self.host, event, &input)?;
        let started_in = match self.host {
            Host::ClaudeCode => std::env::var_os("CLAUDE_PROJECT_DIR"),
            _ => Some(std::env::current_dir().context("the hook has no working directory")?.into()),
        };
        let request = project::bind(request, started_in.as_deref());
        let request = config.apply(NewAsk { ttl_seconds: Some(DEFAULT_TTL_SECONDS), ..request });
        if matches!(event, Event::PostToolUse | Event::PostToolUseFailure) {
            timeout(2 * CLEANUP_TIMEOUT, after::finish(&config.agent, self.host, event, &input, &request))
                .await??;
            return Ok(Decision::Nothing);
        }
        let mut request = protected::check(request, &self.own_paths);
        let leaves_sandbox = self.host == Host::Codex && !request.action.name.starts_with("mcp__");
        if event == Event::PermissionRequest && self.sees_every_call && !leaves_sandbox {
            // The host's own rules want a person for this call, and one may have approved it a moment ago.
            let asks = timeout(CLEANUP_TIMEOUT, after::recent_asks(&config.agent, &request)).await??;
            let own = asks.into_iter().find(|ask| after::is_about(ask, &request));
            let answer = own
                .filter(|ask| (ask.state, ask.kind) == (State::Consumed, Kind::Approval))
                .and_then(|ask| ask.answer);
            if let Some(answer) = answer.filter(|answer| answer.via != Via::Policy) {
                return Ok(Decision::Allow { input: None, by: answer.by, edited: false });
            }
            request = needs_person(request, "The coding agent's own settings want a person to approve this.");
        }

        let ttl = Duration::from_secs(request.ttl_seconds.unwrap_or_default().into());
        let has_prompt = (self.host, event) == (Host::ClaudeCode, Event::PermissionRequest);
        let mut instead = Decision::Nothing;
        let give_up = async {
            instead = tokio::select! {
                () = sleep_until(started + ttl + OWN_MARGIN) => Decision::Deny("no answer came before the hook's deadline".into()),
                received = signals.next() => Decision::Deny(format!("the hook received {}", received.signal)),
                () = listener::output_closed() => Decision::Deny("the coding agent stopped listening".into()),
                () = listener::prompt_closed(&session), if has_prompt => Decision::Nothing,
            };
        };
        match config.agent.ask_with(request, give_up, |notice| log(describe(&notice))).await {
            Ok(approval) => {
                progress.consumed = Some((config.agent, approval.id));
                call.allow(&approval, self.marker.as_ref())
            }
            Err(Refusal::GaveUp) => Ok(instead),
            Err(refusal) => Ok(Decision::Deny(refusal.to_string())),
        }
    }
}

async fn deny_on_failure(deciding: impl Future<Output = Result<Decision>>) -> Decision {
    let result = AssertUnwindSafe(deciding).catch_unwind().await;
    let result = result.unwrap_or_else(|_| Err(anyhow!("the hook crashed")));
    result.unwrap_or_else(|error| Decision::Deny(format!("{error:#}")))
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
