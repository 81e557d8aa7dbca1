//! Reading, listing and revoking grants. Answers make them.

use askd_core::api::{Grant, GrantChoices, GrantRevoked, Page};
use askd_core::model::fields::Field;
use askd_core::model::{AskId, GrantId, GrantState, Refusal};
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{ById, Filtering, Paging};
use crate::service::GrantQuery;
use crate::service::access::{Operator, Person};
use crate::web::{As, BINDING, Id, NoParams, Params, Reply, Shared, ok, ok_page};

type GrantPage = Page<Grant>;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_grants))
        .routes(routes!(read_grant, revoke_grant))
        .routes(routes!(list_grant_choices))
}

/// List the grants that an ask offers
///
/// For operators, auditors and admins. To give one, send its `pattern` in the `grant` of an approval.
#[utoipa::path(
    get, path = "/v1/asks/{id}/grant-choices", tag = "grants", params(ById),
    responses((status = 200, description = "The choices, from the narrowest to the widest.", body = GrantChoices))
)]
async fn list_grant_choices(
    State(service): Shared,
    As(person): As<Person>,
    _: NoParams,
    Id(id): Id,
) -> Reply {
    ok(&GrantChoices { items: service.grant_choices(&person, AskId(id)).await? })
}

/// List grants
///
/// For operators, auditors and admins.
#[utoipa::path(
    get, path = "/v1/grants", tag = "grants",
    params(
        ("state" = inline(Option<GrantState>), Query, description = "Every state by default.", example = "active"),
        Filtering,
        Paging,
    ),
    responses((status = 200, description = "A page of grants, oldest first.", body = GrantPage))
)]
async fn list_grants(State(service): Shared, As(person): As<Person>, params: Params) -> Reply {
    let mut query = params.only(&["state", "action", "agent", BINDING, "limit", "cursor"])?;
    let query = GrantQuery {
        filter: query.filter(&service.limits)?,
        state: query.fields.optional("state", Field::variant)?,
        after: query.cursor("cursor")?,
        limit: query.limit()?,
    };
    ok_page(service.list_grants(&person, query).await?, Grant::from)
}

/// Read a grant
///
/// For operators, auditors and admins.
#[utoipa::path(
    get, path = "/v1/grants/{id}", tag = "grants", params(ById),
    responses((status = 200, description = "The grant.", body = Grant))
)]
async fn read_grant(State(service): Shared, As(person): As<Person>, _: NoParams, Id(id): Id) -> Reply {
    ok(&Grant::from(service.grant(&person, GrantId(id)).await?.ok_or(Refusal::NotFound)?))
}

/// Revoke a grant
///
/// For operators and admins. Its approvals that are not yet consumed expire, the first included.
#[utoipa::path(
    delete, path = "/v1/grants/{id}", tag = "grants", params(ById),
    responses((status = 200, description = "The grant is revoked.", body = GrantRevoked))
)]
async fn revoke_grant(State(service): Shared, As(operator): As<Operator>, _: NoParams, Id(id): Id) -> Reply {
    let (done, grant) = service.revoke_grant(&operator, GrantId(id)).await?;
    ok(&GrantRevoked { grant: grant.into(), replayed: done.replayed, revoked: done.asks_withdrawn })
}
