//! Requests to the provider. They are limited in number, time and size, and never follow a redirect.

use std::time::Duration;

use anyhow::Context as _;
use askd_core::json::excerpt;
use askd_core::net::is_private;
use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, Url};
use serde_json::{Map, Value};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::Failure;
use crate::outbound;

pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 1 << 20;
const MAX_AT_ONCE: usize = 32;

pub(super) type Object = Map<String, Value>;

/// Parses a URL. Returns `None` unless it is HTTPS, or HTTP to this machine, and has no user or fragment.
pub(crate) fn secure_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| {
        is_private(url) && url.username().is_empty() && url.password().is_none() && url.fragment().is_none()
    })
}

pub(super) struct Fetcher {
    pub(super) http: reqwest::Client,
    permits: Semaphore,
}

impl Fetcher {
    pub(super) fn new(issuer: &Url) -> anyhow::Result<Self> {
        let http = outbound::builder(issuer).pool_max_idle_per_host(0);
        let http = http.build().context("cannot set up TLS for ASKD_OIDC_ISSUER; install CA certificates")?;
        Ok(Self { http, permits: Semaphore::new(MAX_AT_ONCE) })
    }

    /// Sends a request, and returns the JSON object of a 200 response. `what` completes "The provider's …" in an error.
    pub(super) async fn object(&self, what: &str, request: RequestBuilder) -> Result<Object, Failure> {
        let outcome = timeout(REQUEST_TIMEOUT, self.receive(request)).await;
        outcome
            .unwrap_or_else(|_| Err(format!("did not answer within {} seconds", REQUEST_TIMEOUT.as_secs())))
            .map_err(|reason| Failure::Provider(format!("The provider's {what} {reason}.")))
    }

    async fn receive(&self, request: RequestBuilder) -> Result<Object, String> {
        let _permit = self.permits.acquire().await;
        let unreached = |error| format!("could not be reached: {}", outbound::root_cause(error));
        let response = request.header(ACCEPT, "application/json").send().await.map_err(unreached)?;
        let status = response.status();
        let body = outbound::read_body(response, MAX_BYTES).await.map_err(unreached)?;
        let body = body.ok_or_else(|| format!("sent more than {MAX_BYTES} bytes"))?;
        let object = serde_json::from_slice::<Object>(&body).ok();
        if status == 200 {
            return object.ok_or_else(|| "sent something other than a JSON object".to_owned());
        }
        // This does not report `error_description`, because providers repeat the refused code or secret in it.
        let error = object.as_ref().and_then(|object| object.get("error")?.as_str());
        let is_word = |error: &&str| error.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        Err(match error.filter(is_word) {
            Some(error) => format!("answered {} with {}", status.as_u16(), excerpt(error)),
            None if status.is_redirection() => {
                "answered with a redirect, which askd does not follow".to_owned()
            }
            None => format!("answered {}", status.as_u16()),
        })
    }
}
