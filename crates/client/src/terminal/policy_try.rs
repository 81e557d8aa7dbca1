//! `askd policy try`, which decides calls by a policy's file without a server.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead as _, Read as _};

use anyhow::{Context as _, Result, anyhow, ensure};
use askd_core::api::{NewAsk, RequestBody as _};
use askd_core::json::{self, Json, NESTING_CEILING};
use askd_core::model::fields::{Field, Invalid};
use askd_core::model::{Amount, Digest, Limits, Route, Then};
use askd_core::policy::{Budget, Definition, Policy, Routing, Settled};
use askd_core::present;
use askd_core::rules::RequestCommand;
use uuid::Uuid;

use super::line::Style;
use super::{eprint_sentence, now, write_stdout};
use crate::gate::hook;

const MAX_LINE_BYTES: usize = 32 << 20;
/// A server's own limits are not known here, so these refuse nothing that a server could accept.
const LIMITS: Limits = Limits {
    body_bytes: MAX_LINE_BYTES,
    nesting: NESTING_CEILING,
    title_chars: usize::MAX,
    binding_entries: usize::MAX,
    binding_bytes: usize::MAX,
    ttl_seconds: u32::MAX,
    wait_seconds: 0,
};

pub struct Options {
    /// The name that rules see as `agent`.
    pub agent: String,
    /// Whether each prefix that askd offers is granted, and so covers the later calls in its project.
    pub grant_prefixes: bool,
}

struct Trial {
    policy: Policy,
    options: Options,
    /// All the calls count as being made now, so no budget refills.
    spent: HashMap<Budget, Amount>,
    granted: HashSet<(Digest, String)>,
}

/// A decision, the rule that made it, and the reason.
type Outcome = (&'static str, Option<String>, String);

/// Prints one line for each line of standard input that is not blank. A line that cannot be read counts as `ask`, and
/// makes the command fail at its end.
pub fn run(definition: &Definition, options: Options) -> Result<()> {
    let policy = Policy::compile(0, definition).map_err(|error| anyhow!(Invalid::from(error).detail))?;
    let mut trial = Trial { policy, options, spent: HashMap::new(), granted: HashSet::new() };
    let (mut counts, mut unreadable) = (HashMap::<&str, usize>::new(), 0);
    let mut input = std::io::stdin().lock();
    for number in 1.. {
        let mut line = Vec::new();
        if input
            .by_ref()
            .take(MAX_LINE_BYTES as u64)
            .read_until(b'\n', &mut line)
            .context("cannot read the calls")?
            == 0
        {
            break;
        }
        ensure!(line.len() < MAX_LINE_BYTES, "line {number} is over the limit of {MAX_LINE_BYTES} bytes");
        if line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii().is_empty() {
            continue;
        }
        let (decision, rule, why) = trial.decide(&line).unwrap_or_else(|error| {
            unreadable += 1;
            ("ask", None, format!("Line {number} cannot be read: {error:#}"))
        });
        *counts.entry(decision).or_default() += 1;
        let members = [
            ("decision", Json::string(decision)),
            ("rule", Json::string_or_null(rule)),
            ("why", Json::string(why)),
        ];
        write_stdout(&(present::compact(&Json::object(members)) + "\n"))?;
    }
    let total: usize = counts.values().sum();
    let [allowed, asked, denied] =
        ["allow", "ask", "deny"].map(|decision| counts.get(decision).copied().unwrap_or(0));
    let share = 100.0 * allowed as f64 / total.max(1) as f64;
    let calls = present::count(total, "call");
    eprint_sentence(
        Style::Plain,
        &format!("Of {calls}, it allows {allowed} ({share:.1}%), asks about {asked} and denies {denied}."),
    );
    ensure!(unreadable == 0, "{} could not be read; the output says why", present::count(unreadable, "line"));
    Ok(())
}

impl Trial {
    fn decide(&mut self, line: &[u8]) -> Result<Outcome> {
        let call = json::parse_bytes(line, NESTING_CEILING)?;
        let new = match call.get("action") {
            Some(_) => {
                NewAsk::read(Field::new(call, ""), &LIMITS).map_err(|invalid| anyhow!(invalid.detail))?
            }
            None => hook::recorded_request(&call)?,
        };
        let RequestCommand { request, text, .. } = new
            .into_command(&self.options.agent, Uuid::nil(), &LIMITS)
            .map_err(|invalid| anyhow!(invalid.detail))?;
        let routing = self.policy.route(&request, &text.arguments, now());
        let Settled { route, why, charges } =
            routing.settle(|budget| self.spent.get(budget).copied().unwrap_or_default());
        let route = route.context("the policy gave no route")?;
        let decision = match route.then {
            Then::Allow => "allow",
            _ if route.denial(&request.binding).is_some() => "deny",
            _ if self.options.grant_prefixes && self.is_granted(&routing) => {
                return Ok(("allow", None, "Grants for its prefixes cover what no rule allows.".to_owned()));
            }
            _ => "ask",
        };
        for charge in charges {
            let spent = self.spent.entry(charge.budget).or_default();
            *spent = spent.saturating_add(charge.amount);
        }
        let why = why.or_else(|| route.denial(&request.binding)).or_else(|| present::unevaluated(&route));
        Ok((decision, route.rule.clone(), why.unwrap_or_else(|| describe(&route))))
    }

    /// Whether earlier grants cover the call. If they do not, its prefixes are granted now.
    fn is_granted(&mut self, Routing { coverage, .. }: &Routing) -> bool {
        let Some(project) = coverage.wide else { return false };
        let was_granted =
            |prefix: Option<String>| prefix.is_some_and(|prefix| !self.granted.insert((project, prefix)));
        let prefixes: HashSet<_> = coverage.parts.iter().map(|part| part.prefix.clone()).collect();
        prefixes.into_iter().map(was_granted).filter(|was| !was).count() == 0
    }
}

fn describe(route: &Route) -> String {
    match &route.rule {
        Some(rule) => format!("It matches the rule {}.", super::quoted(rule)),
        None => "No rule matches it.".to_owned(),
    }
}
