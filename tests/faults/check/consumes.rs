//! Checks the promises "exact" and "once": which consumes succeeded, and for which action.

use super::timeline::Timeline;
use super::{Context, Findings, Rule, require};
use crate::history::{AskFields, Call, Cause, Op, SECOND, State, Tag};

pub fn check(ctx: &Context<'_>, findings: &mut Findings) {
    for op in ctx.history.ops.iter().filter(|op| !op.receipts.is_empty()) {
        require!(findings, WrongReceipt, matches!(op.call, Call::Consume { .. }), "no consume: {op:?}");
    }
    for id in ctx.ops.keys() {
        check_winners(ctx, *id, findings);
    }
    for (id, timeline) in &ctx.log.asks {
        if let Some(fields) = ctx.fields(*id) {
            check_deadlines(timeline, fields, findings);
        }
    }
}

/// A consume that got a 200, as it concerns one ask.
struct Win<'a> {
    op: &'a Op,
    attempt: Tag,
    digest: Tag,
}

fn check_winners(ctx: &Context<'_>, id: Tag, findings: &mut Findings) {
    let win = |op| {
        let &Op { call: Call::Consume { ref items, attempt }, .. } = op else { return None };
        items.iter().find(|item| op.is_done() && item.0 == id).map(|&(_, digest)| Win { op, attempt, digest })
    };
    let wins: Vec<_> = ctx.ops_on(id).filter_map(win).collect();
    let timeline = ctx.log.asks.get(&id);
    let Some(first) = wins.first() else {
        // Every attempt is retried until it has a final answer, so the one that won must have learnt of it.
        let consumed = timeline.and_then(|timeline| timeline.first_in(State::Consumed));
        require!(
            findings,
            ConsumedForNobody,
            consumed.is_none(),
            "{id:?} is consumed, and no attempt got a 200"
        );
        return;
    };

    let is_once = wins.iter().all(|win| win.attempt == first.attempt)
        && wins.iter().filter(|win| win.op.is_fresh()).count() <= 1;
    require!(findings, ConsumedTwice, is_once, "{:?}", Vec::from_iter(wins.iter().map(|win| win.op)));

    let approvers = timeline.map(|timeline| timeline.approvers());
    let receipt_in = |op: &Op| op.receipts.iter().find(|receipt| receipt.id == id).copied();
    for Win { op, digest, attempt } in &wins {
        let fits = receipt_in(op)
            .is_some_and(|receipt| (receipt.digest, Some(receipt.approvers)) == (*digest, approvers))
            && (*attempt != first.attempt || receipt_in(op) == receipt_in(first.op));
        require!(findings, WrongReceipt, fits, "{op:?}");

        let Some(approved) = timeline.and_then(|timeline| timeline.first_in(State::Approved)) else {
            findings.add(Rule::ConsumedWithoutApproval, format_args!("{op:?}"));
            continue;
        };
        let ask = approved.ask;
        require!(findings, ConsumedWithoutApproval, approved.at <= op.ended, "{op:?} came before {ask:?}");
        require!(findings, ConsumedAnotherAction, *digest == ask.runs(), "{op:?} on {ask:?}");
    }

    // This uses the client's clock. A replay may come after the deadline, but the attempt must have begun before it.
    let is_winner = |op: &&Op| matches!(op.call, Call::Consume { attempt, .. } if attempt == first.attempt);
    let began = ctx.ops_on(id).filter(is_winner).filter(|op| op.is_done() || op.is_unknown());
    if let (Some(began), Some(timeline)) = (began.map(|op| op.sent).min(), timeline) {
        let ask = timeline.last().ask;
        require!(findings, ConsumedLate, began < ask.expires_at, "an attempt sent at {began} won {ask:?}");
    }
}

/// Checks the deadlines by the database's clock.
fn check_deadlines(timeline: &Timeline, fields: &AskFields, findings: &mut Findings) {
    let mut deadline = timeline.versions[0].at + i64::from(fields.ttl_seconds) * SECOND;
    for version in &timeline.versions {
        let (ask, at) = (version.ask, version.at);
        let is_late = at >= deadline;
        match (ask.state, ask.cause, ask.outcome) {
            (State::Consumed, _, None) => require!(findings, ConsumedLate, !is_late, "{ask:?}"),
            (State::Consumed, ..) => {}
            (_, cause, _) => {
                let fits = is_late == (cause == Some(Cause::Deadline));
                require!(findings, WrongDeadline, fits, "at {at}, with the deadline {deadline}: {ask:?}");
            }
        }
        if let (State::Approved, Some(seconds)) = (ask.state, fields.use_within_seconds) {
            deadline = at + i64::from(seconds) * SECOND;
        }
        require!(findings, WrongDeadline, ask.expires_at == deadline, "{deadline} is due on {ask:?}");
    }
}
