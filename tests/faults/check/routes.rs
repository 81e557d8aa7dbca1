//! Checks that each request and edit is routed by the policy in force at its position in the log, and as that policy
//! says.

use super::timeline::{Timeline, Version};
use super::{Context, Findings, require};
use crate::history::{Call, Micros, Op, Route, State, Subject, Tag, Via};
use crate::policies::{POLICIES, Then, Verdict};

impl Context<'_> {
    /// What a version of the policy decides. Version 0 means that there is no policy.
    pub fn judge(&self, policy: usize, subject: Subject) -> Verdict {
        let variant = policy.checked_sub(1).map(|index| &POLICIES[self.log.policies[index].variant]);
        variant.map_or(Verdict::NO_RULE, |variant| variant.judge(subject))
    }

    /// What the policy should decide for this version of an ask. Returns `None` if no client sent its action.
    pub fn verdict(&self, Version { ask, policy, .. }: &Version) -> Option<Verdict> {
        let subject = self.ops_on(ask.id).find_map(|op| match op.call {
            Call::Request(fields) if fields.digest == ask.voted_digest() => Some(fields.subject),
            Call::Answer { runs, edit, .. } if runs == ask.voted_digest() => edit,
            _ => None,
        });
        Some(self.judge(*policy, subject?))
    }

    /// The versions of the policy that can have applied to `op`. None is older than the last one acknowledged before it
    /// was sent.
    pub fn policies_during(&self, op: &Op) -> std::ops::RangeInclusive<usize> {
        let known = self.policy_changes.iter().filter(|it| it.ended < op.sent).filter_map(|it| it.policy);
        known.max().unwrap_or(0)..=self.log.policies.partition_point(|it| it.at <= op.ended)
    }
}

pub fn check(ctx: &Context<'_>, findings: &mut Findings) {
    for timeline in ctx.log.asks.values() {
        let routed = timeline.versions.iter().enumerate().filter(|(index, it)| *index == 0 || it.is_edit);
        for (index, version) in routed {
            let Some(verdict) = ctx.verdict(version) else { continue };
            let (ask, policy) = (version.ask, version.policy);
            let expected = (policy > 0).then(|| Route { policy, rule: verdict.rule.map(Tag::of) });
            require!(
                findings,
                WrongRoute,
                ask.route == expected,
                "policy {policy} says {verdict:?} of {ask:?}"
            );
            match index {
                0 => check_automatic_answer(timeline, verdict, findings),
                _ => require!(findings, WrongRoute, verdict.then != Then::Deny, "a denied edit: {ask:?}"),
            }
        }
    }
    check_policy_changes(ctx, findings);
}

/// Checks that a rule answers in the request's own transaction, or not at all.
fn check_automatic_answer(timeline: &Timeline, verdict: Verdict, findings: &mut Findings) {
    let ask = timeline.last().ask;
    let given = ask.answer.filter(|answer| answer.via == Via::Policy);
    let is_allowed = verdict.then == Then::Allow && timeline.versions.iter().all(|it| !it.is_edit);
    let approves = given.is_some_and(|answer| answer.approves);
    require!(findings, WronglyAllowed, is_allowed || !approves, "{verdict:?}, yet {ask:?}");

    let expected = match verdict.then {
        Then::Allow => Some(State::Approved),
        Then::Deny => Some(State::Denied),
        Then::Ask(_) => None,
    };
    let by = Tag::of(format!("policy:{}", verdict.rule.unwrap_or_default()));
    let got = given.zip(timeline.left()).map(|(answer, left)| (left.ask.state, answer.by, answer.at));
    let fits = got == expected.map(|state| (state, by, timeline.versions[0].at));
    require!(findings, WrongRoute, fits, "{verdict:?}, yet {ask:?}");
}

fn check_policy_changes(ctx: &Context<'_>, findings: &mut Findings) {
    let policies = &ctx.log.policies;
    let applies =
        |op: &Op, variant| matches!(op.call, Call::ApplyPolicy { variant: sent } if sent == variant);
    for op in ctx.policy_changes.iter().filter(|op| op.is_done()) {
        let version = op.policy.filter(|version| ctx.policies_during(op).contains(version));
        let logged = version.and_then(|version| policies.get(version.checked_sub(1)?));
        require!(findings, ChangeLost, logged.is_some_and(|it| applies(op, it.variant)), "{op:?}");
    }
    let is_asked = |variant, at: Micros| {
        ctx.policy_changes.iter().any(|op| applies(op, variant) && op.can_have_acted(at))
    };
    for (policy, version) in policies.iter().zip(1..) {
        require!(
            findings,
            ChangeUnrequested,
            is_asked(policy.variant, policy.at),
            "the policy's version {version}"
        );
    }
}
