//! What the host reads: a decision.

use std::io::Write as _;

use askd_core::json::Json;
use askd_core::present::visible;

use super::{Event, Host};
use crate::gate::{log, refusal_for_model};

const EDITED: &str = "A person who approved this call edited it first. Its input is now";

pub(super) enum Decision {
    /// Without an `input`, the call runs with its original input.
    Allow {
        input: Option<Json<'static>>,
        by: String,
        edited: bool,
    },
    Deny(String),
    /// The call has been decided elsewhere, or has run already.
    Nothing,
}

impl Decision {
    /// Returns whether the host was given the decision. Without an `event` the format is a guess.
    pub(super) fn print(&self, host: Host, event: Option<Event>) -> bool {
        if let Self::Deny(why) = self {
            log(why);
        }
        let output = match (host, event.unwrap_or(Event::PreToolUse), self) {
            (.., Self::Nothing) | (Host::Codex, Event::PreToolUse, Self::Allow { input: None, .. }) => {
                return true;
            }
            (Host::Gemini, ..) => self.for_gemini(),
            (_, event, _) => Json::object([("hookSpecificOutput", self.for_event(event))]),
        };
        writeln!(std::io::stdout(), "{}", output.to_text().as_str()).is_ok() && event.is_some()
    }

    fn for_gemini(&self) -> Json<'_> {
        let mut members =
            vec![("decision", Json::string(if matches!(self, Self::Deny(_)) { "deny" } else { "allow" }))];
        match self {
            Self::Deny(why) => members.push(("reason", Json::string(refusal_for_model(why)))),
            Self::Allow { input: Some(input), .. } => {
                let edit = [("hookEventName", Json::string("BeforeTool")), ("tool_input", input.clone())];
                members.push(("hookSpecificOutput", Json::object(edit)));
            }
            _ => {}
        }
        Json::object(members)
    }

    /// Claude Code's format, which Codex and the plugin for OpenCode read too.
    fn for_event(&self, event: Event) -> Json<'_> {
        let mut members = vec![("hookEventName", Json::string(format!("{event:?}")))];
        match (event, self) {
            (Event::PreToolUse, Self::Allow { input, by, edited }) => {
                members.extend([
                    ("permissionDecision", Json::string("allow")),
                    (
                        "permissionDecisionReason",
                        Json::string(format!("Approved by {} in askd.", visible(by))),
                    ),
                ]);
                members.extend(input.clone().map(|input| ("updatedInput", input)));
                if let Some(input) = input.as_ref().filter(|_| *edited) {
                    members.push((
                        "additionalContext",
                        Json::string(format!("{EDITED} {}", input.to_text().as_str())),
                    ));
                }
            }
            (Event::PreToolUse, Self::Deny(why)) => members.extend([
                ("permissionDecision", Json::string("deny")),
                ("permissionDecisionReason", Json::string(refusal_for_model(why))),
            ]),
            (Event::PermissionRequest, Self::Allow { input, .. }) => {
                let mut decision = vec![("behavior", Json::string("allow"))];
                decision.extend(input.clone().map(|input| ("updatedInput", input)));
                members.push(("decision", Json::object(decision)));
            }
            (Event::PermissionRequest, Self::Deny(why)) => {
                let decision =
                    [("behavior", Json::string("deny")), ("message", Json::string(refusal_for_model(why)))];
                members.push(("decision", Json::object(decision)));
            }
            _ => {}
        }
        Json::object(members)
    }
}
