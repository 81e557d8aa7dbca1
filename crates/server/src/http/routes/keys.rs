//! Making, listing and revoking keys.

use askd_core::api::schema;
use askd_core::model::binding::Binding;
use askd_core::model::fields::{Field, Invalid, Read};
use askd_core::model::key::{self, Key, KeyId, Secret};
use askd_core::model::limits::{DAY_SECONDS, Limits};
use askd_core::model::name::NameFault;
use askd_core::model::principal::{Caller, Role};
use askd_core::model::time::Timestamp;
use askd_core::model::word::Word;
use askd_core::rules::Refusal;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::shared::{ById, InWorkspace, Paging};
use super::{Routes, cursor};
use crate::auth::{Session, entropy};
use crate::http::auth::Admin;
use crate::http::params::{Id, NoParams, Params};
use crate::http::problem::{Code, Problem};
use crate::http::{App, Reply, Shared, ok, reply};
use crate::store::{KeyRefusal, NewKey};

const MAX_TTL_SECONDS: u32 = 3650 * DAY_SECONDS;

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(create_key, list_keys)).routes(routes!(revoke_key))
}

impl From<KeyRefusal> for Problem {
    fn from(refusal: KeyRefusal) -> Self {
        match refusal {
            KeyRefusal::NotFound => Refusal::NotFound.into(),
            KeyRefusal::HasRole(role) => {
                let detail =
                    format!("This name has the role {}, and keeps it. Use another name.", role.as_str());
                Self::new(Code::Conflict, detail).at("/role")
            }
            KeyRefusal::HasGroups(groups) => {
                let detail = format!(
                    "This name has the groups {groups:?}, and keeps them. Send those, or use another name."
                );
                Self::new(Code::Conflict, detail).at("/groups")
            }
            KeyRefusal::Name(NameFault::Hidden) => {
                Invalid::at("/name", "must have no invisible characters, and no two spaces together").into()
            }
            KeyRefusal::Name(NameFault::LooksLike(other)) => {
                let detail =
                    format!("This name looks the same as {other:?}, which is in use. Use that, or another.");
                Self::new(Code::Conflict, detail).at("/name")
            }
            KeyRefusal::Root => Self::new(
                Code::Conflict,
                "The root key and its name are not managed here. Use `askd root-key reset`.",
            ),
        }
    }
}

/// The workspace that a request is about: the caller's own, unless the root key names another.
pub(crate) fn workspace_for(caller: &Caller, named: Option<String>) -> Result<String, Problem> {
    match named {
        Some(name) if !caller.is_root && name != caller.workspace_name => {
            Err(Problem::new(Code::Forbidden, "Only the root key may name another workspace.")
                .at("/workspace"))
        }
        named => Ok(named.unwrap_or_else(|| caller.workspace_name.clone())),
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Key)]
struct KeyView<'a> {
    id: Uuid,
    /// The principal.
    #[schema(example = "builder")]
    name: &'a str,
    role: Role,
    groups: &'a [String],
    #[schema(example = "default")]
    workspace: &'a str,
    #[schema(required, value_type = Option<schema::Binding>)]
    only: Option<&'a Binding>,
    root: bool,
    /// Present, and true, while the principal is suspended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    suspended: bool,
    #[schema(value_type = schema::Time)]
    created_at: Timestamp,
    #[schema(required, value_type = Option<schema::Time>)]
    expires_at: Option<Timestamp>,
    #[schema(required, value_type = Option<schema::Time>)]
    revoked_at: Option<Timestamp>,
}

impl<'a> From<&'a Key> for KeyView<'a> {
    fn from(key: &'a Key) -> Self {
        Self {
            id: key.id.0,
            name: &key.holder.name,
            role: key.holder.role,
            groups: &key.holder.groups,
            workspace: &key.holder.workspace_name,
            only: key.holder.only.as_ref(),
            root: key.holder.is_root,
            suspended: key.is_suspended,
            created_at: key.created_at,
            expires_at: key.expires_at,
            revoked_at: key.revoked_at,
        }
    }
}

#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = NewKey)]
pub(crate) struct KeyBody {
    /// The principal. It may hold several keys, all with one role and the same groups. No control or invisible
    /// characters, no space at either end, and no `policy:` at the start.
    #[schema(min_length = 1, max_length = 200)]
    name: String,
    role: Role,
    /// The principal's groups, from which a policy can ask for approvals. None by default.
    #[schema(value_type = Option<Vec<schema::Group>>, max_items = 32)]
    groups: Vec<String>,
    /// Only the root key may name another than its own. A workspace is made by its first key.
    #[schema(pattern = "^[A-Za-z0-9._-]{1,64}$")]
    workspace: Option<String>,
    /// The key requests, sees and answers nothing else. Not for an admin.
    #[schema(value_type = Option<schema::BindingFilter>)]
    only: Option<Binding>,
    /// No expiry by default.
    #[schema(minimum = 1, maximum = 315360000)]
    ttl_seconds: Option<u32>,
}

impl KeyBody {
    pub(crate) fn read(body: Field<'_>, limits: &Limits) -> Read<Self> {
        let mut fields = body.object(&["name", "role", "groups", "workspace", "only", "ttl_seconds"])?;
        let body = Self {
            name: fields.required("name", key::read_name)?,
            role: fields.required("role", Field::word)?,
            groups: fields.optional("groups", key::read_groups)?.unwrap_or_default(),
            workspace: fields.optional("workspace", key::read_workspace_name)?,
            only: fields.optional("only", |only| Binding::read_filter(only, limits))?,
            ttl_seconds: fields.optional("ttl_seconds", |ttl| ttl.integer(1..=MAX_TTL_SECONDS))?,
        };
        if body.role == Role::Admin && body.only.is_some() {
            return Err(
                fields.invalid("only", "cannot be given to an admin, who could make a key without it")
            );
        }
        Ok(body)
    }
}

#[derive(Serialize, ToSchema)]
struct KeyCreated<'a> {
    #[serde(flatten)]
    key: KeyView<'a>,
    /// Shown only here. askd keeps its hash.
    secret: &'a str,
}

/// Make a key
///
/// For admins.
#[utoipa::path(
    post, path = "/v1/keys", tag = "keys",
    request_body(content = KeyBody, example = json!({"name": "builder", "role": "agent", "only": {"user": "u-7"}})),
    responses(
        (status = 201, description = "The key, with its secret.", body = KeyCreated),
        (status = 409, description = "`conflict`: the name has another role or other groups, looks like another name, or is the root key's."),
    )
)]
async fn create_key(State(app): Shared, Admin(session): Admin, _: NoParams, body: Body) -> Reply {
    let body = app.read_body(&session, body, |body| KeyBody::read(body, &app.limits)).await?;
    let (key, secret) = create(&app, &session, body).await??;
    reply(StatusCode::CREATED, &KeyCreated { key: (&key).into(), secret: secret.expose() })
}

pub(crate) async fn create(
    app: &App,
    session: &Session,
    body: KeyBody,
) -> Result<Result<(Key, Secret), KeyRefusal>, Problem> {
    let KeyBody { name, role, groups, workspace, only, ttl_seconds } = body;
    let workspace_name = workspace_for(&session.caller, workspace)?;
    let secret = Secret::from_entropy(entropy());
    let new = NewKey { workspace_name, name, role, groups, only, ttl_seconds, secret_hash: secret.hash() };
    Ok(app.store.create_key(&session.caller, new).await?.map(|key| (key, secret)))
}

#[derive(Serialize, ToSchema)]
struct KeyPage<'a> {
    items: Vec<KeyView<'a>>,
    #[schema(required)]
    next_cursor: Option<String>,
}

/// List keys
///
/// For admins. Revoked and expired keys are included.
#[utoipa::path(
    get, path = "/v1/keys", tag = "keys",
    params(InWorkspace, Paging),
    responses((status = 200, description = "A page of keys, oldest first.", body = KeyPage))
)]
async fn list_keys(State(app): Shared, Admin(session): Admin, params: Params) -> Reply {
    let mut query = params.only(&["workspace", "limit", "cursor"])?;
    let workspace =
        workspace_for(&session.caller, query.fields.optional("workspace", key::read_workspace_name)?)?;
    let page = app.store.list_keys(&workspace, query.cursor("cursor")?.unwrap_or(0), query.limit()?).await?;
    ok(&KeyPage { items: page.items.iter().map(KeyView::from).collect(), next_cursor: cursor(page.next) })
}

#[derive(Serialize, ToSchema)]
struct KeyRevoked<'a> {
    key: KeyView<'a>,
    replayed: bool,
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
async fn revoke_key(State(app): Shared, Admin(session): Admin, _: NoParams, Id(id): Id) -> Reply {
    let (key, replayed) = revoke(&app, &session, KeyId(id)).await?;
    ok(&KeyRevoked { key: (&key).into(), replayed })
}

/// The key, and whether it had been revoked before.
pub(crate) async fn revoke(app: &App, session: &Session, id: KeyId) -> Result<(Key, bool), Problem> {
    let (key, replayed) = app.store.revoke_key(&session.caller, id).await??;
    app.callers.end(&key);
    Ok((key, replayed))
}
