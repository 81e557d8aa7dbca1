//! Listing, changing and suspending agents and people, and listing workspaces.

use askd_core::api::{
    Nothing, Page, Principal, PrincipalChanged, PrincipalUpdate, PrincipalUpdated, Workspace,
};

use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{ByName, InWorkspace, Paging};
use crate::service::PrincipalQuery;
use crate::service::access::{Admin, Operator};
use crate::web::{As, JsonBody, Params, PathText, Reply, Shared, ok, ok_page};

type PrincipalPage = Page<Principal>;
type WorkspacePage = Page<Workspace>;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_principals))
        .routes(routes!(read_principal, update_principal))
        .routes(routes!(suspend_principal))
        .routes(routes!(resume_principal))
        .routes(routes!(list_workspaces))
}

/// List principals
///
/// For admins. Those who have lost access are included.
#[utoipa::path(
    get, path = "/v1/principals", tag = "keys", params(InWorkspace, Paging),
    responses((status = 200, description = "A page of agents and people, in order of name.", body = PrincipalPage))
)]
async fn list_principals(State(service): Shared, As(admin): As<Admin>, params: Params) -> Reply {
    let mut query = params.only(&["workspace", "limit", "cursor"])?;
    let all =
        PrincipalQuery { after: query.cursor("cursor")?.unwrap_or(0), ..PrincipalQuery::all(query.limit()?) };
    ok_page(service.list_principals(&admin, query.workspace()?, &all).await?, Principal::from)
}

/// Read a principal
///
/// For admins.
#[utoipa::path(
    get, path = "/v1/principals/{name}", tag = "keys", params(ByName, InWorkspace),
    responses((status = 200, description = "The agent or person.", body = Principal))
)]
async fn read_principal(
    State(service): Shared,
    As(admin): As<Admin>,
    params: Params,
    PathText(name): PathText,
) -> Reply {
    ok(&Principal::from(service.principal(&admin, params.only(&["workspace"])?.workspace()?, &name).await?))
}

/// Change a principal
///
/// For admins. The change is in force on every replica, for all of the person's keys and sessions, by the time that the
/// call returns, which takes about a second. Votes and unconsumed approvals that the person could no longer give end.
/// So do the grants of someone who may no longer answer at all.
#[utoipa::path(
    patch, path = "/v1/principals/{name}", tag = "keys", params(ByName, InWorkspace),
    request_body = PrincipalUpdate,
    responses(
        (status = 200, description = "The principal, as it is now.", body = PrincipalUpdated),
        (status = 409, description = "`conflict`: the change does not fit an agent, a person or the root key, or an \
            alias is someone else's."),
    )
)]
async fn update_principal(
    State(service): Shared,
    As(admin): As<Admin>,
    params: Params,
    PathText(name): PathText,
    JsonBody(update): JsonBody<PrincipalUpdate>,
) -> Reply {
    ok(&service.update_principal(&admin, params.only(&["workspace"])?.workspace()?, &name, update).await?)
}

/// List workspaces
///
/// For the root key.
#[utoipa::path(
    get, path = "/v1/workspaces", tag = "keys", params(Paging),
    responses((status = 200, description = "A page of workspaces, oldest first.", body = WorkspacePage))
)]
async fn list_workspaces(State(service): Shared, As(admin): As<Admin>, params: Params) -> Reply {
    let mut query = params.only(&["limit", "cursor"])?;
    ok_page(service.list_workspaces(&admin, query.cursor("cursor")?, query.limit()?).await?, |workspace| {
        workspace
    })
}

/// Suspend a principal
///
/// An operator may suspend an agent, and an admin may suspend anyone. The suspension is in force on every replica by
/// the time that the call returns. An agent's live asks and grants end, and its requests and consumes get 403
/// `suspended`. A person's grants, unconsumed approvals, votes and sessions end, and their keys get 403 `suspended`.
#[utoipa::path(
    post, path = "/v1/principals/{name}/suspend", tag = "keys", params(ByName, InWorkspace), request_body = Nothing,
    responses(
        (status = 200, description = "It is suspended.", body = PrincipalChanged),
        (status = 404, description = "`not_found`: no principal has that name."),
        (status = 409, description = "`conflict`: it is the root key's name."),
    )
)]
async fn suspend_principal(
    State(service): Shared,
    As(operator): As<Operator>,
    params: Params,
    PathText(name): PathText,
    _: JsonBody<Nothing>,
) -> Reply {
    let workspace = params.only(&["workspace"])?.workspace()?;
    ok(&service.set_suspended(&operator, workspace, &name, true).await?)
}

/// Resume a principal
///
/// For whoever may suspend it. Its keys work again. What ended with the suspension stays ended.
#[utoipa::path(
    post, path = "/v1/principals/{name}/resume", tag = "keys", params(ByName, InWorkspace), request_body = Nothing,
    responses(
        (status = 200, description = "It is not suspended.", body = PrincipalChanged),
        (status = 404, description = "`not_found`: no principal has that name."),
        (status = 409, description = "`conflict`: it is the root key's name."),
    )
)]
async fn resume_principal(
    State(service): Shared,
    As(operator): As<Operator>,
    params: Params,
    PathText(name): PathText,
    _: JsonBody<Nothing>,
) -> Reply {
    let workspace = params.only(&["workspace"])?.workspace()?;
    ok(&service.set_suspended(&operator, workspace, &name, false).await?)
}
