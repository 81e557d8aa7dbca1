//! Reading the log, and signing where it ends.

use askd_core::api::{EventView, schema};
use askd_core::model::ask::AskId;
use askd_core::model::digest::Digest;
use askd_core::model::fields::Field;
use askd_core::model::filter::Filter;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::shared::Paging;
use super::{Routes, cursor};
use crate::http::auth::Auditor;
use crate::http::params::{NoParams, Params};
use crate::http::problem::{Code, Problem};
use crate::http::{Reply, Shared, ok};
use crate::store::EventQuery;

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(list_events)).routes(routes!(read_checkpoint))
}

#[derive(Serialize, ToSchema)]
struct EventPage<'a> {
    items: Vec<EventView<'a>>,
    /// For `after` or `cursor`. Null at the end of the log.
    #[schema(required)]
    next_cursor: Option<String>,
}

/// Read the log
///
/// For auditors and admins. A key with `only` sees just the events of the asks and grants that match.
#[utoipa::path(
    get, path = "/v1/events", tag = "log",
    params(
        ("after" = Option<i64>, Query, minimum = 0, description = "The last `seq` that the reader has. `cursor` wins over it."),
        ("ask" = Option<Uuid>, Query, description = "Only this ask's events."),
        Paging,
    ),
    responses((status = 200, description = "A page of events, in commit order.", body = EventPage))
)]
async fn list_events(State(app): Shared, Auditor(session): Auditor, params: Params) -> Reply {
    let (caller, mut query) = (&session.caller, params.only(&["after", "ask", "limit", "cursor"])?);
    let query = EventQuery {
        filter: caller.narrow(Filter::default()),
        ask: query.fields.optional("ask", Field::uuid)?.map(AskId),
        after: query.cursor("cursor")?.or(query.cursor("after")?).unwrap_or(0),
        limit: query.limit()?,
    };
    let page = app.store.list_events(caller.workspace, &query).await?;
    let items = page.items.iter().map(|event| EventView::new(&caller.workspace_name, event)).collect();
    ok(&EventPage { items, next_cursor: cursor(page.next) })
}

#[derive(Serialize, ToSchema)]
#[schema(as = Checkpoint)]
struct CheckpointView<'a> {
    workspace: &'a str,
    seq: i64,
    #[schema(value_type = schema::Digest)]
    hash: Digest,
    /// A compact JWS (EdDSA, `typ` `askd-checkpoint+jwt`) with the claims `iss`, `workspace`, `kind`, `seq`, `hash`
    /// and `iat`.
    checkpoint: String,
}

/// Get a signed checkpoint
///
/// For auditors without `only`, and admins. Kept somewhere else, it shows later that the log up to here is unchanged.
#[utoipa::path(
    get, path = "/v1/checkpoint", tag = "log",
    responses((status = 200, description = "The log's last event, signed.", body = CheckpointView))
)]
async fn read_checkpoint(State(app): Shared, Auditor(session): Auditor, _: NoParams) -> Reply {
    let caller = &session.caller;
    if caller.only.is_some() {
        return Err(Problem::new(
            Code::Forbidden,
            "A checkpoint covers the whole log. Use a key without `only`.",
        ));
    }
    let (head, now) = app.store.head(caller.workspace).await?;
    let checkpoint = app.signer.checkpoint(&caller.workspace_name, head, now).await?;
    ok(&CheckpointView { workspace: &caller.workspace_name, seq: head.seq, hash: head.hash, checkpoint })
}
