//! What is sent for an event, and its signature.

use askd_core::model::digest::hmac;
use askd_core::model::{Endpoint, Event, Timestamp};
use askd_core::public_url::PublicUrl;
use askd_core::{api, json};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use hmac::Mac as _;
use reqwest::header::{HeaderMap, HeaderName};
use serde::Serialize;
use time::OffsetDateTime;

pub(crate) fn show_secret(secret: &[u8]) -> String {
    format!("whsec_{}", STANDARD.encode(secret))
}

#[derive(Serialize)]
struct Body<'a> {
    r#type: &'a str,
    timestamp: Timestamp,
    data: Data,
}

#[derive(Serialize)]
struct Data {
    #[serde(flatten)]
    event: api::Event,
    url: Option<String>,
}

pub(super) struct Message {
    /// The message's id, derived from the event's hash. A `seq` would not be unique, because it repeats in other
    /// workspaces and after a restore.
    id: String,
    pub(super) body: Vec<u8>,
}

impl Message {
    pub(super) fn of(workspace_name: &str, event: &Event, public_url: &PublicUrl) -> Self {
        let url = event.ask_id.map(|id| public_url.ask(id));
        let data = Data { event: api::Event::new(workspace_name, event.clone()), url };
        Self {
            id: format!("evt_{}", hex::encode(event.position.hash.prefix::<16>())),
            body: json::to_bytes(&Body { r#type: &event.kind, timestamp: event.at, data }),
        }
    }

    pub(super) fn headers(&self, endpoint: &Endpoint) -> HeaderMap {
        let now = OffsetDateTime::now_utc().unix_timestamp();
        let headers = [
            ("content-type", "application/json".to_owned()),
            ("webhook-id", self.id.clone()),
            ("webhook-timestamp", now.to_string()),
            ("webhook-signature", self.signatures(endpoint, now)),
        ];
        headers
            .into_iter()
            .filter_map(|(name, value)| Some((HeaderName::from_static(name), value.try_into().ok()?)))
            .collect()
    }

    /// Returns one signature for each of the endpoint's secrets, newest first, separated by spaces.
    fn signatures(&self, endpoint: &Endpoint, unix_seconds: i64) -> String {
        let signed = [format!("{}.{unix_seconds}.", self.id).as_bytes(), &self.body].concat();
        let sign = |secret: &[u8]| {
            format!("v1,{}", STANDARD.encode(hmac(secret, &[&signed]).finalize().into_bytes()))
        };
        let secrets =
            std::iter::once(&endpoint.secret[..]).chain(endpoint.old_secrets.iter().map(Vec::as_slice));
        secrets.map(sign).collect::<Vec<_>>().join(" ")
    }
}
