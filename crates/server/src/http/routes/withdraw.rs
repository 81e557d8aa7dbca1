//! Ending asks early: an agent cancels, and an operator revokes.

use askd_core::api::{AllCancelled, AllRevoked, AskChanged, CancelAll, Nothing, RevokeAll};
use askd_core::model::AskId;
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::ById;
use crate::service::access::{Agent, Operator};
use crate::web::{As, Id, JsonBody, NoParams, Reply, Shared, ok};

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(cancel_ask))
        .routes(routes!(revoke_ask))
        .routes(routes!(cancel_asks))
        .routes(routes!(revoke_asks))
}

/// Cancel an ask
///
/// For the ask's agent.
#[utoipa::path(
    post, path = "/v1/asks/{id}/cancel", tag = "asks", params(ById), request_body = Nothing,
    responses(
        (status = 200, description = "The ask has expired, with the cause `cancelled`.", body = AskChanged),
        (status = 409, description = "`denied`, `already_consumed` or `expired`, with the ask."),
    )
)]
async fn cancel_ask(
    State(service): Shared,
    As(agent): As<Agent>,
    _: NoParams,
    Id(id): Id,
    _: JsonBody<Nothing>,
) -> Reply {
    ok(&service.cancel(&agent, AskId(id)).await?)
}

/// Revoke an ask
///
/// For operators and admins. It also revokes the grant that the ask made or used.
#[utoipa::path(
    post, path = "/v1/asks/{id}/revoke", tag = "asks", params(ById), request_body = Nothing,
    responses(
        (status = 200, description = "The ask has expired, with the cause `revoked`.", body = AskChanged),
        (status = 409, description = "`denied`, `already_consumed` or `expired`, with the ask."),
    )
)]
async fn revoke_ask(
    State(service): Shared,
    As(operator): As<Operator>,
    _: NoParams,
    Id(id): Id,
    _: JsonBody<Nothing>,
) -> Reply {
    ok(&service.revoke(&operator, AskId(id)).await?)
}

/// Cancel every live ask that matches
///
/// For an agent's clean-up after its own crash. It commits in steps; after an error, repeat it.
#[utoipa::path(
    post, path = "/v1/asks/cancel", tag = "asks",
    request_body(content = CancelAll, example = json!({"binding": {"session": "s-81"}})),
    responses((status = 200, description = "How many asks it ended.", body = AllCancelled, example = json!({"cancelled": 2})))
)]
async fn cancel_asks(
    State(service): Shared,
    As(agent): As<Agent>,
    _: NoParams,
    JsonBody(matching): JsonBody<CancelAll>,
) -> Reply {
    ok(&service.cancel_all(&agent, matching).await?)
}

/// Revoke every live ask and grant that matches
///
/// For operators and admins. It takes effect at once on every existing match, and then updates them in steps. After an
/// error, repeat it. The agent can ask again, unless it is suspended.
#[utoipa::path(
    post, path = "/v1/asks/revoke", tag = "asks",
    request_body(content = RevokeAll, example = json!({"agent": "builder"})),
    responses((status = 200, description = "How many it ended.", body = AllRevoked,
        example = json!({"revoked": 3, "grants_revoked": 1})))
)]
async fn revoke_asks(
    State(service): Shared,
    As(operator): As<Operator>,
    _: NoParams,
    JsonBody(matching): JsonBody<RevokeAll>,
) -> Reply {
    ok(&service.revoke_all(&operator, matching).await?)
}
