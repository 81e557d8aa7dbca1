//! The policies that a run switches between, the people whom they name, and the harness's own evaluation of them.
//!
//! Every rule is about payments within a range of amounts. askd gets it as CEL, and the checker compares the numbers.

use std::ops::Range;

use serde_json::{Value, json};

use crate::history::{Subject, Tag};

const FINANCE: &[&str] = &["finance"];
const SECURITY: &[&str] = &["security"];
const BOTH: &[&str] = &["finance", "security"];

/// Operators and their groups. Other operators are in none.
pub const MEMBERS: [(&str, &[&str]); 5] = [
    ("both-0", BOTH),
    ("both-1", BOTH),
    ("finance-0", FINANCE),
    ("finance-1", FINANCE),
    ("security-0", SECURITY),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Needs {
    pub approvals: usize,
    groups: &'static [&'static str],
    excludes_requester: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Then {
    Allow,
    Deny,
    Ask(Needs),
}

const fn ask(approvals: usize, groups: &'static [&'static str]) -> Then {
    Then::Ask(Needs { approvals, groups, excludes_requester: false })
}

const fn ask_others(approvals: usize, groups: &'static [&'static str]) -> Then {
    Then::Ask(Needs { approvals, groups, excludes_requester: true })
}

const ANY_OPERATOR: Then = ask(1, &[]);

pub struct PolicyVariant {
    /// The only admin who applies it, so the log's `actor` says which variant each version is.
    pub admin: &'static str,
    /// The first rule whose range contains the amount applies.
    rules: &'static [(&'static str, Range<u32>, Then)],
    /// The result for a payment with no amount, on which the first rule fails.
    on_failure: Then,
}

pub const POLICIES: [PolicyVariant; 4] = [
    PolicyVariant {
        admin: "admin-0",
        rules: &[
            ("tiny", 0..10, Then::Allow),
            ("medium", 100..1_000, ask(2, FINANCE)),
            ("large", 100..10_000, ask_others(3, BOTH)),
            ("huge", 100..100_000, Then::Deny),
        ],
        on_failure: ask_others(3, BOTH),
    },
    PolicyVariant {
        admin: "admin-1",
        rules: &[
            ("huge", 10_000..100_000, Then::Deny),
            ("large", 1_000..100_000, ask_others(3, FINANCE)),
            ("medium", 100..100_000, ask(2, SECURITY)),
            ("small", 10..50, ask(1, FINANCE)),
            ("rest", 0..100_000, ask(2, &[])),
        ],
        on_failure: ask_others(3, FINANCE),
    },
    PolicyVariant {
        admin: "admin-2",
        rules: &[
            ("tiny", 0..10, Then::Allow),
            ("small", 10..50, ask_others(1, &[])),
            ("medium", 100..1_000, ask(3, &[])),
            ("large", 1_000..10_000, ask_others(2, SECURITY)),
            ("rest", 0..100_000, Then::Deny),
        ],
        // This combines the count of one rule with the groups and the exclusion of another.
        on_failure: ask_others(3, SECURITY),
    },
    PolicyVariant {
        admin: "admin-3",
        rules: &[
            ("small", 10..100, ANY_OPERATOR),
            ("cheap", 0..1_000, Then::Allow),
            ("large", 0..10_000, ask_others(2, FINANCE)),
            ("huge", 0..100_000, Then::Deny),
        ],
        on_failure: ask_others(2, FINANCE),
    },
];

/// The variants under which a payment of 10 to 99 may be granted, and those under which it may not.
pub const LENIENT: [usize; 2] = [0, 3];
pub const STRICT: [usize; 2] = [1, 2];

/// What a policy says of one action.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub rule: Option<&'static str>,
    pub then: Then,
    requester: Option<Tag>,
}

impl PolicyVariant {
    /// The body of `PUT /v1/policy`.
    pub fn to_json(&self) -> Value {
        let rule = |(name, Range { start, end }, then): &(&str, Range<u32>, Then)| {
            let amount = "action.arguments.amount";
            let when = format!("action.name == 'pay' && {amount} >= {start} && {amount} < {end}");
            match then {
                Then::Allow => json!({"name": name, "when": when, "then": "allow"}),
                Then::Deny => json!({"name": name, "when": when, "then": "deny"}),
                Then::Ask(needs) => json!({
                    "name": name, "when": when, "then": "ask", "approvals": needs.approvals,
                    "groups": Some(needs.groups).filter(|groups| !groups.is_empty()),
                    "exclude_requester": needs.excludes_requester,
                }),
            }
        };
        json!({"rules": Vec::from_iter(self.rules.iter().map(rule))})
    }

    pub fn judge(&self, subject: Subject) -> Verdict {
        let Subject::Payment { amount, requester } = subject else { return Verdict::NO_RULE };
        let found = match amount {
            Some(amount) => self.rules.iter().find(|rule| rule.1.contains(&amount)).map(|it| (it.0, it.2)),
            None => Some((self.rules[0].0, self.on_failure)),
        };
        let Some((rule, then)) = found else { return Verdict::NO_RULE };
        let lacks_requester = matches!(then, Then::Ask(it) if it.excludes_requester && requester.is_none());
        Verdict { rule: Some(rule), then: if lacks_requester { Then::Deny } else { then }, requester }
    }
}

impl Verdict {
    /// The verdict when no rule matches, or when there is no policy.
    pub const NO_RULE: Self = Self { rule: None, then: ANY_OPERATOR, requester: None };

    /// An edit that a rule allows needs only its editor.
    pub fn approvals(&self) -> usize {
        if let Then::Ask(needs) = self.then { needs.approvals } else { 1 }
    }

    pub fn admits(&self, operator: Tag) -> bool {
        let Then::Ask(needs) = self.then else { return true };
        let member = MEMBERS.iter().find(|(name, _)| Tag::of(name) == operator);
        let is_in_group = member.is_some_and(|(_, groups)| groups.iter().any(|it| needs.groups.contains(it)));
        (needs.groups.is_empty() || is_in_group)
            && !(needs.excludes_requester && self.requester == Some(operator))
    }

    pub fn allows_a_grant(&self) -> bool {
        self.then == ANY_OPERATOR
    }
}
