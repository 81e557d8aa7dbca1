//! Turning a tool call into an ask, and an approval into the tool's input.
//!
//! The host always runs what was consumed. That is either an input made from the approval, or the call's own input.

use anyhow::{Context as _, Result, bail, ensure};
use askd_core::api::NewAsk;
use askd_core::call::path;
use askd_core::json::{Json, Members};
use askd_core::model::Kind;
use askd_core::model::binding::{CALL, CWD, SESSION};

use super::host::{DIR, Host, TITLE, Translated};
use super::marker::{self, Marker};
use super::output::Decision;
use super::{Event, questions, text};
use crate::agent::Approval;

/// A longer description goes in the ask's detail, which has no limit.
const MAX_TITLE_CHARS: usize = 200;
/// Claude Code's argument for a command that leaves the sandbox. Codex prompts for the same reason.
pub(super) const NO_SANDBOX: &str = "dangerouslyDisableSandbox";
/// The binding's entry that names a subagent.
pub(super) const AGENT_TYPE: &str = "agent_type";

pub(super) struct ToolCall {
    host: Host,
    event: Event,
    /// The tool by the host's name.
    tool: String,
    dir: String,
    translated: Translated,
    form: Form,
}

enum Form {
    Plain,
    Plan { file: Option<String> },
    Questions(Vec<Json<'static>>),
}

impl ToolCall {
    pub(super) fn read(host: Host, event: Event, input: &Json<'_>) -> Result<(Self, NewAsk)> {
        let required = |name| text(input, name).with_context(|| format!("the hook's input has no {name}"));
        let tool = required("tool_name")?;
        let Some(tool_input @ Json::Object(_)) = input.get("tool_input") else {
            bail!("the hook's tool_input is not an object");
        };
        let translated = Translated::new(host, &tool, members(tool_input.clone().into_owned()))?;
        let mut arguments = translated.arguments.clone();
        if (host, event) == (Host::Codex, Event::PermissionRequest) && !tool.starts_with("mcp__") {
            arguments.retain(|(name, _)| name != NO_SANDBOX);
            arguments.push((NO_SANDBOX.into(), Json::Bool(true)));
        }
        let (form, mut request) = with_request(&translated.tool, Json::Object(arguments))?;
        let takes_edit = match (host, event) {
            (Host::Codex | Host::Opencode, Event::PermissionRequest) => false,
            (Host::Codex, _) => matches!(&*tool, "Bash" | "apply_patch"),
            _ => true,
        };
        request.editable.take_if(|_| !takes_edit);
        if let Some(title) = translated.aside(TITLE) {
            let is_short = title.chars().count() <= MAX_TITLE_CHARS;
            *(if is_short { &mut request.title } else { &mut request.detail }) = Some(title.to_owned());
        }

        let cwd = required("cwd")?;
        let dir = translated.aside(DIR).map_or(cwd.clone(), |dir| path::resolve(&cwd, dir));
        let entries = [
            (SESSION, text(input, "session_id")),
            (CALL, text(input, "tool_use_id")),
            // A command means something else in another directory, so a grant must not apply there.
            (CWD, Some(dir.clone())),
            (AGENT_TYPE, text(input, "agent_type")),
            // Any configuration can give an MCP server the name of a trusted one, and with it the same tool names.
            ("mcp_source", input.get("mcp_server").and_then(|server| text(server, "source"))),
        ];
        let entries = entries.into_iter().filter_map(|(key, value)| Some((key, value?)));
        let request = entries.fold(request, |request, (key, value)| request.bind(key, value));
        Ok((Self { host, event, tool, dir, translated, form }, request))
    }

    /// The decision for a consumed approval. An error says why the call must not run after all.
    pub(super) fn allow(self, approval: &Approval, marker: Option<&Marker>) -> Result<Decision> {
        let is_before = self.event == Event::PreToolUse;
        // Under this event the host would keep the plan that it has, and tell the model that it was approved.
        if is_before && approval.edited && matches!(self.form, Form::Plan { .. }) {
            let arguments = approval.arguments.to_json();
            let plan = text(&arguments, "plan").unwrap_or_else(|| arguments.canonical());
            bail!(
                "your plan is not approved, because {} edited it. Replace it with this one, and propose that:\n\n{plan}",
                approval.by
            );
        }
        let marker = marker.filter(|_| self.host == Host::Gemini && marker::TOOLS.contains(&&*self.tool));
        // If it gets an input, Claude Code's `PermissionRequest` checks the call again and may leave its prompt open.
        // The dialogs for a plan and for questions are the opposite, and close only if they get an input.
        let sends_input = approval.edited
            || marker.is_some()
            || (self.host == Host::ClaudeCode && (is_before || !matches!(self.form, Form::Plain)));
        let input = sends_input.then(|| self.input_to_run(approval, marker)).transpose()?;
        Ok(Decision::Allow { input, by: approval.by.clone(), edited: approval.edited })
    }

    fn input_to_run(self, approval: &Approval, marker: Option<&Marker>) -> Result<Json<'static>> {
        let mut input =
            self.translated.input(members(approval.arguments.to_json().into_owned()), approval.edited);
        marker.into_iter().for_each(|marker| marker.add_to(&mut input, &self.tool, &self.dir));
        match self.form {
            Form::Plan { file: Some(file) } => input.push(("planFilePath".into(), Json::string(file))),
            Form::Questions(asked) => {
                let answers = approval.answer.answers.as_deref().unwrap_or_default();
                return questions::to_input(&asked, answers).context("the answers cannot be read");
            }
            Form::Plain | Form::Plan { file: None } => {}
        }
        ensure!(
            self.host != Host::Codex || matches!(&input[..], [(name, Json::String(_))] if name == "command"),
            "{} edited it, and Codex can take an edit only of the command or the patch",
            approval.by
        );
        Ok(Json::Object(input))
    }
}

fn with_request(tool: &str, input: Json<'static>) -> Result<(Form, NewAsk)> {
    let editable =
        |arguments: Json<'_>| NewAsk { editable: Some(true), ..NewAsk::new(tool, arguments.to_text()) };
    Ok(match (tool, text(&input, "plan")) {
        ("ExitPlanMode", Some(plan)) => {
            let file = text(&input, "planFilePath");
            let request = editable(Json::object([("plan", Json::string(plan))]));
            let request = file.iter().fold(request, |request, file| request.bind("plan_file", file));
            (Form::Plan { file }, NewAsk { kind: Some(Kind::Plan), ..request })
        }
        ("ExitPlanMode", None) => (Form::Plan { file: None }, editable(input)),
        ("AskUserQuestion", _) => {
            let asked = input.get("questions").and_then(Json::as_array).unwrap_or_default().to_vec();
            let arguments = questions::to_arguments(&asked).context("the questions cannot be read")?;
            (
                Form::Questions(asked),
                NewAsk { kind: Some(Kind::Question), ..NewAsk::new(tool, arguments.to_text()) },
            )
        }
        _ => (Form::Plain, editable(input)),
    })
}

pub(super) fn members(object: Json<'_>) -> Members<'_> {
    if let Json::Object(members) = object { members } else { Vec::new() }
}
