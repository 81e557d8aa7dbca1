//! What an agent sends: a request, a consume, an outcome or a cancel.

use std::sync::Arc;

use uuid::Uuid;

use super::request_body::request_bodies;
use super::schema;
use crate::json::{Json, JsonText};
use crate::model::fields::{Field, Fields, Invalid, Read};
use crate::model::limits::{ACTION_NAME_CHARS, NOTE_CHARS};
use crate::model::{
    Action, AskId, Binding, Digest, Effect, Kind, Limits, OutcomeStatus, Plan, Questions, Request, Text,
};
use crate::rules::RequestCommand;

const MAX_CONSUME_ITEMS: usize = 100;

request_bodies! {
    limits;

    /// What will run.
    #[derive(Debug, Default)]
    pub struct NewAction {
        #[schema(min_length = 1, max_length = 1000)]
        name: String = required(|name| name.text(1..=ACTION_NAME_CHARS)),
        /// `{}` by default. Numbers keep all their digits.
        arguments: Option<JsonText> = optional(Field::any_object),
        effect: Option<Effect> = optional(Field::variant),
    }

    /// Consumes the ask at once, if a rule or a grant approves it as it is created. The reply then has a `receipt`.
    #[derive(Debug)]
    pub struct ConsumeAtOnce {
        /// As in a consume. With the request's `id`, it makes a lost response safe to retry.
        #[schema(min_length = 16, max_length = 128)]
        attempt: Option<String> = optional(|attempt| attempt.text(16..=128)),
    }

    #[derive(Debug, Default)]
    pub struct NewAsk {
        /// Makes a retry safe. A request with an id never joins another, unless it says `coalesce`.
        id: Option<Uuid> = optional(Field::uuid),
        /// For a `question`, `arguments` is `QuestionArguments`. For a `plan` it is `PlanArguments`.
        action: NewAction = required(|action| NewAction::read(action, limits)),
        binding: Option<Binding> = optional(|binding| Binding::read(binding, limits)),
        /// `approval` by default.
        kind: Option<Kind> = optional(Field::variant),
        #[schema(max_length = 1000)]
        title: Option<String> = optional(|title| title.text(0..=limits.title_chars)),
        detail: Option<String> = optional(|detail| detail.text(0..=usize::MAX)),
        metadata: Option<JsonText> = optional(Field::any_object),
        /// Bounds both the answer and the consume. 1800 by default.
        #[schema(minimum = 1, maximum = 2592000)]
        ttl_seconds: Option<u32> = optional(|seconds| seconds.integer(1..=limits.ttl_seconds)),
        /// If given, an approval sets `expires_at` to this long after the answer.
        #[schema(minimum = 1, maximum = 2592000)]
        use_within_seconds: Option<u32> = optional(|seconds| seconds.integer(1..=limits.ttl_seconds)),
        /// Whether the arguments may be edited. By default only a plan's may; a question's never.
        editable: Option<bool> = optional(Field::boolean),
        /// Keeps every allow rule and every grant from approving it. False by default.
        needs_person: Option<bool> = optional(Field::boolean),
        /// Join a pending ask for the same request, and drop `id`. The default is true without an `id`, false with one.
        coalesce: Option<bool> = optional(Field::boolean),
        consume: Option<ConsumeAtOnce> = optional(|consume| ConsumeAtOnce::read(consume, limits)),
    } where check_ask;

    /// What the agent is about to run.
    pub struct Consume {
        action: NewAction = required(|action| NewAction::read(action, limits)),
        binding: Option<Binding> = optional(|binding| Binding::read(binding, limits)),
        /// A fresh random string that makes a lost response safe to retry. Keep it only in memory: whoever
        /// repeats it is told to run the action.
        #[schema(min_length = 16, max_length = 128)]
        attempt: Option<String> = optional(|attempt| attempt.text(16..=128)),
    }

    pub struct ConsumeItem {
        id: Uuid = required(Field::uuid),
        action: NewAction = required(|action| NewAction::read(action, limits)),
        binding: Option<Binding> = optional(|binding| Binding::read(binding, limits)),
    }

    pub struct ConsumeAll {
        /// No id twice.
        #[schema(min_items = 1, max_items = 100)]
        items: Vec<ConsumeItem> = required(|all| all.list(1..=MAX_CONSUME_ITEMS, |one| ConsumeItem::read(one, limits))),
        /// As for one ask. A replay needs every item to have been consumed with it.
        #[schema(min_length = 16, max_length = 128)]
        attempt: Option<String> = optional(|attempt| attempt.text(16..=128)),
    } where check_distinct;

    pub struct NewOutcome {
        status: OutcomeStatus = required(Field::variant),
        #[schema(max_length = 10000)]
        note: Option<String> = note(NOTE_CHARS),
    }

    pub struct CancelAll {
        #[schema(value_type = schema::BindingFilter)]
        binding: Binding = required(|filter| Binding::read_filter(filter, limits)),
    }
}

fn check_ask(ask: &NewAsk, fields: &Fields<'_>) -> Read<()> {
    match ask.kind {
        None | Some(Kind::Approval) => Ok(()),
        Some(Kind::Question) if ask.editable == Some(true) => {
            Err(fields.invalid("editable", "cannot be true for a question"))
        }
        Some(Kind::Question) => Questions::read(ask.action.parsed_arguments()?).map(drop),
        Some(Kind::Plan) => Plan::read(ask.action.parsed_arguments()?).map(drop),
    }
}

fn check_distinct(ConsumeAll { items, .. }: &ConsumeAll, _: &Fields<'_>) -> Read<()> {
    match (0..items.len()).find(|at| items[..*at].iter().any(|earlier| earlier.id == items[*at].id)) {
        Some(at) => {
            Err(Invalid::at(&format!("/items/{at}/id"), "is given twice; one approval serves one action"))
        }
        None => Ok(()),
    }
}

impl NewAction {
    pub fn size_bytes(&self) -> usize {
        self.arguments.as_ref().map_or(0, |arguments| arguments.as_str().len())
    }

    /// The digest that an approval of this action with this binding has.
    pub fn digest(&self, binding: Option<&Binding>) -> Read<Digest> {
        Ok(self.parse()?.canonical().digest(binding.unwrap_or(&Binding::default())))
    }

    fn parse(&self) -> Read<Action<'_>> {
        Ok(Action { name: self.name.clone(), arguments: self.parsed_arguments()?.value, effect: self.effect })
    }

    fn parsed_arguments(&self) -> Read<Field<'_>> {
        let pointer = "/action/arguments";
        self.arguments
            .as_ref()
            .map_or(Ok(Field::new(Json::object([]), pointer)), |it| Field::parse(it, pointer))
    }
}

impl NewAsk {
    /// A request to run the action `name` with `arguments`, which must be an object. All other fields are unset.
    pub fn new(name: impl Into<String>, arguments: JsonText) -> Self {
        Self {
            action: NewAction { name: name.into(), arguments: Some(arguments), effect: None },
            ..Self::default()
        }
    }

    /// Adds an entry to the binding, in place of any entry with the same key.
    pub fn bind(self, key: &str, value: impl Into<String>) -> Self {
        let others = self.binding.iter().flat_map(Binding::entries).filter(|(other, _)| *other != key);
        let others = others.map(|(key, value)| (key.to_owned(), value.to_owned()));
        Self { binding: Some(others.chain([(key.to_owned(), value.into())]).collect()), ..self }
    }

    pub fn is_editable(&self) -> bool {
        self.editable.unwrap_or(self.kind == Some(Kind::Plan))
    }

    /// Applies the defaults and computes the digests. `new_id` is used if the request has no id.
    pub fn into_command(self, agent: &str, new_id: Uuid, limits: &Limits) -> Read<RequestCommand> {
        let request = Request {
            kind: self.kind.unwrap_or(Kind::Approval),
            editable: self.is_editable(),
            needs_person: self.needs_person.unwrap_or(false),
            ttl_seconds: self.ttl_seconds.unwrap_or(Request::DEFAULT_TTL_SECONDS.min(limits.ttl_seconds)),
            use_within_seconds: self.use_within_seconds,
            ..Request::new(agent, &self.action.parse()?, self.binding.unwrap_or_default())
        };
        let text = Text {
            arguments: self.action.arguments.unwrap_or_default(),
            title: self.title,
            detail: self.detail,
            metadata: self.metadata.unwrap_or_default(),
            edited_arguments: None,
        };
        Ok(RequestCommand {
            id: AskId(self.id.unwrap_or(new_id)),
            may_join: self.coalesce.unwrap_or(self.id.is_none()),
            request: Arc::new(request),
            text: Arc::new(text),
            routing: Arc::default(),
            consumption: None,
        })
    }
}
