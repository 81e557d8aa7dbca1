//! Listing, searching, exporting and erasing asks.

use askd_core::api::{AllErased, Ask, AskChanged, EraseAll, Nothing, Page};
use askd_core::model::fields::{Field, Read};
use askd_core::model::{AskId, Order, State as AskState};
use askd_core::present::ExportFormat;
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{ById, Filtering, Paging, Searching};
use crate::service::access::{Admin, Person, Reader};
use crate::service::{AskQuery, Service};
use crate::web::{
    As, BINDING, Id, JsonBody, NoParams, Params, Query, Reply, SEARCH, Shared, export, ok, ok_page,
};

type AskPage = Page<Ask>;

const SELECTION: [&str; 5] = ["state", "action", "agent", BINDING, "order"];

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_asks))
        .routes(routes!(export_asks))
        .routes(routes!(erase_ask))
        .routes(routes!(erase_asks))
}

fn read_query(service: &Service, query: &mut Query) -> Read<AskQuery> {
    let (filter, state) =
        (query.filter(&service.limits)?, query.fields.optional("state", Field::variant::<AskState>)?);
    Ok(AskQuery {
        search: query.search()?,
        order: query.fields.optional("order", Field::variant)?.unwrap_or(Order::Oldest),
        after: query.cursor("cursor")?,
        ..AskQuery::new(filter, state.as_slice(), query.limit()?)
    })
}

/// List or search asks
///
/// An agent sees its own. An end user's token sees those that are routed to its user, and cannot send `q` or
/// `answered_by`. A page holds at most `limit` asks, or about 8 MiB.
#[utoipa::path(
    get, path = "/v1/asks", tag = "asks", params(Filtering, Searching, Paging),
    responses((status = 200, description = "A page of asks, in the order that they were requested.", body = AskPage))
)]
async fn list_asks(State(service): Shared, As(session): As<Reader>, params: Params) -> Reply {
    let query =
        read_query(&service, &mut params.only(&[&SELECTION[..], &SEARCH, &["limit", "cursor"]].concat())?)?;
    ok_page(service.list_asks(&session, query).await?, |full| service.show(&full))
}

/// Export asks
///
/// For operators, auditors and admins. It sends every ask that the list would. In the CSV, an apostrophe comes before
/// whatever a spreadsheet could take for a formula, and hidden characters are spelt out. The JSON lines are exact. If
/// askd fails partway, it breaks the connection.
#[utoipa::path(
    get, path = "/v1/asks/export", tag = "asks",
    params(Filtering, Searching, ("format" = inline(Option<ExportFormat>), Query, description = "`csv` by default.")),
    responses((status = 200, description = "A file.", content((String = "text/csv"), (String = "application/x-ndjson"))))
)]
async fn export_asks(State(service): Shared, As(person): As<Person>, params: Params) -> Reply {
    let mut query = params.only(&[&SELECTION[..], &SEARCH, &["format"]].concat())?;
    let format = query.fields.optional("format", Field::variant)?.unwrap_or(ExportFormat::Csv);
    export(service.clone(), person.clone(), read_query(&service, &mut query)?, |_| true, format).await
}

/// Erase an ask's content
///
/// For admins. It erases what retention would: the arguments and all free text, here and in the grant that the ask
/// made. If either is still live, it is revoked first. The action's name, the binding and the log stay.
#[utoipa::path(
    post, path = "/v1/asks/{id}/erase", tag = "asks", params(ById), request_body = Nothing,
    responses((status = 200, description = "The ask, without its content.", body = AskChanged))
)]
async fn erase_ask(
    State(service): Shared,
    As(admin): As<Admin>,
    _: NoParams,
    Id(id): Id,
    _: JsonBody<Nothing>,
) -> Reply {
    ok(&service.erase(&admin, AskId(id)).await?)
}

/// Erase the content of every ask that matches
///
/// For admins, such as when an end user asks to be forgotten. If the filter has `user`, that entry is erased from the
/// bindings too. It commits in steps; after an error, repeat it.
#[utoipa::path(
    post, path = "/v1/asks/erase", tag = "asks",
    request_body(content = EraseAll, example = json!({"binding": {"user": "u-9"}})),
    responses((status = 200, description = "How many it erased.", body = AllErased))
)]
async fn erase_asks(
    State(service): Shared,
    As(admin): As<Admin>,
    _: NoParams,
    JsonBody(matching): JsonBody<EraseAll>,
) -> Reply {
    ok(&service.erase_all(&admin, matching).await?)
}
