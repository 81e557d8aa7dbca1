//! A mock Slack on this machine, and what its users can see and do.

mod limits;
pub mod socket_mode;
pub mod web_api;

use askd_testkit::*;
use axum::Router;
use axum::routing::post;
use parking_lot::MutexGuard;
use rcgen::{Issuer, KeyPair};
use socket_mode::SocketCommand;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use web_api::{APP_TOKEN, BOT_TOKEN, CHANNEL, MockState, Shared, TEAM};

pub const ALICE: &str = "U0ALICE";
pub const BOB: &str = "U0BOB";
pub const CAROL: &str = "W0CAROL";

pub struct Slack {
    api_url: String,
    state: Shared,
    _servers: JoinSet<()>,
}

/// A message as it was at one moment.
#[derive(Clone, Debug)]
pub struct Message(pub Value);

impl Message {
    /// The elements of every paragraph.
    pub fn elements(&self) -> impl Iterator<Item = &Value> {
        self.blocks("rich_text").flat_map(|paragraph| paragraph["elements"].list())
    }

    fn blocks(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        let blocks = self.0["blocks"].list().iter().filter(move |block| block["type"] == kind);
        blocks.flat_map(|block| block["elements"].list())
    }

    /// What a person reads, a paragraph to a line.
    pub fn text(&self) -> String {
        let line = |paragraph: &Value| {
            paragraph["elements"].list().iter().filter_map(|it| it["text"].as_str()).collect::<String>()
                + "\n"
        };
        self.blocks("rich_text").map(line).collect()
    }

    pub fn buttons(&self) -> Vec<&str> {
        self.blocks("actions").map(|button| button["text"]["text"].text()).collect()
    }

    pub fn is_about(&self, ask: &Ask) -> bool {
        self.elements().any(|element| element["url"] == ask["url"])
    }

    /// The `block_actions` payload for a press of one of its buttons.
    pub fn press(&self, user: &str, label: &str) -> Value {
        let button = self.blocks("actions").find(|button| button["text"]["text"] == label);
        let button = button.unwrap_or_else(|| panic!("no {label} button in {self:?}"));
        json!({
            "type": "block_actions",
            "api_app_id": "A0APP",
            "team": {"id": TEAM, "domain": "mock"},
            "user": {"id": user, "username": "someone", "team_id": TEAM},
            "channel": {"id": CHANNEL, "name": "approvals"},
            "container": {"type": "message", "message_ts": self.0["ts"], "channel_id": CHANNEL, "is_ephemeral": false},
            "message": self.0,
            "trigger_id": "1.2.3",
            "response_url": format!("http://127.0.0.1:9/actions/{}", web_api::TICKET),
            "actions": [button.plus(json!({"block_id": "b1", "action_ts": "1700000001.000001"}))],
        })
    }
}

impl Slack {
    pub async fn start() -> Self {
        Self::start_with_tls([None, None]).await
    }

    /// Starts it with certificates from these authorities, for the Web API and for the sockets.
    pub async fn start_with_tls([of_web, of_sockets]: [Option<&Issuer<'_, KeyPair>>; 2]) -> Self {
        let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (web, sockets, state) = (bind().await, bind().await, Shared::default());
        let (web_at, sockets_at) = (web.local_addr().unwrap(), sockets.local_addr().unwrap());
        let mut servers = JoinSet::new();
        let api_url = match of_web {
            None => format!("http://{web_at}/api"),
            Some(authority) => format!("https://{}/api", tls_proxy(web_at, authority, &mut servers).await),
        };
        let socket_origin = match of_sockets {
            None => format!("ws://{sockets_at}"),
            Some(authority) => format!("wss://{}", tls_proxy(sockets_at, authority, &mut servers).await),
        };
        state.lock().socket_origin = socket_origin;
        let router = Router::new().route("/api/{method}", post(web_api::call)).with_state(state.clone());
        servers.spawn(async { axum::serve(web, router).await.unwrap() });
        servers.spawn(socket_mode::serve(sockets, state.clone()));
        Self { api_url, state, _servers: servers }
    }

    /// The settings that point askd at this mock.
    pub fn settings(&self) -> [(&str, &str); 5] {
        [
            ("ASKD_SLACK_API_URL", &self.api_url),
            ("ASKD_SLACK_APP_TOKEN", APP_TOKEN),
            ("ASKD_SLACK_BOT_TOKEN", BOT_TOKEN),
            ("ASKD_SLACK_CHANNEL", CHANNEL),
            ("ASKD_SLACK_USERS", "U0ALICE=alice, U0BOB=bob, W0CAROL=carol"),
        ]
    }

    /// Starts an askd that uses this mock. It hardly pauses between calls, which keeps the tests quick.
    pub async fn askd(&self, more: &[(&str, &str)]) -> TestApp {
        TestApp::with(&[&self.settings()[..], &[("ASKD_SLACK_POST_INTERVAL_MS", "1")], more].concat()).await
    }

    pub fn state(&self) -> MutexGuard<'_, MockState> {
        self.state.lock()
    }

    pub fn calls(&self, method: &str) -> usize {
        self.state().calls.iter().filter(|(called, _)| called == method).count()
    }

    pub fn messages_about(&self, ask: &Ask) -> Vec<Message> {
        self.state().messages.iter().cloned().map(Message).filter(|message| message.is_about(ask)).collect()
    }

    /// The ask's only message, once it says `words`.
    pub async fn until_shown(&self, ask: &Ask, words: &str) -> Message {
        let shown = poll(WAIT_TIMEOUT, async || {
            let mut messages = self.messages_about(ask);
            assert!(messages.len() <= 1, "posted more than once: {messages:?}");
            messages.pop_if(|message| message.text().contains(words))
        });
        shown.await.unwrap_or_else(|| panic!("no message says {words:?}: {:?}", self.messages_about(ask)))
    }

    pub async fn until_posted(&self, ask: &Ask) -> Message {
        self.until_shown(ask, "").await
    }

    /// Waits until this many sockets have been opened, in all.
    pub async fn until_sockets(&self, count: usize) {
        eventually(&format!("socket {count} is open"), async || self.state().sockets.len() >= count).await;
    }

    /// Sockets are numbered from 0, in the order that they were opened.
    pub async fn command(&self, socket: usize, command: SocketCommand) {
        self.until_sockets(socket + 1).await;
        assert!(self.state().sockets[socket].send(command).is_ok(), "socket {socket} is closed");
    }

    /// Sends an envelope, and waits until it is acknowledged.
    pub async fn send_on(&self, socket: usize, payload: Value) {
        let id = new_id();
        let envelope = json!({"type": "interactive", "envelope_id": id, "accepts_response_payload": false, "payload": payload});
        self.command(socket, SocketCommand::Send(envelope.to_string())).await;
        eventually("the envelope is acknowledged", async || self.state().acknowledged.contains(&id)).await;
    }

    /// Sends an envelope on the newest socket.
    pub async fn send(&self, payload: Value) {
        let opened = self.state().sockets.len();
        self.send_on(opened.saturating_sub(1), payload).await;
    }

    /// Sends a press, and asserts that only its user is told `words`.
    pub async fn refused(&self, payload: Value, words: &str) {
        let before = self.state().ephemeral.len();
        self.send(payload.clone()).await;
        eventually("the user is told", async || self.state().ephemeral.len() > before).await;
        let notice = Message(self.state().ephemeral[before].clone());
        assert_eq!(
            [&notice.0["user"], &notice.0["channel"]],
            [&payload["user"]["id"], &payload["channel"]["id"]]
        );
        assert!(notice.text().contains(words), "{words:?} is not in {:?}", notice.text());
    }
}
