//! Listing the accounts of single sign-on, signing them out, and freeing their names.

use askd_core::api::schema;
use askd_core::model::account::{Account, AccountId};
use askd_core::model::key;
use askd_core::model::principal::{Caller, Role};
use askd_core::model::time::Timestamp;
use askd_core::rules::Refusal;
use axum::body::Body;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::keys::workspace_for;
use super::shared::{ById, InWorkspace, Nothing, Paging};
use super::{Routes, cursor};
use crate::http::auth::Admin;
use crate::http::params::{Id, NoParams, Params};
use crate::http::problem::Problem;
use crate::http::{App, Reply, Shared, ok};
use crate::store::Parting;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_accounts))
        .routes(routes!(sign_out_account))
        .routes(routes!(remove_account))
}

/// Someone who has come in by single sign-on. The role and groups are those of the latest sign-in.
#[derive(Serialize, ToSchema)]
#[schema(as = Account)]
struct AccountView<'a> {
    id: Uuid,
    /// The principal.
    #[schema(example = "ana@example.com")]
    name: &'a str,
    role: Role,
    #[schema(value_type = Vec<String>)]
    groups: &'a [String],
    #[schema(example = "default")]
    workspace: &'a str,
    issuer: &'a str,
    /// The provider's `sub`.
    subject: &'a str,
    #[schema(value_type = schema::Time)]
    signed_in_at: Timestamp,
    /// How many have not ended.
    #[schema(minimum = 0)]
    sessions: i64,
    /// Present, and true, while the principal is suspended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    suspended: bool,
}

impl<'a> From<&'a Account> for AccountView<'a> {
    fn from(account: &'a Account) -> Self {
        Self {
            id: account.id.0,
            name: &account.holder.name,
            role: account.holder.role,
            groups: &account.holder.groups,
            workspace: &account.holder.workspace_name,
            issuer: &account.issuer,
            subject: &account.subject,
            signed_in_at: account.signed_in_at,
            sessions: account.sessions,
            suspended: account.is_suspended,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct AccountPage<'a> {
    items: Vec<AccountView<'a>>,
    #[schema(required)]
    next_cursor: Option<String>,
}

/// List the accounts of single sign-on
///
/// For admins.
#[utoipa::path(
    get, path = "/v1/accounts", tag = "keys",
    params(InWorkspace, Paging),
    responses((status = 200, description = "A page of accounts, oldest first.", body = AccountPage))
)]
async fn list_accounts(State(app): Shared, Admin(session): Admin, params: Params) -> Reply {
    let mut query = params.only(&["workspace", "limit", "cursor"])?;
    let workspace =
        workspace_for(&session.caller, query.fields.optional("workspace", key::read_workspace_name)?)?;
    let page =
        app.store.list_accounts(&workspace, query.cursor("cursor")?.unwrap_or(0), query.limit()?).await?;
    ok(&AccountPage {
        items: page.items.iter().map(AccountView::from).collect(),
        next_cursor: cursor(page.next),
    })
}

#[derive(Serialize, ToSchema)]
struct AccountSignedOut<'a> {
    account: AccountView<'a>,
    ended_sessions: i64,
}

fn signed_out(before: &Account) -> Reply {
    ok(&AccountSignedOut {
        account: AccountView { sessions: 0, ..before.into() },
        ended_sessions: before.sessions,
    })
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
    State(app): Shared,
    Admin(session): Admin,
    _: NoParams,
    Id(id): Id,
    body: Body,
) -> Reply {
    app.read_no_body(&session, body).await?;
    signed_out(&part_with(&app, &session.caller, AccountId(id), Parting::SignOut).await?)
}

/// Remove an account
///
/// For admins; the root key reaches every workspace. Its sessions end, and its name goes to the next account that
/// signs in with it. The keys of that name are revoked, and the person's grants, unconsumed approvals and votes end.
#[utoipa::path(
    delete, path = "/v1/accounts/{id}", tag = "keys", params(ById),
    responses((status = 200, description = "The account that was removed.", body = AccountSignedOut))
)]
async fn remove_account(State(app): Shared, Admin(session): Admin, _: NoParams, Id(id): Id) -> Reply {
    signed_out(&part_with(&app, &session.caller, AccountId(id), Parting::Remove).await?)
}

/// Gives the account as it was before.
pub(crate) async fn part_with(
    app: &App,
    by: &Caller,
    id: AccountId,
    how: Parting,
) -> Result<Account, Problem> {
    let found = app.store.account_by_id(id).await?;
    let account = found.filter(|account| by.is_root || account.holder.workspace == by.workspace);
    let account = account.ok_or(Refusal::NotFound)?;
    Ok(app.store.part_with(Some(by), &account, how).await?.ok_or(Refusal::NotFound)?)
}
