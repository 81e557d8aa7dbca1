//! Finds the asks that were made for a tool call, and records how the call ended. The hook keeps no state of its own.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read as _, Seek as _, SeekFrom};

use anyhow::Result;
use askd_core::api::{Ask, NewAsk};
use askd_core::json::{Json, JsonText};
use askd_core::model::binding::{CALL, CWD, SESSION};
use askd_core::model::{Filter, Order, OutcomeStatus, State, Term};
use serde_json::Value;

use super::tool_call::{AGENT_TYPE, NO_SANDBOX, members};
use super::{Event, Host, text};
use crate::agent::Agent;

/// How many of a session's latest asks for one tool are searched.
const RECENT_ASKS: u32 = 25;
const REWRITTEN: &str = "A different command ran, because another hook changed it after the approval.";
const TRANSCRIPT_TAIL_BYTES: u64 = 4 << 20;

/// The session's latest asks for the tool of `request` that have no outcome, newest first.
pub(super) async fn recent_asks(agent: &Agent, request: &NewAsk) -> Result<Vec<Ask>> {
    let session = request.binding.as_ref().and_then(|binding| binding.get(SESSION)).unwrap_or_default();
    let terms = [Term::Action(request.action.name.clone()), Term::Binding(SESSION.into(), session.into())];
    let list = agent.client.asks(&Filter::default().and(terms), None, Order::Newest);
    Ok(list
        .page(None, RECENT_ASKS)
        .send()
        .await?
        .items
        .into_iter()
        .filter(|ask| ask.outcome.is_none())
        .collect())
}

/// Whether an ask has the request's arguments, folder and subagent.
pub(super) fn is_about(ask: &Ask, request: &NewAsk) -> bool {
    let canonical = |arguments: Json<'_>| {
        Json::Object(members(arguments).into_iter().filter(|(name, _)| name != NO_SANDBOX).collect())
            .canonical()
    };
    let (Some(arguments), Some(binding)) = (&request.action.arguments, &request.binding) else {
        return false;
    };
    canonical(arguments.to_json()) == canonical(ask.current().0.to_json())
        && [CWD, AGENT_TYPE].iter().all(|key| ask.binding.get(key) == binding.get(key))
}

/// Reports the outcome of a call that has run. If someone let it run at the keyboard, its ask is withdrawn.
pub(super) async fn finish(
    agent: &Agent,
    host: Host,
    event: Event,
    input: &Json<'_>,
    request: &NewAsk,
) -> Result<()> {
    let asks = recent_asks(agent, request).await?;
    let call = text(input, "tool_use_id");
    let by_id = asks.iter().find(|ask| ask.binding.get(CALL) == call.as_deref());
    // An ask is bound to its own id if the host did not identify the call.
    let is_same = |ask: &&Ask| {
        // Claude Code reports the folder that a command has moved to.
        let moved = (host == Host::ClaudeCode).then(|| ask.binding.get(CWD)).flatten();
        let request =
            moved.map(|dir| request.clone().bind(CWD, dir)).map_or(Cow::Borrowed(request), Cow::Owned);
        ask.binding.get(CALL) == Some(&ask.id.to_string()) && is_about(ask, &request)
    };
    let by_arguments = |states: &[State]| asks.iter().filter(is_same).find(|ask| states.contains(&ask.state));
    let raced = by_arguments(&[State::Pending, State::Approved]).filter(|_| host != Host::Gemini);
    if let Some(ask) = raced {
        agent.client.cancel(ask.id).send().await?;
    }
    let consumed = [by_id, by_arguments(&[State::Consumed]).filter(|_| raced.is_none())];
    for ask in consumed.into_iter().flatten().filter(|ask| ask.state == State::Consumed) {
        let command = |arguments: Option<&JsonText>| text(&arguments?.to_json(), "command");
        let (status, note) = match has_failed(host, event, input) {
            _ if command(Some(ask.current().0)) != command(request.action.arguments.as_ref()) => {
                (OutcomeStatus::Failed, Some(REWRITTEN))
            }
            Some(true) => (OutcomeStatus::Failed, None),
            Some(false) => (OutcomeStatus::Succeeded, None),
            None => continue,
        };
        agent.report(ask.id, status, note).await?;
    }
    Ok(())
}

/// Returns `None` if the host does not say.
fn has_failed(host: Host, event: Event, input: &Json<'_>) -> Option<bool> {
    let (tool, response) = (text(input, "tool_name")?, input.get("tool_response").unwrap_or(&Json::Null));
    Some(match (host, &*tool) {
        (Host::Codex, "Bash") => codex_exit_code(input)? != 0,
        (Host::Codex, "apply_patch") => !response.as_str()?.starts_with("Exit code: 0"),
        (Host::Codex, _) => response.get("isError") == Some(&Json::Bool(true)),
        (Host::Gemini, _) if response.get("error").is_some_and(|error| *error != Json::Null) => true,
        // Gemini adds these lines after the output of a command that did not exit with 0.
        (Host::Gemini, "run_shell_command") => {
            let output = text(response, "llmContent")?;
            output
                .lines()
                .rev()
                .take(4)
                .any(|line| line.starts_with("Exit Code: ") || line.starts_with("Signal: "))
        }
        _ => event == Event::PostToolUseFailure,
    })
}

/// Codex gives a hook only a command's output, but has written its exit code to the transcript.
fn codex_exit_code(input: &Json<'_>) -> Option<i64> {
    let (mut file, call) = (File::open(text(input, "transcript_path")?).ok()?, text(input, "tool_use_id")?);
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TRANSCRIPT_TAIL_BYTES))).ok()?;
    let mut tail = Vec::new();
    file.take(2 * TRANSCRIPT_TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let entries =
        tail.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    entries
        .filter_map(|mut entry| entry.pointer_mut("/payload/item").map(Value::take))
        .find(|item| item["id"] == call)?["exit_code"]
        .as_i64()
}
