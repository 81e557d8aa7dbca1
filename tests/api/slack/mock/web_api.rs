//! The mock's Web API, written from Slack's references for each method.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use askd_testkit::*;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse as _, Response};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::sync::mpsc::UnboundedSender;

use super::limits;
use super::socket_mode::SocketCommand;

pub const APP_TOKEN: &str = "xapp-1-mock-app-secret";
pub const BOT_TOKEN: &str = "xoxb-mock-bot-secret";
pub const TEAM: &str = "T0TEAM";
pub const ENTERPRISE: &str = "E0ORG";
pub const CHANNEL: &str = "C0APPROVALS";
/// A second channel that the bot is in.
pub const FINANCE_CHANNEL: &str = "C0FINANCE";
pub const TICKET: &str = "mock-ticket";

pub type Shared = Arc<Mutex<MockState>>;

/// The mock's state. A test reads it, and changes it to inject failures.
#[derive(Default)]
pub struct MockState {
    pub socket_origin: String,
    /// The arguments of each message, as last updated.
    pub messages: Vec<Value>,
    pub ephemeral: Vec<Value>,
    /// The methods that were called, and when, in order.
    pub calls: Vec<(String, Instant)>,
    /// Each socket ticket can be used once.
    pub tickets: Vec<String>,
    pub sockets: Vec<UnboundedSender<SocketCommand>>,
    pub acknowledged: Vec<String>,
    /// The most pings that one socket has received.
    pub most_pings: usize,
    /// The bot's only channel, if that is no longer [`CHANNEL`].
    pub moved_to: Option<&'static str>,
    /// Every call gets a 503.
    pub is_down: bool,
    /// The next `chat.` calls get these error codes.
    pub errors: VecDeque<&'static str>,
    /// Every `chat.` call whose arguments hold this text gets this error code.
    pub fails_on: Option<(String, &'static str)>,
    /// The next post is made, and its reply is held back until this is notified.
    pub holds_next_post: Option<Arc<Notify>>,
    /// The next call of this method gets a 429 with this `Retry-After`.
    pub limit_next: Option<(&'static str, u64)>,
    pub limited_until: HashMap<String, Instant>,
    /// Calls that came before a `Retry-After` was over.
    pub too_early: usize,
}

pub async fn call(
    State(state): State<Shared>,
    Path(method): Path<String>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let hold = state.lock().holds_next_post.take_if(|_| method == "chat.postMessage");
    let response = respond(&mut state.lock(), &method, &headers, &body);
    if let Some(release) = hold {
        release.notified().await;
    }
    response
}

fn respond(state: &mut MockState, method: &str, headers: &HeaderMap, body: &str) -> Response {
    state.calls.push((method.to_owned(), Instant::now()));
    if state.is_down {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    state.too_early +=
        usize::from(state.limited_until.get(method).is_some_and(|until| Instant::now() < *until));
    if let Some((_, seconds)) = state.limit_next.take_if(|(limited, _)| *limited == method) {
        state.limited_until.insert(method.to_owned(), Instant::now() + Duration::from_secs(seconds));
        let body = json!({"ok": false, "error": "ratelimited"}).to_string();
        return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", seconds.to_string())], body).into_response();
    }
    let reply = match state.answer(method, headers, body) {
        Ok(reply) => reply.plus(json!({"ok": true})),
        Err(code) => json!({"ok": false, "error": code}),
    };
    ([("content-type", "application/json; charset=utf-8")], reply.to_string()).into_response()
}

impl MockState {
    fn answer(&mut self, method: &str, headers: &HeaderMap, body: &str) -> Result<Value, &'static str> {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let token = header("authorization").and_then(|it| it.strip_prefix("Bearer ")).ok_or("not_authed")?;
        if ![APP_TOKEN, BOT_TOKEN].contains(&token) {
            return Err("invalid_auth");
        }
        if (token == APP_TOKEN) != (method == "apps.connections.open") {
            return Err("not_allowed_token_type");
        }
        header("content-type")
            .filter(|kind| kind.starts_with("application/json"))
            .ok_or("invalid_post_type")?;
        let arguments: Value = serde_json::from_str(body).map_err(|_| "invalid_json")?;
        match method {
            "auth.test" => Ok(
                json!({"team": "Stand-in", "team_id": TEAM, "enterprise_id": ENTERPRISE, "user_id": "U0BOT", "bot_id": "B0BOT"}),
            ),
            "apps.connections.open" => {
                let path = format!("/link/?ticket={TICKET}-{}&app_id=A0APP", new_id());
                self.tickets.push(path.clone());
                Ok(json!({"url": format!("{}{path}", self.socket_origin)}))
            }
            _ => self.chat(method, arguments),
        }
    }

    fn chat(&mut self, method: &str, arguments: Value) -> Result<Value, &'static str> {
        self.errors.pop_front().map_or(Ok(()), Err)?;
        if let Some((text, code)) = &self.fails_on
            && arguments.to_string().contains(text)
        {
            return Err(*code);
        }
        if method != "chat.postEphemeral"
            && ![self.moved_to.unwrap_or(CHANNEL), FINANCE_CHANNEL].contains(&arguments["channel"].text())
        {
            return Err("channel_not_found");
        }
        limits::check(&arguments)?;
        let ts = format!("1700000000.{:06}", self.calls.len());
        match method {
            "chat.postMessage" => {
                self.messages.push(arguments.plus(json!({"ts": ts})));
                Ok(json!({"channel": arguments["channel"], "ts": ts}))
            }
            "chat.update" => {
                let found = self.messages.iter_mut().find(|message| message["ts"] == arguments["ts"]);
                let message = found.ok_or("message_not_found")?;
                *message = message.plus(arguments);
                Ok(json!({"channel": message["channel"], "ts": message["ts"]}))
            }
            "chat.postEphemeral" if arguments["user"].is_string() => {
                self.ephemeral.push(arguments);
                Ok(json!({"message_ts": ts}))
            }
            "chat.postEphemeral" => Err("user_not_in_channel"),
            _ => Err("unknown_method"),
        }
    }
}
