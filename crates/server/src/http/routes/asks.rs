//! Making, reading and answering asks.

use askd_core::api::{Ask, AskChanged, NewAnswer, NewAsk, Requested};
use askd_core::model::{AskId, State as AskState};
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{ById, Waiting};
use crate::http::openapi::examples;
use crate::service::access::{Agent, Answerer, Reader};
use crate::web::{As, Id, JsonBody, NoParams, Params, Reply, Shared, created, ok};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(request_ask)).routes(routes!(read_ask)).routes(routes!(answer_ask))
}

/// Request an ask
///
/// For agents. Two requests are the same when agent, kind, digest and `editable` are equal; the first one's other
/// fields stand. With `consume`, an ask that a rule or a grant approves is consumed too, and the reply has a `receipt`.
#[utoipa::path(
    post, path = "/v1/asks", tag = "asks",
    request_body(content = NewAsk, examples(
        ("approval" = (value = json!({
            "action": {"name": "shell", "arguments": {"command": "rm -rf build"}, "effect": "execute"},
            "binding": {"user": "u-7", "session": "s-81", "call": "call_4"},
            "title": "Delete the build folder",
            "id": "0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11"
        }))),
        ("edit" = (value = json!({
            "action": {"name": "shell", "arguments": {"command": "rm -rf build"}},
            "editable": true
        }))),
        ("question" = (value = json!({
            "kind": "question",
            "action": {"name": "ask_user", "arguments": {"questions": [{
                "header": "Region", "question": "Where should it run?",
                "options": [{"label": "Europe"}, {"label": "Asia", "description": "Nearer to most users"}]
            }]}}
        }))),
        ("plan" = (value = json!({
            "kind": "plan",
            "action": {"name": "review_plan", "arguments": {"plan": "1. Add the column\n2. Fill it", "modes": ["auto", "step"]}}
        }))),
    )),
    responses(
        (status = 201, description = "A new ask: pending, unless the policy or a grant has decided it.", body = Requested,
            example = json!(examples::ask(AskState::Pending))),
        (status = 200, description = "The ask that this id already names, or the pending one that it joined.", body = Requested),
        (status = 409, description = "`id_conflict`. The ask is included only if this key may see it."),
    )
)]
async fn request_ask(
    State(service): Shared,
    As(agent): As<Agent>,
    _: NoParams,
    JsonBody(new): JsonBody<NewAsk>,
) -> Reply {
    let (ask, replayed) = service.request(&agent, new).await?;
    if replayed { ok(&ask) } else { created(&ask) }
}

/// Read an ask
///
/// With `wait`, returns once the ask is no longer pending or the time is over. Reading `approved` is no
/// permission to run: only a consume is.
#[utoipa::path(
    get, path = "/v1/asks/{id}", tag = "asks", params(ById, Waiting),
    responses((status = 200, description = "The ask.", body = Ask))
)]
async fn read_ask(State(service): Shared, As(session): As<Reader>, params: Params, Id(id): Id) -> Reply {
    let time = params.only(&["wait"])?.wait(&service.limits)?;
    ok(&service.show(&service.wait_for_ask(&session, AskId(id), time).await?))
}

/// Answer an ask
///
/// For operators, admins and end users' tokens. The same answer from the same person again is a replay. A token
/// cannot send `arguments`, `grant`, `for_session` or `on_behalf_of`. An answer that does
/// not fit what was asked is 400 `invalid_field`, and a grant that reaches beyond the key's `only` is 403. So is an
/// answer from someone outside the route's `groups`, or from the requester whom it excludes.
#[utoipa::path(
    post, path = "/v1/asks/{id}/answer", tag = "asks", params(ById),
    request_body(content = NewAnswer, examples(
        ("approve" = (value = json!({"decision": "approve"}))),
        ("deny" = (value = json!({"decision": "deny", "reason": "Clean only the cache."}))),
        ("edit" = (value = json!({"decision": "approve", "arguments": {"command": "rm -rf build/cache"}}))),
        ("grant" = (value = json!({"decision": "approve", "grant": {"scope": "session", "max_uses": 5}}))),
        ("question" = (value = json!({"decision": "approve", "answers": [{"header": "Region", "selected": ["Europe"]}]}))),
        ("plan" = (value = json!({"decision": "approve", "mode": "step"}))),
    )),
    responses(
        (status = 200, description = "The answer is recorded. After an approval short of the count, the ask is still pending.", body = AskChanged),
        (status = 409, description = "`already_decided`, `expired`, `digest_mismatch` or `denied_by_policy`, with the ask."),
    )
)]
async fn answer_ask(
    State(service): Shared,
    As(answerer): As<Answerer>,
    _: NoParams,
    Id(id): Id,
    JsonBody(answer): JsonBody<NewAnswer, -1>,
) -> Reply {
    ok(&service.answer(&answerer, AskId(id), answer).await?)
}
