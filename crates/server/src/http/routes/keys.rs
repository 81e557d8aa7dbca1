//! Making, listing and revoking keys, and making the links that invite someone or sign in to the inbox.

use askd_core::api::{
    Invitation, Key, KeyCreated, KeyRevoked, LoginLink, NewInvitation, NewKey, Nothing, Page, RevokeSecret,
};
use askd_core::model::KeyId;
use askd_core::model::key::read_name;
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{ById, InWorkspace, OfPrincipal, Paging};
use crate::service::access::{Admin, Member, Person};
use crate::web::{As, Id, JsonBody, NoParams, Params, Reply, Shared, created, ok, ok_page};

type KeyPage = Page<Key>;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(create_key, list_keys))
        .routes(routes!(revoke_key))
        .routes(routes!(revoke_secret))
        .routes(routes!(invite))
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
        (status = 200, description = "The key that an earlier request with this `id` made, without its secret.",
            body = KeyCreated),
        (status = 409, description = "`conflict`: the name has another role or other groups, looks like another \
            name, or is the root key's. `id_conflict`: the id is that of a different key."),
    )
)]
async fn create_key(
    State(service): Shared,
    As(admin): As<Admin>,
    _: NoParams,
    JsonBody(new): JsonBody<NewKey>,
) -> Reply {
    let (key, secret) = service.create_key(&admin, new).await??;
    let reply = KeyCreated { key: key.into(), secret: secret.map(|secret| secret.expose().to_owned()) };
    if reply.secret.is_some() { created(&reply) } else { ok(&reply) }
}

/// Invite a person
///
/// For admins. The link works once, within seven days. Fetching it does not use it up: the person presses a button,
/// and then has a key of their own and is signed in to the inbox.
#[utoipa::path(
    post, path = "/v1/invitations", tag = "keys",
    request_body(content = NewInvitation, example = json!({"name": "ana", "role": "operator", "groups": ["finance"]})),
    responses(
        (status = 201, description = "The invitation.", body = Invitation),
        (status = 409, description = "`conflict`: the name has another role or other groups, looks like another \
            name, or is the root key's."),
    )
)]
async fn invite(
    State(service): Shared,
    As(admin): As<Admin>,
    _: NoParams,
    JsonBody(new): JsonBody<NewInvitation>,
) -> Reply {
    created(&service.invite(&admin, new).await??)
}

/// Revoke a key by its secret
///
/// For any key of the same workspace, the leaked key included; the root key reaches every workspace. It has the same
/// effects as revoking the key by its id.
#[utoipa::path(
    post, path = "/v1/keys/revoke", tag = "keys",
    request_body(content = RevokeSecret, example = json!({"secret": "askd_3f9c1a7…"})),
    responses(
        (status = 200, description = "The key is revoked.", body = KeyRevoked),
        (status = 404, description = "`not_found`: no key in the workspace has this secret."),
        (status = 409, description = "`conflict`: it is the root key."),
    )
)]
async fn revoke_secret(
    State(service): Shared,
    As(session): As<Member>,
    _: NoParams,
    JsonBody(body): JsonBody<RevokeSecret>,
) -> Reply {
    let (key, replayed) = service.revoke_secret(&session, &body.secret).await?;
    ok(&KeyRevoked { key: key.into(), replayed })
}

/// List keys
///
/// For admins. Revoked and expired keys are included.
#[utoipa::path(
    get, path = "/v1/keys", tag = "keys",
    params(OfPrincipal, InWorkspace, Paging),
    responses((status = 200, description = "A page of keys, oldest first.", body = KeyPage))
)]
async fn list_keys(State(service): Shared, As(admin): As<Admin>, params: Params) -> Reply {
    let mut query = params.only(&["name", "workspace", "limit", "cursor"])?;
    let name = query.fields.optional("name", read_name)?;
    let page = service.list_keys(
        &admin,
        query.workspace()?,
        name.as_deref(),
        query.cursor("cursor")?,
        query.limit()?,
    );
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
