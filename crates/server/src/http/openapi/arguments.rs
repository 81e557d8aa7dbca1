//! The schemas of the arguments that `Questions::read` and `Plan::read` accept.

#![expect(dead_code, reason = "these types exist for their schemas")]

use utoipa::ToSchema;
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, SchemaType, Type};

/// The `action.arguments` of an ask of kind `question`.
#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct QuestionArguments {
    /// The questions. Each must have a different header.
    #[schema(min_items = 1, max_items = 32)]
    questions: Vec<Question>,
}

/// One question. It must have at least one option, or set `allow_other`.
#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
struct Question {
    /// A short name, by which an answer finds this question.
    #[schema(min_length = 1, max_length = 1000)]
    header: String,
    #[schema(min_length = 1)]
    question: String,
    /// The options to choose from. Each must have a different label.
    #[schema(max_items = 64)]
    options: Option<Vec<QuestionOption>>,
    /// Several options may be chosen. False by default.
    multi_select: Option<bool>,
    /// Free text may be given. False by default.
    allow_other: Option<bool>,
}

#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
struct QuestionOption {
    #[schema(min_length = 1, max_length = 1000)]
    label: String,
    description: Option<String>,
}

/// The `action.arguments` of an ask of kind `plan`, and of an edit to it.
#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PlanArguments {
    /// The plan, in Markdown.
    #[schema(min_length = 1)]
    plan: String,
    #[schema(required = false, schema_with = modes)]
    modes: Option<Vec<String>>,
}

fn modes() -> ArrayBuilder {
    ArrayBuilder::new()
        .description(Some("The ways to carry the plan out. An edit may leave them out, but not change them."))
        .schema_type(SchemaType::from_iter([Type::Array, Type::Null]))
        .items(ObjectBuilder::new().schema_type(Type::String).min_length(Some(1)).max_length(Some(200)))
        .max_items(Some(32))
        .unique_items(true)
}
