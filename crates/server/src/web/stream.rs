//! The stream of pending asks as an HTTP response.

use std::convert::Infallible;
use std::sync::Arc;

use askd_core::api::HEARTBEAT_HEADER;
use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};

use super::params::{BINDING, Params};
use super::{Reply, respond};
use crate::service::{Service, Session};
use crate::share::Account;

pub(crate) fn follow(service: &Service, session: Arc<Session>, headers: &HeaderMap, params: Params) -> Reply {
    Account::assign(&session.caller);
    let mut query = params.only(&["action", "agent", BINDING, "after", "ticket"])?;
    let filter = query.filter(&service.limits)?;
    let after = query.fields.note("after", usize::MAX)?;
    let resumed = headers.get("last-event-id").filter(|id| !id.is_empty());
    let mut chunks = service.watch(session, filter, resumed.map_or(after.as_deref(), |id| id.to_str().ok()));

    let chunks = futures_util::stream::poll_fn(move |cx| {
        chunks.poll_recv(cx).map(|chunk| chunk.map(Ok::<_, Infallible>))
    });
    let mut response = respond(StatusCode::OK, "text/event-stream", Body::from_stream(chunks));
    let headers = response.headers_mut();
    // A proxy that buffered or compressed the stream would hold frames back.
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache, no-store, no-transform"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    headers.insert(HEARTBEAT_HEADER, service.heartbeat().as_secs().into());
    Ok(response)
}
