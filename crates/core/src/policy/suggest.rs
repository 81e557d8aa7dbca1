//! Proposes narrow rules for what people keep approving.
//!
//! Candidates come from the approved asks. One is dropped if it matches any part of an ask that a person objected to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::compiled::Policy;
use super::limit::Limit;
use super::rule::{Definition, PolicyError, Rule, RuleAction};
use crate::call::{Coverage, Part, PartEffect, path};
use crate::json::{self, Json};
use crate::model::binding::{CALL, PLACE, SESSION};
use crate::model::{Digest, FullAsk, Then};

/// The fewest prompts that a suggestion must have saved.
const MIN_PROMPTS: usize = 3;
const MAX_SUGGESTIONS: usize = 30;
/// The most different values of an argument that a rule lists.
const MAX_VALUES: usize = 3;
const MAX_CONDITION_CHARS: usize = 1500;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Suggestion {
    pub rule: Rule,
    /// The approved prompts that it would have saved. A compound command may have needed other suggestions too.
    pub prompts_saved: usize,
}

/// What several approved asks have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Habit {
    Prefix { project: String, prefix: String },
    Folder { is_edit: bool, folder: String },
    Tool(String),
}

pub struct Suggester<'a> {
    current: &'a Definition,
    approved: &'a [FullAsk],
    candidates: Policy,
    is_dropped: Vec<bool>,
}

impl<'a> Suggester<'a> {
    /// `approved` holds asks that a person approved as they were.
    pub fn new(current: &'a Definition, approved: &'a [FullAsk]) -> Result<Self, PolicyError> {
        let policy = Policy::compile(0, current)?;
        let mut habits: BTreeMap<(&str, Habit), Vec<&FullAsk>> = BTreeMap::new();
        for past in approved {
            let coverage =
                policy.route(&past.ask.request, &past.text.arguments, past.ask.created_at).coverage;
            let own: BTreeSet<_> =
                coverage.parts.iter().filter_map(|part| habit(past, &coverage, part)).collect();
            own.into_iter()
                .for_each(|habit| habits.entry((&past.ask.request.agent, habit)).or_default().push(past));
        }
        let mut habits: Vec<_> = habits.into_iter().filter(|(_, asks)| asks.len() >= MIN_PROMPTS).collect();
        habits.sort_by_key(|(_, asks)| std::cmp::Reverse(asks.len()));
        let rules = habits
            .iter()
            .filter_map(|((agent, habit), asks)| rule_for(agent, habit, asks))
            .take(MAX_SUGGESTIONS);
        let candidates =
            Policy::compile(0, &Definition { rules: rules.collect(), programs: current.programs.clone() })?;
        Ok(Self { current, approved, is_dropped: vec![false; candidates.rules.len()], candidates })
    }

    pub fn has_candidates(&self) -> bool {
        self.is_dropped.contains(&false)
    }

    /// Drops the candidates that cover any part of an ask that a person denied, edited or revoked.
    pub fn respect(&mut self, objected: &FullAsk) {
        for (is_dropped, covers) in self.is_dropped.iter_mut().zip(touched_by(&self.candidates, objected)) {
            *is_dropped |= covers;
        }
    }

    /// Counts what the remaining candidates would have saved, with all of them after the current rules.
    pub fn finish(mut self) -> Result<Vec<Suggestion>, PolicyError> {
        loop {
            let kept =
                || self.candidates.rules.iter().zip(&self.is_dropped).filter(|(_, is_dropped)| !**is_dropped);
            let rules = self.current.rules.iter().chain(kept().map(|(it, _)| &it.rule)).cloned().collect();
            let together =
                Policy::compile(0, &Definition { rules, programs: self.current.programs.clone() })?;
            let mut saved = vec![0; self.is_dropped.len()];
            for past in self.approved {
                let route =
                    together.route(&past.ask.request, &past.text.arguments, past.ask.created_at).route;
                if route.is_some_and(|route| route.then == Then::Allow) {
                    saved
                        .iter_mut()
                        .zip(touched_by(&self.candidates, past))
                        .for_each(|(count, it)| *count += usize::from(it));
                }
            }
            let is_dropped: Vec<_> =
                self.is_dropped.iter().zip(&saved).map(|(was, saved)| *was || *saved < MIN_PROMPTS).collect();
            if is_dropped == self.is_dropped {
                let all = self
                    .candidates
                    .rules
                    .into_iter()
                    .zip(saved)
                    .zip(is_dropped)
                    .filter(|(_, is_dropped)| !is_dropped);
                return Ok(all
                    .map(|((it, prompts_saved), _)| Suggestion { rule: it.rule, prompts_saved })
                    .collect());
            }
            self.is_dropped = is_dropped;
        }
    }
}

fn touched_by(policy: &Policy, past: &FullAsk) -> Vec<bool> {
    policy.touched_by(&past.ask.request, &past.text.arguments, past.ask.created_at)
}

fn habit(past: &FullAsk, coverage: &Coverage, part: &Part) -> Option<Habit> {
    if coverage.is_shell {
        // A program alone, such as `rm`, is too wide for a rule.
        let prefix = part.prefix.clone().filter(|prefix| prefix.contains([' ', '/']))?;
        return Some(Habit::Prefix { project: coverage.project.clone(), prefix });
    }
    match part.paths().next() {
        _ if part.doubt.is_some() => None,
        Some(file) => {
            let folder = Some(path::parent(&file)).filter(|folder| path::may_be_project(folder))?.to_owned();
            Some(Habit::Folder { is_edit: part.effect == PartEffect::Edit, folder })
        }
        None => Some(Habit::Tool(past.ask.request.action_name.clone())),
    }
}

/// JSON's spelling of a string is also CEL's.
fn literal(text: &str) -> String {
    json::to_string(&text)
}

fn rule_for(agent: &str, habit: &Habit, asks: &[&FullAsk]) -> Option<Rule> {
    let mut terms = vec![format!("agent == {}", literal(agent))];
    for (key, value) in asks[0].ask.request.binding.without(&[CALL, SESSION]).without(&PLACE).entries() {
        if asks.iter().all(|past| past.ask.request.binding.get(key) == Some(value)) {
            terms.push(format!("{0} in binding && binding[{0}] == {1}", literal(key), literal(value)));
        }
    }
    let mut limit = None;
    let label = match habit {
        Habit::Prefix { project, prefix } => {
            terms.push(format!("project == {} && part.prefix == {}", literal(project), literal(prefix)));
            prefix.clone()
        }
        Habit::Folder { is_edit, folder } => {
            let effect = if *is_edit { "edit" } else { "read" };
            terms.push(format!("part.program == \"\" && part.effect == \"{effect}\""));
            terms.push(format!(
                "part.paths.all(p, p.isUnder({}) && !p.mayMatchGlob(\".*/\"))",
                literal(folder)
            ));
            format!("{effect} {}", &folder[path::parent(folder).len() + 1..])
        }
        Habit::Tool(name) => {
            terms.push(format!("action.name == {}", literal(name)));
            terms.extend(argument_terms(asks)?);
            // askd knows nothing about the tool, so the rule allows no more in a day than people approved in all.
            limit = Some(Limit { max: asks.len().into(), per: "24h".to_owned(), sum: None, by: None });
            name.clone()
        }
    };
    let when = Some(terms.join("\n  && ")).filter(|when| when.len() <= MAX_CONDITION_CHARS)?;
    let label: String = label.chars().filter(|c| c.is_ascii_graphic() || *c == ' ').take(60).collect();
    let name = format!("allow {label} ({})", hex::encode(Digest::of(&[when.as_bytes()]).prefix::<3>()));
    Some(Rule {
        name,
        when,
        then: RuleAction::Allow,
        user: None,
        approvals: None,
        groups: None,
        exclude_requester: None,
        limit,
        slack_channel: None,
        remind_after: None,
        escalate: None,
    })
}

/// Holds each argument to the values that were approved, to their range, or to the shape of an id. Returns `None` if
/// an argument varies in any other way.
fn argument_terms(asks: &[&FullAsk]) -> Option<Vec<String>> {
    let all: Vec<Json<'_>> = asks.iter().map(|past| past.text.arguments.to_json()).collect();
    let Json::Object(first) = &all[0] else { return None };
    let mut terms = vec![format!("size(action.arguments) == {}", first.len())];
    for (name, _) in first {
        let values = all.iter().map(|arguments| arguments.get(name)).collect::<Option<Vec<_>>>()?;
        let spellings: BTreeSet<_> = values.iter().map(|value| value.canonical()).collect();
        let numbers =
            spellings.iter().map(|it| it.parse::<f64>().ok().filter(|_| it.len() <= 15 && !it.contains('e')));
        let is_id = |value: &&Json<'_>| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
            value.as_str().is_some_and(|it| {
                it.len() <= 64 && it.chars().all(is_plain) && it.contains(|c: char| c.is_ascii_digit())
            })
        };
        let it = format!("action.arguments[{}]", literal(name));
        // The ids between two approved ones have nothing in common with them.
        let is_quantity = !name.to_ascii_lowercase().ends_with("id");
        let test = if let Some(numbers) = numbers.collect::<Option<Vec<_>>>().filter(|_| is_quantity) {
            let [low, high] = [f64::min, f64::max].map(|pick| numbers.iter().copied().fold(numbers[0], pick));
            format!("type({it}) in [int, double] && {it} >= {low} && {it} <= {high}")
        } else if spellings.len() <= MAX_VALUES.min(asks.len() - 1)
            && values.iter().all(|it| matches!(it, Json::String(_) | Json::Bool(_) | Json::Null))
        {
            format!("{it} in [{}]", Vec::from_iter(spellings).join(", "))
        } else if values.iter().all(is_id) {
            let pattern = id_pattern(&Vec::from_iter(values.iter().filter_map(|it| it.as_str())));
            format!("type({it}) == string && {it}.matches({})", literal(&pattern))
        } else {
            return None;
        };
        terms.push(format!("{} in action.arguments && {test}", literal(name)));
    }
    Some(terms)
}

/// A pattern for ids like these, which are plain ASCII. It keeps their common start, up to its first digit.
fn id_pattern(ids: &[&str]) -> String {
    let is_common = |end: &usize| ids.iter().all(|id| id.get(..*end) == Some(&ids[0][..*end]));
    let first_digit = ids[0].find(|c: char| c.is_ascii_digit()).unwrap_or_default();
    let start = &ids[0][..(0..=first_digit).rev().find(is_common).unwrap_or_default()];
    let is_numbered = ids.iter().all(|id| id[start.len()..].bytes().all(|byte| byte.is_ascii_digit()));
    format!("^{start}{}$", if is_numbered { "[0-9]+" } else { "[A-Za-z0-9_-]*[0-9][A-Za-z0-9_-]*" })
}
