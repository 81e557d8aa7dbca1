//! Who is calling, and what they may see and do.

use super::ask::{Ask, FullAsk};
use super::binding::{Binding, PLACE};
use super::filter::{Filter, Term};
use super::id::{AccountId, KeyId};
use super::name::END_USER;
use super::refusal::Refusal;
use super::role::{Right, Role};
use super::subscription::Channel;
use super::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkspaceId(pub i32);

/// Whether a principal has access, according to the database. A replica's cached copy of a key can be a second out of
/// date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AccessStatus {
    #[default]
    Active,
    Suspended,
    /// A person with no valid key and no account.
    NoAccess,
}

impl AccessStatus {
    pub fn check(self) -> Result<(), Refusal> {
        match self {
            Self::Active => Ok(()),
            Self::Suspended => Err(Refusal::Suspended),
            Self::NoAccess => Err(Refusal::NoAccess),
        }
    }
}

/// An agent or a person. Keys, a sign-on account, an email address and devices are ways to be, or to reach, a principal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Principal {
    pub workspace_name: String,
    pub name: String,
    pub role: Role,
    pub groups: Vec<String>,
    pub email: Option<String>,
    /// The person's names in other systems.
    pub aliases: Vec<String>,
    /// The channels that the person has switched off.
    pub muted: Vec<Channel>,
    /// Who suspended the principal, and when.
    pub suspension: Option<(String, Timestamp)>,
    /// How many of its keys are valid.
    pub keys: i64,
    /// Whether an invitation for it is open.
    pub is_invited: bool,
    pub account: Option<AccountId>,
}

impl Principal {
    /// A principal that has nothing but a name and a role.
    pub fn new(workspace_name: String, name: String, role: Role) -> Self {
        let (groups, email, aliases, muted, suspension, keys, is_invited, account) = Default::default();
        Self {
            workspace_name,
            name,
            role,
            groups,
            email,
            aliases,
            muted,
            suspension,
            keys,
            is_invited,
            account,
        }
    }

    /// The principal once its name is free for someone else. It keeps the aliases that only bar it from answering.
    pub fn freed(mut self) -> Self {
        self.aliases.retain(|alias| !alias.to_lowercase().starts_with(SLACK_ALIAS));
        Self { groups: Vec::new(), email: None, muted: Vec::new(), ..self }
    }

    /// The names other than its own by which an agent may mean this person.
    pub fn other_names(&self) -> Vec<String> {
        self.aliases.iter().chain(&self.email).cloned().collect()
    }
}

/// The start of an alias that names a Slack member, who can then answer as the person.
pub const SLACK_ALIAS: &str = "slack:";

/// What a principal may do, as the database has it. The fields are those of [`Caller`].
#[derive(Clone, Debug)]
pub struct Rights {
    pub role: Role,
    pub groups: Vec<String>,
    pub other_names: Vec<String>,
    pub version: i32,
}

/// A principal, with the rights of the key or session that it is using.
#[derive(Clone, Debug)]
pub struct Caller {
    pub workspace: WorkspaceId,
    pub workspace_name: String,
    pub name: String,
    pub role: Role,
    /// The principal's groups. A policy can require approvals from a group's members.
    pub groups: Vec<String>,
    /// The key's binding filter.
    pub only: Option<Binding>,
    pub is_root: bool,
    /// The [`Principal::other_names`] of the caller's name in every letter case.
    pub other_names: Vec<String>,
    /// The key that is acting, or `None` after single sign-on.
    pub key: Option<KeyId>,
    /// The number of changes that the principal's rights had had when they were read.
    pub version: i32,
    /// The end user whose token is acting. The principal is then the portal that issued the token.
    pub end_user: Option<String>,
}

impl Caller {
    /// A caller who uses no key.
    pub fn new(workspace: WorkspaceId, workspace_name: String, name: String, rights: Rights) -> Self {
        let Rights { role, groups, other_names, version } = rights;
        Self {
            workspace,
            workspace_name,
            name,
            role,
            groups,
            only: None,
            is_root: false,
            other_names,
            key: None,
            version,
            end_user: None,
        }
    }

    /// The caller as the holder of a key. A key with a filter never has an admin's rights, even after its holder
    /// becomes an admin, because an admin could make a key without the filter.
    pub fn with_key(self, key: Option<KeyId>, only: Option<Binding>, is_root: bool) -> Self {
        let role = if self.role == Role::Admin && only.is_some() { Role::Operator } else { self.role };
        Self { role, key, only, is_root, ..self }
    }

    /// The same caller with the principal's current rights.
    pub fn with_rights(&self, rights: Rights) -> Self {
        let current = Self::new(self.workspace, self.workspace_name.clone(), self.name.clone(), rights);
        Self {
            end_user: self.end_user.clone(),
            ..current.with_key(self.key, self.only.clone(), self.is_root)
        }
    }

    /// Whether the caller's role has the right. An end user has no role's rights.
    pub fn may(&self, right: Right) -> bool {
        self.end_user.is_none() && right.roles().contains(&self.role)
    }

    /// The name that the caller's votes and events carry.
    pub fn actor_name(&self) -> &str {
        if self.end_user.is_some() { END_USER } else { &self.name }
    }

    /// Whether the caller may suspend and resume a principal of this role.
    pub fn may_suspend(&self, role: Role) -> Result<(), Refusal> {
        let right = if role == Role::Agent { Right::Answer } else { Right::Manage };
        match (self.may(right), &self.only) {
            (false, _) => Err(Refusal::Forbidden(right)),
            // A suspension stops the agent for every binding, so a key with a filter cannot cause one.
            (true, Some(_)) => Err(Refusal::OutsideFilter),
            (true, None) => Ok(()),
        }
    }

    /// The workspace that a request is about. It is the caller's own, unless the root key names another.
    pub fn workspace_for(&self, named: Option<String>) -> Result<String, Refusal> {
        match named {
            Some(name) if !self.is_root && name != self.workspace_name => Err(Refusal::OtherWorkspace),
            named => Ok(named.unwrap_or_else(|| self.workspace_name.clone())),
        }
    }

    /// Whether an admin may change this principal's keys and account. The root key reaches every workspace.
    pub fn manages(&self, holder: &Self) -> bool {
        self.is_root || self.workspace == holder.workspace
    }

    /// Whether the binding is within the key's `only` filter.
    pub fn reaches(&self, binding: &Binding) -> bool {
        self.only.as_ref().is_none_or(|only| binding.matches(only))
    }

    /// Whether the key's filter leaves the folder open, as a grant for a whole project does.
    pub fn reaches_any_folder(&self) -> bool {
        self.only.iter().all(|only| PLACE.iter().all(|key| only.get(key).is_none()))
    }

    pub fn sees(&self, ask: &Ask) -> bool {
        let is_theirs = match self.role {
            Role::Agent => self.name == ask.request.agent,
            Role::Portal => ask.end_user().is_some_and(|id| self.end_user.as_deref() == Some(id)),
            Role::Operator | Role::Auditor | Role::Admin => true,
        };
        is_theirs && self.reaches(&ask.request.binding)
    }

    /// As much of an ask as the caller may read.
    pub fn view(&self, full: FullAsk) -> FullAsk {
        if self.end_user.is_some() { full.for_end_user() } else { full }
    }

    /// Narrows a filter to what [`Caller::sees`] allows.
    pub fn narrow(&self, filter: Filter) -> Filter {
        let own = match self.role {
            Role::Agent => Some(Term::Agent(self.name.clone())),
            Role::Portal => Some(Term::EndUser(self.end_user.clone().unwrap_or_default())),
            Role::Operator | Role::Auditor | Role::Admin => None,
        };
        self.only.iter().fold(filter.and(own), Filter::and_binding)
    }
}
