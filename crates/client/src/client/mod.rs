//! The typed HTTP client. Each route has a method that returns a [`Call`], which the caller then sends.

mod call;
mod error;
mod retry;
mod routes;
mod stream;

use std::time::Duration;

use askd_core::model::Secret;
use askd_core::net::is_this_machine;
pub use call::{ALL_PAGES, Call, MAX_PAGE_ITEMS};
pub use error::{Error, Result};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Url, redirect};
pub use retry::Retry;
pub use stream::{Frame, Stream, StreamEvent};

pub const DEFAULT_URL: &str = "http://127.0.0.1:8080";
/// The environment variable that holds the key. No program that askd starts inherits it.
pub const KEY_VARIABLE: &str = "ASKD_KEY";
pub(crate) const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BODY_BYTES: usize = 32 << 20;

/// A connection pool for one server, and a key. It is cheap to clone.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// This has a path if a proxy serves askd under one.
    base: Url,
    /// This holds the key and the `traceparent`, if there are any.
    headers: HeaderMap,
}

impl Client {
    pub fn new(url: &str, key: Option<Secret>) -> Result<Self> {
        let base = parse_url(url)?;
        let headers = key.as_ref().map(authorization).transpose()?.unwrap_or_default();
        Ok(Self { http: builder(&base).build().map_err(Error::Tls)?, base, headers })
    }

    /// A client with another key, which shares this one's connections.
    pub fn with_key(&self, key: &Secret) -> Result<Self> {
        let mut client = self.clone();
        client.headers.extend(authorization(key)?);
        Ok(client)
    }

    /// A client whose requests continue the trace that this W3C `traceparent` names. A malformed one is ignored.
    pub fn with_traceparent(mut self, traceparent: &str) -> Self {
        let traceparent = traceparent.trim();
        let is_valid = traceparent.split('-').map(str::len).eq([2, 32, 16, 2])
            && traceparent.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
        let value = HeaderValue::from_str(traceparent).ok().filter(|_| is_valid);
        self.headers.extend(value.map(|value| (TRACEPARENT, value)));
        self
    }

    /// The server's address in one spelling, without a slash at the end.
    pub fn address(&self) -> String {
        self.base.as_str().trim_end_matches('/').to_owned()
    }

    /// Reads the server's address from `ASKD_URL`, if that is set, and the key from `ASKD_KEY`.
    pub fn from_env() -> Result<Self> {
        let key = key_from_env().ok_or(Error::Config("no key was given; set ASKD_KEY"))?;
        Self::new(variable("ASKD_URL").as_deref().unwrap_or(DEFAULT_URL), Some(key))
    }
}

/// The key in `ASKD_KEY`. There is no flag for the key, because other users can read a command line, and so can the
/// program behind a gate.
pub fn key_from_env() -> Option<Secret> {
    variable(KEY_VARIABLE).map(Secret::new)
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().into_owned()).filter(|value| !value.trim().is_empty())
}

/// The errors do not repeat the text, because it may hold a password or be a misplaced key.
fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or(Error::Config(
        "--url or ASKD_URL must be an http:// or https:// URL, such as http://127.0.0.1:8080",
    ))?;
    if !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some() {
        return Err(Error::Config(
            "--url or ASKD_URL must not have a user, password, query or fragment; put the key in ASKD_KEY",
        ));
    }
    Ok(url)
}

/// The settings for requests to `url`'s server. Redirects are never followed.
pub(crate) fn builder(url: &Url) -> reqwest::ClientBuilder {
    // This fails only if a provider is already installed.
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
        // Otherwise reqwest loads the system's certificates, and a small container has none.
        http = http.tls_certs_only([]);
    }
    http
}

fn authorization(key: &Secret) -> Result<HeaderMap> {
    let mut value = HeaderValue::from_str(&format!("Bearer {}", key.expose().trim())).map_err(|_| {
        Error::Config("ASKD_KEY contains a control character; set it to just the key's secret")
    })?;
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
            let message = format!("{:#}", parse_url(url).unwrap_err());
            assert!(message.contains("ASKD_URL") && !message.contains("hunter2"), "{message}");
        }
    }
}
