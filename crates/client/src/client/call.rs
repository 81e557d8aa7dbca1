//! One HTTP request, and the reading of its reply.

use std::marker::PhantomData;
use std::time::Duration;

use askd_core::api::Page;
use askd_core::json::{self, JsonText};
use askd_core::model::{Filter, Order, Search, State, StringEnum as _, Term};
use bytes::{Bytes, BytesMut};
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Method, RequestBuilder, Response, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{Error, Result};
use super::retry::Retry;
use super::{Client, MAX_BODY_BYTES};

pub const ALL_PAGES: usize = usize::MAX;
/// The largest `limit` that the server accepts.
pub const MAX_PAGE_ITEMS: u32 = 1_000;
pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// How much longer than its `wait` a long poll may take.
const WAIT_MARGIN: Duration = Duration::from_secs(10);

/// A request whose reply is a `T`. By default a read is retried [briefly](Retry::Briefly), and a change is sent once.
#[must_use = "a call does nothing until it is sent"]
pub struct Call<T> {
    request: Request,
    reply: PhantomData<fn() -> T>,
}

#[derive(Clone)]
struct Request {
    http: reqwest::Client,
    headers: HeaderMap,
    method: Method,
    url: Url,
    body: Option<Bytes>,
    timeout: Duration,
    retry: Retry,
}

impl<T> Call<T> {
    pub(super) fn new(client: &Client, method: Method, path: &str) -> Self {
        let retry = if method == Method::GET { Retry::Briefly } else { Retry::Never };
        let (http, mut url) = (client.http.clone(), client.base.clone());
        url.set_path(&format!("{}{path}", client.base.path().trim_end_matches('/')));
        let request = Request {
            http,
            headers: client.headers.clone(),
            method,
            url,
            body: None,
            timeout: REQUEST_TIMEOUT,
            retry,
        };
        Self { request, reply: PhantomData }
    }

    pub(super) fn body(mut self, body: &impl Serialize) -> Self {
        self.request.body = Some(json::to_bytes(body).into());
        self
    }

    pub(super) fn query(mut self, name: &str, value: Option<impl ToString>) -> Self {
        if let Some(value) = value {
            self.request.url.query_pairs_mut().append_pair(name, &value.to_string());
        }
        self
    }

    pub(super) fn filter(self, filter: &Filter) -> Self {
        filter.terms().fold(self, |call, term| match term {
            // The server adds this term itself, from an end user's token.
            Term::EndUser(_) => call,
            Term::Agent(name) => call.query("agent", Some(name)),
            Term::Action(name) => call.query("action", Some(name)),
            Term::Binding(key, value) => call.query(&format!("binding.{key}"), Some(value)),
        })
    }

    pub(super) fn search(self, search: &Search, filter: &Filter, state: Option<State>, order: Order) -> Self {
        self.filter(filter)
            .query("state", state.map(State::as_str))
            .query("order", Some(order.as_str()))
            .query("q", search.text.as_ref())
            .query("answered_by", search.answered_by.as_ref())
            .query("decision", search.decision.map(|decision| decision.as_str()))
            .query("since", search.since)
            .query("until", search.until)
            .query("mine", search.mine.then_some(true))
    }

    pub(super) fn wait(self, seconds: u32) -> Self {
        self.timeout(REQUEST_TIMEOUT.max(Duration::from_secs(seconds.into()) + WAIT_MARGIN))
            .query("wait", (seconds > 0).then_some(seconds))
    }

    pub(super) fn timeout(mut self, timeout: Duration) -> Self {
        self.request.timeout = timeout;
        self
    }

    pub(super) fn build(&self) -> RequestBuilder {
        let Request { http, headers, method, url, body, .. } = &self.request;
        let request = http.request(method.clone(), url.clone()).headers(headers.clone());
        match body {
            Some(body) => request.header(CONTENT_TYPE, "application/json").body(body.clone()),
            None => request,
        }
    }

    /// Sets how long the call is retried. docs/concepts.md says which changes are safe to repeat.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.request.retry = retry;
        self
    }

    /// The same call for one page of a list. `cursor` is the `next_cursor` of the page before.
    pub fn page(&self, cursor: Option<&str>, limit: u32) -> Self {
        self.read_as().query("cursor", cursor).query("limit", Some(limit))
    }

    /// The same call with another type of reply. With [`json::JsonText`], that is the server's exact JSON, including
    /// the fields that this client does not know.
    pub fn read_as<U>(&self) -> Call<U> {
        Call { request: self.request.clone(), reply: PhantomData }
    }

    /// Sends the request, and returns the body of a 2xx response without parsing it.
    pub async fn send_raw(&self) -> Result<Bytes> {
        let attempt =
            || async { read_body(&mut send(self.build().timeout(self.request.timeout)).await?).await };
        self.request.retry.run(attempt, |_| {}).await
    }
}

impl<T: DeserializeOwned> Call<T> {
    pub async fn send(&self) -> Result<T> {
        parse(&self.send_raw().await?)
    }
}

impl<T: DeserializeOwned> Call<Page<T>> {
    /// Reads every page of the list.
    pub async fn all(&self) -> Result<Vec<T>> {
        Ok(self.collect(ALL_PAGES, |item| item).await?.items)
    }

    /// Reads every page of the list, with the server's exact JSON for each item.
    pub async fn all_json(&self) -> Result<Vec<JsonText>> {
        self.read_as::<Page<JsonText>>().all().await
    }

    /// Reads up to `max_pages` pages, and keeps only what `keep` makes of each item, so that a list of large asks is
    /// never in memory all at once. The result has a `next_cursor` if the list goes on.
    pub async fn collect<U>(&self, max_pages: usize, mut keep: impl FnMut(T) -> U) -> Result<Page<U>> {
        let mut items = Vec::new();
        let push = |item| {
            items.push(keep(item));
            Ok::<_, Error>(())
        };
        let next_cursor = self.for_each(max_pages, push).await?;
        Ok(Page { items, next_cursor })
    }

    /// Gives each item of up to `max_pages` pages to `visit`, and stops at its first error. Returns the next page's
    /// cursor if the list goes on.
    pub async fn for_each<E: From<Error>>(
        &self,
        max_pages: usize,
        mut visit: impl FnMut(T) -> std::result::Result<(), E>,
    ) -> std::result::Result<Option<String>, E> {
        let mut cursor = None;
        for _ in 0..max_pages {
            let page = self.page(cursor.as_deref(), MAX_PAGE_ITEMS).send().await?;
            page.items.into_iter().try_for_each(&mut visit)?;
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        Ok(cursor)
    }
}

pub(super) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(Error::unexpected("it is not a JSON object"));
    }
    json::from_bytes(body).map_err(Error::unexpected)
}

/// Returns a 2xx response, whose body has not been read yet.
pub(super) async fn send(request: RequestBuilder) -> Result<Response> {
    let mut response = request.send().await?;
    if response.status().is_success() {
        return Ok(response);
    }
    let body = read_body(&mut response).await?;
    Err(Error::refused(&response, &body))
}

async fn read_body(response: &mut Response) -> Result<Bytes> {
    let mut body = BytesMut::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(Error::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.freeze())
}
