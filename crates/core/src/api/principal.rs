//! Principals, their accounts, and workspaces as JSON.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::ask::Ask;
use super::key::Key;
use super::request_body::request_bodies;
use super::schema;
use crate::model::fields::{Field, Fields, Read};
use crate::model::name::is_one_person;
use crate::model::{
    Binding, Channel, Needs, Right, Role, State, StringEnum as _, Then, Timestamp, account, key, principal,
};

request_bodies! {
    _limits;

    /// A field that is left out keeps its value.
    #[derive(Default)]
    #[schema(example = json!({"groups": ["finance"]}))]
    pub struct PrincipalUpdate {
        /// An agent never becomes a person, or a person an agent.
        role: Option<Role> = optional(Field::variant),
        /// It replaces all of the principal's groups.
        #[schema(value_type = Option<Vec<schema::Group>>, max_items = 32)]
        groups: Option<Vec<String>> = optional(key::read_groups),
        /// Where the person is notified. Null or an empty string removes the address.
        #[schema(value_type = Option<String>, max_length = 200, example = "ana@example.com")]
        email: Option<Option<String>> = clearable(key::read_email),
        /// It replaces all of the person's names in other systems, such as a forge login. `exclude_requester` honours
        /// them. The alias `slack:U0123` lets that Slack member answer as this person.
        #[schema(value_type = Option<Vec<schema::Group>>, max_items = 32)]
        aliases: Option<Vec<String>> = optional(key::read_groups),
    }

    pub struct Preferences {
        /// The channels to switch off. The others are switched on.
        #[schema(max_items = 2)]
        muted: Vec<Channel> = required(|all| all.list(0..=Channel::ALL.len(), Field::variant)),
    }

    pub struct NewInvitation {
        /// A new person, or one who has this role already, and these groups if they are given.
        #[schema(min_length = 1, max_length = 200)]
        name: String = required(key::read_name),
        /// Any role but `agent`.
        role: Role = required(Field::variant),
        #[schema(value_type = Option<Vec<schema::Group>>, max_items = 32)]
        groups: Option<Vec<String>> = optional(key::read_groups),
        /// Where the person is notified of asks. askd does not send the link.
        #[schema(max_length = 200, example = "ana@example.com")]
        email: Option<String> = optional(key::read_email),
        /// Only the root key may name another than its own.
        #[schema(pattern = "^[A-Za-z0-9._-]{1,64}$")]
        workspace: Option<String> = optional(key::read_workspace_name),
    } where check_invitation;
}

fn check_invitation(new: &NewInvitation, fields: &Fields<'_>) -> Read<()> {
    if !new.role.is_person() {
        return Err(fields.invalid("role", "must be a person's role; make a key for an agent or a portal"));
    }
    Ok(())
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Invitation {
    /// A secret: whoever accepts it first gets a key of this person's, and is signed in.
    pub url: String,
    pub expires_at: Timestamp,
    /// The invitation is listed among the keys. Revoke this one to withdraw it.
    pub key_id: Uuid,
}

/// An agent or a person.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Principal {
    #[schema(example = "ana")]
    pub name: String,
    pub role: Role,
    pub groups: Vec<String>,
    #[schema(example = "default")]
    pub workspace: String,
    #[schema(required, example = "ana@example.com")]
    pub email: Option<String>,
    pub aliases: Vec<String>,
    /// The channels that the person has switched off.
    pub muted: Vec<Channel>,
    pub suspended: bool,
    /// How many of its keys are valid.
    #[schema(minimum = 0)]
    pub keys: i64,
    /// Whether an invitation for it is open.
    pub invited: bool,
    /// Its account of single sign-on.
    #[schema(required)]
    pub account_id: Option<Uuid>,
}

impl From<principal::Principal> for Principal {
    fn from(it: principal::Principal) -> Self {
        Self {
            name: it.name,
            role: it.role,
            groups: it.groups,
            workspace: it.workspace_name,
            email: it.email,
            aliases: it.aliases,
            muted: it.muted,
            suspended: it.suspension.is_some(),
            keys: it.keys,
            invited: it.is_invited,
            account_id: it.account.map(|id| id.0),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PrincipalUpdated {
    #[serde(flatten)]
    pub principal: Principal,
    /// It was so before, and nothing changed now.
    pub replayed: bool,
    /// How many unconsumed approvals ended, because the person could no longer give them.
    pub revoked: usize,
    pub grants_revoked: usize,
}

/// The caller.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Me {
    #[serde(flatten)]
    pub principal: Principal,
    #[schema(required)]
    pub only: Option<Binding>,
    pub root: bool,
    /// The key that made this request. Null after single sign-on.
    #[schema(required)]
    pub key: Option<Key>,
    /// The `applicationServerKey` with which a browser subscribes to Web Push, in base64url.
    pub push_key: String,
}

impl Me {
    /// Whether `GET /v1/asks?mine=true` would list this ask.
    pub fn should_answer(&self, ask: &Ask) -> bool {
        let Principal { name, role, groups, email, aliases, .. } = &self.principal;
        let needs = match ask.policy_route().map(|route| route.then) {
            Some(Then::Ask(needs)) => needs,
            _ => Needs::default(),
        };
        ask.state == State::Pending
            && Right::Answer.roles().contains(role)
            && needs.check(&ask.binding, name, &[aliases, email.as_slice()].concat(), groups).is_ok()
            && needs.lacks_staff(ask.voters())
            && !ask.votes.iter().any(|vote| is_one_person(&vote.by, name))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Workspace {
    #[schema(example = "default")]
    pub name: String,
    #[schema(minimum = 0)]
    pub principals: i64,
    /// How many of its asks are pending.
    pub pending: i64,
}

/// Someone who has come in by single sign-on. The role and groups are the principal's.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Account {
    pub id: Uuid,
    /// The principal.
    #[schema(example = "ana@example.com")]
    pub name: String,
    pub role: Role,
    pub groups: Vec<String>,
    #[schema(example = "default")]
    pub workspace: String,
    pub issuer: String,
    /// The provider's `sub`.
    pub subject: String,
    pub signed_in_at: Timestamp,
    /// How many have not ended.
    #[schema(minimum = 0)]
    pub sessions: i64,
    /// Present, and true, while the principal is suspended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspended: bool,
}

impl From<account::Account> for Account {
    fn from(account: account::Account) -> Self {
        Self {
            id: account.id.0,
            name: account.holder.name,
            role: account.holder.role,
            groups: account.holder.groups,
            workspace: account.holder.workspace_name,
            issuer: account.issuer,
            subject: account.subject,
            signed_in_at: account.signed_in_at,
            sessions: account.sessions,
            suspended: account.is_suspended,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AccountSignedOut {
    pub account: Account,
    pub ended_sessions: i64,
}

impl AccountSignedOut {
    /// `before` is the account as it was before its sessions ended.
    pub fn new(before: account::Account) -> Self {
        Self { ended_sessions: before.sessions, account: Account { sessions: 0, ..before.into() } }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PrincipalChanged {
    #[schema(example = "builder")]
    pub name: String,
    pub suspended: bool,
    /// It was so before, and nothing changed now.
    pub replayed: bool,
    /// How many asks ended.
    pub revoked: usize,
    pub grants_revoked: usize,
}
