//! Examples of responses. They are written by the code that writes real ones, so they keep the same shape.

use std::sync::Arc;

use askd_core::api::{self, Code, Problem, Resolved};
use askd_core::json::{self, Json};
use askd_core::model::fields::Invalid;
use askd_core::model::{
    Action, Answer, Ask, AskId, Binding, Cause, Decision, Effect, FullAsk, Refusal, Remarks, Request, Right,
    State, Text, Timestamp, Via, Vote,
};
use askd_core::public_url::PublicUrl;
use serde_json::Value;
use time::macros::datetime;
use uuid::uuid;

fn shown(view: &impl serde::Serialize) -> Value {
    serde_json::from_slice(&json::to_bytes(view)).expect("a view is JSON")
}

fn shell(command: &str) -> Action<'_> {
    let arguments = Json::object([("command", Json::string(command))]);
    Action { name: "shell".into(), arguments, effect: Some(Effect::Execute) }
}

/// The ask that the example request creates, once it is in `state`. `edit` is a command that an operator has put in
/// place of the original.
fn ask_in(state: State, edit: Option<&str>) -> FullAsk {
    let (action, edit) = (shell("rm -rf build"), edit.map(shell));
    let entries = [("user", "u-7"), ("session", "s-81"), ("call", "call_4")];
    let binding: Binding = entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    let now = Timestamp::from(datetime!(2026-03-01 09:30 UTC));
    let answer = Answer {
        decision: if state == State::Denied { Decision::Deny } else { Decision::Approve },
        by: "ops".into(),
        via: Via::Operator,
        at: now.plus_seconds(40),
        remarks: Remarks {
            reason: (state == State::Denied).then(|| "Clean only the cache.".into()),
            ..Remarks::default()
        },
        edited_digest: edit.as_ref().map(|edit| edit.canonical().digest(&binding)),
        grant_id: None,
    };
    let request = Request { editable: edit.is_some(), ..Request::new("builder", &action, binding) };
    let answer = (!matches!(state, State::Pending | State::Expired)).then_some(answer);
    let ask = Ask {
        state,
        votes: answer.iter().filter_map(Vote::deciding).collect(),
        answer,
        ended_at: (!state.is_live()).then(|| now.plus_seconds(41)),
        cause: (state == State::Expired).then_some(Cause::Cancelled),
        ..Ask::pending(AskId(uuid!("0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11")), 7, Arc::new(request), now)
    };
    let text = Text {
        arguments: action.arguments.to_text(),
        title: Some("Delete the build folder".into()),
        detail: None,
        metadata: Json::object([]).to_text(),
        edited_arguments: edit.map(|edit| edit.arguments.to_text()),
    };
    FullAsk { as_of: ask.created_at, ask, text: Arc::new(text) }
}

/// Renders an ask with a fixed public URL, so that the document is the same wherever it is served.
fn view(full: &FullAsk) -> api::Ask {
    api::Ask::new(full, &PublicUrl::parse("https://askd.example.com").expect("this is an origin"))
}

pub(in crate::http) fn ask(state: State) -> Value {
    shown(&view(&ask_in(state, None)))
}

pub(super) fn pending() -> String {
    json::to_string(&view(&ask_in(State::Pending, None)))
}

pub(super) fn resolved() -> String {
    json::to_string(&Resolved::new(&ask_in(State::Approved, None), State::Approved))
}

pub(super) fn problem(code: Code) -> Value {
    let about = |refusal: Refusal, full: FullAsk| {
        shown(&Problem { ask: Some(Box::new(view(&full))), ..refusal.into() })
    };
    let problem: Problem = match code {
        Code::IdConflict => return about(Refusal::IdConflict, ask_in(State::Pending, None)),
        Code::AlreadyDecided => return about(Refusal::AlreadyDecided, ask_in(State::Approved, None)),
        Code::StillPending => return about(Refusal::StillPending, ask_in(State::Pending, None)),
        Code::Denied => return about(Refusal::Denied, ask_in(State::Denied, None)),
        Code::Expired => return about(Refusal::Expired, ask_in(State::Expired, None)),
        Code::AlreadyConsumed => return about(Refusal::AlreadyConsumed, ask_in(State::Consumed, None)),
        Code::DigestMismatch => return about(Refusal::DigestMismatch, ask_in(State::Approved, None)),
        Code::DeniedByPolicy => {
            let reason = "The policy's rule \"no-root\" denies this action.".into();
            return about(Refusal::DeniedByPolicy(reason), ask_in(State::Pending, None));
        }
        Code::ActionEdited => {
            return about(Refusal::ActionEdited, ask_in(State::Approved, Some("rm -rf build/cache")));
        }
        Code::InvalidJson => match json::parse(r#"{"qty": 1, "qty": -1}"#, 1) {
            Err(duplicate) => duplicate.into(),
            Ok(_) => unreachable!("the parser refuses a repeated key"),
        },
        Code::UnknownField => Invalid::unknown("/action/args", &["name", "arguments", "effect"]).into(),
        Code::InvalidField => Invalid::at("/action/name", "is required").into(),
        Code::Unauthenticated => Refusal::NoAccess.into(),
        Code::Forbidden => Refusal::Forbidden(Right::Answer).into(),
        Code::Suspended => Refusal::Suspended.into(),
        Code::NotFound => Refusal::NotFound.into(),
        Code::TooMany => Refusal::TooManyPending(10_000).into(),
        Code::Unavailable => Problem::database_unavailable(),
        Code::MethodNotAllowed => Problem::new(code, "This route does not take that method."),
        Code::Timeout => Problem::new(code, "The body took longer than the limit of 30 s."),
        Code::Conflict => Problem::new(code, "That does not fit what is recorded."),
        Code::TooLarge => Problem::new(code, "The body is over the limit of 4194304 bytes."),
        Code::Internal => Problem::new(code, "askd failed. Its log has the cause."),
    };
    shown(&problem)
}
