//! What an agent asks for, and the bodies that say so.

use askd_core::json::Json;
use askd_core::model::action::{Action, Effect};
use askd_core::model::binding::{Binding, CALL};
use askd_core::model::request::Kind;
use askd_core::model::string_enum::StringEnum as _;
use uuid::Uuid;

pub struct Request {
    pub kind: Kind,
    pub name: String,
    /// An object.
    pub arguments: Json<'static>,
    pub effect: Option<Effect>,
    /// `call` is added, unless it is here.
    pub binding: Vec<(String, String)>,
    pub title: Option<String>,
    pub detail: Option<String>,
    pub editable: bool,
    pub ttl_seconds: Option<u32>,
}

impl Request {
    /// A plain approval that cannot be edited, with the server's default deadline.
    pub fn new(name: &str, arguments: Json<'static>) -> Self {
        Self {
            kind: Kind::Approval,
            name: name.to_owned(),
            arguments,
            effect: None,
            binding: Vec::new(),
            title: None,
            detail: None,
            editable: false,
            ttl_seconds: None,
        }
    }
}

/// A request with its own id and binding. Its action is the one to run, so an edit changes it.
pub(super) struct Call<'a> {
    pub(super) id: Uuid,
    pub(super) request: &'a Request,
    pub(super) action: Action<'static>,
    binding: Binding,
}

impl<'a> Call<'a> {
    pub(super) fn new(request: &'a Request) -> Self {
        let id = Uuid::now_v7();
        let call = request.binding.iter().all(|(key, _)| key != CALL).then(|| (CALL.into(), id.to_string()));
        let action = Action {
            name: request.name.clone(),
            arguments: request.arguments.clone(),
            effect: request.effect,
        };
        Self { id, request, action, binding: request.binding.iter().cloned().chain(call).collect() }
    }

    pub(super) fn request_body(&self) -> Json<'_> {
        let request = self.request;
        Json::object([
            ("id", Json::string_or_null(Some(self.id))),
            ("kind", Json::string(request.kind.as_str())),
            ("action", self.action_with(&request.arguments)),
            ("binding", self.binding.to_json()),
            ("title", Json::string_or_null(request.title.as_ref())),
            ("detail", Json::string_or_null(request.detail.as_ref())),
            ("editable", Json::Bool(request.editable)),
            ("ttl_seconds", request.ttl_seconds.map_or(Json::Null, Json::integer)),
        ])
    }

    pub(super) fn consume_body(&self, attempt: Uuid) -> Json<'_> {
        Json::object([
            ("action", self.action_with(&self.action.arguments)),
            ("binding", self.binding.to_json()),
            ("attempt", Json::string_or_null(Some(attempt))),
        ])
    }

    fn action_with<'b>(&'b self, arguments: &Json<'b>) -> Json<'b> {
        Json::object([
            ("name", Json::string(&self.action.name)),
            ("arguments", arguments.clone()),
            ("effect", Json::string_or_null(self.action.effect.map(Effect::as_str))),
        ])
    }

    pub(super) fn is_about(&self, ask: &Json<'_>) -> bool {
        ask.get("id").and_then(Json::as_str).and_then(|id| id.parse().ok()) == Some(self.id)
    }

    /// Whether `ask` is this one, approved and consumed for just this action and binding.
    pub(super) fn is_consumed_in(&self, ask: &Json<'_>) -> bool {
        let answer = |field| ask.get("answer")?.get(field);
        let digest = self.action.canonical().digest(&self.binding).to_string();
        self.is_about(ask)
            && ask.get("state").and_then(Json::as_str) == Some("consumed")
            && answer("decision").and_then(Json::as_str) == Some("approve")
            && answer("digest").or(ask.get("digest")).and_then(Json::as_str) == Some(&digest)
    }
}
