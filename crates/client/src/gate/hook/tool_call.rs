//! Turning a tool call into an ask, and an approval into the tool's input.
//!
//! The host always runs what was consumed. That is either an input made from the approval, or the call's own input.
//! The approval covers all of that input except a description, which nothing executes.

use anyhow::{Context as _, Result, bail};
use askd_core::api::NewAsk;
use askd_core::json::{Json, Members};
use askd_core::model::Kind;
use askd_core::model::binding::{CALL, CWD, SESSION};

use super::output::Decision;
use super::{Event, questions, text};
use crate::agent::Approval;

/// A longer description goes in the ask's detail, which has no limit.
const MAX_TITLE_CHARS: usize = 200;

pub(super) enum ToolCall {
    /// The action's arguments are the whole input.
    Plain,
    /// The model rewrites a command's `description` each time, so no grant would match if it were an argument.
    Command {
        description: String,
    },
    Plan {
        file: Option<String>,
    },
    Questions(Vec<Json<'static>>),
}

impl ToolCall {
    pub(super) fn read(event: &Json<'_>) -> Result<(Self, NewAsk)> {
        let required = |name| text(event, name).with_context(|| format!("the hook's input has no {name}"));
        let tool = required("tool_name")?;
        let Some(input @ Json::Object(_)) = event.get("tool_input") else {
            bail!("the hook's tool_input is not an object");
        };
        let (call, request) = Self::with_request(&tool, input.clone().into_owned())?;

        let entries = [
            (SESSION, text(event, "session_id")),
            (CALL, text(event, "tool_use_id")),
            // A command means something else in another directory, so a grant must not apply there.
            (CWD, Some(required("cwd")?)),
            // Any configuration can give an MCP server the name of a trusted one, and with it the same tool names.
            ("mcp_source", event.get("mcp_server").and_then(|server| text(server, "source"))),
        ];
        let entries = entries.into_iter().filter_map(|(key, value)| Some((key, value?)));
        Ok((call, entries.fold(request, |request, (key, value)| request.bind(key, value))))
    }

    fn with_request(tool: &str, input: Json<'static>) -> Result<(Self, NewAsk)> {
        let editable =
            |arguments: Json<'_>| NewAsk { editable: Some(true), ..NewAsk::new(tool, arguments.to_text()) };
        Ok(match (tool, text(&input, "description"), text(&input, "plan")) {
            ("Bash", Some(description), _) => {
                let mut arguments = members(input);
                arguments.retain(|(key, _)| key != "description");
                let mut request = editable(Json::Object(arguments));
                let is_short = description.chars().count() <= MAX_TITLE_CHARS;
                *(if is_short { &mut request.title } else { &mut request.detail }) =
                    Some(description.clone());
                (Self::Command { description }, request)
            }
            ("ExitPlanMode", _, Some(plan)) => {
                let file = text(&input, "planFilePath");
                let request = editable(Json::object([("plan", Json::string(plan))]));
                let request = file.iter().fold(request, |request, file| request.bind("plan_file", file));
                (Self::Plan { file }, NewAsk { kind: Some(Kind::Plan), ..request })
            }
            ("ExitPlanMode", _, None) => (Self::Plan { file: None }, editable(input)),
            ("AskUserQuestion", ..) => {
                let asked = input.get("questions").and_then(Json::as_array).unwrap_or_default().to_vec();
                let arguments = questions::to_arguments(&asked).context("the questions cannot be read")?;
                (
                    Self::Questions(asked),
                    NewAsk { kind: Some(Kind::Question), ..NewAsk::new(tool, arguments.to_text()) },
                )
            }
            _ => (Self::Plain, editable(input)),
        })
    }

    /// The decision for a consumed approval. An error says why the call must not run after all.
    pub(super) fn allow(self, event: Event, approval: &Approval) -> Result<Decision> {
        // Under this event the host would keep the plan that it has, and tell the model that it was approved.
        if event == Event::PreToolUse && approval.edited && matches!(self, Self::Plan { .. }) {
            let arguments = approval.arguments.to_json();
            let plan = text(&arguments, "plan").unwrap_or_else(|| arguments.canonical());
            bail!(
                "your plan is not approved, because {} edited it. Replace it with this one, and propose that:\n\n{plan}",
                approval.by
            );
        }
        // If it gets an input, `PermissionRequest` checks the call again and may leave its prompt open. The dialogs
        // for a plan and for questions are the opposite, and close only if they get an input.
        let sends_input = event == Event::PreToolUse
            || approval.edited
            || matches!(self, Self::Plan { .. } | Self::Questions(_));
        let input = sends_input.then(|| self.input_to_run(approval)).transpose()?;
        Ok(Decision::Allow { input, by: approval.by.clone(), edited: approval.edited })
    }

    fn input_to_run(self, approval: &Approval) -> Result<Json<'static>> {
        let mut input = members(approval.arguments.to_json().into_owned());
        match self {
            // After an edit, the description would be of a different command.
            Self::Command { description } if !approval.edited => {
                input.push(("description".into(), Json::string(description)));
            }
            Self::Plan { file: Some(file) } => input.push(("planFilePath".into(), Json::string(file))),
            Self::Questions(asked) => {
                let answers = approval.answer.answers.as_deref().unwrap_or_default();
                return questions::to_input(&asked, answers).context("the answers cannot be read");
            }
            Self::Plain | Self::Command { .. } | Self::Plan { file: None } => {}
        }
        Ok(Json::Object(input))
    }
}

fn members(object: Json<'static>) -> Members<'static> {
    if let Json::Object(members) = object { members } else { Vec::new() }
}
