//! What the API and the inbox share as HTTP servers: connections, extractors and responses.

mod account;
mod auth;
mod body;
mod error;
mod export;
mod hang_up;
mod observe;
mod params;
mod server;
mod span;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use askd_core::{api, json};
pub(crate) use auth::{As, SignedIn, authenticate, bearer};
use axum::body::Body;
use axum::extract::{FromRef, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
pub(crate) use body::{Form, JsonBody};
pub(crate) use error::ErrorReply;
pub(crate) use export::export;
pub(crate) use observe::{REQUEST_ID, observe};
pub(crate) use params::{BINDING, Id, NoParams, Params, PathText, Query, SEARCH, whole_number};
use serde::Serialize;
pub(crate) use server::{ServerSettings, serve};
pub(crate) use span::{TRACEPARENT, record_span};
pub(crate) use stream::follow;

use crate::service::{Page, Service};

/// The state of every router.
#[derive(Clone)]
pub(crate) struct App {
    service: Arc<Service>,
    body_timeout: Duration,
}

impl App {
    pub(crate) fn new(service: Arc<Service>, body_timeout: Duration) -> Self {
        Self { service, body_timeout }
    }
}

impl FromRef<App> for Arc<Service> {
    fn from_ref(app: &App) -> Self {
        app.service.clone()
    }
}

pub(crate) type Shared = State<Arc<Service>>;
pub(crate) type Reply<T = Response> = Result<T, ErrorReply>;

pub(crate) fn respond(status: StatusCode, content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

pub(crate) fn ok(body: &impl Serialize) -> Reply {
    Ok(respond(StatusCode::OK, "application/json", json::to_bytes(body)))
}

pub(crate) fn created(body: &impl Serialize) -> Reply {
    Ok(respond(StatusCode::CREATED, "application/json", json::to_bytes(body)))
}

/// A page of a list, with each item turned into its wire type by `show`.
pub(crate) fn ok_page<T, U: Serialize>(page: Page<T>, show: impl FnMut(T) -> U) -> Reply {
    let next_cursor = page.next.map(|seq| seq.to_string());
    ok(&api::Page { items: page.items.into_iter().map(show).collect(), next_cursor })
}
