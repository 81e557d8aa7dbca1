//! A workspace's policy: ordered rules that decide the route of an ask. This module does no I/O.

pub mod backtest;
mod cel;
pub mod file;
mod rule;
#[cfg(test)]
mod tests;

use cel::{Condition, Fuel, Input, PatternBudget};
pub use rule::{PolicyError, Rule, RuleAction, Rules};

use crate::json::JsonText;
use crate::model::binding::USER;
use crate::model::{Digest, Kind, Needs, Request, Route, Then, Timestamp};

/// The work that all of a policy's rules may do for one ask. A simple rule takes about five steps.
const STEPS: usize = 1_000_000;
/// The work that can be done on an async worker without holding up other requests.
const QUICK_STEPS: usize = 20_000;
/// A rough upper bound on the memory that one byte of a condition takes once it is compiled.
const NODE_BYTES: usize = 48;

/// The rules of a policy as they were applied.
pub struct PolicyVersion {
    pub version: i64,
    pub digest: Digest,
    pub created_at: Timestamp,
    pub created_by: String,
    pub rules: Rules,
}

/// Rules that are compiled and ready to route asks.
#[derive(Debug)]
pub struct Policy {
    version: i64,
    digest: Digest,
    rules: Vec<(Rule, Condition)>,
    size_bytes: usize,
}

impl Policy {
    /// Compiles the rules. This can take a while, so keep it off the async workers.
    pub fn compile(version: i64, rules: &Rules) -> Result<Self, PolicyError> {
        let compile = || {
            let mut budget = PatternBudget::default();
            let mut compiled = Vec::with_capacity(rules.0.len());
            for (index, rule) in rules.0.iter().enumerate() {
                let condition = Condition::compile(&rule.when, &mut budget)
                    .map_err(|error| PolicyError::in_condition(index, rule, error.offset, error.message))?;
                compiled.push((rule.clone(), condition));
            }
            let text_bytes: usize = rules.0.iter().map(|rule| rule.when.len()).sum();
            Ok(Self {
                version,
                digest: rules.digest(),
                rules: compiled,
                size_bytes: text_bytes * NODE_BYTES + budget.used_bytes(),
            })
        };
        cel::with_deep_stack(compile).unwrap_or_else(|| Err(PolicyError::uncompiled()))
    }

    pub fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    /// Routes a request. `arguments` are the request's own, or those of an edit.
    pub fn route(&self, request: &Request, arguments: &JsonText) -> Route {
        self.search(request, arguments, &mut Fuel::new(STEPS))
    }

    /// Does the same as [`Self::route`], but returns `None` if that would take more than `QUICK_STEPS`.
    pub fn route_quickly(&self, request: &Request, arguments: &JsonText) -> Option<Route> {
        let mut fuel = Fuel::new(QUICK_STEPS);
        Some(self.search(request, arguments, &mut fuel)).filter(|_| !fuel.ran_out())
    }

    fn search(&self, request: &Request, arguments: &JsonText, fuel: &mut Fuel) -> Route {
        let route = |rule: Option<&Rule>, then, error| Route {
            policy_version: self.version,
            policy_digest: Some(self.digest),
            rule: rule.map(|rule| rule.name.clone()),
            then,
            error,
        };
        let input = arguments.parse().map(|arguments| Input::new(request, arguments));
        for (rule, condition) in &self.rules {
            if rule.then == RuleAction::Allow && request.kind != Kind::Approval {
                continue;
            }
            let error = match input.as_ref().map(|input| condition.holds(input, fuel)) {
                Ok(Ok(false)) => continue,
                Ok(Ok(true)) => return route(Some(rule), rule.then(), None),
                Ok(Err(error)) => error.to_string(),
                Err(_) => "It cannot read the arguments.".to_owned(),
            };
            return route(Some(rule), self.strictest(request), Some(error));
        }
        route(None, Then::Ask(Needs::default()), None)
    }

    /// The route for an ask on which a rule failed. It is the strictest that any rule asks for, because nobody knows
    /// which rule should have matched.
    fn strictest(&self, request: &Request) -> Then {
        let asking = self.rules.iter().filter(|(rule, _)| rule.then == RuleAction::Ask);
        let mut all: Vec<_> = asking.map(|(rule, _)| rule.needs()).collect();
        all.sort_by_key(|needs| {
            std::cmp::Reverse((needs.approvals, !needs.groups.is_empty(), needs.exclude_requester))
        });
        let Some(first) = all.first() else { return Then::Ask(Needs::default()) };
        if first.exclude_requester && request.binding.get(USER).is_none_or(str::is_empty) {
            return Then::Deny;
        }
        Then::Ask(Needs {
            approvals: first.approvals,
            groups: all
                .iter()
                .map(|needs| &needs.groups)
                .find(|it| !it.is_empty())
                .cloned()
                .unwrap_or_default(),
            exclude_requester: all.iter().any(|needs| needs.exclude_requester),
        })
    }
}
