//! The middleware around every request. It adds an id, logs a line, updates the metrics, and returns a 500 on a panic.
//! The log and the metrics name the route but never the URL, which can hold a ticket or an agent's text.

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};
use futures_util::FutureExt as _;
use tracing::Instrument as _;
use uuid::Uuid;

use super::ErrorReply;
use super::account::refuse_beyond_share;
use crate::service::internal_error;

pub(crate) const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
/// These routes are polled all day, so they are logged only at debug level, and get no span.
pub(super) const PROBES: [&str; 3] = ["/healthz", "/readyz", "/metrics"];

pub(crate) async fn observe(request: Request, next: Next) -> Response {
    let is_plain = |id: &&str| {
        (1..=64).contains(&id.len()) && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
    };
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain);
    let id = given.map_or_else(|| Uuid::new_v4().to_string(), str::to_owned);
    let route = request.extensions().get::<MatchedPath>().map_or("unmatched", MatchedPath::as_str).to_owned();
    let (method, began) = (request.method().clone(), Instant::now());

    // The span has the error level, so that the id appears on every line whatever the log filter is.
    let span = tracing::error_span!("request", request_id = %id);
    let mut response = match AssertUnwindSafe(next.run(request)).catch_unwind().instrument(span).await {
        Ok(response) => refuse_beyond_share(method.is_safe(), response).await,
        Err(_) => ErrorReply(internal_error("a handler panicked")).into_response(),
    };

    let (status, micros) = (response.status().as_u16(), began.elapsed().as_micros() as u64);
    if PROBES.contains(&route.as_str()) {
        tracing::debug!(request_id = %id, %method, %route, status, micros, "request");
    } else {
        tracing::info!(request_id = %id, %method, %route, status, micros, "request");
    }
    metrics::counter!("askd_http_requests_total", "route" => route, "status" => status.to_string())
        .increment(1);
    response.headers_mut().extend(HeaderValue::try_from(id).ok().map(|id| (REQUEST_ID, id)));
    response
}
