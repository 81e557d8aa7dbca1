//! Making an ask.

use std::sync::Arc;

use askd_core::api::{AskView, schema};
use askd_core::json::Json;
use askd_core::model::action::Action;
use askd_core::model::ask::{AskId, Kind, Request, State as AskState, Text};
use askd_core::model::binding::Binding;
use askd_core::model::fields::{Field, Read};
use askd_core::model::limits::Limits;
use askd_core::model::plan::Plan;
use askd_core::model::question::Questions;
use askd_core::rules::{Act, NewAsk};
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::routes;
use uuid::Uuid;

use super::Routes;
use super::shared::NewAction;
use crate::http::auth::Agent;
use crate::http::openapi::examples;
use crate::http::params::NoParams;
use crate::http::problem::Problem;
use crate::http::{Reply, Shared, reply};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(request_ask))
}

#[derive(utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = NewAsk)]
struct AskBody<'a> {
    /// Makes a retry safe. A request with an id never joins another, unless it says `coalesce`.
    id: Option<Uuid>,
    /// For a `question`, `arguments` is `QuestionArguments`. For a `plan` it is `PlanArguments`.
    #[schema(value_type = NewAction)]
    action: Action<'a>,
    #[schema(value_type = Option<schema::Binding>)]
    binding: Binding,
    /// `approval` by default.
    #[schema(value_type = Option<Kind>)]
    kind: Kind,
    #[schema(max_length = 1000)]
    title: Option<String>,
    detail: Option<String>,
    #[schema(value_type = Option<schema::JsonObject>)]
    metadata: Json<'a>,
    /// Bounds both the answer and the consume. 1800 by default.
    #[schema(minimum = 1, maximum = 2592000)]
    ttl_seconds: Option<u32>,
    /// If given, an approval sets `expires_at` to this long after the answer.
    #[schema(minimum = 1, maximum = 2592000)]
    use_within_seconds: Option<u32>,
    /// Whether the arguments may be edited. By default only a plan's may; a question's never.
    editable: Option<bool>,
    /// Join a pending ask for the same request, and drop `id`. The default is true without an `id`, false with one.
    coalesce: Option<bool>,
}

impl<'a> AskBody<'a> {
    fn read(body: Field<'a>, limits: &Limits) -> Read<Self> {
        let mut fields = body.object(&[
            "id",
            "action",
            "binding",
            "kind",
            "title",
            "detail",
            "metadata",
            "ttl_seconds",
            "use_within_seconds",
            "editable",
            "coalesce",
        ])?;
        let seconds = |field: Field<'_>| field.integer(1..=limits.ttl_seconds);
        let body = Self {
            id: fields.optional("id", Field::uuid)?,
            action: fields.required("action", Action::read)?,
            binding: fields
                .optional("binding", |binding| Binding::read(binding, limits))?
                .unwrap_or_default(),
            kind: fields.optional("kind", Field::word)?.unwrap_or(Kind::Approval),
            title: fields.optional("title", |title| title.text(0..=limits.title_chars))?,
            detail: fields.optional("detail", |detail| detail.text(0..=usize::MAX))?,
            metadata: fields.optional("metadata", Field::open_object)?.unwrap_or(Json::object([])),
            ttl_seconds: fields.optional("ttl_seconds", seconds)?,
            use_within_seconds: fields.optional("use_within_seconds", seconds)?,
            editable: fields.optional("editable", Field::boolean)?,
            coalesce: fields.optional("coalesce", Field::boolean)?,
        };

        let arguments = || Field::new(body.action.arguments.clone(), "/action/arguments");
        match body.kind {
            Kind::Approval => {}
            Kind::Question if body.editable == Some(true) => {
                return Err(fields.invalid("editable", "cannot be true for a question"));
            }
            Kind::Question => drop(Questions::read(arguments())?),
            Kind::Plan => drop(Plan::read(arguments())?),
        }
        Ok(body)
    }

    fn into_ask(self, agent: &str, limits: &Limits) -> NewAsk {
        let request = Request {
            kind: self.kind,
            editable: self.editable.unwrap_or(self.kind == Kind::Plan),
            ttl_seconds: self.ttl_seconds.unwrap_or(Request::DEFAULT_TTL_SECONDS.min(limits.ttl_seconds)),
            use_within_seconds: self.use_within_seconds,
            ..Request::new(agent, &self.action, self.binding)
        };
        let text = Text {
            arguments: self.action.arguments.to_text(),
            title: self.title,
            detail: self.detail,
            metadata: self.metadata.to_text(),
            edited_arguments: None,
        };
        NewAsk {
            id: AskId(self.id.unwrap_or_else(Uuid::now_v7)),
            may_join: self.coalesce.unwrap_or(self.id.is_none()),
            request: Arc::new(request),
            text: Arc::new(text),
            route: None,
        }
    }
}

/// Request an ask
///
/// For agents. Two requests are the same when agent, kind, digest and `editable` are equal; the first one's other
/// fields stand.
#[utoipa::path(
    post, path = "/v1/asks", tag = "asks",
    request_body(content = AskBody, examples(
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
        (status = 201, description = "A new ask: pending, unless the policy or a grant has decided it.", body = AskView,
            example = json!(examples::ask(AskState::Pending))),
        (status = 200, description = "The ask that this id already names, or the pending one that it joined.", body = AskView),
        (status = 409, description = "`id_conflict`. The ask is included only if this key may see it."),
    )
)]
async fn request_ask(State(app): Shared, Agent(session): Agent, _: NoParams, body: Body) -> Reply {
    let caller = &session.caller;
    let new = app
        .read_body(&session, body, |body| {
            Ok(AskBody::read(body, &app.limits)?.into_ask(&caller.name, &app.limits))
        })
        .await?;
    let act = |route| Act::Request(NewAsk { route, ..new.clone() });
    let (done, ask) =
        Problem::check_one(app.execute_routed(caller, &new.request, &new.text.arguments, act).await?)?;
    reply(if done.replayed { StatusCode::OK } else { StatusCode::CREATED }, &AskView::from(&ask))
}
