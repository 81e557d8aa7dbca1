//! Once any client has seen a version of an ask, no request sent later, to any replica, shows an earlier one.

use std::collections::HashMap;

use super::timeline::Version;
use super::{Context, Findings, require};
use crate::history::{Call, FrameKind, Micros, Op, Reply, State, Tag};

pub fn check(ctx: &Context<'_>, findings: &mut Findings) {
    let (history, asks) = (ctx.history, &ctx.log.asks);
    let observations = || {
        let shown = history.ops.iter().flat_map(|op| op.asks.iter().map(move |ask| (op, ask)));
        shown.filter_map(|(op, ask)| Some((op, ask, asks.get(&ask.id)?.index_of(ask)?)))
    };

    // This records when any client first saw each version. A stream may lag, so a frame shows that a version exists,
    // but not that it is the latest.
    let mut known = HashMap::<Tag, Vec<Micros>>::new();
    let mut learn = |id, index: usize, at: Micros| {
        let first =
            &mut known.entry(id).or_insert_with(|| vec![Micros::MAX; asks[&id].versions.len()])[index];
        *first = at.min(*first);
    };
    observations().for_each(|(op, ask, index)| learn(ask.id, index, op.ended));
    for frame in history.watches.iter().flat_map(|watch| &watch.frames) {
        let (FrameKind::Pending(id, _) | FrameKind::Resolved(id, _)) = frame.kind else { continue };
        let is_shown = |Version { ask, .. }: &Version| match frame.kind {
            FrameKind::Pending(_, tally) => ask.tally == tally,
            _ => ask.state != State::Pending,
        };
        if let Some(index) = asks.get(&id).and_then(|timeline| timeline.versions.iter().position(is_shown)) {
            learn(id, index, frame.at);
        }
    }

    for (op, ask, index) in observations() {
        let later = known[&ask.id][index + 1..].iter().min().copied().unwrap_or(Micros::MAX);
        require!(
            findings,
            WentBackwards,
            op.sent < later,
            "it had moved on at {later}, yet {ask:?} in {op:?}"
        );
        let is_overdue = ask.state.is_live() && op.sent >= ask.expires_at;
        require!(findings, LiveAfterDeadline, !is_overdue, "{ask:?} in {op:?}");
    }
    check_lists(ctx, &known, findings);
}

/// Checks that a complete list has each ask that a client knew of before the request, and that was still pending after
/// the response.
fn check_lists(ctx: &Context<'_>, known: &HashMap<Tag, Vec<Micros>>, findings: &mut Findings) {
    let mut spans = Vec::new();
    for (id, timeline) in &ctx.log.asks {
        let until = timeline
            .left()
            .map_or(Micros::MAX, |version| version.at)
            .min(timeline.versions[0].ask.expires_at);
        spans.extend(known.get(id).map(|first| (first[0], until, timeline.agent, *id)));
    }
    spans.sort_unstable();

    let is_complete = |op: &&Op| matches!(op.reply, Reply::Done { more: false, .. });
    let mut lists: Vec<_> = ctx.history.ops.iter().filter(is_complete).collect();
    lists.sort_unstable_by_key(|op| op.sent);
    let (mut spans, mut open) = (spans.into_iter().peekable(), Vec::new());
    for op in lists {
        let Call::ListPending { agent } = op.call else { continue };
        open.extend(std::iter::from_fn(|| spans.next_if(|(from, ..)| *from < op.sent)));
        open.retain(|(_, until, ..)| *until > op.sent);
        for (.., id) in open.iter().filter(|(_, until, owner, _)| *owner == agent && *until > op.ended) {
            let is_listed = op.asks.iter().any(|ask| ask.id == *id);
            require!(findings, ListIncomplete, is_listed, "{id:?} is missing from {op:?}");
        }
    }
}
