//! Answering an ask.

use std::sync::Arc;

use askd_core::api::schema;
use askd_core::json::JsonText;
use askd_core::model::answer::{self, Decision, Edit, Remarks};
use askd_core::model::ask::{AskId, FullAsk};
use askd_core::model::digest::Digest;
use askd_core::model::fields::{Field, Read};
use askd_core::model::grant::{GrantId, GrantTerms};
use askd_core::model::limits::{NAME_CHARS, NOTE_CHARS};
use askd_core::model::principal::Caller;
use askd_core::model::question::{MAX_QUESTIONS, Selection};
use askd_core::rules::{Act, Done, NewAnswer, Refusal};
use axum::body::Body;
use axum::extract::State;
use utoipa_axum::routes;
use uuid::Uuid;

use super::shared::ById;
use super::{AskChanged, Routes};
use crate::http::auth::Operator;
use crate::http::params::{Id, NoParams};
use crate::http::problem::Problem;
use crate::http::{App, Reply, Shared, ok};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(answer_ask))
}

#[derive(utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = NewAnswer)]
struct AnswerBody {
    decision: Decision,
    /// The agent sees it. An empty reason is no reason.
    #[schema(max_length = 10000)]
    reason: Option<String>,
    /// The digest of what the person saw. The answer is refused if that is not this ask's, or the edit's.
    /// While the ask has `proposed`, an approval must carry that digest.
    #[schema(value_type = Option<schema::Digest>)]
    digest: Option<Digest>,
    /// The person behind a portal's key. Recorded, never trusted.
    #[schema(max_length = 200)]
    on_behalf_of: Option<String>,
    /// Arguments to run instead, if the ask is `editable`.
    #[schema(value_type = Option<schema::JsonObject>)]
    arguments: Option<JsonText>,
    /// To approve a question: one for each of its questions.
    #[schema(min_items = 1, max_items = 32)]
    answers: Option<Vec<Selection>>,
    /// For a plan: one of its `modes`.
    #[schema(min_length = 1, max_length = 200)]
    mode: Option<String>,
    /// Not for a question, a plan, an edit, or an ask that needs more than any one operator. The
    /// scope `session` needs the ask to have a `binding.session`.
    grant: Option<GrantTerms>,
}

impl AnswerBody {
    fn read(body: Field<'_>) -> Read<Self> {
        let known = ["decision", "reason", "digest", "on_behalf_of", "arguments", "answers", "mode", "grant"];
        let mut fields = body.object(&known)?;
        let selections =
            |answers: Field<'_>| answers.items(1..=MAX_QUESTIONS)?.into_iter().map(Selection::read).collect();
        let body = Self {
            decision: fields.required("decision", Field::word)?,
            reason: fields.note("reason", NOTE_CHARS)?,
            digest: fields.optional("digest", Field::digest)?,
            on_behalf_of: fields.note("on_behalf_of", NAME_CHARS)?,
            arguments: fields.optional("arguments", Field::open_object)?.map(|arguments| arguments.to_text()),
            answers: fields.optional("answers", selections)?,
            mode: fields.optional("mode", |mode| mode.text(1..=NAME_CHARS))?,
            grant: fields.optional("grant", GrantTerms::read)?,
        };
        let only_with_approval = [
            ("arguments", body.arguments.is_some()),
            ("answers", body.answers.is_some()),
            ("mode", body.mode.is_some()),
            ("grant", body.grant.is_some()),
        ];
        match only_with_approval.iter().find(|(_, is_given)| *is_given && body.decision == Decision::Deny) {
            Some((name, _)) => Err(fields.invalid(name, "cannot come with a denial")),
            None => Ok(body),
        }
    }
}

/// Answer an ask
///
/// For operators and admins. The same answer from the same principal again is a replay. An answer that does
/// not fit what was asked is 400 `invalid_field`, and a grant that reaches beyond the key's `only` is 403. So is an
/// answer from someone outside the route's `groups`, or from the requester whom it excludes.
#[utoipa::path(
    post, path = "/v1/asks/{id}/answer", tag = "asks", params(ById),
    request_body(content = AnswerBody, examples(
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
pub(crate) async fn answer_ask(
    State(app): Shared,
    Operator(session): Operator,
    _: NoParams,
    Id(id): Id,
    body: Body,
) -> Reply {
    let AnswerBody { decision, reason, digest, on_behalf_of, arguments, answers, mode, grant } =
        app.read_nested_body(&session, body, -1, AnswerBody::read).await?;
    let remarks = Remarks { reason, on_behalf_of, answers, mode, grant };
    let (done, ask) = submit(&app, &session.caller, AskId(id), decision, digest, remarks, arguments).await?;
    ok(&AskChanged { ask: (&ask).into(), replayed: done.replayed })
}

/// Checks an answer against what was asked, routes its edit if it has one, and records it.
pub(crate) async fn submit(
    app: &App,
    caller: &Arc<Caller>,
    id: AskId,
    decision: Decision,
    seen: Option<Digest>,
    remarks: Remarks,
    arguments: Option<JsonText>,
) -> Result<(Done, FullAsk), Problem> {
    let mut edited = None;
    if answer::depends_on_text(&remarks, arguments.as_ref()) {
        let asked = Box::pin(app.store.ask(caller, id)).await?.ok_or(Refusal::NotFound)?;
        let bytes = asked.text.size_bytes() + arguments.as_ref().map_or(0, |edited| edited.as_str().len());
        let edit = app.bodies.parse(bytes, || answer::check_against(&asked, &remarks, arguments)).await?;
        edited = edit.map(|edit| (edit, asked.ask.request));
    }
    let answer = NewAnswer { id, decision, seen, remarks, edit: None, grant_id: GrantId(Uuid::now_v7()) };
    let Some((edit, request)) = edited else {
        return Problem::check_one(app.store.execute(caller, Act::Answer(Box::new(answer))).await?);
    };
    let act = |route| {
        Act::Answer(Box::new(NewAnswer { edit: Some(Edit { route, ..edit.clone() }), ..answer.clone() }))
    };
    Problem::check_one(Box::pin(app.execute_routed(caller, &request, &edit.arguments, act)).await?)
}
