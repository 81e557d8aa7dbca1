//! Finds the rule that decides each part of a call, and combines their decisions into one route.

use std::sync::Arc;

use super::cel::{Fuel, Input, part};
use super::compiled::{CompiledRule, Policy};
use super::limit::Charge;
use super::routing::Routing;
use super::rule::RuleAction;
use super::why;
use crate::call::{Call, Coverage, Part};
use crate::json::{Json, JsonText};
use crate::model::binding::USER;
use crate::model::{Amount, Kind, Needs, Request, Route, Then, Timestamp};

/// The work that all of a policy's rules may do for one ask. A simple rule takes about five steps.
const STEPS: usize = 1_000_000;
/// The work that can be done on an async worker without holding up other requests.
const QUICK_STEPS: usize = 20_000;

/// The index of the rule that decides a part, if any does.
type Found = Result<Option<usize>, Failure>;

/// A rule that could not be evaluated, and why.
#[derive(Clone)]
struct Failure(usize, String);

impl Policy {
    /// Routes a request at the time `now`. `arguments` are the request's own, or those of an edit.
    pub fn route(&self, request: &Request, arguments: &JsonText, now: Timestamp) -> Routing {
        self.search(request, arguments, now, &mut Fuel::new(STEPS))
    }

    /// Does the same as [`Self::route`], but returns `None` if that would take more than `QUICK_STEPS`.
    pub fn route_quickly(&self, request: &Request, arguments: &JsonText, now: Timestamp) -> Option<Routing> {
        let mut fuel = Fuel::new(QUICK_STEPS);
        Some(self.search(request, arguments, now, &mut fuel)).filter(|_| !fuel.ran_out())
    }

    /// For each rule, whether it matches or fails on any part of the call.
    pub(super) fn touched_by(&self, request: &Request, arguments: &JsonText, now: Timestamp) -> Vec<bool> {
        let arguments = arguments.to_json();
        let call = Call::new(request, &arguments, &self.programs);
        let (input, mut fuel) = (Input::new(request, arguments, &call, now), Fuel::new(STEPS));
        let parts: Vec<_> = call.parts.iter().map(part::to_json).collect();
        let touches =
            |it: &CompiledRule| parts.iter().any(|part| it.when.holds(&input, part, &mut fuel) != Ok(false));
        self.rules.iter().map(touches).collect()
    }

    fn search(&self, request: &Request, arguments: &JsonText, now: Timestamp, fuel: &mut Fuel) -> Routing {
        let Ok(parsed) = arguments.parse() else {
            let route = self.failed(request, Failure(0, "It cannot read the arguments.".to_owned()));
            return Routing { route: self.digest.map(|_| Arc::new(route)), ..Routing::default() };
        };
        let call = Call::new(request, &parsed, &self.programs);
        let input = Input::new(request, parsed, &call, now);
        let mut search =
            Search { policy: self, request, input: &input, fuel, whole: vec![None; self.rules.len()] };
        let may_allow = request.kind == Kind::Approval && !request.needs_person;
        let first = |part: &Part| {
            let is_allowable = |it: &CompiledRule| may_allow && (part.is_understood() || !it.when.reads_part);
            search.first(part, 0, |it| it.rule.then != RuleAction::Allow || is_allowable(it))
        };
        let found: Vec<Found> = call.parts.iter().map(first).collect();
        let (route, why) = self.combine(request, &call, &found);
        let mut routing = Routing { why, ..Routing::default() };
        let route = match route.then {
            Then::Allow => search
                .apply_limits(&call, &found, &mut routing)
                .map_or_else(|it| self.failed(request, it), |()| route),
            _ => route,
        };
        if request.needs_person && matches!(route.then, Then::Ask(_)) {
            routing.why = Some(why::NEEDS_PERSON.to_owned());
        }

        // A wide grant cannot overrule a rule that asks, or use up a budget.
        let is_left_to_grants = |found: &Found| match found {
            Ok(Some(index)) => {
                self.rules[*index].rule.then == RuleAction::Allow && self.rules[*index].rule.limit.is_none()
            }
            other => other.is_ok(),
        };
        let is_open = may_allow && found.iter().all(is_left_to_grants);
        let open = call.parts.iter().zip(&found).filter(|(_, found)| is_open && matches!(found, Ok(None)));
        let open = call.with_parts(open.map(|(part, _)| part.clone()).collect());
        let is_allowed = |found: &Found| matches!(found, Ok(Some(index)) if self.rules[*index].rule.then == RuleAction::Allow);
        let is_all_allowed = found.iter().all(is_allowed);
        let asked = call.parts.iter().zip(&found).filter(|(_, found)| is_all_allowed || !is_allowed(found));
        routing.coverage = Coverage::new(
            open,
            &Vec::from_iter(asked.map(|(part, _)| part)),
            request,
            arguments,
            input.arguments(),
        );
        Routing { route: self.digest.map(|_| Arc::new(route)), ..routing }
    }

    fn new_route(&self, rule: Option<usize>, then: Then) -> Route {
        let rule = rule.and_then(|index| self.rules.get(index)).map(|it| it.rule.name.clone());
        Route {
            policy_version: self.version,
            policy_digest: self.digest,
            rule,
            then,
            error: None,
            is_over_limit: false,
        }
    }

    /// The strictest decision on any part is the decision on the call.
    fn combine(&self, request: &Request, call: &Call, found: &[Found]) -> (Route, Option<String>) {
        let matched = |action| {
            let indexes = call
                .parts
                .iter()
                .zip(found)
                .filter_map(|(part, found)| Some((part, (*found.as_ref().ok()?)?)));
            indexes.filter(move |(_, index)| self.rules[*index].rule.then == action)
        };
        let explain = |(part, index): (&Part, usize), verb| {
            let CompiledRule { rule, when, .. } = &self.rules[index];
            when.reads_part.then(|| why::matched(part, &rule.name, verb))
        };
        if let Some(denied) = matched(RuleAction::Deny).next() {
            return (self.new_route(Some(denied.1), Then::Deny), explain(denied, "denies"));
        }
        if let Some(failure) = found.iter().find_map(|found| found.as_ref().err()) {
            return (self.failed(request, failure.clone()), None);
        }
        let needs_of = |(_, index): (&Part, usize)| self.rules[index].rule.needs();
        if let Some(asked) = matched(RuleAction::Ask).min_by_key(|it| leniency(&needs_of(*it))) {
            let unmatched = found.iter().filter(|found| matches!(found, Ok(None))).map(|_| Needs::default());
            return match all_of(matched(RuleAction::Ask).map(needs_of).chain(unmatched)) {
                Some(needs) => {
                    (self.new_route(Some(asked.1), Then::Ask(needs)), explain(asked, "asks about"))
                }
                None => (self.new_route(Some(asked.1), Then::Deny), Some(why::DIFFERENT_GROUPS.to_owned())),
            };
        }
        match call.parts.iter().zip(found).find(|(_, found)| matches!(found, Ok(None))) {
            Some((part, _)) => {
                let has_detail = self.reads_parts && (call.is_shell || !part.words.is_empty());
                (
                    self.new_route(None, Then::Ask(Needs::default())),
                    has_detail.then(|| why::unmatched(part, &call.project)),
                )
            }
            None => {
                (self.new_route(matched(RuleAction::Allow).map(|(_, index)| index).max(), Then::Allow), None)
            }
        }
    }

    fn failed(&self, request: &Request, Failure(index, error): Failure) -> Route {
        Route { error: Some(error), ..self.new_route(Some(index), self.strictest(request)) }
    }

    /// The route for an ask on which a rule failed. It is the strictest that any rule asks for, because nobody knows
    /// which rule should have matched.
    fn strictest(&self, request: &Request) -> Then {
        let asking = self.rules.iter().filter(|it| it.rule.then == RuleAction::Ask);
        let mut all: Vec<_> = asking.map(|it| it.rule.needs()).collect();
        all.sort_by_key(leniency);
        let Some(first) = all.first() else { return Then::Ask(Needs::default()) };
        // Asking the end user could show them an ask that is meant for staff, and not asking them could pass them over.
        if all.iter().any(|needs| needs.user)
            || (first.exclude_requester && request.binding.get(USER).is_none_or(str::is_empty))
        {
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
            // Nobody knows which rule should have matched, so nothing widens who may answer.
            escalation: None,
            ..first.clone()
        })
    }
}

/// A key that sorts the strictest needs first.
fn leniency(needs: &Needs) -> impl Ord + use<> {
    std::cmp::Reverse((needs.total(), !needs.groups.is_empty(), needs.exclude_requester))
}

/// The needs that satisfy all of these, or `None` if they have no group in common.
fn all_of(mut all: impl Iterator<Item = Needs>) -> Option<Needs> {
    all.try_fold(Needs { approvals: 0, ..Needs::default() }, |both, next| {
        // One rule's escalation must not widen the groups that another rule insists on.
        let escalation = match (both.groups.is_empty(), next.groups.is_empty()) {
            (true, true) => both.escalation.or(next.escalation),
            (true, false) => next.escalation,
            (false, true) => both.escalation,
            (false, false) => both.escalation.filter(|it| Some(it) == next.escalation.as_ref()),
        };
        let groups = match (both.groups.is_empty(), next.groups.is_empty()) {
            (false, false) => {
                let shared: Vec<_> =
                    next.groups.into_iter().filter(|group| both.groups.contains(group)).collect();
                Some(shared).filter(|shared| !shared.is_empty())?
            }
            _ => [both.groups, next.groups].concat(),
        };
        Some(Needs {
            approvals: both.approvals.max(next.approvals),
            user: both.user || next.user,
            groups,
            exclude_requester: both.exclude_requester || next.exclude_requester,
            slack_channel: both.slack_channel.or(next.slack_channel),
            remind_after_seconds: both
                .remind_after_seconds
                .into_iter()
                .chain(next.remind_after_seconds)
                .min(),
            escalation,
        })
    })
}

struct Search<'a> {
    policy: &'a Policy,
    request: &'a Request,
    input: &'a Input<'a>,
    fuel: &'a mut Fuel,
    /// The results so far of the rules that do not read `part`, which are the same for every part.
    whole: Vec<Option<Result<bool, String>>>,
}

impl Search<'_> {
    /// Finds the first rule from the index `from` that `applies` and that matches the part.
    fn first(&mut self, part: &Part, from: usize, applies: impl Fn(&CompiledRule) -> bool) -> Found {
        let part = if self.policy.reads_parts { part::to_json(part) } else { Json::Null };
        for (index, rule) in self.policy.rules.iter().enumerate().skip(from).filter(|(_, rule)| applies(rule))
        {
            let mut evaluate =
                || rule.when.holds(self.input, &part, self.fuel).map_err(|error| error.to_string());
            let holds = if rule.when.reads_part {
                evaluate()
            } else {
                self.whole[index].get_or_insert_with(evaluate).clone()
            };
            if holds.map_err(|error| Failure(index, error))? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Works out the charges of an allowed call, and who decides if a budget runs out: those whom a later rule would
    /// have asked.
    fn apply_limits(&mut self, call: &Call, found: &[Found], routing: &mut Routing) -> Result<(), Failure> {
        let (mut charges, mut instead) = (Vec::<Charge>::new(), Vec::new());
        for (part, index) in
            call.parts.iter().zip(found).filter_map(|(part, found)| Some((part, (*found.as_ref().ok()?)?)))
        {
            let CompiledRule { rule, when, sum, by, .. } = &self.policy.rules[index];
            let Some(limit) = &rule.limit else { continue };
            if let Some(charge) = charges.iter_mut().find(|charge| charge.rule == rule.name) {
                // Otherwise `git push; git push` would count as one.
                if sum.is_none() && when.reads_part {
                    charge.amount = charge.amount.saturating_add(Amount::ONE);
                }
            } else {
                let amount = sum.as_ref().map_or(Ok(Amount::ONE), |sum| sum.amount(self.input, self.fuel));
                let by = by.as_ref().map(|by| by.key(self.input, self.fuel)).transpose();
                let charge = amount.and_then(|amount| Ok(limit.charge(&rule.name, by?, amount)));
                charges.push(charge.map_err(|error| Failure(index, error.to_string()))?);
            }
            instead.push(self.first(part, index + 1, |it| it.rule.then == RuleAction::Ask));
        }
        if !charges.is_empty() {
            let asking: Option<Vec<_>> = instead.into_iter().map(Result::ok).collect();
            let needs = asking.and_then(|all| {
                let needs_of = |index: usize| self.policy.rules[index].rule.needs();
                all_of(all.into_iter().map(|index| index.map(needs_of).unwrap_or_default()))
            });
            let then = needs.map_or_else(|| self.policy.strictest(self.request), Then::Ask);
            routing.over_limit = Some(Route { is_over_limit: true, ..self.policy.new_route(None, then) });
            routing.charges = charges;
        }
        Ok(())
    }
}
