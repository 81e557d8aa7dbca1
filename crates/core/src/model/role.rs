//! Roles, and what each may do.

use super::string_enum::string_enum;

string_enum! {
    /// What a principal may do. No role can both request and answer.
    Role { Agent = "agent", Operator = "operator", Auditor = "auditor", Admin = "admin", Portal = "portal" }
}

impl Role {
    pub fn is_person(self) -> bool {
        !matches!(self, Self::Agent | Self::Portal)
    }
}

/// The things that only some roles may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    /// Read, list and stream the asks that the key sees.
    Read,
    /// Request, consume, cancel and report.
    Ask,
    /// Answer and revoke.
    Answer,
    /// Read grants, and use the inbox.
    ReadGrants,
    /// Read the log, the policy and the metrics.
    ReadLog,
    /// Change keys, accounts, the policy and webhooks.
    Manage,
    /// Issue tokens for end users.
    IssueTokens,
}

impl Right {
    pub fn roles(self) -> &'static [Role] {
        match self {
            Self::Read => &[Role::Agent, Role::Operator, Role::Auditor, Role::Admin],
            Self::Ask => &[Role::Agent],
            Self::Answer => &[Role::Operator, Role::Admin],
            Self::ReadGrants => &[Role::Operator, Role::Auditor, Role::Admin],
            Self::ReadLog => &[Role::Auditor, Role::Admin],
            Self::Manage => &[Role::Admin],
            Self::IssueTokens => &[Role::Portal],
        }
    }
}
