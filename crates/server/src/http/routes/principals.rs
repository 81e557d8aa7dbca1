//! Suspending and resuming an agent or a person.

use askd_core::api::{Nothing, PrincipalChanged};
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{ByName, InWorkspace};
use crate::service::access::Operator;
use crate::web::{As, JsonBody, Params, PathText, Reply, Shared, ok};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(suspend_principal)).routes(routes!(resume_principal))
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
        (status = 404, description = "`not_found`: no key or account has that name."),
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
        (status = 404, description = "`not_found`: no key or account has that name."),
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
