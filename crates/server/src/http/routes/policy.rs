//! Applying, reading and testing a workspace's policy.

use askd_core::api::{Policy, PolicyApplied, PolicySuggestions, PolicyTestPage};
use askd_core::model::Order;
use askd_core::policy::Definition;
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{Filtering, Paging};
use crate::service::AskQuery;
use crate::service::access::{Admin, Auditor};
use crate::web::{As, BINDING, JsonBody, NoParams, Params, Reply, Shared, ok, whole_number};

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(apply_policy, read_policy))
        .routes(routes!(test_policy))
        .routes(routes!(suggest_rules))
}

/// Apply a policy
///
/// For admins. It replaces all the rules. Once this has returned, every replica routes new asks and edits by it. A
/// `when` that is not CEL, or names what a rule cannot see, is 400 `invalid_field`.
#[utoipa::path(
    put, path = "/v1/policy", tag = "policy",
    request_body(content = Definition, example = json!({"rules": [
        {"name": "reads", "when": "action.name == 'read_file'", "then": "allow"},
        {"name": "large refunds", "when": "action.name == 'refund' && action.arguments.amount > 500",
            "then": "ask", "approvals": 2, "groups": ["finance"], "exclude_requester": true}
    ]})),
    responses((status = 200, description = "The policy in force.", body = PolicyApplied))
)]
async fn apply_policy(
    State(service): Shared,
    As(admin): As<Admin>,
    _: NoParams,
    JsonBody(new): JsonBody<Definition>,
) -> Reply {
    ok(&service.apply_policy(&admin, new).await?)
}

/// Read the policy
///
/// For auditors and admins.
#[utoipa::path(
    get, path = "/v1/policy", tag = "policy",
    params(("version" = Option<u32>, Query, minimum = 1, maximum = 2147483647, description = "The version to read. The default is the current policy.")),
    responses(
        (status = 200, description = "The policy.", body = Policy),
        (status = 404, description = "There is no such version."),
    )
)]
async fn read_policy(State(service): Shared, As(auditor): As<Auditor>, params: Params) -> Reply {
    let mut query = params.only(&["version"])?;
    let version = query.fields.optional("version", |version| whole_number(&version, 1..=i32::MAX as u32))?;
    ok(&service.policy(&auditor, version).await?)
}

/// Test a draft against history
///
/// For auditors and admins. It routes a page of the asks that the key sees, newest first, as they were requested, and
/// changes nothing. Send the same draft with each `next_cursor`.
#[utoipa::path(
    post, path = "/v1/policy/test", tag = "policy", params(Filtering, Paging),
    request_body(content = Definition, example = json!({"rules": [
        {"name": "shell", "when": "action.name == 'shell'", "then": "allow"}
    ]})),
    responses((status = 200, description = "What the draft would have done.", body = PolicyTestPage))
)]
async fn test_policy(
    State(service): Shared,
    As(auditor): As<Auditor>,
    params: Params,
    JsonBody(draft): JsonBody<Definition>,
) -> Reply {
    let mut query = params.only(&["action", "agent", BINDING, "limit", "cursor"])?;
    let (filter, after) = (query.filter(&service.limits)?, query.cursor("cursor")?);
    let query = AskQuery { order: Order::Newest, after, ..AskQuery::new(filter, &[], query.limit()?) };
    ok(&service.test_policy(&auditor, &draft, query).await?)
}

/// Suggest rules
///
/// For auditors and admins whose key has no filter. It proposes narrow `allow` rules for what people keep approving,
/// and none that covers an ask that a person denied, edited or revoked. It changes nothing.
#[utoipa::path(
    get, path = "/v1/policy/suggestions", tag = "policy",
    responses((status = 200, description = "Rules to add after those in force.", body = PolicySuggestions))
)]
async fn suggest_rules(State(service): Shared, As(auditor): As<Auditor>, _: NoParams) -> Reply {
    ok(&service.suggest_rules(&auditor).await?)
}
