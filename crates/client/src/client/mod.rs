//! The HTTP client of the terminal commands.

mod failure;
mod frames;

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use askd_core::json::NESTING_CEILING;
use askd_core::json::{self, Json};
use askd_core::model::key::Secret;
use askd_core::net::is_this_machine;
use bytes::{Bytes, BytesMut};
pub use failure::{Failure, Problem};
pub use frames::{Frame, Frames};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 32 << 20;
const MAX_RETRIES: u32 = 5;
const MAX_PAUSE: Duration = Duration::from_secs(10);
/// A reply holds arguments a few levels further down than a request does.
const MAX_NESTING: usize = NESTING_CEILING + 4;
/// No program that askd starts inherits it.
pub const KEY_VARIABLE: &str = "ASKD_KEY";
pub const NOT_ASKD: &str = "the reply is not askd's; check that --url or ASKD_URL is askd's address";

/// Its errors have a [`Failure`] at their root. They quote the server, so print them through `present`.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// With no slash at its end. It has a path if a proxy serves askd under one.
    base: String,
}

impl Client {
    pub fn new(url: &str, key: Option<Secret>) -> Result<Self> {
        let url = read_url(url)?;
        let http =
            builder(&url).default_headers(key.as_ref().map(authorization).transpose()?.unwrap_or_default());
        let http = http.build().context("cannot set up TLS; install this system's CA certificates")?;
        Ok(Self { http, base: url.as_str().trim_end_matches('/').to_owned() })
    }

    /// The body of a 2xx, from one attempt.
    pub async fn get(&self, path_and_query: &str) -> Result<Bytes> {
        self.call(Method::GET, path_and_query, None).await
    }

    /// [`Self::get`], tried again a few times while the server is busy or the connection breaks.
    pub async fn get_patiently(&self, path_and_query: &str) -> Result<Bytes> {
        self.call_patiently(Method::GET, path_and_query, None).await
    }

    /// The same for a `POST` that changes nothing.
    pub async fn post_patiently(&self, path_and_query: &str, body: &Json<'_>) -> Result<Bytes> {
        self.call_patiently(Method::POST, path_and_query, Some(body)).await
    }

    async fn call_patiently(
        &self,
        method: Method,
        path_and_query: &str,
        body: Option<&Json<'_>>,
    ) -> Result<Bytes> {
        let mut retries = 0;
        loop {
            let result = self.call(method.clone(), path_and_query, body).await;
            match result.as_ref().err().and_then(Failure::of) {
                // A wrong address, or a damaged row, does not mend itself.
                Some(
                    Failure::Unreachable(_)
                    | Failure::Refused { status: StatusCode::INTERNAL_SERVER_ERROR, .. },
                ) => return result,
                Some(failure) if failure.is_retryable() && retries < MAX_RETRIES => {
                    tokio::time::sleep(failure.pause(retries).min(MAX_PAUSE)).await;
                }
                _ => return result,
            }
            retries += 1;
        }
    }

    /// The body of a 2xx, from one attempt. `body` is sent with its key order and number spellings.
    pub async fn post(&self, path_and_query: &str, body: &Json<'_>) -> Result<Bytes> {
        self.call(Method::POST, path_and_query, Some(body)).await
    }

    /// The body of a 2xx, from one attempt.
    pub async fn put(&self, path_and_query: &str, body: &Json<'_>) -> Result<Bytes> {
        self.call(Method::PUT, path_and_query, Some(body)).await
    }

    /// The body of a 2xx, from one attempt.
    pub async fn delete(&self, path_and_query: &str) -> Result<Bytes> {
        self.call(Method::DELETE, path_and_query, None).await
    }

    /// Opens Server-Sent Events, once.
    pub async fn stream(&self, path_and_query: &str, last_event_id: Option<&str>) -> Result<Frames> {
        let url = format!("{}{path_and_query}", self.base);
        let mut request = self.http.get(&url);
        if let Some(id) = last_event_id {
            request = request.header("last-event-id", id);
        }
        let opened = tokio::time::timeout(REQUEST_TIMEOUT, send(request)).await;
        let response = opened.unwrap_or(Err(Failure::Silent)).with_context(|| format!("GET {url}"))?;
        let kind = response.headers().get(CONTENT_TYPE);
        ensure!(kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")), NOT_ASKD);
        Ok(Frames::new(response))
    }

    async fn call(&self, method: Method, path_and_query: &str, body: Option<&Json<'_>>) -> Result<Bytes> {
        let url = format!("{}{path_and_query}", self.base);
        let mut request = self.http.request(method.clone(), &url).timeout(REQUEST_TIMEOUT);
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(json::to_bytes(&body.to_text()));
        }
        async { read_body(&mut send(request).await?).await }.await.with_context(|| format!("{method} {url}"))
    }
}

/// A reply, with nothing rounded or reordered.
pub fn parse(body: &[u8]) -> Result<Json<'_>> {
    json::parse_bytes(body, MAX_NESTING).ok().filter(|it| matches!(it, Json::Object(_))).context(NOT_ASKD)
}

/// A 2xx, with its body still to be read.
async fn send(request: RequestBuilder) -> Result<Response, Failure> {
    let mut response = request.send().await?;
    if response.status().is_success() {
        return Ok(response);
    }
    let body = read_body(&mut response).await?;
    Err(Failure::refused(&response, &body))
}

async fn read_body(response: &mut Response) -> Result<Bytes, Failure> {
    let mut body = BytesMut::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(Failure::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.freeze())
}

/// No error here repeats the text, which may hold a password or be a misplaced key.
fn read_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url =
        url.context("--url or ASKD_URL must be an http:// or https:// URL, like http://127.0.0.1:8080")?;
    ensure!(
        url.username().is_empty() && url.password().is_none() && url.query().or(url.fragment()).is_none(),
        "--url or ASKD_URL must have no user, password, query or fragment; a key goes in ASKD_KEY"
    );
    Ok(url)
}

/// For requests to `url`'s server. It follows no redirect.
fn builder(url: &Url) -> reqwest::ClientBuilder {
    // It fails only if a provider is already installed.
    #[expect(deprecated, reason = "the other provider needs CMake and a long C build on some systems")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut http = reqwest::Client::builder()
        .user_agent(concat!("askd/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none());
    if is_this_machine(url) {
        http = http.no_proxy();
    }
    if url.scheme() == "http" {
        // Otherwise the system's certificates are loaded, and a small container has none.
        http = http.tls_certs_only([]);
    }
    http
}

fn authorization(key: &Secret) -> Result<HeaderMap> {
    let mut value = HeaderValue::from_str(&format!("Bearer {}", key.expose().trim()))
        .map_err(|_| anyhow!("ASKD_KEY holds a control character; give just the key's secret"))?;
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(AUTHORIZATION, value)]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_is_refused_is_not_repeated() {
        for url in ["hunter2", "hunter2:8080", "ftp://hunter2", "http://a:hunter2@b", "http://b/?key=hunter2"]
        {
            let message = format!("{:#}", read_url(url).unwrap_err());
            assert!(message.contains("ASKD_URL") && !message.contains("hunter2"), "{message}");
        }
    }
}
