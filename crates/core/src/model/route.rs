//! A route is the policy's decision about an ask: allow it, deny it, or send it to certain people.

use serde::{Deserialize, Serialize};

use super::binding::{Binding, USER};
use super::digest::Digest;
use super::name::{END_USER, is_one_person};
use super::refusal::Refusal;

pub const MAX_APPROVALS: u8 = 16;
/// The prefix of a rule's name where it stands in place of a principal's name, as in an answer's `by`.
pub const POLICY_PREFIX: &str = "policy:";

/// Who must approve.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    /// How many different principals must approve, up to [`MAX_APPROVALS`]. It is 0 only together with `user`.
    pub approvals: u8,
    /// Whether the end user that `binding.user` names must approve too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub user: bool,
    /// Each approver must be in one of these groups. If the list is empty, any operator may approve.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// Whether the principal that `binding.user` names is barred from approving.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exclude_requester: bool,
    /// The Slack channel to post in, in place of the default one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slack_channel: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remind_after_seconds: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub escalation: Option<Escalation>,
}

/// More groups, whose members may answer an ask once it has been pending for some time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Escalation {
    pub after_seconds: u32,
    pub groups: Vec<String>,
}

pub(super) static ONE_OPERATOR: Needs = Needs {
    approvals: 1,
    user: false,
    groups: Vec::new(),
    exclude_requester: false,
    slack_channel: None,
    remind_after_seconds: None,
    escalation: None,
};

impl Default for Needs {
    fn default() -> Self {
        ONE_OPERATOR.clone()
    }
}

impl Needs {
    /// How many people must approve, counting the end user.
    pub fn total(&self) -> u8 {
        self.approvals + u8::from(self.user)
    }

    /// How many of these voters are staff.
    pub fn staff_votes<'a>(&self, voters: impl IntoIterator<Item = &'a str>) -> usize {
        voters.into_iter().filter(|name| !self.user || *name != END_USER).count()
    }

    /// Whether more members of staff must approve, after these voters.
    pub fn lacks_staff<'a>(&self, voters: impl IntoIterator<Item = &'a str>) -> bool {
        self.staff_votes(voters) < usize::from(self.approvals)
    }

    /// Whether one approval from any operator is enough.
    pub fn is_plain(&self) -> bool {
        self.approvals == 1 && self.groups.is_empty() && !self.exclude_requester && !self.user
    }

    /// Checks that a person with these names and groups is among those who may answer an ask with this binding.
    pub fn check(
        &self,
        binding: &Binding,
        name: &str,
        other_names: &[String],
        groups: &[String],
    ) -> Result<(), Refusal> {
        let is_theirs = |user: &str| {
            is_one_person(user, name) || other_names.iter().any(|other| is_one_person(user, other))
        };
        if self.exclude_requester && binding.get(USER).is_some_and(is_theirs) {
            Err(Refusal::IsRequester)
        } else if !self.groups.is_empty() && !self.groups.iter().any(|group| groups.contains(group)) {
            Err(Refusal::NotInGroup(self.groups.clone()))
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Then {
    Allow,
    Deny,
    Ask(Needs),
}

/// The policy's decision about one ask. It is stored as JSON in this shape.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    #[serde(rename = "v")]
    pub policy_version: i64,
    /// The digest of the policy that produced this route, for the writer to check. It is not stored.
    #[serde(skip)]
    pub policy_digest: Option<Digest>,
    /// The name of the rule that matched, or `None` if no rule did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    pub then: Then,
    /// Why `rule` could not be evaluated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether `rule` would have allowed the ask, but for its limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_over_limit: bool,
}

impl Route {
    /// Whether the route requires no more than having no policy would. Only then may a grant approve in place of a
    /// person.
    pub fn is_plain(&self) -> bool {
        self.error.is_none()
            && !self.is_over_limit
            && matches!(&self.then, Then::Ask(needs) if needs.is_plain())
    }

    /// The same route, which needs the end user too.
    pub fn with_user(&self) -> Self {
        let staff = match &self.then {
            Then::Ask(needs) => needs.clone(),
            Then::Allow | Then::Deny => Needs { approvals: 0, ..Needs::default() },
        };
        Self { then: Then::Ask(Needs { user: true, ..staff }), ..self.clone() }
    }

    /// Returns the reason if this route denies an action with this binding.
    pub fn denial(&self, binding: &Binding) -> Option<String> {
        let rule = self.rule.as_deref().unwrap_or_default();
        let has_no_user = binding.get(USER).is_none_or(str::is_empty);
        match (&self.then, &self.error) {
            (Then::Deny, None) => Some(format!("The policy's rule \"{rule}\" denies this action.")),
            (Then::Deny, Some(_)) => Some(format!(
                "The policy's rule \"{rule}\" could not be evaluated, so it is not known who may answer. That \
                 denies an ask if any rule needs the end user, or if the strictest rule bars the requester from \
                 approving, and binding.user names nobody."
            )),
            (Then::Ask(needs), None) if has_no_user && (needs.user || needs.exclude_requester) => {
                let what = if needs.user {
                    "needs the end user's approval"
                } else {
                    "bars the requester from approving"
                };
                Some(format!("The policy's rule \"{rule}\" {what}, and binding.user names nobody."))
            }
            _ => None,
        }
    }

    pub fn size_bytes(&self) -> usize {
        let groups = if let Then::Ask(needs) = &self.then { &needs.groups[..] } else { &[] };
        groups.iter().chain(&self.rule).chain(&self.error).map(String::len).sum()
    }
}
