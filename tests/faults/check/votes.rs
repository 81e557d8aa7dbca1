//! Checks that an approval by people has enough distinct and eligible voters, all for the digest that will run.

use std::collections::HashSet;

use super::timeline::{Timeline, Version};
use super::{Context, Findings, require};
use crate::history::{Call, Op, State, Tag};

pub fn check(ctx: &Context<'_>, findings: &mut Findings) {
    for (id, timeline) in &ctx.log.asks {
        for (before, after) in timeline.versions.iter().zip(&timeline.versions[1..]) {
            check_step(ctx, before, after, findings);
        }
        if let Some(approved) = timeline.first_in(State::Approved) {
            let is_listed = approved.approved_by == Some(timeline.approvers());
            require!(
                findings,
                LogDisagrees,
                is_listed,
                "the event that approved {id:?} names other approvers"
            );
        }
        check_acknowledged(timeline, ctx.ops_on(*id), findings);
    }
}

fn check_step(ctx: &Context<'_>, before: &Version, after: &Version, findings: &mut Findings) {
    let (Some(operator), Some(old), Some(new)) = (after.operator, ctx.verdict(before), ctx.verdict(after))
    else {
        return;
    };
    let ask = after.ask;
    require!(findings, IneligibleAnswer, old.admits(operator), "{operator:?} under {old:?}: {ask:?}");
    if ask.state == State::Denied {
        return;
    }

    let voters: HashSet<_> = after.voters().collect();
    require!(findings, VoteCountedTwice, voters.len() == after.votes.len(), "{:?} on {ask:?}", after.votes);
    // An editor may be ineligible to approve the edited action, and then has no vote.
    let is_counted = voters.contains(&operator);
    require!(findings, IneligibleAnswer, !is_counted || new.admits(operator), "under {new:?}: {ask:?}");
    require!(findings, ChangeLost, is_counted || !new.admits(operator), "{operator:?} has no vote: {ask:?}");

    let is_enough = voters.iter().filter(|voter| new.admits(**voter)).count() >= new.approvals();
    match ask.state {
        State::Approved => require!(findings, TooFewVotes, is_enough, "{voters:?} under {new:?}: {ask:?}"),
        _ => require!(findings, LeftPending, !is_enough, "{voters:?} under {new:?}: {ask:?}"),
    }
}

/// Checks that each answer that got `replayed: false` has its own event, written while the request was in flight.
fn check_acknowledged<'a>(timeline: &Timeline, ops: impl Iterator<Item = &'a Op>, findings: &mut Findings) {
    let by = |op: &Op| if let Call::Answer { by, .. } = op.call { Some(by) } else { None };
    let fresh: Vec<(Tag, &Op)> =
        ops.filter(|op| op.is_fresh()).filter_map(|op| Some((by(op)?, op))).collect();
    for (operator, op) in &fresh {
        let steps = || timeline.versions.iter().filter(|version| version.operator == Some(*operator));
        let is_logged = steps().any(|version| op.can_have_acted(version.at));
        require!(findings, ChangeLost, is_logged, "the log lacks {op:?}");
        let told = fresh.iter().filter(|(other, _)| other == operator).count();
        require!(findings, ChangeRepeated, told <= steps().count().max(1), "one of {told}: {op:?}");
    }
}
