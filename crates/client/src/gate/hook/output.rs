//! What the host reads: a decision, and the settings that install the hook.

use std::io::Write as _;
use std::process::ExitCode;

use askd_core::json::Json;
use askd_core::present::{shell_line, visible};

use super::{DEFAULT_TTL_SECONDS, Event, HOST_MARGIN_SECONDS};
use crate::gate::{log, refusal_for_model};

/// The host blocks the call on this exit code, whatever was printed.
const BLOCK: u8 = 2;
const EDITED: &str = "A person who approved this call edited it first. Its input is now";

pub(super) enum Decision {
    /// Without an `input`, the call runs with its original input.
    Allow {
        input: Option<Json<'static>>,
        by: String,
        edited: bool,
    },
    Deny(String),
}

impl Decision {
    /// Without an `event` the format is a guess, so the exit code blocks the call too.
    pub(super) fn print(self, event: Option<Event>) -> ExitCode {
        if let Self::Deny(why) = &self {
            log(why);
        }
        let output = Json::object([("hookSpecificOutput", self.to_json(event.unwrap_or(Event::PreToolUse)))]);
        let printed = writeln!(std::io::stdout(), "{}", output.to_text().as_str());
        if printed.is_ok() && event.is_some() { ExitCode::SUCCESS } else { ExitCode::from(BLOCK) }
    }

    fn to_json(&self, event: Event) -> Json<'_> {
        let mut members = vec![("hookEventName", Json::string(event.name()))];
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
        }
        Json::object(members)
    }
}

impl Event {
    fn name(self) -> &'static str {
        match self {
            Self::PermissionRequest => "PermissionRequest",
            Self::PreToolUse => "PreToolUse",
        }
    }
}

/// The host's settings for a hook that is run with `flags`.
pub fn settings(event: Event, flags: &[String], ttl_seconds: Option<u32>) -> String {
    let words = ["askd", "hook", "claude-code"].into_iter().chain(flags.iter().map(String::as_str));
    let hook = serde_json::json!({
        "type": "command",
        "command": shell_line(&words.collect::<Vec<_>>()),
        "timeout": ttl_seconds.unwrap_or(DEFAULT_TTL_SECONDS).saturating_add(HOST_MARGIN_SECONDS),
        "onFailure": "block",
    });
    format!("{:#}", serde_json::json!({"hooks": {event.name(): [{"matcher": "*", "hooks": [hook]}]}}))
}
