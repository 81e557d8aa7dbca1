//! Listing the accounts of single sign-on, signing them out, and removing them.

use askd_core::api::{Account, AccountSignedOut, Nothing, Page};
use askd_core::model::AccountId;
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{ById, InWorkspace, Paging};
use crate::service::AccountChange;
use crate::service::access::Admin;
use crate::web::{As, Id, JsonBody, NoParams, Params, Reply, Shared, ok, ok_page};

type AccountPage = Page<Account>;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_accounts))
        .routes(routes!(sign_out_account))
        .routes(routes!(remove_account))
}

/// List the accounts of single sign-on
///
/// For admins.
#[utoipa::path(
    get, path = "/v1/accounts", tag = "keys",
    params(InWorkspace, Paging),
    responses((status = 200, description = "A page of accounts, oldest first.", body = AccountPage))
)]
async fn list_accounts(State(service): Shared, As(admin): As<Admin>, params: Params) -> Reply {
    let mut query = params.only(&["workspace", "limit", "cursor"])?;
    let page = service.list_accounts(&admin, query.workspace()?, query.cursor("cursor")?, query.limit()?);
    ok_page(page.await?, Account::from)
}

/// End an account's sessions
///
/// For admins; the root key reaches every workspace. Open streams end within a second. The person can sign in again
/// for as long as the provider's claims give them a role.
#[utoipa::path(
    post, path = "/v1/accounts/{id}/sign-out", tag = "keys", params(ById), request_body = Nothing,
    responses((status = 200, description = "It has no session left.", body = AccountSignedOut))
)]
async fn sign_out_account(
    State(service): Shared,
    As(admin): As<Admin>,
    _: NoParams,
    Id(id): Id,
    _: JsonBody<Nothing>,
) -> Reply {
    ok(&AccountSignedOut::new(service.change_account(&admin, AccountId(id), AccountChange::SignOut).await?))
}

/// Remove an account
///
/// For admins; the root key reaches every workspace. Its sessions end, and its name goes to the next account that
/// signs in with it. The keys of that name are revoked, and the person's grants, unconsumed approvals and votes end.
#[utoipa::path(
    delete, path = "/v1/accounts/{id}", tag = "keys", params(ById),
    responses((status = 200, description = "The account that was removed.", body = AccountSignedOut))
)]
async fn remove_account(State(service): Shared, As(admin): As<Admin>, _: NoParams, Id(id): Id) -> Reply {
    ok(&AccountSignedOut::new(service.change_account(&admin, AccountId(id), AccountChange::Remove).await?))
}
