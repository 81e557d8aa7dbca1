//! The rule that a policy has for one action.

use askd_testkit::*;

/// The operators in the one group. `a` is also a user whom agents act for.
pub const FINANCE: [&str; 2] = ["ops", "a"];

#[derive(Clone, Copy, Debug)]
pub enum Rule {
    Allow,
    Deny,
    Ask { approvals: usize, needs_finance: bool, exclude_requester: bool },
}

impl Rule {
    pub fn any(random: &Random) -> Self {
        match random.below(8) {
            0 => Self::Allow,
            1 => Self::Deny,
            _ => Self::Ask {
                approvals: *random.pick(&[1, 2, 2, 2, 3]),
                needs_finance: random.one_in(3),
                exclude_requester: random.one_in(3),
            },
        }
    }

    /// It has the name of its action.
    pub fn body(self, action: &str) -> Value {
        json!({"name": action, "when": format!("action.name == '{action}'")}).plus(match self {
            Self::Allow => json!({"then": "allow"}),
            Self::Deny => json!({"then": "deny"}),
            Self::Ask { approvals, needs_finance, exclude_requester } => json!({
                "then": "ask",
                "approvals": approvals,
                "groups": needs_finance.then_some(["finance"]),
                "exclude_requester": exclude_requester,
            }),
        })
    }

    pub fn decision(self) -> Option<&'static str> {
        match self {
            Self::Allow => Some("approve"),
            Self::Deny => Some("deny"),
            Self::Ask { .. } => None,
        }
    }

    pub fn approvals(self) -> usize {
        if let Self::Ask { approvals, .. } = self { approvals } else { 0 }
    }

    pub fn admits(self, operator: &str, user: &str) -> bool {
        let Self::Ask { needs_finance, exclude_requester, .. } = self else { return true };
        (!needs_finance || FINANCE.contains(&operator)) && (!exclude_requester || operator != user)
    }
}
