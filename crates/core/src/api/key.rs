//! Keys, and the tickets and links that are made from them, as JSON.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::request_body::request_bodies;
use super::schema;
use crate::model::fields::{Field, Fields, Read};
use crate::model::limits::{DAY_SECONDS, NAME_CHARS};
use crate::model::{self, Binding, Role, Timestamp, key};

const MAX_TTL_SECONDS: u32 = 3650 * DAY_SECONDS;

request_bodies! {
    limits;

    pub struct NewKey {
        /// The principal. It may hold several keys, all with one role and the same groups. No control or invisible
        /// characters, no space at either end, and no `policy:` at the start.
        #[schema(min_length = 1, max_length = 200)]
        name: String = required(key::read_name),
        role: Role = required(Field::variant),
        /// The principal's groups, from which a policy can ask for approvals. None by default, except that someone who
        /// uses single sign-on keeps theirs.
        #[schema(value_type = Option<Vec<schema::Group>>, max_items = 32)]
        groups: Option<Vec<String>> = optional(key::read_groups),
        /// Only the root key may name another than its own. A workspace is made by its first key.
        #[schema(pattern = "^[A-Za-z0-9._-]{1,64}$")]
        workspace: Option<String> = optional(key::read_workspace_name),
        /// The key requests, sees and answers nothing else. Not for an admin.
        #[schema(value_type = Option<schema::BindingFilter>)]
        only: Option<Binding> = optional(|only| Binding::read_filter(only, limits)),
        /// No expiry by default.
        #[schema(minimum = 1, maximum = 315360000)]
        ttl_seconds: Option<u32> = optional(|ttl| ttl.integer(1..=MAX_TTL_SECONDS)),
        /// What the key is for, such as `laptop`.
        #[schema(min_length = 1, max_length = 200)]
        label: Option<String> = optional(key::read_visible),
        /// An id of your own. Repeating the request with it makes no second key.
        id: Option<Uuid> = optional(Field::uuid),
    } where check_key;

    pub struct NewToken {
        /// The end user's id, exactly as agents send it in `binding.user`.
        #[schema(min_length = 1, max_length = 200)]
        user: String = required(|user| user.text(1..=NAME_CHARS)),
        /// 900 by default.
        #[schema(minimum = 1, maximum = 3600)]
        ttl_seconds: Option<u32> = optional(|ttl| ttl.integer(1..=model::Token::MAX_SECONDS)),
    }

    pub struct RevokeSecret {
        /// The secret of the key.
        #[schema(min_length = 1, max_length = 4096)]
        secret: String = required(|secret| secret.text(1..=4096)),
    }
}

impl NewKey {
    /// A key with every option at its default.
    pub fn new(name: String, role: Role) -> Self {
        Self {
            name,
            role,
            groups: None,
            workspace: None,
            only: None,
            ttl_seconds: None,
            label: None,
            id: None,
        }
    }
}

fn check_key(key: &NewKey, fields: &Fields<'_>) -> Read<()> {
    if key.role == Role::Admin && key.only.is_some() {
        return Err(fields.invalid("only", "cannot be given to an admin, who could make a key without it"));
    }
    Ok(())
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub id: Uuid,
    /// The principal.
    #[schema(example = "builder")]
    pub name: String,
    pub role: Role,
    pub groups: Vec<String>,
    #[schema(example = "default")]
    pub workspace: String,
    #[schema(required)]
    pub only: Option<Binding>,
    pub root: bool,
    /// Present, and true, while the principal is suspended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspended: bool,
    #[schema(required, example = "laptop")]
    pub label: Option<String>,
    /// The start of the secret. Null for an invitation, the root key, or a key that version 0.1.0 made.
    #[schema(required, example = "askd_3f9c1a7")]
    pub prefix: Option<String>,
    /// Who made it. Null for the root key.
    #[schema(required, example = "root")]
    pub created_by: Option<String>,
    pub created_at: Timestamp,
    /// It can be a minute behind. Null if no use has been recorded.
    #[schema(required)]
    pub last_used_at: Option<Timestamp>,
    #[schema(required)]
    pub expires_at: Option<Timestamp>,
    #[schema(required)]
    pub revoked_at: Option<Timestamp>,
}

impl From<key::Key> for Key {
    fn from(key: key::Key) -> Self {
        Self {
            id: key.id.0,
            name: key.holder.name,
            role: key.holder.role,
            groups: key.holder.groups,
            workspace: key.holder.workspace_name,
            only: key.holder.only,
            root: key.holder.is_root,
            suspended: key.is_suspended,
            label: key.label,
            prefix: key.prefix,
            created_by: key.created_by,
            created_at: key.created_at,
            last_used_at: key.last_used_at,
            expires_at: key.expires_at,
            revoked_at: key.revoked_at,
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct KeyCreated {
    #[serde(flatten)]
    pub key: Key,
    /// Shown only when the key is made, and left out of the reply to a repeated request. askd keeps its hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub secret: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KeyRevoked {
    pub key: Key,
    pub replayed: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Ticket {
    /// For `GET /v1/stream?ticket=`, on any replica.
    pub ticket: String,
    pub expires_at: Timestamp,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Token {
    /// A secret, which the end user's browser sends as its key.
    pub token: String,
    pub expires_at: Timestamp,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LoginLink {
    /// A secret: whoever opens it first is signed in with this key's rights.
    pub url: String,
    pub expires_at: Timestamp,
}
