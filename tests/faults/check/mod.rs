//! The checker: a pure function from a history to the rules that it breaks. It uses none of askd's code.
//!
//! The log is replayed into every version that each ask has had. What the clients saw must be those versions, in
//! their order, and each version must be the work of something that a client sent.

mod causes;
mod consumes;
mod grants;
mod log;
mod order;
mod replies;
mod routes;
mod streams;
mod timeline;
mod votes;

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use crate::history::{AskFields, Call, History, Op, Tag};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    // Exact.
    ConsumedWithoutApproval,
    ConsumedAnotherAction,
    ConsumedLate,
    WrongDeadline,
    WrongReceipt,
    GrantOverused,
    GrantMisused,
    WrongRoute,
    WronglyAllowed,
    TooFewVotes,
    IneligibleAnswer,
    VoteCountedTwice,
    LeftPending,
    // Once.
    ConsumedTwice,
    ConsumedInPart,
    ConsumedForNobody,
    // Durable.
    ChangeLost,
    ChangeRepeated,
    // Closed on failure.
    ChangeUnrequested,
    WrongResponse,
    // One truth.
    WentBackwards,
    LiveAfterDeadline,
    ListIncomplete,
    FrameSkipped,
    WrongFrame,
    MapDiffers,
    // Accountable.
    ChainBroken,
    IllegalEvent,
    LogDisagrees,
}

/// For each broken rule, how often it was broken and the first few cases.
#[derive(Default)]
pub struct Findings(BTreeMap<Rule, (usize, Vec<String>)>);

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.0.contains_key(&rule)
    }

    fn add(&mut self, rule: Rule, case: fmt::Arguments<'_>) {
        let (count, cases) = self.0.entry(rule).or_default();
        *count += 1;
        if cases.len() < 3 {
            cases.push(case.to_string());
        }
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (rule, (count, cases)) in &self.0 {
            writeln!(formatter, "{rule:?}, {count} times:")?;
            cases.iter().try_for_each(|case| writeln!(formatter, "    {case:.1200}"))?;
        }
        Ok(())
    }
}

/// `require!(findings, RULE, CONDITION, "what happened if it does not hold")`
macro_rules! require {
    ($findings:expr, $rule:ident, $holds:expr, $($case:tt)+) => {
        match $holds {
            true => {}
            false => $findings.add($crate::check::Rule::$rule, format_args!($($case)+)),
        }
    };
}
use require;

/// A history, indexed.
struct Context<'a> {
    history: &'a History,
    log: log::Log,
    /// The operations that name each ask.
    ops: HashMap<Tag, Vec<&'a Op>>,
    /// The operations that apply a policy.
    policy_changes: Vec<&'a Op>,
}

impl<'a> Context<'a> {
    fn ops_on(&self, id: Tag) -> impl Iterator<Item = &'a Op> {
        self.ops.get(&id).into_iter().flatten().copied()
    }

    fn fields(&self, id: Tag) -> Option<&'a AskFields> {
        self.ops_on(id).find_map(|op| if let Call::Request(fields) = &op.call { Some(fields) } else { None })
    }
}

pub fn check(history: &History) -> Findings {
    let mut findings = Findings::default();
    let log = log::replay(history, &mut findings);
    let mut ops = HashMap::<_, Vec<_>>::new();
    for op in &history.ops {
        op.call.ids().into_iter().for_each(|id| ops.entry(id).or_default().push(op));
    }
    let policy_changes =
        history.ops.iter().filter(|op| matches!(op.call, Call::ApplyPolicy { .. })).collect();
    let ctx = Context { history, log, ops, policy_changes };
    for part in [
        replies::check,
        consumes::check,
        causes::check,
        routes::check,
        votes::check,
        grants::check,
        order::check,
        streams::check,
    ] {
        part(&ctx, &mut findings);
    }
    findings
}
