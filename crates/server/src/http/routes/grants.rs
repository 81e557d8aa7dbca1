//! Reading, listing and revoking grants. They are made by answers.

use askd_core::api::{ActionView, schema};
use askd_core::model::binding::Binding;
use askd_core::model::fields::Field;
use askd_core::model::grant::{GrantId, GrantState, Scope};
use askd_core::model::time::Timestamp;
use askd_core::model::word::Word;
use askd_core::rules::{Act, Done, Refusal};
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::shared::{ById, Filtering, Paging};
use super::{Routes, cursor};
use crate::auth::Session;
use crate::http::auth::{Operator, Overseer};
use crate::http::params::{BINDING, Id, NoParams, Params};
use crate::http::problem::Problem;
use crate::http::{App, Reply, Shared, ok};
use crate::store::{FullGrant, GrantQuery};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(list_grants)).routes(routes!(read_grant, revoke_grant))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Grant)]
struct GrantView<'a> {
    id: Uuid,
    state: GrantState,
    scope: Scope,
    #[schema(example = "builder")]
    agent: &'a str,
    action: ActionView<'a>,
    /// Without `call`, and for the scope `always` without `session`.
    #[schema(value_type = schema::Binding)]
    binding: &'a Binding,
    /// The ask whose answer made it.
    ask_id: Uuid,
    #[schema(example = "ops")]
    granted_by: &'a str,
    #[schema(value_type = schema::Time)]
    created_at: Timestamp,
    #[schema(value_type = schema::Time)]
    expires_at: Timestamp,
    #[schema(required)]
    max_uses: Option<u32>,
    /// The asks that it has approved after the first.
    uses: i64,
    #[schema(required, value_type = Option<schema::Time>)]
    revoked_at: Option<Timestamp>,
    #[schema(required)]
    revoked_by: Option<&'a str>,
    #[schema(required, value_type = Option<schema::Time>)]
    erased_at: Option<Timestamp>,
}

impl<'a> From<&'a FullGrant> for GrantView<'a> {
    fn from(FullGrant { grant, state, arguments }: &'a FullGrant) -> Self {
        Self {
            id: grant.id.0,
            state: *state,
            scope: grant.scope,
            agent: &grant.agent,
            action: ActionView { name: &grant.action_name, arguments, effect: grant.effect },
            binding: &grant.binding,
            ask_id: grant.ask_id.0,
            granted_by: &grant.granted_by,
            created_at: grant.created_at,
            expires_at: grant.expires_at,
            max_uses: grant.max_uses,
            uses: grant.uses,
            revoked_at: grant.revoked_at,
            revoked_by: grant.revoked_by.as_deref(),
            erased_at: grant.erased_at,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct GrantPage<'a> {
    items: Vec<GrantView<'a>>,
    #[schema(required)]
    next_cursor: Option<String>,
}

/// List grants
///
/// For operators, auditors and admins.
#[utoipa::path(
    get, path = "/v1/grants", tag = "grants",
    params(
        ("state" = inline(Option<GrantState>), Query, description = "Every state by default.", example = "active"),
        Filtering,
        Paging,
    ),
    responses((status = 200, description = "A page of grants, oldest first.", body = GrantPage))
)]
async fn list_grants(State(app): Shared, Overseer(session): Overseer, params: Params) -> Reply {
    let mut query = params.only(&["state", "action", "agent", BINDING, "limit", "cursor"])?;
    let query = GrantQuery {
        filter: session.caller.narrow(query.filter(&app.limits)?),
        states: query
            .fields
            .optional("state", Field::word)?
            .map_or_else(|| GrantState::ALL.to_vec(), |state| vec![state]),
        after: query.cursor("cursor")?,
        limit: query.limit()?,
    };
    let page = app.store.list_grants(session.caller.workspace, &query).await?;
    ok(&GrantPage { items: page.items.iter().map(GrantView::from).collect(), next_cursor: cursor(page.next) })
}

/// Read a grant
///
/// For operators, auditors and admins.
#[utoipa::path(
    get, path = "/v1/grants/{id}", tag = "grants", params(ById),
    responses((status = 200, description = "The grant.", body = GrantView))
)]
async fn read_grant(State(app): Shared, Overseer(session): Overseer, _: NoParams, Id(id): Id) -> Reply {
    let found = app.store.grants(session.caller.workspace, &[GrantId(id)]).await?.pop();
    let full = found.filter(|full| session.caller.reaches(&full.grant.binding)).ok_or(Refusal::NotFound)?;
    ok(&GrantView::from(&full))
}

#[derive(Serialize, ToSchema)]
struct GrantRevoked<'a> {
    grant: GrantView<'a>,
    replayed: bool,
    /// How many approvals expired with it.
    revoked: usize,
}

/// Revoke a grant
///
/// For operators and admins. Its approvals that are not yet consumed expire, the first included.
#[utoipa::path(
    delete, path = "/v1/grants/{id}", tag = "grants", params(ById),
    responses((status = 200, description = "The grant is revoked.", body = GrantRevoked))
)]
async fn revoke_grant(State(app): Shared, Operator(session): Operator, _: NoParams, Id(id): Id) -> Reply {
    let done = revoke(&app, &session, GrantId(id)).await?;
    let grant =
        app.store.grants(session.caller.workspace, &[GrantId(id)]).await?.pop().ok_or(Refusal::NotFound)?;
    ok(&GrantRevoked { grant: (&grant).into(), replayed: done.replayed, revoked: done.asks_withdrawn })
}

pub(crate) async fn revoke(app: &App, session: &Session, id: GrantId) -> Result<Done, Problem> {
    Ok(Problem::check(app.store.execute(&session.caller, Act::RevokeGrant(id)).await?)?.0)
}
