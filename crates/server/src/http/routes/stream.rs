//! The stream of pending asks, and the tickets that let a browser open it.

use askd_core::api::{Nothing, Ticket};
use axum::extract::State;
use axum::http::{HeaderMap, header};
use utoipa_axum::routes;

use super::Routes;
use super::params::Filtering;
use crate::http::openapi::frames::Frame;
use crate::service::access::{Authorized as _, Reader};
use crate::web::{As, JsonBody, NoParams, Params, Reply, Shared, authenticate, created, follow};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(stream_asks)).routes(routes!(create_ticket))
}

/// Follow the pending asks
///
/// Server-Sent Events. A client that applies the frames to a map holds what `GET /v1/asks?state=pending` returns.
///
/// | event | data | `id:` | meaning |
/// |---|---|---|---|
/// | `reset` | `{}` | one that always resets | clear the map; a snapshot follows |
/// | `pending` | the schema `Ask` | none in a snapshot | add or replace |
/// | `resolved` | the schema `Resolved` | yes | remove: it is no longer pending |
/// | `ready` | `{}` | yes | the map is current |
/// | `heartbeat` | `{}` | yes | every `Askd-Heartbeat-Seconds` |
///
/// With the last id, on any replica, the client gets the deltas that it missed and then `ready`. An id that is
/// unknown, too old, from another filter or from before a restore gets `reset`.
#[utoipa::path(
    get, path = "/v1/stream", tag = "stream", security(("key" = []), ("ticket" = [])),
    params(
        Filtering,
        ("after" = Option<String>, Query, description = "The last id that the client had."),
        ("Last-Event-ID" = Option<String>, Header, nullable = false, description = "The last id that the client had. It takes precedence over `after`."),
    ),
    responses((status = 200, description = "Frames, until the client leaves, its key ends or the replica stops.",
        content_type = "text/event-stream", body = Frame,
        headers(("Askd-Heartbeat-Seconds" = u32, description = "The time between heartbeats: 15 by default."))))
)]
async fn stream_asks(State(service): Shared, headers: HeaderMap, params: Reply<Params>) -> Reply {
    let ticket = params.as_ref().ok().and_then(|params| params.get("ticket"));
    let session = match ticket.filter(|_| !headers.contains_key(header::AUTHORIZATION)) {
        Some(ticket) => service.authenticate_ticket(ticket).await?,
        None => authenticate(&service, &headers).await?,
    };
    follow(&service, Reader::check(session)?.clone(), &headers, params?)
}

/// Get a ticket for the stream
///
/// A browser's `EventSource` cannot send a key. A ticket shows what its key would, can be reused, and is checked
/// for expiry only on connecting. One that is made from an end user's token, and its stream, end with the token.
#[utoipa::path(
    post, path = "/v1/stream/tickets", tag = "stream", request_body = Nothing,
    responses((status = 201, description = "A short-lived ticket.", body = Ticket))
)]
async fn create_ticket(
    State(service): Shared,
    As(session): As<Reader>,
    _: NoParams,
    _: JsonBody<Nothing>,
) -> Reply {
    created(&service.create_ticket(&session).await?)
}
