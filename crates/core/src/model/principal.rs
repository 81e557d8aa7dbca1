//! Who is calling, and what they may see and do.

use super::binding::{Binding, PLACE};
use super::filter::{Filter, Term};
use super::refusal::Refusal;
use super::request::Request;
use super::role::{Right, Role};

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
}

impl Caller {
    pub fn may(&self, right: Right) -> bool {
        right.roles().contains(&self.role)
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

    pub fn sees(&self, request: &Request) -> bool {
        (self.role != Role::Agent || self.name == request.agent) && self.reaches(&request.binding)
    }

    /// Narrows a filter to what [`Caller::sees`] allows.
    pub fn narrow(&self, filter: Filter) -> Filter {
        let own = (self.role == Role::Agent).then(|| Term::Agent(self.name.clone()));
        self.only.iter().fold(filter.and(own), Filter::and_binding)
    }
}
