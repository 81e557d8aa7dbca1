//! A tool call as an ask, and an approval as the tool's input.
//!
//! The host runs what was consumed: either the call's own input, all of which is bound but for a label that nothing
//! executes, or an input that is made from the approval.

use anyhow::{Context as _, Result, bail};
use askd_core::json::NESTING_CEILING;
use askd_core::json::{self, Json, Members};
use askd_core::model::binding::{CALL, SESSION};
use askd_core::model::request::Kind;

use super::output::Decision;
use super::{Event, questions};
use crate::agent::{Approval, Request};

/// A longer label goes in the ask's detail, which has no limit.
const MAX_TITLE_CHARS: usize = 200;

pub(super) enum ToolCall {
    /// The action's arguments are the whole input.
    Plain,
    /// The model words a command's `description` anew each time, so no grant would match with it bound.
    Command {
        description: String,
    },
    Plan {
        file: Option<String>,
    },
    Questions(Vec<Json<'static>>),
}

impl ToolCall {
    pub(super) fn read(input: &[u8]) -> Result<(Self, Request)> {
        let event =
            json::parse_bytes(input, NESTING_CEILING).context("the hook's input cannot be read exactly")?;
        let required = |name| text(&event, name).with_context(|| format!("the hook's input has no {name}"));
        let tool = required("tool_name")?;
        let Some(input @ Json::Object(_)) = event.get("tool_input") else {
            bail!("the hook's input has no object as its tool_input");
        };
        let (call, mut request) = Self::shape(&tool, input.clone().into_owned())?;

        let entries = [
            (SESSION, Some(required("session_id")?)),
            (CALL, text(&event, "tool_use_id")),
            // A command means something else in another directory, so no grant reaches there.
            ("cwd", Some(required("cwd")?)),
            // Any configuration can give a server a trusted one's name, and so its tools' names.
            ("mcp_source", event.get("mcp_server").and_then(|server| text(server, "source"))),
        ];
        request.binding.extend(entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
        Ok((call, request))
    }

    fn shape(tool: &str, input: Json<'static>) -> Result<(Self, Request)> {
        let editable = |arguments| Request { editable: true, ..Request::new(tool, arguments) };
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
                let binding = file.iter().map(|file| ("plan_file".into(), file.clone())).collect();
                let request = editable(Json::object([("plan", Json::string(plan))]));
                (Self::Plan { file }, Request { kind: Kind::Plan, binding, ..request })
            }
            ("ExitPlanMode", _, None) => (Self::Plan { file: None }, editable(input)),
            ("AskUserQuestion", ..) => {
                let asked = input.get("questions").and_then(Json::as_array).unwrap_or_default().to_vec();
                let arguments = questions::to_arguments(&asked).context("the questions cannot be read")?;
                (Self::Questions(asked), Request { kind: Kind::Question, ..Request::new(tool, arguments) })
            }
            _ => (Self::Plain, editable(input)),
        })
    }

    /// The decision for a consumed approval. An error says why the call must not run after all.
    pub(super) fn allow(self, event: Event, approval: &Approval) -> Result<Decision> {
        // Under this event the host would keep the plan that it has, and tell the model that it was approved.
        if event == Event::PreToolUse && approval.edited && matches!(self, Self::Plan { .. }) {
            let plan = text(&approval.arguments, "plan").unwrap_or_else(|| approval.arguments.canonical());
            bail!(
                "your plan is not approved, because {} edited it. Replace it with this one, and propose that:\n\n{plan}",
                approval.by
            );
        }
        // Given an input, `PermissionRequest` checks the call again, and may leave its prompt open. The dialogs for
        // a plan and for questions are the reverse: only an input closes them.
        let sends_input = event == Event::PreToolUse
            || approval.edited
            || matches!(self, Self::Plan { .. } | Self::Questions(_));
        let input = sends_input.then(|| self.input_to_run(approval)).transpose()?;
        Ok(Decision::Allow { input, by: approval.by.clone(), edited: approval.edited })
    }

    fn input_to_run(self, approval: &Approval) -> Result<Json<'static>> {
        let mut input = members(approval.arguments.clone());
        match self {
            // After an edit it would describe some other command.
            Self::Command { description } if !approval.edited => {
                input.push(("description".into(), Json::string(description)));
            }
            Self::Plan { file: Some(file) } => input.push(("planFilePath".into(), Json::string(file))),
            Self::Questions(asked) => {
                return questions::to_input(&asked, &approval.answer).context("the answers cannot be read");
            }
            Self::Plain | Self::Command { .. } | Self::Plan { file: None } => {}
        }
        Ok(Json::Object(input))
    }
}

/// A member that is a string, and not an empty one.
pub(super) fn text(object: &Json<'_>, name: &str) -> Option<String> {
    object.get(name)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn members(object: Json<'static>) -> Members<'static> {
    if let Json::Object(members) = object { members } else { Vec::new() }
}
