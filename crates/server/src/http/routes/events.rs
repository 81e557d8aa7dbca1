//! Reading the log, and getting a signed checkpoint of its last event.

use askd_core::api::{Checkpoint, Event, Page};
use askd_core::model::AskId;
use askd_core::model::fields::Field;
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::Paging;
use crate::service::access::Auditor;
use crate::web::{As, NoParams, Params, Reply, Shared, ok, ok_page};

type EventPage = Page<Event>;

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(list_events)).routes(routes!(read_checkpoint))
}

/// Read the log
///
/// For auditors and admins. A key with `only` sees just the events of the asks and grants that match.
#[utoipa::path(
    get, path = "/v1/events", tag = "log",
    params(
        ("after" = Option<i64>, Query, minimum = 0, description = "The last `seq` that the reader has. `cursor` takes precedence over it."),
        ("ask" = Option<Uuid>, Query, description = "Only this ask's events."),
        Paging,
    ),
    responses((status = 200, description = "A page of events, in commit order.", body = EventPage))
)]
async fn list_events(State(service): Shared, As(auditor): As<Auditor>, params: Params) -> Reply {
    let mut query = params.only(&["after", "ask", "limit", "cursor"])?;
    let ask = query.fields.optional("ask", Field::uuid)?.map(AskId);
    let after = query.cursor("cursor")?.or(query.cursor("after")?).unwrap_or(0);
    let page = service.list_events(&auditor, ask, after, query.limit()?).await?;
    ok_page(page, |event| Event::new(&auditor.caller.workspace_name, event))
}

/// Get a signed checkpoint
///
/// For auditors without `only`, and admins. Kept somewhere else, it shows later that the log up to here is unchanged.
#[utoipa::path(
    get, path = "/v1/checkpoint", tag = "log",
    responses((status = 200, description = "The log's last event, signed.", body = Checkpoint))
)]
async fn read_checkpoint(State(service): Shared, As(auditor): As<Auditor>, _: NoParams) -> Reply {
    ok(&service.checkpoint(&auditor).await?)
}
