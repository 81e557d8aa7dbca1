//! Checks that each change in the log was caused by a request that was not refused.

use std::collections::HashMap;

use super::timeline::Version;
use super::{Context, Findings, require};
use crate::history::{Call, Cause, Micros, State, Tag, Via};

pub fn check(ctx: &Context<'_>, findings: &mut Findings) {
    let log = &ctx.log;
    let (mut on_session, mut on_grant) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for op in &ctx.history.ops {
        let grant_of = |id| log.asks.get(id)?.last().ask.answer?.grant;
        match &op.call {
            Call::WithdrawSession { session, cause } => {
                on_session.entry(*session).or_default().push((op, *cause))
            }
            Call::RevokeGrant(grant) => on_grant.entry(Some(*grant)).or_default().push(op),
            Call::Withdraw { id, cause: Cause::Revoked } => {
                on_grant.entry(grant_of(id)).or_default().push(op)
            }
            _ => {}
        }
    }
    let ended_with_session = |id: Tag, cause: Cause, at: Micros| {
        let ops = ctx.fields(id).and_then(|fields| on_session.get(&fields.session));
        ops.into_iter().flatten().any(|(op, how)| *how == cause && op.can_have_acted(at))
    };

    for version in log.asks.values().flat_map(|timeline| &timeline.versions) {
        let (ask, at) = (version.ask, version.at);
        let causes: Vec<_> =
            ctx.ops_on(ask.id).filter(|op| op.can_have_acted(at) && leads_to(&op.call, version)).collect();
        let grant = ask.answer.and_then(|answer| log.grants.get(&answer.grant?));
        let is_indirect = match (ask.state, ask.cause) {
            // Grants, rules and deadlines have checks of their own.
            (State::Approved, _) => ask.answer.is_some_and(|answer| answer.via != Via::Operator),
            (State::Denied, _) => ask.answer.is_some_and(|answer| answer.via == Via::Policy),
            (_, Some(Cause::Deadline)) => true,
            (_, Some(Cause::Restored)) => ask.answer.is_some() && log.restore_seqs.contains(&version.seq),
            (_, Some(cause)) => {
                let revoked = grant.and_then(|grant| grant.revoked).filter(|_| cause == Cause::Revoked);
                ended_with_session(ask.id, cause, at) || revoked.is_some_and(|(_, then)| then == at)
            }
            _ => false,
        };
        require!(findings, ChangeUnrequested, is_indirect || !causes.is_empty(), "at {at}: {ask:?}");

        if ask.state == State::Consumed && ask.outcome.is_none() && !causes.is_empty() {
            let was_consumed_too =
                |id: &Tag| log.asks.get(id).is_some_and(|it| it.last().ask.consumed_at == Some(at));
            let is_whole = causes.iter().any(|op| op.call.ids().iter().all(was_consumed_too));
            require!(findings, ConsumedInPart, is_whole, "only {:?} of {:?}", ask.id, causes[0]);
        }
    }

    for (id, grant) in &log.grants {
        let Some((seq, at)) = grant.revoked else { continue };
        let is_asked = on_grant.get(&Some(*id)).into_iter().flatten().any(|op| op.can_have_acted(at))
            || ended_with_session(grant.first_ask, Cause::Revoked, at)
            || log.restore_seqs.contains(&seq);
        require!(findings, ChangeUnrequested, is_asked, "the grant {id} was revoked at {at}");
    }
}

fn leads_to(call: &Call, Version { ask, operator, is_edit, .. }: &Version) -> bool {
    match (call, ask.state) {
        (Call::Request(fields), State::Pending) => operator.is_none() && fields.digest == ask.digest,
        // Once there is an edit, only a vote that names it counts.
        (Call::Answer { edit: None, .. }, _) if *is_edit => false,
        (Call::Answer { approves: true, names_digest: false, edit: None, .. }, _)
            if ask.voted_digest() != ask.digest =>
        {
            false
        }
        (Call::Answer { by, approves, runs, .. }, State::Pending) => {
            *approves && (Some(*by), *runs) == (*operator, ask.voted_digest())
        }
        (Call::Answer { by, approves, runs, max_uses, .. }, State::Approved | State::Denied) => {
            let asked = (*by, *approves, *runs, max_uses.is_some());
            ask.answer.is_some_and(|it| (it.by, it.approves, it.runs, it.grant.is_some()) == asked)
        }
        (Call::Consume { items, .. }, State::Consumed) => {
            ask.outcome.is_none() && items.contains(&(ask.id, ask.runs()))
        }
        (Call::Report { outcome, .. }, State::Consumed) => ask.outcome == Some(*outcome),
        (Call::Withdraw { cause, .. }, State::Expired) => ask.cause == Some(*cause),
        _ => false,
    }
}
