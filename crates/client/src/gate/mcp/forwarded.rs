//! The approved calls that the server has been sent, and what its messages mean for them.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use askd_core::json::{self, Json, NESTING_CEILING};
use askd_core::model::{Digest, OutcomeStatus};
use uuid::Uuid;

use super::message::{Call, Key, to_line};
use super::response::{Response, ended_task};
use crate::agent::Approval;

/// A server need not answer a cancelled call, so beyond this many the oldest is forgotten.
pub(super) const MAX_TRACKED_CALLS: usize = 1024;
/// How long a client has to supply the input that a server asked for.
const INPUT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub(super) struct Forwarded(VecDeque<Entry>);

struct Entry {
    ask: Uuid,
    stage: Stage,
    /// The digest of the tool and the arguments that the client sent.
    asked: Digest,
    edited: Option<Json<'static>>,
    /// The call's progress token, and how many notifications the gate sent with it.
    progress: Option<(Key, u32)>,
}

enum Stage {
    Running(Key),
    /// The server answered `input_required`. In protocol 2026-07-28 the client then repeats the call with the input,
    /// whereas earlier versions supplied it during the call. Each such answer lets one repeat through.
    NeedsInput {
        state: Option<Key>,
        since: Instant,
    },
    /// The call continues as a task, which may still send progress.
    Detached {
        task: Option<Key>,
    },
}

impl Forwarded {
    pub(super) fn running(&self, id: Key) -> Option<usize> {
        self.0.iter().position(|entry| matches!(entry.stage, Stage::Running(key) if key == id))
    }

    pub(super) fn add(&mut self, scope: Digest, call: &Call, approval: Approval, progress_sent: u32) {
        if self.0.len() == MAX_TRACKED_CALLS {
            self.0.pop_front();
        }
        self.0.push_back(Entry {
            ask: approval.id,
            stage: Stage::Running(call.key().within(scope)),
            asked: digest_of_call(call),
            edited: approval.edited.then(|| approval.arguments.to_json().into_owned()),
            progress: call.progress_token().map(|token| (Key::of(token).within(scope), progress_sent)),
        });
    }

    /// Returns the line for the server, if `call` repeats an approved one that is waiting for input.
    pub(super) fn resume(&mut self, scope: Digest, call: &Call) -> Option<Vec<u8>> {
        let (asked, echoed) = (digest_of_call(call), call.request_state().map(Key::of));
        let entry = self.0.iter_mut().find(|entry| {
            matches!(entry.stage, Stage::NeedsInput { state, since }
                if entry.asked == asked && state == echoed && since.elapsed() < INPUT_TIMEOUT)
        })?;
        entry.stage = Stage::Running(call.key().within(scope));
        Some(call.to_line(Some(entry.edited.as_ref().unwrap_or(&call.arguments))))
    }

    /// Returns the ask and its outcome, if `response` ends an approved call.
    pub(super) fn finish(&mut self, id: Key, response: &[u8]) -> Option<(Uuid, OutcomeStatus)> {
        let Some(index) = self.running(id) else { return self.finish_task(response) };
        self.0[index].stage = match Response::read(&String::from_utf8_lossy(response)) {
            Response::Ended(status) => return Some((self.0.remove(index)?.ask, status)),
            Response::NeedsInput(state) => Stage::NeedsInput { state, since: Instant::now() },
            Response::Detached(task) => Stage::Detached { task },
        };
        None
    }

    /// Returns the ask and its outcome, if `response` ends the task that an approved call became.
    fn finish_task(&mut self, response: &[u8]) -> Option<(Uuid, OutcomeStatus)> {
        let task_of = |entry: &Entry| if let Stage::Detached { task } = entry.stage { task } else { None };
        // If there is no task, the response need not be parsed.
        self.0.iter().find_map(task_of)?;
        let (task, status) = ended_task(&String::from_utf8_lossy(response))?;
        let index = self.0.iter().position(|entry| task_of(entry) == Some(task))?;
        Some((self.0.remove(index)?.ask, status))
    }

    /// Raises a server's progress above what the gate sent while the call was held, because it must only increase.
    pub(super) fn shift_progress(&self, scope: Digest, line: &[u8]) -> Option<Vec<u8>> {
        self.0.iter().find(|entry| entry.progress.is_some())?;
        let message = json::parse_bytes(line, NESTING_CEILING).ok()?;
        if message.get("method")?.as_str()? != "notifications/progress" {
            return None;
        }
        let token = Key::of(message.get("params")?.get("progressToken")?).within(scope);
        let (_, sent) = self.0.iter().rev().filter_map(|it| it.progress.as_ref()).find(|it| it.0 == token)?;
        let Json::Object(mut members) = message else { return None };
        let (_, Json::Object(params)) = members.iter_mut().find(|(key, _)| key == "params")? else {
            return None;
        };
        for (key, value) in params {
            if let ("progress" | "total", Json::Number(number), 1..) = (key.as_ref(), value, *sent) {
                let shifted = number.parse::<f64>().ok().filter(|it| it.is_finite())? + f64::from(*sent);
                *number = shifted.to_string().into();
            }
        }
        Some(to_line(&Json::Object(members)))
    }
}

fn digest_of_call(call: &Call) -> Digest {
    Digest::of_list([call.tool.as_bytes(), call.arguments.canonical().as_bytes()])
}
