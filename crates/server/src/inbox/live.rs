//! The stream of pending asks, and what a browser checks before it follows the stream and at each heartbeat.

use askd_core::json;
use askd_core::model::{Caller, Digest, Right};
use axum::extract::State;
use axum::http::HeaderMap;
use axum::routing::get;
use serde::Serialize;

use super::Routes;
use crate::service::access::Person;
use crate::web::{As, Params, Reply, Shared, follow, ok};

pub(super) fn routes() -> Routes {
    Routes::new().route("/inbox/pulse", get(pulse)).route("/inbox/stream", get(stream))
}

/// Identifies a viewer, so that a tab that was opened for one viewer cannot carry on as another. The id is the same for
/// all keys that see the same asks under the same name.
pub(super) fn viewer(caller: &Caller) -> String {
    let who = json::to_bytes(&(&caller.workspace_name, &caller.name, &caller.only));
    hex::encode(&Digest::of(&[&who]).0[..8])
}

#[derive(Serialize)]
struct Pulse<'a> {
    /// The current time on the database's clock, which decides deadlines.
    now_ms: i64,
    heartbeat_ms: u128,
    /// It is `None` for someone who may answer nothing.
    voter: Option<Voter<'a>>,
}

/// What `stream.js` needs in order to tell which asks are the viewer's to answer.
#[derive(Serialize)]
struct Voter<'a> {
    name: &'a str,
    other_names: &'a [String],
    groups: &'a [String],
}

/// Reports the time, the heartbeat interval and the viewer's rights. It fails while the database is unavailable, which a
/// stream's heartbeats do not show.
async fn pulse(State(service): Shared, As(session): As<Person>) -> Reply {
    let now = service.now(&session).await?;
    let Caller { name, other_names, groups, .. } = &*session.caller;
    let voter = session.caller.may(Right::Answer).then_some(Voter { name, other_names, groups });
    ok(&Pulse { now_ms: now.unix_micros() / 1000, heartbeat_ms: service.heartbeat().as_millis(), voter })
}

async fn stream(
    State(service): Shared,
    As(session): As<Person>,
    headers: HeaderMap,
    params: Params,
) -> Reply {
    follow(&service, session.clone(), &headers, params)
}
