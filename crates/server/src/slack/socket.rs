//! Slack's Socket Mode: this replica opens a connection, and Slack sends button presses on it.

use std::time::{Duration, Instant};

use futures_util::{SinkExt as _, StreamExt as _};
use serde_json::{Value, json};
use tokio::sync::mpsc::Sender;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::Message;

use super::Slack;
use super::api::{Installation, Socket, TIMEOUT};
use super::error::Error;
use super::presses::Press;
use crate::periodic::FailureLog;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long an old connection is still read. Slack warns about this long before it closes a connection, and may still
/// use it meanwhile.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

struct Connection<'a> {
    socket: Socket,
    installation: Installation,
    slack: &'a Slack,
    pressed: &'a Sender<Press>,
}

/// Listens for presses, and reconnects whenever the connection ends. It never returns.
pub(super) async fn keep_listening(slack: &Slack, pressed: Sender<Press>) {
    let mut failure_log = FailureLog::new("listening to Slack");
    let (mut pause, mut backoff) = (Duration::ZERO, Duration::ZERO);
    let mut draining: Option<Connection<'_>> = None;
    loop {
        let began = Instant::now() + pause;
        let next = async {
            sleep(pause).await;
            let mut connection = Connection::open(slack, &pressed).await?;
            failure_log.record(Ok::<_, Error>(()));
            connection.read_until("disconnect").await.map(|()| connection)
        };
        let drain = async {
            if let Some(mut old) = draining.take() {
                let _ = timeout(DRAIN_TIMEOUT, async { while old.read_until("disconnect").await.is_ok() {} })
                    .await;
            }
            std::future::pending().await
        };
        let ended = tokio::select! {
            ended = next => ended,
            never = drain => never,
        };

        let has_lasted = began.elapsed() > 2 * LONGEST_PAUSE;
        backoff = if has_lasted { Duration::ZERO } else { (backoff * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE) };
        pause = backoff.max(ended.as_ref().err().and_then(Error::retry_after).unwrap_or_default());
        draining = failure_log.record(ended);
    }
}

impl<'a> Connection<'a> {
    async fn open(slack: &'a Slack, pressed: &'a Sender<Press>) -> Result<Self, Error> {
        let installation = slack.api.installation().await?;
        let mut connection = Self { socket: slack.api.open_socket().await?, installation, slack, pressed };
        timeout(TIMEOUT, connection.read_until("hello"))
            .await
            .map_err(|_| transport_error("Slack did not say hello"))??;
        tracing::info!(team = connection.installation.team, "connected to Slack");
        Ok(connection)
    }

    /// Handles envelopes until a frame of the `wanted` type arrives.
    async fn read_until(&mut self, wanted: &str) -> Result<(), Error> {
        loop {
            let frame = self.next_frame().await?;
            if let Some(id) = frame["envelope_id"].as_str() {
                self.handle_envelope(id, &frame).await?;
            }
            match frame["type"].as_str() {
                // This is logged each time, since the loop logs only the first of a run of failures.
                _ if frame["reason"] == "too_many_websockets" => {
                    tracing::warn!(
                        "Slack answered too_many_websockets: an app can have ten sockets, and each replica takes one. \
                         Stop whatever else uses this app's token"
                    );
                    return Err(transport_error("Slack turned the connection away"));
                }
                Some("disconnect") if frame["reason"] == "link_disabled" => {
                    return Err(transport_error("Socket Mode has been turned off in the app's settings"));
                }
                Some(kind) if kind == wanted => return Ok(()),
                Some("disconnect") => return Err(transport_error("Slack turned the connection away")),
                _ => {}
            }
        }
    }

    async fn handle_envelope(&mut self, envelope_id: &str, frame: &Value) -> Result<(), Error> {
        let press = Press::read(&frame["payload"], &self.installation);
        if let Some(press) = press.filter(|_| frame["type"] == "interactive")
            && self.pressed.try_send(press).is_err()
        {
            // With no acknowledgement, Slack tells the person that it did not work.
            tracing::warn!("too many presses from Slack are waiting; one was turned away");
            return Ok(());
        }
        self.send(Message::text(json!({"envelope_id": envelope_id}).to_string())).await
    }

    /// Returns the next frame. A quiet connection is pinged, and given up if it stays quiet.
    async fn next_frame(&mut self) -> Result<Value, Error> {
        let mut has_pinged = false;
        loop {
            match timeout(self.slack.heartbeat, self.socket.next()).await {
                Err(_) if has_pinged => return Err(transport_error("Slack's socket has gone silent")),
                Err(_) => {
                    self.send(Message::Ping(Default::default())).await?;
                    has_pinged = true;
                }
                Ok(None | Some(Ok(Message::Close(_)))) => {
                    return Err(transport_error("Slack closed the socket"));
                }
                Ok(Some(Err(error))) => {
                    return Err(Error::Transport(format!("Slack's socket broke: {error}")));
                }
                Ok(Some(Ok(Message::Text(text)))) => {
                    return Ok(serde_json::from_str(&text).unwrap_or_default());
                }
                Ok(Some(Ok(_))) => has_pinged = false,
            }
        }
    }

    async fn send(&mut self, message: Message) -> Result<(), Error> {
        let sent = timeout(TIMEOUT, self.socket.send(message)).await;
        sent.ok().and_then(Result::ok).ok_or_else(|| transport_error("cannot write to Slack's socket"))
    }
}

fn transport_error(why: &str) -> Error {
    Error::Transport(why.to_owned())
}
