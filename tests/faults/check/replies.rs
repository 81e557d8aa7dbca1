//! Every response is one that the contract allows, and whatever it acknowledged or showed is in the log.

use std::collections::HashMap;

use super::timeline::Version;
use super::{Context, Findings, Rule, require};
use crate::history::{Ask, Call, Conflict, Op, Reply, State, Tag};
use crate::policies::Then;

pub fn check(ctx: &Context<'_>, findings: &mut Findings) {
    let mut sessions = HashMap::<Tag, Vec<(Tag, &Op)>>::new();
    for op in &ctx.history.ops {
        if let (Call::Request(fields), true) = (&op.call, op.is_done()) {
            sessions.entry(fields.session).or_default().push((fields.id, op));
        }
    }

    for op in &ctx.history.ops {
        for ask in &op.asks {
            let timeline = ctx.log.asks.get(&ask.id);
            let is_logged = timeline.is_some_and(|timeline| timeline.index_of(ask).is_some());
            let end = timeline.map(|timeline| timeline.last().ask);
            require!(findings, ChangeLost, is_logged, "a client saw {ask:?}, and the log ends in {end:?}");
        }
        match (&op.reply, &op.call) {
            (Reply::Wrong(_), _) => findings.add(Rule::WrongResponse, format_args!("{op:?}")),
            // No client names an ask or a grant before it has been told of it.
            (Reply::NotFound, _) => findings.add(Rule::ChangeLost, format_args!("{op:?}")),
            (Reply::Conflict(conflict), _) => {
                let has_reason = matches!(&*op.asks, [ask] if is_justified(ctx, op, *conflict, ask));
                require!(findings, WrongResponse, has_reason, "an unjustified refusal: {op:?}");
            }
            (Reply::Forbidden | Reply::NoGrant, _) => {
                require!(findings, WrongResponse, was_forbidden(ctx, op), "forbidden without reason: {op:?}");
            }
            (Reply::Done { .. }, Call::WithdrawSession { session, .. }) => {
                for (id, request) in sessions.get(session).into_iter().flatten() {
                    let live = ctx.log.asks.get(id).is_some_and(|timeline| {
                        timeline
                            .versions
                            .iter()
                            .all(|version| version.ask.state.is_live() || version.at > op.ended)
                    });
                    require!(
                        findings,
                        ChangeLost,
                        request.ended > op.sent || !live,
                        "{id:?} outlived {op:?}"
                    );
                }
            }
            (Reply::Done { .. }, Call::RevokeGrant(id)) => {
                let is_revoked = ctx.log.grants.get(id).is_some_and(|grant| grant.revoked.is_some());
                require!(findings, ChangeLost, is_revoked, "the grant outlived {op:?}");
            }
            (Reply::Done { .. }, call) => {
                require!(
                    findings,
                    WrongResponse,
                    shows_effect(ctx, call, &op.asks),
                    "not what was asked: {op:?}"
                );
            }
            (Reply::Rejected | Reply::Unavailable | Reply::Lost, _) => {}
        }
    }

    // Consumes and answers have checks of their own.
    for (id, ops) in &ctx.ops {
        let fresh = |kind: fn(&Call) -> bool| ops.iter().filter(|op| op.is_fresh() && kind(&op.call)).count();
        let counts = [
            fresh(|call| matches!(call, Call::Request(_))),
            fresh(|call| matches!(call, Call::Withdraw { .. })),
            fresh(|call| matches!(call, Call::Report { .. })),
        ];
        require!(findings, ChangeRepeated, counts.iter().all(|count| *count <= 1), "{id:?}: {ops:?}");
    }
}

/// Whether the policy forbade an answer, in any version that the ask had had by then.
fn was_forbidden(ctx: &Context<'_>, op: &Op) -> bool {
    let Call::Answer { id, by, .. } = op.call else { return false };
    let versions = ctx.log.asks.get(&id).into_iter().flat_map(|timeline| &timeline.versions);
    let mut verdicts = versions.filter(|it| it.at <= op.ended).filter_map(|it| ctx.verdict(it));
    verdicts.any(|it| if op.reply == Reply::NoGrant { !it.allows_a_grant() } else { !it.admits(by) })
}

/// The version in the log that a response showed.
fn logged<'a>(ctx: &'a Context<'_>, ask: &Ask) -> Option<&'a Version> {
    let timeline = ctx.log.asks.get(&ask.id)?;
    timeline.versions.get(timeline.index_of(ask)?)
}

fn is_justified(ctx: &Context<'_>, op: &Op, conflict: Conflict, ask: &Ask) -> bool {
    let call = &op.call;
    let (is_for_another, edit) = match *call {
        Call::Answer { approves, runs, edit, .. } => (approves && runs != ask.voted_digest(), edit),
        _ => (false, None),
    };
    let presented = match call {
        Call::Consume { items, .. } => items.iter().find(|(id, _)| *id == ask.id).map(|(_, digest)| *digest),
        _ => None,
    };
    let is_other_action = presented.is_some_and(|digest| digest != ask.runs());
    call.ids().contains(&ask.id)
        && match conflict {
            Conflict::StillPending => ask.state == State::Pending,
            Conflict::Denied => ask.state == State::Denied,
            Conflict::Expired => ask.state == State::Expired,
            Conflict::AlreadyConsumed => ask.state == State::Consumed,
            Conflict::AlreadyDecided => ask.answer.is_some(),
            Conflict::DigestMismatch => is_for_another || (is_other_action && presented != Some(ask.digest)),
            Conflict::ActionEdited => is_other_action && presented == Some(ask.digest),
            Conflict::DeniedByPolicy => edit.is_some_and(|subject| {
                ctx.policies_during(op).any(|policy| ctx.judge(policy, subject).then == Then::Deny)
            }),
        }
}

fn shows_effect(ctx: &Context<'_>, call: &Call, asks: &[Ask]) -> bool {
    let shows = |ask: &Ask| match call {
        Call::Request(fields) => ask.digest == fields.digest,
        Call::Answer { by, approves, runs, edit, .. } => {
            let has_voted = logged(ctx, ask).is_some_and(|it| it.voters().any(|voter| voter == *by));
            ask.answer.is_some_and(|it| (it.by, it.approves, it.runs) == (*by, *approves, *runs))
                || (*approves && *runs == ask.voted_digest() && (has_voted || edit.is_some()))
        }
        Call::Consume { .. } => ask.state == State::Consumed,
        Call::Report { outcome, .. } => ask.outcome == Some(*outcome),
        Call::Withdraw { cause, .. } => ask.cause == Some(*cause),
        Call::ListPending { .. } => ask.state == State::Pending,
        _ => true,
    };
    let ids = call.ids();
    asks.iter().all(shows) && (ids.is_empty() || asks.iter().map(|ask| ask.id).eq(ids))
}
