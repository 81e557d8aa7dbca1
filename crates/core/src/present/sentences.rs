//! The sentences and phrases in which askd describes grants, amounts and times.

use super::{compact, key, visible};
use crate::json::Json;
use crate::model::binding::SESSION;
use crate::model::{Binding, Scope};

const UNITS: [(u64, &str); 4] = [(86_400, "day"), (3_600, "hour"), (60, "minute"), (1, "second")];

/// Describes exactly what a grant approves. `binding` is the ask's or the grant's. The result is safe to print.
pub fn grant_covers(scope: Scope, agent: &str, action_name: &str, binding: &Binding) -> String {
    let quoted = |text: &str| compact(&Json::string(text));
    let held = scope.narrow(binding);
    let session = held.get(SESSION).map_or("any session".into(), |id| format!("session {}", quoted(id)));
    let condition = |(name, value)| format!("{} is {}", key(name), quoted(value));
    let conditions: Vec<_> = held.entries().filter(|(key, _)| *key != SESSION).map(condition).collect();
    format!(
        "Lets {} run {} with exactly these arguments, without asking, in {session}{}{}.",
        visible(agent),
        quoted(action_name),
        if conditions.is_empty() { "" } else { ", where " },
        conditions.join(" and "),
    )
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
