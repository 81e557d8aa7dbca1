//! Applying, reading and testing a workspace's policy.

use std::time::{Duration, Instant};

use askd_core::api::{AskView, schema};
use askd_core::model::digest::Digest;
use askd_core::model::fields::{Field, Invalid, Read};
use askd_core::model::time::Timestamp;
use askd_core::policy::backtest::{Counts, Finding};
use askd_core::policy::{Policy, Rule, Rules};
use axum::body::Body;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::shared::{Filtering, Paging};
use super::{Routes, cursor};
use crate::auth::Session;
use crate::http::auth::{Admin, Auditor};
use crate::http::params::{BINDING, NoParams, Params, whole_number};
use crate::http::problem::{Code, Problem};
use crate::http::{App, Reply, Shared, ok};
use crate::store::{AskQuery, Order, PAGE_BYTES, PolicyVersion};

/// A page of a test ends early after this long, so that a costly draft cannot keep large requests waiting.
const PAGE_TIME: Duration = Duration::from_millis(250);

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(apply_policy, read_policy)).routes(routes!(test_policy))
}

#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "it exists for its schema, and `Rules::read` reads it")]
struct NewPolicy {
    /// The first that matches decides. If none does, one operator decides.
    #[schema(max_items = 500)]
    rules: Vec<Rule>,
}

async fn read_draft(app: &App, session: &Session, body: Body) -> Result<(Rules, Policy), Problem> {
    let rules = app.read_body(session, body, |body| Ok(Rules::read(body)?)).await?;
    let draft = app.bodies.work_aside(|| Policy::compile(0, &rules)).await.map_err(Invalid::from)?;
    Ok((rules, draft))
}

#[derive(Default, Serialize, ToSchema)]
#[schema(as = Policy)]
struct PolicyView<'a> {
    /// Counts from 1. It is 0 if no policy was ever applied, and the other fields are then null or empty.
    version: i64,
    /// Of the canonical JSON of `{"rules": […]}`. The `policy.applied` event has it too.
    #[schema(required, value_type = Option<schema::Digest>)]
    digest: Option<Digest>,
    #[schema(required, value_type = Option<schema::Time>)]
    created_at: Option<Timestamp>,
    #[schema(required, example = "root")]
    created_by: Option<&'a str>,
    #[schema(value_type = Vec<Rule>)]
    rules: &'a [Rule],
}

impl<'a> From<&'a PolicyVersion> for PolicyView<'a> {
    fn from(stored: &'a PolicyVersion) -> Self {
        Self {
            version: stored.version,
            digest: Some(stored.digest),
            created_at: Some(stored.created_at),
            created_by: Some(&stored.created_by),
            rules: &stored.rules.0,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct PolicyApplied<'a> {
    #[serde(flatten)]
    policy: PolicyView<'a>,
    /// These rules were in force already, and no version was made.
    replayed: bool,
}

/// Apply a policy
///
/// For admins. It replaces all the rules. Once this has returned, every replica routes new asks and edits by it. A
/// `when` that is not CEL, or names what a rule cannot see, is 400 `invalid_field`.
#[utoipa::path(
    put, path = "/v1/policy", tag = "policy",
    request_body(content = NewPolicy, example = json!({"rules": [
        {"name": "reads", "when": "action.name == 'read_file'", "then": "allow"},
        {"name": "large refunds", "when": "action.name == 'refund' && action.arguments.amount > 500",
            "then": "ask", "approvals": 2, "groups": ["finance"], "exclude_requester": true}
    ]})),
    responses((status = 200, description = "The policy in force.", body = PolicyApplied))
)]
async fn apply_policy(State(app): Shared, Admin(session): Admin, _: NoParams, body: Body) -> Reply {
    let (rules, _) = read_draft(&app, &session, body).await?;
    let (stored, replayed) = app.store.apply_policy(&session.caller, rules).await?;
    ok(&PolicyApplied { policy: (&stored).into(), replayed })
}

/// Read the policy
///
/// For auditors and admins.
#[utoipa::path(
    get, path = "/v1/policy", tag = "policy",
    params(("version" = Option<u32>, Query, minimum = 1, maximum = 2147483647, description = "The one in force by default.")),
    responses(
        (status = 200, description = "The policy.", body = PolicyView),
        (status = 404, description = "There is no such version."),
    )
)]
async fn read_policy(State(app): Shared, Auditor(session): Auditor, params: Params) -> Reply {
    let read_version = |version: Field<'_>| -> Read<u32> { whole_number(&version, 1..=i32::MAX as u32) };
    let version = params.only(&["version"])?.fields.optional("version", read_version)?;
    match app.store.policy(session.caller.workspace, version.map(i64::from)).await? {
        Some(stored) => ok(&PolicyView::from(&stored)),
        None if version.is_none() => ok(&PolicyView::default()),
        None => {
            Err(Problem::new(Code::NotFound, "The policy has no such version. Leave it out for the latest."))
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = PolicyFinding)]
struct FindingView<'a> {
    #[schema(inline)]
    finding: Finding,
    /// The draft's rule that decides, or fails.
    #[schema(required, example = "reads")]
    rule: Option<String>,
    /// Why it fails.
    #[schema(required)]
    error: Option<String>,
    ask: AskView<'a>,
}

#[derive(Serialize, ToSchema)]
struct PolicyTestPage<'a> {
    counts: Counts,
    /// Those of the page's asks that deserve a look.
    items: Vec<FindingView<'a>>,
    /// Null on the last page.
    #[schema(required)]
    next_cursor: Option<String>,
}

/// Test a draft against history
///
/// For auditors and admins. It routes a page of the asks that the key sees, newest first, as they were requested, and
/// changes nothing. Send the same draft with each `next_cursor`.
#[utoipa::path(
    post, path = "/v1/policy/test", tag = "policy", params(Filtering, Paging),
    request_body(content = NewPolicy, example = json!({"rules": [
        {"name": "shell", "when": "action.name == 'shell'", "then": "allow"}
    ]})),
    responses((status = 200, description = "What the draft would have done.", body = PolicyTestPage))
)]
async fn test_policy(State(app): Shared, Auditor(session): Auditor, params: Params, body: Body) -> Reply {
    let mut query = params.only(&["action", "agent", BINDING, "limit", "cursor"])?;
    let query = AskQuery {
        filter: session.caller.narrow(query.filter(&app.limits)?),
        states: Vec::new(),
        order: Order::Newest,
        after: query.cursor("cursor")?,
        limit: query.limit()?,
        max_bytes: PAGE_BYTES,
    };
    let (_, draft) = read_draft(&app, &session, body).await?;
    let history = app.store.list_asks(session.caller.workspace, &query).await?;
    let replay = || {
        let (mut counts, mut items, mut next) = (Counts::default(), Vec::new(), history.next);
        let began = Instant::now();
        for (index, past) in history.items.iter().enumerate() {
            if let Some((finding, route)) = counts.replay(&draft, past) {
                items.push(FindingView { finding, rule: route.rule, error: route.error, ask: past.into() });
            }
            if began.elapsed() > PAGE_TIME && index + 1 < history.items.len() {
                next = Some(past.ask.seq);
                break;
            }
        }
        ok(&PolicyTestPage { counts, items, next_cursor: cursor(next) })
    };
    app.bodies.work_aside(replay).await
}
