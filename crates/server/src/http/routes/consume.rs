//! Consuming approvals, and reporting how the action went.

use askd_core::api::{AskView, schema};
use askd_core::model::action::Action;
use askd_core::model::ask::{AskId, Consumption, OutcomeStatus, State as AskState};
use askd_core::model::binding::Binding;
use askd_core::model::digest::Digest;
use askd_core::model::fields::{Field, Fields, Read};
use askd_core::model::limits::{Limits, NOTE_CHARS};
use askd_core::rules::{Act, Refusal};
use axum::body::Body;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::shared::{ById, NewAction, Waiting};
use super::{AskChanged, Routes, change_ask};
use crate::http::auth::Agent;
use crate::http::openapi::examples;
use crate::http::params::{Id, NoParams, Params};
use crate::http::problem::{Code, Problem};
use crate::http::wait::Wait;
use crate::http::{Reply, Shared, ok};
use crate::store::StoreError;

const MAX_ITEMS: usize = 100;
/// The asks of one consume all come back, so together they may be as large as this many bodies.
const MAX_BODIES: usize = 4;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(consume_ask))
        .routes(routes!(consume_asks))
        .routes(routes!(report_outcome))
}

/// Only digests are kept of these bodies, so that a waiting consume holds no arguments.
#[expect(dead_code, reason = "these types exist for their schemas")]
mod bodies {
    use super::{NewAction, ToSchema, Uuid, schema};

    /// What the agent is about to run.
    #[derive(ToSchema)]
    #[serde(deny_unknown_fields)]
    pub(super) struct Consume {
        action: NewAction,
        binding: Option<schema::Binding>,
        /// A fresh random string that makes a lost response safe to retry. Keep it only in memory: whoever
        /// repeats it is told to run the action.
        #[schema(min_length = 16, max_length = 128)]
        attempt: Option<String>,
    }

    #[derive(ToSchema)]
    #[serde(deny_unknown_fields)]
    pub(super) struct ConsumeItem {
        id: Uuid,
        action: NewAction,
        binding: Option<schema::Binding>,
    }

    #[derive(ToSchema)]
    #[serde(deny_unknown_fields)]
    pub(super) struct ConsumeAll {
        /// No id twice.
        #[schema(min_items = 1, max_items = 100)]
        items: Vec<ConsumeItem>,
        /// As for one ask. A replay needs every item to have been consumed with it.
        #[schema(min_length = 16, max_length = 128)]
        attempt: Option<String>,
    }
}

fn read_digest(fields: &mut Fields<'_>, limits: &Limits) -> Read<Digest> {
    let action = fields.required("action", Action::read)?;
    let binding = fields.optional("binding", |binding| Binding::read(binding, limits))?.unwrap_or_default();
    Ok(action.canonical().digest(&binding))
}

fn read_attempt(fields: &mut Fields<'_>) -> Read<Option<Digest>> {
    Ok(fields
        .optional("attempt", |attempt| attempt.text(16..=128))?
        .map(|attempt| Digest::of(&[attempt.as_bytes()])))
}

#[derive(Serialize, ToSchema)]
struct Receipted<'a> {
    ask: AskView<'a>,
    /// A compact JWS (EdDSA; keys at `/.well-known/jwks.json`) with the claims `jti` (the ask's id), `iss`,
    /// `workspace`, `kind`, `digest`, `via`, `sub` (the agent), `approved_by`, `iat` and `exp`.
    receipt: String,
}

#[derive(Serialize, ToSchema)]
struct Consumed<'a> {
    #[serde(flatten)]
    receipted: Receipted<'a>,
    /// This `attempt` had consumed it before.
    replayed: bool,
}

/// Consume an approval
///
/// For the ask's agent, just before it acts. **Only a 200 means run.** With `wait`, a pending ask is consumed the
/// moment that it is approved. The same `attempt` and action is a replay, until the receipt's `exp` or an outcome.
#[utoipa::path(
    post, path = "/v1/asks/{id}/consume", tag = "asks", params(ById, Waiting),
    request_body(content = bodies::Consume, example = json!({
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
    State(app): Shared,
    Agent(session): Agent,
    params: Params,
    Id(id): Id,
    body: Body,
) -> Reply {
    let time = params.only(&["wait"])?.wait(&app.limits)?;
    let read = |body: Field<'_>| {
        let mut fields = body.object(&["action", "binding", "attempt"])?;
        Ok((read_digest(&mut fields, &app.limits)?, read_attempt(&mut fields)?))
    };
    let (digest, attempt) = app.read_body(&session, body, read).await?;

    let mut wait = Wait::begin(&app, &session, AskId(id), time);
    let (done, full) = loop {
        let signer = app.signer.current().await?;
        let act = Act::Consume(vec![(AskId(id), digest)], Consumption { attempt, signer });
        // Boxed, so that a consume that is only waiting does not carry the room that running takes.
        let verdict = match Box::pin(app.store.execute(&session.caller, act.clone())).await {
            Err(StoreError::Busy) if wait.make_way().await => continue,
            verdict => verdict?,
        };
        let pending = verdict.asks.first().filter(|_| verdict.result == Err(Refusal::StillPending));
        let Some(expires) = pending.and_then(|ask| wait.goes_on(ask)) else {
            break Problem::check_one(verdict)?;
        };
        drop(verdict);

        let mut waited = Ok(());
        let news = async { waited = wait.for_news(expires, app.signer.replaced(signer)).await };
        match app.store.execute_on_approval(&session.caller, AskId(id), act, news).await? {
            Some(verdict) if verdict.result != Err(Refusal::StillPending) => {
                break Problem::check_one(verdict)?;
            }
            _ => waited?,
        }
    };
    let receipt = app.signer.receipt(&session.caller.workspace_name, &full.ask).await?;
    ok(&Consumed { receipted: Receipted { ask: (&full).into(), receipt }, replayed: done.replayed })
}

#[derive(Serialize, ToSchema)]
struct AllConsumed<'a> {
    /// In the order given.
    items: Vec<Receipted<'a>>,
    replayed: bool,
}

/// Consume several approvals, or none
///
/// For a step that needs them all.
#[utoipa::path(
    post, path = "/v1/asks/consume", tag = "asks",
    request_body(content = bodies::ConsumeAll, example = json!({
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
async fn consume_asks(State(app): Shared, Agent(session): Agent, _: NoParams, body: Body) -> Reply {
    let read = |body: Field<'_>| {
        let mut fields = body.object(&["items", "attempt"])?;
        let mut items = Vec::new();
        for item in fields.required("items", |items| items.items(1..=MAX_ITEMS))? {
            let mut item = item.object(&["id", "action", "binding"])?;
            let id = AskId(item.required("id", Field::uuid)?);
            if items.iter().any(|(earlier, _)| *earlier == id) {
                return Err(item.invalid("id", "is given twice; one approval serves one action"));
            }
            items.push((id, read_digest(&mut item, &app.limits)?));
        }
        Ok((items, read_attempt(&mut fields)?))
    };
    let (items, attempt) = app.read_nested_body(&session, body, 2, read).await?;

    let ids: Vec<_> = items.iter().map(|(id, _)| *id).collect();
    let max_bytes = MAX_BODIES * app.limits.body_bytes;
    if ids.len() > 1 && app.store.size_of(&session.caller, &ids).await? > max_bytes {
        let detail =
            format!("These asks together are over the limit of {max_bytes} bytes. Consume fewer at once.");
        return Err(Problem::new(Code::TooLarge, detail).at("/items"));
    }
    let act = Act::Consume(items, Consumption { attempt, signer: app.signer.current().await? });
    let verdict = app.store.execute(&session.caller, act).await?;
    let refused = verdict.refused_item;
    let (done, asks) = Problem::check(verdict).map_err(|problem| problem.at(format!("/items/{refused}")))?;
    let mut items = Vec::with_capacity(asks.len());
    for full in &asks {
        let receipt = app.signer.receipt(&session.caller.workspace_name, &full.ask).await?;
        items.push(Receipted { ask: full.into(), receipt });
    }
    ok(&AllConsumed { items, replayed: done.replayed })
}

#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
struct NewOutcome {
    status: OutcomeStatus,
    #[schema(max_length = 10000)]
    note: Option<String>,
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
    State(app): Shared,
    Agent(session): Agent,
    _: NoParams,
    Id(id): Id,
    body: Body,
) -> Reply {
    let read = |body: Field<'_>| {
        let mut fields = body.object(&["status", "note"])?;
        Ok(NewOutcome {
            status: fields.required("status", Field::word)?,
            note: fields.note("note", NOTE_CHARS)?,
        })
    };
    let NewOutcome { status, note } = app.read_body(&session, body, read).await?;
    change_ask(&app, &session, Act::Report(AskId(id), status, note)).await
}
