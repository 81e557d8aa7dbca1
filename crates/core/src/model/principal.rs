//! Who is calling, and what they may see and do.

use super::ask::Request;
use super::binding::Binding;
use super::filter::{Filter, Term};
use super::word::words;
use crate::rules::Refusal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkspaceId(pub i32);

words! {
    /// What a principal may do. No role can both request and answer.
    Role { Agent = "agent", Operator = "operator", Auditor = "auditor", Admin = "admin" }
}

/// The things that only some roles may do. Every role may read, list and stream the asks that it sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    /// Request, consume, cancel and report.
    Ask,
    /// Answer and revoke.
    Answer,
    ReadGrants,
    ReadLog,
    Manage,
}

impl Right {
    pub fn roles(self) -> &'static [Role] {
        match self {
            Self::Ask => &[Role::Agent],
            Self::Answer => &[Role::Operator, Role::Admin],
            Self::ReadGrants => &[Role::Operator, Role::Auditor, Role::Admin],
            Self::ReadLog => &[Role::Auditor, Role::Admin],
            Self::Manage => &[Role::Admin],
        }
    }
}

/// What the database says of a name. A replica's copy of a key can be a second older.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Active,
    Suspended,
    /// A person with no valid key and no account.
    NoAccess,
}

impl Standing {
    pub fn check(self) -> Result<(), Refusal> {
        match self {
            Self::Active => Ok(()),
            Self::Suspended => Err(Refusal::Suspended),
            Self::NoAccess => Err(Refusal::NoAccess),
        }
    }
}

/// A principal, as one of its keys presents it.
#[derive(Clone, Debug)]
pub struct Caller {
    pub workspace: WorkspaceId,
    pub workspace_name: String,
    pub name: String,
    pub role: Role,
    /// A policy can ask for approvals from these.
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
            // A suspension stops the agent for every binding.
            (true, Some(_)) => Err(Refusal::OutsideFilter),
            (true, None) => Ok(()),
        }
    }

    pub fn reaches(&self, binding: &Binding) -> bool {
        self.only.as_ref().is_none_or(|only| binding.matches(only))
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
