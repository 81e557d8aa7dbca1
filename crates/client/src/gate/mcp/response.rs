//! What a server's response says about a tool call.
//!
//! Only the members that matter are parsed. The rest may be JSON that askd's strict parser refuses, such as text
//! that was cut within a surrogate pair.

use std::collections::HashMap;

use askd_core::json::{self, Json};
use askd_core::model::ask::OutcomeStatus::{self, Failed, Succeeded};
use serde_json::value::RawValue;

use super::message::Key;

pub(super) enum Response {
    Ended(OutcomeStatus),
    /// The server needs input, and the client must send this state back with it.
    NeedsInput(Option<Key>),
    /// The call continues as the task with this id.
    Detached(Option<Key>),
}

impl Response {
    /// Reads the response to a `tools/call`.
    pub(super) fn read(line: &str) -> Self {
        let Some(result) = Object::parse(line).and_then(|message| message.object("result")) else {
            return Self::Ended(Failed);
        };
        let kind = result.scalar("resultType");
        match (kind.as_ref().and_then(Json::as_str).unwrap_or("complete"), result.object("task")) {
            ("input_required", _) => Self::NeedsInput(result.key("requestState")),
            (_, Some(task)) => Self::Detached(task.key("taskId")),
            ("complete", None) => Self::Ended(result.outcome()),
            _ => Self::Detached(result.key("taskId")),
        }
    }
}

/// A task's id and outcome, if `line` is a response that gives its final status or its result.
pub(super) fn ended_task(line: &str) -> Option<(Key, OutcomeStatus)> {
    let result = Object::parse(line)?.object("result")?;
    let Some(task) = result.key("taskId") else {
        let task = result.object("_meta")?.object("io.modelcontextprotocol/related-task")?.key("taskId")?;
        // Only a tool's result has `content`.
        return result.0.contains_key("content").then(|| (task, result.outcome()));
    };
    match result.scalar("status")?.as_str()? {
        "completed" => Some((task, result.object("result").map_or(Succeeded, |inner| inner.outcome()))),
        "failed" | "cancelled" => Some((task, Failed)),
        _ => None,
    }
}

/// A JSON object whose values have not been parsed.
struct Object<'a>(HashMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    fn object(&self, name: &str) -> Option<Self> {
        Self::parse(self.0.get(name).copied()?.get())
    }

    fn scalar(&self, name: &str) -> Option<Json<'a>> {
        json::parse(self.0.get(name).copied()?.get(), 0).ok()
    }

    fn key(&self, name: &str) -> Option<Key> {
        self.scalar(name).as_ref().map(Key::of)
    }

    /// Reads this object as a tool's result.
    fn outcome(&self) -> OutcomeStatus {
        if self.scalar("isError") == Some(Json::Bool(true)) { Failed } else { Succeeded }
    }
}
