//! Consuming approvals, and reporting how the action went.

use askd_core::api::{AllConsumed, AskChanged, Consume, ConsumeAll, Consumed, NewOutcome};
use askd_core::model::{AskId, State as AskState};
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{ById, Waiting};
use crate::http::openapi::examples;
use crate::service::access::Agent;
use crate::web::{As, Id, JsonBody, NoParams, Params, Reply, Shared, ok};

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(consume_ask))
        .routes(routes!(consume_asks))
        .routes(routes!(report_outcome))
}

/// Consume an approval
///
/// For the ask's agent, just before it acts. **Only a 200 means run.** With `wait`, a pending ask is consumed the
/// moment that it is approved. The same `attempt` and action is a replay, until the receipt's `exp` or an outcome.
#[utoipa::path(
    post, path = "/v1/asks/{id}/consume", tag = "asks", params(ById, Waiting),
    request_body(content = Consume, example = json!({
        "action": {"name": "shell", "arguments": {"command": "rm -rf build"}, "effect": "execute"},
        "binding": {"user": "u-7", "session": "s-81", "call": "call_4"},
        "attempt": "6f1c0e7ab2d94c58a3e1"
    })),
    responses(
        (status = 200, description = "Run the action, once.", body = Consumed,
            example = json!({"ask": examples::ask(AskState::Consumed), "receipt": "HEADER.CLAIMS.SIGNATURE", "replayed": false})),
        (status = 409, description = "Do not run it: `digest_mismatch`, `action_edited`, `still_pending`, `denied`, \
            `expired` or `already_consumed`, with the ask."),
    )
)]
async fn consume_ask(
    State(service): Shared,
    As(agent): As<Agent>,
    params: Params,
    Id(id): Id,
    JsonBody(consume): JsonBody<Consume>,
) -> Reply {
    let time = params.only(&["wait"])?.wait(&service.limits)?;
    ok(&service.consume(&agent, AskId(id), consume, time).await?)
}

/// Consume several approvals, or none
///
/// For a step that needs them all.
#[utoipa::path(
    post, path = "/v1/asks/consume", tag = "asks",
    request_body(content = ConsumeAll, example = json!({
        "items": [{
            "id": "0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11",
            "action": {"name": "shell", "arguments": {"command": "rm -rf build"}, "effect": "execute"},
            "binding": {"user": "u-7", "session": "s-81", "call": "call_4"}
        }],
        "attempt": "6f1c0e7ab2d94c58a3e1"
    })),
    responses(
        (status = 200, description = "All were consumed. Run the actions, once.", body = AllConsumed),
        (status = 404, description = "`not_found`, with `pointer` at the item."),
        (status = 409, description = "None was consumed. The first refusal, with `pointer` at its item: \
            `digest_mismatch`, `action_edited`, `still_pending`, `denied`, `expired` or `already_consumed`."),
    )
)]
async fn consume_asks(
    State(service): Shared,
    As(agent): As<Agent>,
    _: NoParams,
    JsonBody(consume): JsonBody<ConsumeAll, 2>,
) -> Reply {
    ok(&service.consume_all(&agent, consume).await?)
}

/// Report how a consumed action went
///
/// For the ask's agent, once; the same report again is a replay. After it, the consume can no longer be replayed.
#[utoipa::path(
    post, path = "/v1/asks/{id}/outcome", tag = "asks", params(ById),
    request_body(content = NewOutcome, example = json!({"status": "succeeded", "note": "Freed 2 GB."})),
    responses(
        (status = 200, description = "The outcome is recorded.", body = AskChanged),
        (status = 409, description = "`conflict` if it has another outcome, is only approved or is erased; else \
            `still_pending`, `denied` or `expired`. With the ask."),
    )
)]
async fn report_outcome(
    State(service): Shared,
    As(agent): As<Agent>,
    _: NoParams,
    Id(id): Id,
    JsonBody(outcome): JsonBody<NewOutcome>,
) -> Reply {
    ok(&service.report(&agent, AskId(id), outcome).await?)
}
