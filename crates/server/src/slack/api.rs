//! Calls to Slack.

use std::time::Duration;

use anyhow::Context as _;
use askd_core::model::Secret;
use askd_core::net::is_private;
use reqwest::{StatusCode, Upgraded, Url, header};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::error::Error;
use super::settings::Config;
use crate::outbound;

pub(super) const TIMEOUT: Duration = Duration::from_secs(15);
/// The most bytes in a reply or a frame. Each holds at most one of askd's own messages.
const MAX_BYTES: usize = 1 << 20;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

const NO_TLS: &str = "cannot set up TLS for Slack; install this system's CA certificates";

pub(super) type Socket = WebSocketStream<Upgraded>;

pub(super) struct Api {
    http: reqwest::Client,
    base: String,
    app_token: Secret,
    bot_token: Secret,
}

/// Where the bot is installed.
pub(super) struct Installation {
    /// The id of its Slack workspace.
    pub(super) team: String,
    /// The id of its Enterprise organisation, if it is in one.
    pub(super) enterprise: Option<String>,
}

impl Api {
    pub(super) fn new(config: &Config) -> anyhow::Result<Self> {
        let http = outbound::builder(&config.api_url).build().context(NO_TLS)?;
        Ok(Self {
            http,
            base: config.api_url.as_str().trim_end_matches('/').to_owned(),
            app_token: config.app_token.clone(),
            bot_token: config.bot_token.clone(),
        })
    }

    /// Calls a method as the bot.
    pub(super) async fn call(&self, method: &'static str, arguments: &Value) -> Result<Value, Error> {
        self.call_with(&self.bot_token, method, arguments).await
    }

    pub(super) async fn installation(&self) -> Result<Installation, Error> {
        let reply = self.call("auth.test", &json!({})).await?;
        Ok(Installation {
            team: member(&reply, "team_id")?,
            enterprise: member(&reply, "enterprise_id").ok(),
        })
    }

    /// Opens a Socket Mode connection. The handshake goes through an HTTP client, which handles the proxy and the
    /// certificates. That client is built for the socket's URL, whose scheme and host can differ from the Web API's.
    pub(super) async fn open_socket(&self) -> Result<Socket, Error> {
        let opened = self.call_with(&self.app_token, "apps.connections.open", &json!({})).await?;
        let url = socket_url(&member(&opened, "url")?)
            .ok_or_else(|| Error::Transport("Slack gave a socket URL that is not wss".into()))?;
        let builder = outbound::builder(&url);
        let http = spawn_blocking(|| builder.build()).await.ok().and_then(Result::ok);
        let key = generate_key();
        let request = http
            .ok_or_else(|| Error::Transport(NO_TLS.into()))?
            .get(url)
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, &key);
        let handshake = async {
            let response = request.send().await?;
            let accept = response.headers().get(header::SEC_WEBSOCKET_ACCEPT);
            let is_accepted = accept.is_some_and(|accept| *accept == derive_accept_key(key.as_bytes()));
            if response.status() != StatusCode::SWITCHING_PROTOCOLS || !is_accepted {
                return Err(Error::Transport(format!(
                    "Slack answered {} to the handshake",
                    response.status()
                )));
            }
            Ok(response.upgrade().await?)
        };
        let stream = timeout(TIMEOUT, handshake)
            .await
            .map_err(|_| Error::Transport("Slack did not answer the handshake".into()))??;
        let bounds = WebSocketConfig::default()
            .max_message_size(Some(MAX_BYTES))
            .max_frame_size(Some(MAX_BYTES))
            .max_write_buffer_size(MAX_BYTES);
        Ok(WebSocketStream::from_raw_socket(stream, Role::Client, Some(bounds)).await)
    }

    async fn call_with(
        &self,
        token: &Secret,
        method: &'static str,
        arguments: &Value,
    ) -> Result<Value, Error> {
        let request = self
            .http
            .post(format!("{}/{method}", self.base))
            .timeout(TIMEOUT)
            .bearer_auth(token.expose())
            .header(header::CONTENT_TYPE, "application/json; charset=utf-8");
        let response = request.body(arguments.to_string()).send().await?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::TOO_MANY_REQUESTS => {
                let wait = outbound::retry_after(&response).unwrap_or(Duration::from_secs(1));
                return Err(Error::RateLimited(wait.min(MAX_RETRY_AFTER)));
            }
            status @ (StatusCode::BAD_REQUEST
            | StatusCode::PAYLOAD_TOO_LARGE
            | StatusCode::INTERNAL_SERVER_ERROR) => {
                return Err(Error::Refused { method, code: status.to_string() });
            }
            status => return Err(Error::Transport(format!("Slack answered {status} to {method}"))),
        }
        let body = outbound::read_body(response, MAX_BYTES).await?;
        let body = body.ok_or_else(|| Error::Transport("Slack's reply is too large".into()))?;
        let reply: Value = serde_json::from_slice(&body)
            .map_err(|_| Error::Transport("Slack's reply is not JSON".into()))?;
        if reply["ok"] == true {
            return Ok(reply);
        }
        let is_word = |c: &char| c.is_ascii_lowercase() || c.is_ascii_digit() || *c == '_';
        let code = member(&reply, "error")?.chars().take_while(is_word).take(80).collect();
        Err(Error::Refused { method, code })
    }
}

/// Returns a string member that the reply must have.
pub(super) fn member(reply: &Value, name: &str) -> Result<String, Error> {
    let text = reply[name].as_str().filter(|text| !text.contains('\0'));
    text.map(str::to_owned).ok_or_else(|| Error::Transport(format!("Slack's reply has no {name}")))
}

/// Converts a socket's URL to the HTTP URL for its handshake. Whoever can write to the socket can press buttons, so it
/// must be encrypted or on this machine.
fn socket_url(text: &str) -> Option<Url> {
    Url::parse(&format!("http{}", text.strip_prefix("ws")?)).ok().filter(is_private)
}

#[cfg(test)]
mod tests {
    use super::socket_url;

    #[test]
    fn a_socket_is_encrypted_unless_it_is_on_this_machine() {
        let dialled = |text| socket_url(text).map(String::from);
        assert_eq!(dialled("wss://a.test/link/?ticket=1").unwrap(), "https://a.test/link/?ticket=1");
        assert_eq!(dialled("ws://127.0.0.1:9/link").unwrap(), "http://127.0.0.1:9/link");
        for refused in ["ws://a.test/link", "https://a.test/", "wsx://a.test/", ""] {
            assert_eq!(dialled(refused), None, "{refused}");
        }
    }
}
