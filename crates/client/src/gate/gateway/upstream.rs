//! Sending a request with the credential, and keeping the credential out of the reply.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use axum::body::Body;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Response, StatusCode};
use bytes::Bytes;
use reqwest::Url;

use super::failure::Failure;
use super::mask::mask;
use crate::client;

/// The headers that concern one connection, and so are never passed on.
pub(super) const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
];
/// How long the upstream may stay silent.
const READ_TIMEOUT: Duration = Duration::from_secs(600);
/// Hiding a shorter text would damage ordinary replies.
const MIN_SECRET_BYTES: usize = 6;

pub struct Upstream {
    pub(super) url: Url,
    http: reqwest::Client,
    credentials: HeaderMap,
    secrets: Arc<[Vec<u8>]>,
}

impl Upstream {
    /// Each of `headers` is a header's name, and the environment variable that holds its value.
    pub fn new(url: &str, headers: &[(String, String)]) -> Result<Self> {
        let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("--upstream must be an http:// or https:// URL")?;
        ensure!(
            url.username().is_empty() && url.password().or(url.query()).or(url.fragment()).is_none(),
            "--upstream must not have a user, password, query or fragment; pass a credential with --header-from-env"
        );
        let (mut credentials, mut secrets) = (HeaderMap::new(), Vec::new());
        for (name, variable) in headers {
            let name: HeaderName =
                name.trim().parse().context("--header-from-env must start with a header's name")?;
            // The errors do not name the variable, because the credential may have been given in its place.
            let text = std::env::var(variable.trim()).ok().filter(|text| !text.trim().is_empty());
            let text = text.with_context(|| format!("the variable for the header {name} is not set"))?;
            let mut value = HeaderValue::from_str(text.trim())
                .with_context(|| format!("the variable for the header {name} has a control character"))?;
            value.set_sensitive(true);
            ensure!(credentials.insert(&name, value).is_none(), "--header-from-env gives {name} twice");
            // A scheme such as `Bearer` is no secret.
            let token = text.trim().split_once(' ').map_or(text.trim(), |(_, token)| token.trim());
            secrets.extend((token.len() >= MIN_SECRET_BYTES).then(|| token.as_bytes().to_vec()));
        }
        // A request is sent only once, so it must not meet a kept connection that the upstream has just closed.
        let http = client::builder(&url)
            .pool_max_idle_per_host(0)
            .retry(reqwest::retry::never())
            .read_timeout(READ_TIMEOUT);
        Ok(Self {
            http: http.build().context("cannot set up TLS")?,
            url,
            credentials,
            secrets: secrets.into(),
        })
    }

    pub(super) fn credential_names(&self) -> impl Iterator<Item = &HeaderName> {
        self.credentials.keys()
    }

    /// Sends a request to `url`, which must be at or below the upstream's own. The reply's body streams.
    pub(super) async fn send(
        &self,
        method: Method,
        url: Url,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response<Body>, Failure> {
        let bad_gateway =
            |message: &str| Failure { status: StatusCode::BAD_GATEWAY, message: message.to_owned() };
        if [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
            headers.insert(CONTENT_LENGTH, body.len().into());
        }
        let request = self.http.request(method, url).headers(headers).headers(self.credentials.clone());
        let reply = request.header(ACCEPT_ENCODING, "identity").body(body).send().await.map_err(|error| {
            bad_gateway(match error.is_connect() {
                true => "askd approved this request, but could not connect to the upstream.",
                false => "askd sent this request, and the upstream gave no reply. It may have taken effect.",
            })
        })?;
        let mut response = Response::new(Body::empty());
        *response.status_mut() = reply.status();
        if reply.headers().get_all(CONTENT_ENCODING).iter().any(|encoding| encoding != "identity") {
            let status = reply.status();
            return Err(bad_gateway(&format!(
                "askd sent this request, and withheld its compressed reply of {status}."
            )));
        }
        // A cookie can stand in for the credential.
        for (name, value) in reply
            .headers()
            .iter()
            .filter(|(name, _)| !HOP_BY_HOP.contains(&name.as_str()) && **name != SET_COOKIE)
        {
            let mut value = value.as_bytes().to_vec();
            mask(&mut value, &self.secrets);
            response
                .headers_mut()
                .extend(HeaderValue::from_bytes(&value).ok().map(|value| (name.clone(), value)));
        }
        let chunks =
            futures_util::stream::try_unfold((Some(reply), Vec::new(), self.secrets.clone()), next_chunk);
        *response.body_mut() = Body::from_stream(chunks);
        Ok(response)
    }
}

/// The reply until it ends, the bytes that are held back, and the secrets.
type Reading = (Option<reqwest::Response>, Vec<u8>, Arc<[Vec<u8>]>);

/// A chunk's end is held back only if it could be the start of a secret, so that a stream of events is not delayed.
async fn next_chunk((reply, mut text, secrets): Reading) -> reqwest::Result<Option<(Vec<u8>, Reading)>> {
    let Some(mut reply) = reply else { return Ok(None) };
    let Some(chunk) = reply.chunk().await? else { return Ok(Some((text, (None, Vec::new(), secrets)))) };
    text.extend_from_slice(&chunk);
    let unfinished = mask(&mut text, &secrets);
    let held = text.split_off(unfinished);
    Ok(Some((text, (Some(reply), held, secrets))))
}
