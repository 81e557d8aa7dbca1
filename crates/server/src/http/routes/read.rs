//! Reading one ask, and listing them.

use askd_core::api::AskView;
use askd_core::model::ask::{AskId, State as AskState};
use askd_core::model::fields::Field;
use askd_core::rules::Refusal;
use axum::extract::State;
use serde::Serialize;
use utoipa_axum::routes;

use super::shared::{ById, Filtering, Paging, Waiting};
use super::{Routes, cursor};
use crate::http::auth::Anyone;
use crate::http::params::{BINDING, Id, Params};
use crate::http::wait::Wait;
use crate::http::{Reply, Shared, ok};
use crate::store::{AskQuery, Order, PAGE_BYTES};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(list_asks)).routes(routes!(read_ask))
}

/// Read an ask
///
/// With `wait`, returns once the ask is no longer pending or the time is over. Reading `approved` is no leave to
/// run: only a consume is.
#[utoipa::path(
    get, path = "/v1/asks/{id}", tag = "asks", params(ById, Waiting),
    responses((status = 200, description = "The ask.", body = AskView))
)]
async fn read_ask(State(app): Shared, Anyone(session): Anyone, params: Params, Id(id): Id) -> Reply {
    let time = params.only(&["wait"])?.wait(&app.limits)?;
    let mut wait = Wait::begin(&app, &session, AskId(id), time);
    loop {
        let full = app.store.ask(&session.caller, AskId(id)).await?.ok_or(Refusal::NotFound)?;
        let Some(expires) = wait.goes_on(&full) else { return ok(&AskView::from(&full)) };
        drop(full);
        wait.for_news(expires, std::future::pending()).await?;
    }
}

#[derive(Serialize, utoipa::ToSchema)]
struct AskPage<'a> {
    items: Vec<AskView<'a>>,
    /// Null on the last page.
    #[schema(required)]
    next_cursor: Option<String>,
}

/// List asks
///
/// An agent sees its own. A page holds at most `limit` asks, or about 8 MiB.
#[utoipa::path(
    get, path = "/v1/asks", tag = "asks",
    params(
        ("state" = inline(Option<AskState>), Query, description = "Every state by default.", example = "pending"),
        Filtering,
        ("order" = inline(Option<Order>), Query, description = "`oldest` by default."),
        Paging,
    ),
    responses((status = 200, description = "A page of asks, in the order that they were requested.", body = AskPage))
)]
async fn list_asks(State(app): Shared, Anyone(session): Anyone, params: Params) -> Reply {
    let mut query = params.only(&["state", "action", "agent", BINDING, "order", "limit", "cursor"])?;
    let query = AskQuery {
        filter: session.caller.narrow(query.filter(&app.limits)?),
        states: query.fields.optional("state", Field::word)?.into_iter().collect(),
        order: query.fields.optional("order", Field::word)?.unwrap_or(Order::Oldest),
        after: query.cursor("cursor")?,
        limit: query.limit()?,
        max_bytes: PAGE_BYTES,
    };
    let page = app.store.list_asks(session.caller.workspace, &query).await?;
    ok(&AskPage { items: page.items.iter().map(AskView::from).collect(), next_cursor: cursor(page.next) })
}
