//! Suspending and resuming an agent or a person.

use askd_core::json::Json;
use askd_core::model::fields::Field;
use askd_core::model::key;
use askd_core::model::principal::Caller;
use askd_core::rules::{Done, Refusal};
use axum::body::Body;
use axum::extract::{FromRequestParts, RawPathParams, State};
use axum::http::request::Parts;
use serde::Serialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::keys::workspace_for;
use super::shared::{InWorkspace, Nothing};
use crate::auth::Session;
use crate::http::auth::Operator;
use crate::http::params::Params;
use crate::http::problem::{Code, Problem};
use crate::http::{App, Reply, Shared, ok};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(suspend_principal)).routes(routes!(resume_principal))
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "this type exists for its schema")]
struct ByName {
    /// A key's or an account's, percent-encoded.
    #[param(example = "builder")]
    name: String,
}

#[derive(Serialize, ToSchema)]
struct PrincipalChanged<'a> {
    #[schema(example = "builder")]
    name: &'a str,
    suspended: bool,
    /// It was so before, and nothing changed now.
    replayed: bool,
    /// How many asks ended.
    revoked: usize,
    grants_revoked: usize,
}

/// Suspend a principal
///
/// For an operator if it is an agent, and for an admin if it is anyone. It holds on every replica by the time that the
/// call returns. An agent's live asks and grants end, and its requests and consumes get 403 `suspended`. A person's
/// grants, unconsumed approvals, votes and sessions end, and their keys get 403 `suspended`.
#[utoipa::path(
    post, path = "/v1/principals/{name}/suspend", tag = "keys", params(ByName, InWorkspace), request_body = Nothing,
    responses(
        (status = 200, description = "It is suspended.", body = PrincipalChanged),
        (status = 404, description = "`not_found`: no key or account has that name."),
        (status = 409, description = "`conflict`: it is the root key's name."),
    )
)]
async fn suspend_principal(
    State(app): Shared,
    Operator(session): Operator,
    params: Params,
    Name(name): Name,
    body: Body,
) -> Reply {
    change(&app, &session, params, &name, body, true).await
}

/// Resume a principal
///
/// For whoever may suspend it. Its keys work again. What ended with the suspension stays ended.
#[utoipa::path(
    post, path = "/v1/principals/{name}/resume", tag = "keys", params(ByName, InWorkspace), request_body = Nothing,
    responses(
        (status = 200, description = "It is not suspended.", body = PrincipalChanged),
        (status = 404, description = "`not_found`: no key or account has that name."),
        (status = 409, description = "`conflict`: it is the root key's name."),
    )
)]
async fn resume_principal(
    State(app): Shared,
    Operator(session): Operator,
    params: Params,
    Name(name): Name,
    body: Body,
) -> Reply {
    change(&app, &session, params, &name, body, false).await
}

/// The `{name}` in a path.
struct Name(String);

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let params = RawPathParams::from_request_parts(parts, state).await.ok();
        Ok(Self(params.iter().flatten().next().map_or("", |(_, name)| name).to_owned()))
    }
}

async fn change(
    app: &App,
    session: &Session,
    params: Params,
    name: &str,
    body: Body,
    suspended: bool,
) -> Reply {
    let named = params.only(&["workspace"])?.fields.optional("workspace", key::read_workspace_name)?;
    app.read_no_body(session, body).await?;
    let Done { replayed, asks_withdrawn: revoked, grants_revoked } =
        set_suspended(app, &session.caller, named, name, suspended).await?;
    ok(&PrincipalChanged { name, suspended, replayed, revoked, grants_revoked })
}

pub(crate) async fn set_suspended(
    app: &App,
    by: &Caller,
    workspace: Option<String>,
    name: &str,
    suspended: bool,
) -> Result<Done, Problem> {
    let workspace = workspace_for(by, workspace)?;
    let unknown = || Problem::new(Code::NotFound, "No key or account in this workspace has that name.");
    let name = key::read_name(Field::new(Json::string(name), "/name")).map_err(|_| unknown())?;
    let done = match app.store.set_suspended(by, &workspace, &name, suspended).await? {
        Err(Refusal::NotFound) => return Err(unknown()),
        result => result?,
    };
    if suspended {
        app.callers.end_person(&workspace, &name);
    }
    Ok(done)
}
