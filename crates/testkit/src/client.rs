//! An HTTP client that holds one API key.

use std::sync::{Arc, Once};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::reply::{Reply, ValueExt};
use crate::wait::WAIT_TIMEOUT;

/// Where a server is. Clones share the address, which changes when the server restarts.
#[derive(Clone)]
pub(crate) struct Endpoint {
    url: Arc<Mutex<String>>,
    http: reqwest::Client,
}

/// An HTTP client that follows no redirect, and closes a connection once it has been idle for `idle_timeout`.
pub fn http_client(idle_timeout: Duration) -> reqwest::Client {
    static PROVIDER: Once = Once::new();
    #[allow(deprecated, reason = "reqwest wants a provider, though these tests speak plain HTTP")]
    PROVIDER.call_once(|| drop(rustls::crypto::ring::default_provider().install_default()));
    let http = reqwest::Client::builder().pool_idle_timeout(idle_timeout);
    http.redirect(reqwest::redirect::Policy::none()).no_proxy().tls_certs_only([]).build().unwrap()
}

impl Endpoint {
    pub fn new(url: &str) -> Self {
        // The idle time is short, so that no request goes to a connection that the server is just closing.
        Self { url: Arc::new(Mutex::new(url.to_owned())), http: http_client(Duration::from_millis(300)) }
    }

    pub fn url(&self) -> String {
        self.url.lock().clone()
    }

    pub fn move_to(&self, url: String) {
        *self.url.lock() = url;
    }
}

#[derive(Clone)]
pub struct Client {
    pub(crate) endpoint: Endpoint,
    /// This is empty for a client without a key.
    pub secret: String,
    /// The response of `POST /v1/keys`, if this client's key was made that way.
    pub key: Value,
}

impl Client {
    /// A client without a key.
    pub fn new(url: &str) -> Self {
        Self { endpoint: Endpoint::new(url), secret: String::new(), key: Value::Null }
    }

    pub fn url(&self) -> String {
        self.endpoint.url()
    }

    pub fn with_key(&self, secret: &str) -> Self {
        Self { endpoint: self.endpoint.clone(), secret: secret.to_owned(), key: Value::Null }
    }

    /// The same key through a proxy.
    pub fn at(&self, url: &str) -> Self {
        Self { endpoint: Endpoint::new(url), ..self.clone() }
    }

    pub fn call(&self, method: &str, path: &str) -> Call {
        let url = format!("{}{path}", self.endpoint.url());
        let request = self.endpoint.http.request(Method::from_bytes(method.as_bytes()).unwrap(), url);
        let request = if self.secret.is_empty() { request } else { request.bearer_auth(&self.secret) };
        Call { request, label: format!("{method} {path:.200}") }
    }

    pub fn get(&self, path: &str) -> Call {
        self.call("GET", path)
    }

    pub fn delete(&self, path: &str) -> Call {
        self.call("DELETE", path)
    }

    /// `body` is a [`Value`], or text that is sent as it stands, exact numbers and mistakes included.
    pub fn post(&self, path: &str, body: impl ToString) -> Call {
        self.call("POST", path).header("content-type", "application/json").body(body.to_string())
    }

    /// Follows `next_cursor` to the end, and returns each page's items.
    pub async fn pages(&self, path: &str) -> Vec<Vec<Value>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let (mut pages, mut next) = (Vec::new(), path.to_owned());
        loop {
            let page = self.get(&next).await.ok();
            pages.push(page["items"].list().to_vec());
            match page.get("next_cursor").expect("a page has next_cursor") {
                Value::Null => return pages,
                cursor => next = format!("{path}{separator}cursor={}", escape(cursor.text())),
            }
            assert!(pages.len() < 1000, "{path} has no last page");
        }
    }

    pub async fn create_key(&self, request: Value) -> Self {
        let key = self.post("/v1/keys", request).await.created();
        Self { secret: key["secret"].text().to_owned(), key, endpoint: self.endpoint.clone() }
    }

    pub fn revoke_key(&self, holder: &Self) -> Call {
        self.delete(&format!("/v1/keys/{}", holder.key["id"].text()))
    }
}

/// A request, sent when it is awaited.
#[must_use]
pub struct Call {
    request: RequestBuilder,
    label: String,
}

impl Call {
    pub fn header(self, name: &str, value: &str) -> Self {
        Self { request: self.request.header(name, value.as_bytes()), ..self }
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        let label = format!("{} {}", self.label, String::from_utf8_lossy(&body[..body.len().min(300)]));
        Self { request: self.request.body(body), label }
    }

    /// Sends it in the background. Dropping the handle hangs up.
    pub fn spawn(self) -> AbortOnDropHandle<Reply> {
        AbortOnDropHandle::new(tokio::spawn(self.into_future()))
    }

    /// Sends a request that may get no response.
    pub async fn try_send(self) -> reqwest::Result<Reply> {
        Reply::read(self.request.timeout(WAIT_TIMEOUT).send().await?, self.label).await
    }

    /// Asserts a 200, and returns the response with its body unread.
    pub(crate) async fn open(self) -> reqwest::Response {
        let response = tokio::time::timeout(WAIT_TIMEOUT, self.request.send()).await;
        let response = response.expect("the response's headers arrive").unwrap();
        if response.status() != 200 {
            panic!("expected a stream: {:?}", Reply::read(response, self.label).await);
        }
        response
    }
}

impl Clone for Call {
    fn clone(&self) -> Self {
        Self { request: self.request.try_clone().unwrap(), label: self.label.clone() }
    }
}

impl IntoFuture for Call {
    type Output = Reply;
    type IntoFuture = BoxFuture<'static, Reply>;

    fn into_future(self) -> Self::IntoFuture {
        let label = self.label.clone();
        Box::pin(async move { self.try_send().await.unwrap_or_else(|error| panic!("{label}: {error:?}")) })
    }
}

/// Sends all at once, and returns the replies in the same order.
pub async fn all(calls: impl IntoIterator<Item = Call>) -> Vec<Reply> {
    join_all(calls.into_iter().map(Call::into_future)).await
}

/// Escapes a value for a query string.
pub fn escape(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}
