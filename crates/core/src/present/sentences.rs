//! The sentences and phrases in which askd describes grants, amounts and times.

use super::{compact, key, visible};
use crate::json::Json;
use crate::model::binding::{MAIN_WORKTREE, PLACE, PROJECT_ROOT, SESSION};
use crate::model::{Binding, Decision, EarlierDenial, Pattern, Scope, Timestamp};

const UNITS: [(u64, &str); 4] = [(86_400, "day"), (3_600, "hour"), (60, "minute"), (1, "second")];

/// Says what a pattern covers, in words that follow "Lets the agent". The result is safe to print.
pub fn pattern_covers(pattern: &Pattern, action_name: &str) -> String {
    let action = quoted(action_name);
    let each = |items: &[String], spell: &dyn Fn(&str) -> String, conjunction| {
        let items: Vec<_> = items.iter().map(|item| spell(item)).collect();
        join(&items.iter().map(String::as_str).collect::<Vec<_>>(), conjunction)
    };
    match pattern {
        Pattern::Exact => format!("run {action} with exactly these arguments"),
        Pattern::Command => "run exactly this command, with any timeout".to_owned(),
        Pattern::Prefixes { prefixes } => format!(
            "run commands that start with {}, if they name no path outside the project and no argument that askd doubts",
            each(prefixes, &quoted, "or"),
        ),
        Pattern::Reads { under } => format!("read {} and anything in it that is not hidden", quoted(under)),
        Pattern::Edits { under } => format!("edit {} and anything in it that is not hidden", quoted(under)),
        Pattern::Arguments { fixed } if fixed.is_empty() => format!("run {action} with any arguments"),
        Pattern::Arguments { fixed } => {
            format!("run {action} with this {}, and any other arguments", each(fixed, &key, "and"))
        }
    }
}

/// Describes exactly what a grant approves or denies. `binding` is the ask's or the grant's. The result is safe to
/// print.
pub fn grant_covers(
    decision: Decision,
    scope: Scope,
    pattern: &Pattern,
    agent: &str,
    action_name: &str,
    binding: &Binding,
) -> String {
    let held = scope.narrow(binding);
    let session = held.get(SESSION).map_or("any session".into(), |id| format!("session {}", quoted(id)));
    let project = PLACE.iter().rev().find_map(|key| held.get(key)).map(quoted);
    let (place, hidden): (_, &[&str]) = match (pattern, project) {
        (Pattern::Exact, _) => (String::new(), &[PROJECT_ROOT, MAIN_WORKTREE]),
        (_, None) => (String::new(), &[]),
        (Pattern::Command, Some(project)) => {
            (format!(", in the same folder of {project} or its worktrees"), &PLACE)
        }
        (_, Some(project)) => (format!(", from {project} or its worktrees"), &PLACE),
    };
    let condition = |(name, value)| format!("{} is {}", key(name), quoted(value));
    let conditions: Vec<_> = held.without(&[SESSION]).without(hidden).entries().map(condition).collect();
    format!(
        "{} {} {}{place}, {}in {session}{}{}.",
        if decision == Decision::Approve { "Lets" } else { "Does not let" },
        visible(agent),
        pattern_covers(pattern, action_name),
        if decision == Decision::Approve { "without asking, " } else { "" },
        if conditions.is_empty() { "" } else { ", where " },
        conditions.join(" and "),
    )
}

/// Says that the same action was denied a moment ago. The result is safe to print.
pub fn denied_before(denial: &EarlierDenial, asked_at: Timestamp) -> String {
    let before = duration(asked_at.seconds_since(denial.at).max(0.0) as u64);
    let reason =
        denial.reason.as_deref().map(|reason| format!(", saying {}", quoted(reason))).unwrap_or_default();
    format!("{} denied the same action {before} before this ask{reason}.", visible(&denial.by))
}

pub fn grant_lasts(ttl_seconds: u32, max_uses: Option<u32>) -> String {
    let seconds = u64::from(ttl_seconds);
    let (size, unit) = UNITS.into_iter().find(|(size, _)| seconds % size == 0).unwrap_or(UNITS[3]);
    let uses = max_uses.map_or("any number of uses".into(), |uses| count(uses as usize, "more use"));
    format!("It lasts {}, for {uses}.", count((seconds / size) as usize, unit))
}

/// Formats a duration, rounded down, such as `45s`, `29m`, `1h 5m` or `30d`.
pub fn duration(seconds: u64) -> String {
    let (days, hours, minutes) = (seconds / 86_400, seconds / 3_600 % 24, seconds / 60 % 60);
    match (days, hours, minutes) {
        (0, 0, 0) => format!("{seconds}s"),
        (0, 0, _) => format!("{minutes}m"),
        (0, _, 0) => format!("{hours}h"),
        (0, ..) => format!("{hours}h {minutes}m"),
        (_, 0, _) => format!("{days}d"),
        _ => format!("{days}d {hours}h"),
    }
}

/// Formats an amount with its noun, such as `1 line` or `2 lines`.
pub fn count(amount: usize, noun: &str) -> String {
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}

/// Joins the items without escaping them, with `conjunction` before the last.
pub(super) fn join(items: &[&str], conjunction: &str) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} {conjunction} {last}", most.join(", ")),
        _ => items.concat(),
    }
}

pub(super) fn quoted(text: &str) -> String {
    compact(&Json::string(text))
}
