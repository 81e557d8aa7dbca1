//! What a policy made of an ask: allow it, deny it, or put it to certain people.

use serde::{Deserialize, Serialize};

use super::binding::{Binding, USER};
use super::digest::Digest;

pub const MAX_APPROVALS: u8 = 16;
/// Before a rule's name, where a principal's would stand.
pub const POLICY_PREFIX: &str = "policy:";

/// Who must approve.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    /// Distinct principals, from 1 to [`MAX_APPROVALS`].
    pub approvals: u8,
    /// Each must be in one of these. Any operator will do, if empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// None may be the principal that `binding.user` names.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exclude_requester: bool,
}

pub(super) static ONE_OPERATOR: Needs = Needs { approvals: 1, groups: Vec::new(), exclude_requester: false };

impl Default for Needs {
    fn default() -> Self {
        ONE_OPERATOR.clone()
    }
}

impl Needs {
    /// Whether any one operator will do.
    pub fn is_plain(&self) -> bool {
        *self == ONE_OPERATOR
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Then {
    Allow,
    Deny,
    Ask(Needs),
}

/// It is stored as this JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    #[serde(rename = "v")]
    pub policy_version: i64,
    /// Of the rules that made it, for the writer to check. It is not stored.
    #[serde(skip)]
    pub policy_digest: Option<Digest>,
    /// `None` if no rule matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    pub then: Then,
    /// Why `rule` could not be evaluated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Route {
    /// Whether it asks no more than having no policy would. Only then may a grant stand in for a person.
    pub fn is_plain(&self) -> bool {
        self.error.is_none() && matches!(&self.then, Then::Ask(needs) if needs.is_plain())
    }

    /// The reason, if it denies an action with this binding.
    pub fn denial(&self, binding: &Binding) -> Option<String> {
        let rule = self.rule.as_deref().unwrap_or_default();
        let no_user = "bars the requester from approving, and binding.user names nobody";
        match (&self.then, &self.error) {
            (Then::Deny, None) => Some(format!("The policy's rule \"{rule}\" denies this action.")),
            (Then::Deny, Some(_)) => Some(format!(
                "The policy's rule \"{rule}\" could not be evaluated. The strictest rule {no_user}."
            )),
            (Then::Ask(needs), None)
                if needs.exclude_requester && binding.get(USER).is_none_or(str::is_empty) =>
            {
                Some(format!("The policy's rule \"{rule}\" {no_user}."))
            }
            _ => None,
        }
    }

    pub fn size_bytes(&self) -> usize {
        let groups = if let Then::Ask(needs) = &self.then { &needs.groups[..] } else { &[] };
        groups.iter().chain(&self.rule).chain(&self.error).map(String::len).sum()
    }
}
