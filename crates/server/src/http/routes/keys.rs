//! Making, listing and revoking keys, and making links that sign in to the inbox.

use std::sync::Arc;

use askd_core::api::{Key, KeyCreated, KeyRevoked, LoginLink, NewKey, Nothing, Page};
use askd_core::model::KeyId;
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{ById, InWorkspace, Paging};
use crate::auth::Session;
use crate::service::access::{Admin, Person};
use crate::web::{As, Id, JsonBody, NoParams, Params, Reply, Shared, created, ok, ok_page};

type KeyPage = Page<Key>;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(create_key, list_keys))
        .routes(routes!(revoke_key))
        .routes(routes!(read_own_key))
        .routes(routes!(create_login_link))
}

/// Make a key
///
/// For admins.
#[utoipa::path(
    post, path = "/v1/keys", tag = "keys",
    request_body(content = NewKey, example = json!({"name": "builder", "role": "agent", "only": {"user": "u-7"}})),
    responses(
        (status = 201, description = "The key, with its secret.", body = KeyCreated),
        (status = 409, description = "`conflict`: the name has another role or other groups, looks like another name, or is the root key's."),
    )
)]
async fn create_key(
    State(service): Shared,
    As(admin): As<Admin>,
    _: NoParams,
    JsonBody(new): JsonBody<NewKey>,
) -> Reply {
    let (key, secret) = service.create_key(&admin, new).await??;
    created(&KeyCreated { key: key.into(), secret: secret.expose().to_owned() })
}

/// Read your own key
///
/// For any key. It says whose the key is.
#[utoipa::path(
    get, path = "/v1/me", tag = "keys",
    responses((status = 200, description = "The key that made this request.", body = Key))
)]
async fn read_own_key(State(service): Shared, As(session): As<Arc<Session>>, _: NoParams) -> Reply {
    ok(&Key::from(service.own_key(&session).await?))
}

/// List keys
///
/// For admins. Revoked and expired keys are included.
#[utoipa::path(
    get, path = "/v1/keys", tag = "keys",
    params(InWorkspace, Paging),
    responses((status = 200, description = "A page of keys, oldest first.", body = KeyPage))
)]
async fn list_keys(State(service): Shared, As(admin): As<Admin>, params: Params) -> Reply {
    let mut query = params.only(&["workspace", "limit", "cursor"])?;
    let page = service.list_keys(&admin, query.workspace()?, query.cursor("cursor")?, query.limit()?);
    ok_page(page.await?, Key::from)
}

/// Revoke a key
///
/// For admins; the root key reaches every workspace. It takes effect on every replica within a second, and ends the
/// key's streams and waits. If it was a person's last valid key and they have no account, their grants,
/// unconsumed approvals and votes end too. An agent's asks and grants stay.
#[utoipa::path(
    delete, path = "/v1/keys/{id}", tag = "keys", params(ById),
    responses(
        (status = 200, description = "The key is revoked.", body = KeyRevoked),
        (status = 409, description = "`conflict`: it is the root key."),
    )
)]
async fn revoke_key(State(service): Shared, As(admin): As<Admin>, _: NoParams, Id(id): Id) -> Reply {
    let (key, replayed) = service.revoke_key(&admin, KeyId(id)).await?;
    ok(&KeyRevoked { key: key.into(), replayed })
}

/// Get a link that signs in to the inbox
///
/// For operators, auditors and admins, each for its own key. It works once, on any replica, within 15 minutes.
/// Fetching it does not use it up: a person presses a button.
#[utoipa::path(
    post, path = "/v1/login-links", tag = "keys", request_body = Nothing,
    responses((status = 201, description = "A one-time link.", body = LoginLink))
)]
async fn create_login_link(
    State(service): Shared,
    As(person): As<Person>,
    _: NoParams,
    _: JsonBody<Nothing>,
) -> Reply {
    created(&service.create_login_link(&person).await?)
}
