//! The HTTP client for the server's own requests: webhooks, Slack and the sign-on provider.

use std::time::Duration;

use askd_core::net::is_this_machine;
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) fn install_tls() {
    // This fails only if a provider is already installed.
    #[expect(deprecated, reason = "the other provider needs CMake and a long C build on some systems")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Starts building a client for requests to `url`'s server. The client follows no redirects.
pub(crate) fn builder(url: &Url) -> reqwest::ClientBuilder {
    install_tls();
    let mut http = reqwest::Client::builder()
        .user_agent(concat!("askd/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none());
    if is_this_machine(url) {
        http = http.no_proxy();
    }
    if url.scheme() == "http" {
        // Plain HTTP needs no certificates. Without this the client would load the system's, and a small container has
        // none.
        http = http.tls_certs_only([]);
    }
    http
}

/// The response's body, or `None` if it is longer than `max_bytes`.
pub(crate) async fn read_body(mut response: Response, max_bytes: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > max_bytes {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

pub(crate) fn retry_after(response: &Response) -> Option<Duration> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

/// Why a request failed. It leaves out the URL, which can hold a secret.
pub(crate) fn root_cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}
