//! Ending asks early: an agent cancels, an operator revokes.

use askd_core::api::schema;
use askd_core::model::ask::AskId;
use askd_core::model::binding::Binding;
use askd_core::model::fields::Field;
use askd_core::model::filter::{Filter, Term};
use askd_core::model::limits::NAME_CHARS;
use askd_core::rules::{Act, Withdrawal};
use axum::body::Body;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::shared::{ById, Nothing};
use super::{AskChanged, Routes, change_ask};
use crate::http::auth::{Agent, Operator};
use crate::http::params::{Id, NoParams};
use crate::http::problem::Problem;
use crate::http::{Reply, Shared, ok};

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
async fn cancel_ask(State(app): Shared, Agent(session): Agent, _: NoParams, Id(id): Id, body: Body) -> Reply {
    app.read_no_body(&session, body).await?;
    change_ask(&app, &session, Act::Withdraw(Withdrawal::Cancel, AskId(id))).await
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
    State(app): Shared,
    Operator(session): Operator,
    _: NoParams,
    Id(id): Id,
    body: Body,
) -> Reply {
    app.read_no_body(&session, body).await?;
    change_ask(&app, &session, Act::Withdraw(Withdrawal::Revoke, AskId(id))).await
}

#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
struct CancelAll {
    #[schema(value_type = schema::BindingFilter)]
    binding: Binding,
}

#[derive(Serialize, ToSchema)]
struct AllCancelled {
    cancelled: usize,
}

/// Cancel every live ask that matches
///
/// For an agent's clean-up after its own crash. It commits in steps; after an error, repeat it.
#[utoipa::path(
    post, path = "/v1/asks/cancel", tag = "asks",
    request_body(content = CancelAll, example = json!({"binding": {"session": "s-81"}})),
    responses((status = 200, description = "How many asks it ended.", body = AllCancelled, example = json!({"cancelled": 2})))
)]
async fn cancel_asks(State(app): Shared, Agent(session): Agent, _: NoParams, body: Body) -> Reply {
    let read = |body: Field<'_>| {
        let binding = body
            .object(&["binding"])?
            .required("binding", |filter| Binding::read_filter(filter, &app.limits))?;
        Ok(CancelAll { binding })
    };
    let filter = Filter::default().and_binding(&app.read_body(&session, body, read).await?.binding);
    let done = app.store.cancel_matching(&session.caller, filter).await?;
    ok(&AllCancelled { cancelled: done.asks_withdrawn })
}

/// At least one of the two.
#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
struct RevokeAll {
    #[schema(min_length = 1, max_length = 200)]
    agent: Option<String>,
    /// Matches a binding that has each of these entries. Without `agent` it needs at least one.
    #[schema(value_type = Option<schema::Binding>)]
    binding: Option<Binding>,
}

#[derive(Serialize, ToSchema)]
struct AllRevoked {
    /// Asks.
    revoked: usize,
    grants_revoked: usize,
}

/// Revoke every live ask and grant that matches
///
/// For operators and admins. It takes effect at once on all that there is, and then works through them; after an
/// error, repeat it. The agent can ask again, unless it is suspended.
#[utoipa::path(
    post, path = "/v1/asks/revoke", tag = "asks",
    request_body(content = RevokeAll, example = json!({"agent": "builder"})),
    responses((status = 200, description = "How many it ended.", body = AllRevoked,
        example = json!({"revoked": 3, "grants_revoked": 1})))
)]
async fn revoke_asks(State(app): Shared, Operator(session): Operator, _: NoParams, body: Body) -> Reply {
    let read = |body: Field<'_>| {
        let mut fields = body.object(&["agent", "binding"])?;
        let agent = fields.optional("agent", |agent| agent.text(1..=NAME_CHARS))?;
        let read_binding = if agent.is_some() { Binding::read } else { Binding::read_filter };
        match fields.optional("binding", |filter| read_binding(filter, &app.limits))? {
            None if agent.is_none() => Err(fields.invalid("binding", "or \"agent\" is required")),
            binding => Ok(RevokeAll { agent, binding }),
        }
    };
    let RevokeAll { agent, binding } = app.read_body(&session, body, read).await?;
    let filter = binding.iter().fold(Filter::default().and(agent.map(Term::Agent)), Filter::and_binding);
    let (done, _) = Problem::check(app.store.execute(&session.caller, Act::RevokeMatching(filter)).await?)?;
    ok(&AllRevoked { revoked: done.asks_withdrawn, grants_revoked: done.grants_revoked })
}
