//! Checks that a grant approves only what it covers, only while it is valid, only what one operator could approve, and
//! no more often than its `max_uses`.

use std::collections::HashMap;

use super::{Context, Findings, Rule, require};
use crate::history::{Call, State, Via};

pub fn check(ctx: &Context<'_>, findings: &mut Findings) {
    let log = &ctx.log;
    let mut uses = HashMap::<_, u32>::new();
    for timeline in log.asks.values() {
        let Some(approved) = timeline.first_in(State::Approved) else { continue };
        let ask = approved.ask;
        let Some(answer) = ask.answer.filter(|answer| answer.via == Via::Grant || answer.grant.is_some())
        else {
            continue;
        };
        let Some(grant) = answer.grant.and_then(|id| log.grants.get(&id)) else {
            findings.add(Rule::GrantMisused, format_args!("there is no grant behind {ask:?}"));
            continue;
        };
        let verdict = ctx.verdict(approved);
        let is_plain = verdict.is_none_or(|verdict| verdict.allows_a_grant());
        require!(findings, GrantMisused, is_plain, "a grant under {verdict:?}: {ask:?}");
        if let Some((revoked_seq, revoked_at)) = grant.revoked {
            let is_in_time = approved.seq < revoked_seq
                && timeline.last().ask.state != State::Approved
                && timeline.first_in(State::Consumed).is_none_or(|consumed| consumed.seq < revoked_seq);
            require!(
                findings,
                GrantMisused,
                is_in_time,
                "{ask:?} outlived its grant, revoked at {revoked_at}"
            );
        }
        if answer.via == Via::Grant {
            *uses.entry(answer.grant).or_default() += 1;
            let covers = ctx.fields(grant.first_ask).zip(ctx.fields(ask.id)).is_some_and(|(given, used)| {
                (given.agent, given.action, used.digest) == (used.agent, used.action, answer.runs)
                    && (given.session == used.session || !grant.for_one_session)
            });
            let stands = grant.created_seq < approved.seq && approved.at < grant.expires_at;
            require!(findings, GrantMisused, covers && stands, "its grant does not reach {ask:?}");
        }
    }

    let listed: HashMap<_, _> = ctx.history.end_state.grants.iter().map(|grant| (grant.id, grant)).collect();
    for (id, grant) in &log.grants {
        let uses = uses.get(&Some(*id)).copied().unwrap_or(0);
        let given = ctx.ops_on(grant.first_ask).find_map(|op| match op.call {
            Call::Answer { max_uses, .. } => max_uses,
            _ => None,
        });
        let is_within = given.is_some_and(|most| uses <= most);
        require!(findings, GrantOverused, is_within, "{id} has {uses} uses, and was given for {given:?}");

        let held = listed.get(id).map(|held| (held.uses, held.max_uses, held.revoked_at.is_some()));
        let logged = (uses, grant.max_uses, grant.revoked.is_some());
        require!(findings, LogDisagrees, held == Some(logged), "the grant {id} is {held:?}, not {logged:?}");
    }
    for id in listed.keys() {
        require!(findings, LogDisagrees, log.grants.contains_key(id), "the grant {id} is not in the log");
    }
}
