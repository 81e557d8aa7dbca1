//! The stream of pending asks, and the tickets that let a browser open it.

use std::convert::Infallible;
use std::sync::Arc;

use askd_core::api::{HEARTBEAT_HEADER, schema};
use askd_core::model::key::Ticket;
use askd_core::model::time::Timestamp;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use serde::Serialize;
use tokio::sync::mpsc;
use tracing::Instrument as _;
use utoipa_axum::routes;

use super::Routes;
use super::shared::{Filtering, Nothing};
use crate::auth::Session;
use crate::feed::Watcher;
use crate::http::auth::{Anyone, authenticate, key_of};
use crate::http::openapi::frames::Frame;
use crate::http::params::{BINDING, NoParams, Params};
use crate::http::problem::{Code, Problem};
use crate::http::{App, Reply, Shared, reply, respond};

/// Chunks between a stream and its connection. A client that stops reading stalls only its own stream.
const CHUNKS_AHEAD: usize = 2;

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
        ("Last-Event-ID" = Option<String>, Header, nullable = false, description = "The same. It wins over `after`."),
    ),
    responses((status = 200, description = "Frames, until the client leaves, its key ends or the replica stops.",
        content_type = "text/event-stream", body = Frame,
        headers(("Askd-Heartbeat-Seconds" = u32, description = "The time between heartbeats: 15 by default."))))
)]
async fn stream_asks(State(app): Shared, headers: HeaderMap, params: Result<Params, Problem>) -> Reply {
    let ticket = params.as_ref().ok().and_then(|params| params.get("ticket"));
    let session = match ticket.filter(|_| !headers.contains_key(header::AUTHORIZATION)).map(Ticket::parse) {
        None => authenticate(&app, &headers).await?,
        Some(ticket) => {
            let session = match ticket {
                Some(ticket) => app.callers.by_ticket(&ticket).await?,
                None => None,
            };
            let detail = "This ticket is unknown or has expired. Get a new one from POST /v1/stream/tickets.";
            session.ok_or_else(|| Problem::new(Code::Unauthenticated, detail))?
        }
    };
    follow(app, session, &headers, params?)
}

/// Streams what the session may see, until it ends.
pub(crate) fn follow(app: Arc<App>, session: Arc<Session>, headers: &HeaderMap, params: Params) -> Reply {
    let mut query = params.only(&["action", "agent", BINDING, "after", "ticket"])?;
    let filter = session.caller.narrow(query.filter(&app.limits)?);
    let after = query.fields.note("after", usize::MAX)?;
    let resumed = headers.get("last-event-id").filter(|id| !id.is_empty());
    let last_id = resumed.map_or(after.as_deref(), |id| id.to_str().ok());

    let heartbeat_seconds = app.feed.heartbeat().as_secs();
    let (client, mut chunks) = mpsc::channel(CHUNKS_AHEAD);
    let watcher = Watcher::new(app.feed.clone(), session.caller.workspace, filter, last_id, client.clone());
    let stream = async move {
        tokio::select! {
            biased;
            () = session.ended.cancelled() => {}
            () = app.closing.cancelled() => {}
            () = client.closed() => {}
            _ = watcher.run() => {}
        }
    };
    tokio::spawn(stream.in_current_span());

    let chunks = futures_util::stream::poll_fn(move |cx| {
        chunks.poll_recv(cx).map(|chunk| chunk.map(Ok::<_, Infallible>))
    });
    let mut response = respond(StatusCode::OK, "text/event-stream", Body::from_stream(chunks));
    // A proxy that buffered or compressed the stream would hold frames back.
    response
        .headers_mut()
        .insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache, no-store, no-transform"));
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response.headers_mut().insert(HEARTBEAT_HEADER, heartbeat_seconds.into());
    Ok(response)
}

#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = Ticket)]
struct TicketView {
    /// For `GET /v1/stream?ticket=`, on any replica.
    ticket: String,
    #[schema(value_type = schema::Time)]
    expires_at: Timestamp,
}

/// Get a ticket for the stream
///
/// A browser's `EventSource` cannot send a key. A ticket shows what its key would, can be reused, and is checked
/// for expiry only on connecting.
#[utoipa::path(
    post, path = "/v1/stream/tickets", tag = "stream", request_body = Nothing,
    responses((status = 201, description = "A short-lived ticket.", body = TicketView))
)]
async fn create_ticket(State(app): Shared, Anyone(session): Anyone, _: NoParams, body: Body) -> Reply {
    app.read_no_body(&session, body).await?;
    let (_, now) = app.store.head(session.caller.workspace).await?;
    let expires_at = now.plus_seconds(app.ticket_seconds);
    reply(
        StatusCode::CREATED,
        &TicketView { ticket: Ticket::issue(key_of(&session)?, expires_at), expires_at },
    )
}
