//! The sentences that describe an ask's route and votes. Each sentence is safe to print.

use std::borrow::Cow;

use super::sentences::{join, quoted};
use super::{count, visible};
use crate::api;
use crate::json::Json;
use crate::model::binding::USER;
use crate::model::name::END_USER;
use crate::model::route::POLICY_PREFIX;
use crate::model::{Ask, Kind, Needs, Route, Then};

/// The most that is shown of the requester's name, which the agent supplies and which can be long.
const NAME_CHARS: usize = 60;

/// Says which rule of which policy version decided who answers.
pub fn routed(route: &Route) -> String {
    let version = route.policy_version;
    let Some(rule) = &route.rule else { return format!("No rule of policy version {version} matched.") };
    let verb = match route.then {
        _ if route.error.is_some() => "Stopped at",
        _ if route.is_over_limit => "Over the limit of",
        Then::Allow => "Allowed by",
        Then::Deny => "Denied by",
        Then::Ask(_) => "Routed by",
    };
    format!("{verb} the rule {} of policy version {version}.", quoted(rule))
}

/// Says why the rule could not be evaluated, and what follows from that.
pub fn unevaluated(route: &Route) -> Option<String> {
    let why = visible(route.error.as_deref()?.trim_end_matches('.'));
    let rule = route.rule.as_deref().map_or("A rule".into(), |rule| format!("The rule {}", quoted(rule)));
    Some(format!("{rule} could not be evaluated. {why}. So this ask needs what the strictest rule needs."))
}

/// Says what an approval must choose to count together with the first one, which `by` gave and which has `mode`.
pub fn agreement(kind: Kind, arguments: &Json<'_>, by: &str, mode: Option<&str>) -> Option<String> {
    let has_modes = arguments.get("modes").and_then(Json::as_array).is_some_and(|modes| !modes.is_empty());
    let chosen = match kind {
        Kind::Question => "the answers that are shown with their approval".to_owned(),
        Kind::Plan if has_modes => mode.map_or("no mode".into(), |mode| format!("the mode {}", quoted(mode))),
        Kind::Plan | Kind::Approval => return None,
    };
    Some(format!("{} chose {chosen}. Choosing otherwise starts the count again.", visible(by)))
}

/// The rule's name in the `by` of an answer that a policy gave.
pub fn rule_of(by: &str) -> &str {
    by.strip_prefix(POLICY_PREFIX).unwrap_or(by)
}

/// Lists names, as in `bob`, `bob and carol` or `bob, carol and dan`.
pub fn names(names: &[impl AsRef<str>]) -> String {
    list(names, "and")
}

fn list(items: &[impl AsRef<str>], conjunction: &str) -> String {
    visible(&join(&items.iter().map(AsRef::as_ref).collect::<Vec<_>>(), conjunction))
}

/// The approvals that a pending ask has, and those that it needs.
pub struct Tally<'a> {
    pub route: Option<Cow<'a, Route>>,
    /// The binding's [`USER`] entry.
    pub requester: Option<&'a str>,
    pub voters: Vec<&'a str>,
}

impl<'a> Tally<'a> {
    pub fn of(ask: &'a Ask) -> Self {
        Self {
            route: ask.route.as_deref().map(Cow::Borrowed),
            requester: ask.request.binding.get(USER),
            voters: ask.votes.iter().map(|vote| vote.by.as_str()).collect(),
        }
    }

    pub fn of_reply(ask: &'a api::Ask) -> Self {
        Self {
            route: ask.policy_route().map(Cow::Owned),
            requester: ask.binding.get(USER),
            voters: ask.voters(),
        }
    }

    /// Returns `None` if any one operator may approve.
    fn needs(&self) -> Option<&Needs> {
        let Then::Ask(needs) = &self.route.as_ref()?.then else { return None };
        (!needs.is_plain()).then_some(needs)
    }

    /// Says who is still needed: "1 of 2. Needs one more from finance, not alice."
    pub fn needed(&self) -> Option<String> {
        let needs = self.needs()?;
        let user = (needs.user && !self.voters.contains(&END_USER))
            .then(|| "Needs the end user's approval.".to_owned());
        let sentences = Vec::from_iter(self.staff_needed(needs).into_iter().chain(user));
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    fn staff_needed(&self, needs: &Needs) -> Option<String> {
        let have = needs.staff_votes(self.voters.iter().copied());
        let all = usize::from(needs.approvals);
        let mut words = match (have, all.saturating_sub(have)) {
            (_, 0) => return None,
            (0, 1) => "Needs one approval".to_owned(),
            (0, left) => format!("Needs {}", count(left, "approval")),
            (_, 1) => format!("{have} of {all}. Needs one more"),
            (_, left) => format!("{have} of {all}. Needs {left} more"),
        };
        if !needs.groups.is_empty() {
            words += &format!(" from {}", list(&needs.groups, "or"));
        }
        if let Some(name) = self.requester.filter(|_| needs.exclude_requester) {
            let from = if needs.groups.is_empty() { " from" } else { "" };
            words += &format!(", not{from} {}", requester(name));
        }
        Some(words + ".")
    }

    /// Says who has approved: "bob and carol have approved."
    pub fn given(&self) -> Option<String> {
        let verb = if self.voters.len() == 1 { "has" } else { "have" };
        (!self.voters.is_empty()).then(|| format!("{} {verb} approved.", names(&self.voters)))
    }

    /// The short form for a list, such as "1 of 2 from finance".
    pub fn brief(&self) -> Option<String> {
        let needs = self.needs()?;
        let groups = (!needs.groups.is_empty()).then(|| list(&needs.groups, "or"));
        let staff = groups.or_else(|| (needs.user && needs.approvals > 0).then(|| "staff".to_owned()));
        let who = Vec::from_iter(needs.user.then(|| "the end user".to_owned()).into_iter().chain(staff));
        let from = if who.is_empty() { "" } else { " from " };
        Some(format!("{} of {}{from}{}", self.voters.len(), needs.total(), who.join(" and ")))
    }
}

/// Anything but a plain name is quoted, so that an agent's text cannot pass for the rest of askd's sentence.
fn requester(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.@+".contains(c);
    match name.char_indices().nth(NAME_CHARS) {
        Some((end, _)) => quoted(&format!("{}…", &name[..end])),
        None if !name.is_empty() && name.chars().all(is_plain) => name.to_owned(),
        None => quoted(name),
    }
}
