//! The OpenAPI document: what the routes declare, plus the errors that follow from each route's shape.

mod arguments;
mod conditions;
pub(super) mod examples;
pub(super) mod frames;

use std::collections::BTreeMap;

use arguments::{PlanArguments, QuestionArguments};
use askd_core::api::{Code, Problem, Resolved};
use askd_core::model::StringEnum;
use utoipa::OpenApi as _;
use utoipa::openapi::example::ExampleBuilder;
use utoipa::openapi::header::HeaderBuilder;
use utoipa::openapi::path::{Operation, ParameterIn};
use utoipa::openapi::security::{ApiKey, ApiKeyValue, HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::openapi::{
    Content, ContentBuilder, Object, OpenApi, Ref, RefOr, Required, Response, ResponseBuilder, Type,
};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "askd",
        description = "An approval service for AI agents. An agent asks, a person answers, and the agent consumes \
            that approval, for that action, once.\n\n\
            Bodies and query strings are closed: an unknown field is refused and named. `null` in an optional field \
            means absent, and an empty body means `{}`. Responses may gain fields. Limits are shown at their \
            defaults. An unknown route is 404 `not_found`, and an unknown method 405 `method_not_allowed`. \
            Every response has an `x-request-id`: the request's own, if it sent 1 to 64 of `A-Za-z0-9._-`.\n\n\
            Read and write `arguments` and `metadata` with a JSON library that keeps all of a number's digits. A \
            rounded number is another action."
    ),
    servers((url = "/")),
    security(("key" = [])),
    components(schemas(Problem, Resolved, QuestionArguments, PlanArguments)),
    tags(
        (name = "asks", description = "Request, read, answer, consume and withdraw"),
        (name = "stream", description = "The pending asks, live"),
        (name = "grants", description = "Standing approvals"),
        (name = "policy", description = "The rules that allow, deny or ask"),
        (name = "keys", description = "Principals, their keys and their devices"),
        (name = "webhooks", description = "Events, posted to your own services"),
        (name = "log", description = "The hash-chained record of every change"),
        (name = "service", description = "Health, metrics and public keys"),
    )
)]
struct ApiDoc;

pub(super) fn document(routes: OpenApi) -> OpenApi {
    let mut api = ApiDoc::openapi().merge_from(routes);
    let components = api.components.get_or_insert_default();
    let bearer = HttpBuilder::new().scheme(HttpAuthScheme::Bearer).description(Some("The secret of a key."));
    components.add_security_scheme("key", SecurityScheme::Http(bearer.build()));
    let ticket =
        ApiKeyValue::with_description("ticket", "From `POST /v1/stream/tickets`. Only for the stream.");
    components.add_security_scheme("ticket", SecurityScheme::ApiKey(ApiKey::Query(ticket)));
    conditions::add(components);
    for code in Code::ALL {
        let example = ExampleBuilder::new().value(Some(examples::problem(*code))).build();
        components.examples.insert(code.as_str().to_owned(), example.into());
    }
    for (status, description) in SHARED_ERRORS {
        let codes = Code::ALL.iter().filter(|code| code.status().as_str() == status);
        components
            .responses
            .insert(format!("Error{status}"), error_response(description, codes.copied()).into());
    }

    for item in api.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete]
            .into_iter()
            .flatten()
        {
            add_errors(operation);
            make_empty_body_optional(operation);
        }
    }
    api
}

/// Marks a request body that can be empty as optional. `request_body = Option<Nothing>` would also allow the body
/// `null`, which askd refuses.
fn make_empty_body_optional(operation: &mut Operation) {
    let is_empty = |content: &RefOr<Content>| {
        ["Nothing", "PrincipalUpdate"]
            .iter()
            .any(|name| *content == RefOr::T(Content::new(Some(Ref::from_schema_name(*name)))))
    };
    if let Some(RefOr::T(body)) = &mut operation.request_body
        && body.content.values().all(is_empty)
    {
        body.required = Some(Required::False);
    }
}

const SHARED_ERRORS: [(&str, &str); 9] = [
    (
        "400",
        "The body or a parameter is malformed or over a limit: `invalid_json`, `unknown_field`, `invalid_field`.",
    ),
    ("401", "`unauthenticated`: no valid key."),
    (
        "403",
        "`forbidden`: the key's role or `only` filter does not allow it. `suspended`: its principal is suspended.",
    ),
    ("404", "`not_found`, also for what exists but is not this key's to see."),
    ("408", "`timeout`: the body did not arrive in time."),
    ("413", "`too_large`: the body is over the limit."),
    (
        "429",
        "`too_many`: too many pending asks, queued changes or large bodies. Try again after `Retry-After`.",
    ),
    ("500", "`internal`: a fault in askd."),
    (
        "503",
        "`unavailable`: the outcome is unknown. Retry after `Retry-After`, with the same `id` or `attempt`.",
    ),
];

fn add_errors(operation: &mut Operation) {
    let is_open =
        operation.security.as_ref().is_some_and(|ways| ways.iter().any(|way| *way == Default::default()));
    let has_id = operation.parameters.iter().flatten().any(|parameter| match parameter {
        RefOr::T(parameter) => parameter.parameter_in == ParameterIn::Path,
        RefOr::Ref(_) => false,
    });
    let responses = &mut operation.responses.responses;
    let applies = |status: &str| match status {
        "404" => has_id || responses.contains_key(status),
        "408" | "413" => operation.request_body.is_some(),
        "503" if is_open => responses.contains_key(status),
        _ => !is_open,
    };
    let shared: BTreeMap<_, _> = SHARED_ERRORS
        .iter()
        .filter(|(status, _)| applies(status))
        .map(|(status, _)| (status.to_string(), Ref::from_response_name(format!("Error{status}")).into()))
        .collect();
    responses.extend(shared);

    // A route's own description of its 409 names the codes, in backticks.
    if let Some(RefOr::T(conflict)) = responses.get_mut("409") {
        let description = conflict.description.clone();
        *conflict = error_response(&description, description.split('`').filter_map(Code::parse));
    }
}

fn error_response(description: &str, codes: impl Iterator<Item = Code>) -> Response {
    let codes: Vec<_> = codes.collect();
    let examples = codes.iter().map(|code| {
        (code.as_str(), RefOr::Ref(Ref::new(format!("#/components/examples/{}", code.as_str()))))
    });
    let content =
        ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).examples_from_iter(examples);
    let mut response =
        ResponseBuilder::new().description(description).content(Problem::CONTENT_TYPE, content.build());
    if matches!(codes[..], [Code::TooMany | Code::Unavailable]) {
        let seconds =
            HeaderBuilder::new().schema(Some(Object::with_type(Type::Integer))).description(Some("Seconds."));
        response = response.header("Retry-After", seconds.build());
    }
    response.build()
}
