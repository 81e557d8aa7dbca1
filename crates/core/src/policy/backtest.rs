//! Tests a draft policy by comparing what it would have done with past asks to what actually happened.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::compiled::Policy;
use crate::model::string_enum::string_enum;
use crate::model::{Ask, Cause, Decision, FullAsk, Route, Then, Via};

string_enum! {
    /// Why an ask deserves a look. The draft allows one that a person denied, that a person edited,
    /// that an operator revoked, or that the policy of the time denied. It denies one that was approved, or any
    /// other that no policy had denied. Or one of its rules fails.
    Finding {
        AllowsDenied = "allows_denied",
        AllowsEdited = "allows_edited",
        AllowsRevoked = "allows_revoked",
        AllowsBlocked = "allows_blocked",
        DeniesApproved = "denies_approved",
        Denies = "denies",
        Fails = "fails",
    }
}

impl Finding {
    /// Whether the draft lets something through that was stopped.
    pub fn is_risk(self) -> bool {
        !matches!(self, Self::DeniesApproved | Self::Denies | Self::Fails)
    }

    /// Whether it makes `askd policy test` fail: the draft overrules a person, or cannot be evaluated.
    pub fn fails_test(self) -> bool {
        matches!(self, Self::AllowsDenied | Self::AllowsEdited | Self::AllowsRevoked | Self::Fails)
    }
}

/// Counts for one page. Add up the pages.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = PolicyTestCounts)]
pub struct Counts {
    /// The sum of `allowed`, `denied` and `asked`.
    pub tested: usize,
    /// The asks that were not tested, because retention has erased their arguments.
    pub erased: usize,
    pub allowed: usize,
    pub denied: usize,
    pub asked: usize,
    /// The asks on which a rule could not be evaluated.
    pub failed: usize,
    /// The tested asks that went to a person.
    pub prompts: usize,
    /// The asks among `prompts` that the draft allows or denies.
    pub prompts_saved: usize,
    /// The asks that a grant or a policy decided, and that the draft sends to a person.
    pub prompts_added: usize,
}

impl Counts {
    pub fn add(&mut self, page: &Self) {
        self.tested += page.tested;
        self.erased += page.erased;
        self.allowed += page.allowed;
        self.denied += page.denied;
        self.asked += page.asked;
        self.failed += page.failed;
        self.prompts += page.prompts;
        self.prompts_saved += page.prompts_saved;
        self.prompts_added += page.prompts_added;
    }

    /// Routes a past ask by the draft, at the ask's own time and with every budget full, and counts the result. Returns a finding if a person should look at it.
    pub fn replay(&mut self, draft: &Policy, past: &FullAsk) -> Option<(Finding, Route)> {
        let ask = &past.ask;
        if ask.erased_at.is_some() {
            self.erased += 1;
            return None;
        }
        let route = Route::clone(&*draft.route(&ask.request, &past.text.arguments, ask.created_at).route?);
        let via = ask.answer.as_ref().map_or(Via::Operator, |answer| answer.via);
        let (was_prompt, failed) = (via.is_person(), route.error.is_some());
        self.tested += 1;
        self.prompts += usize::from(was_prompt);
        self.failed += usize::from(failed);

        let finding = match &route.then {
            Then::Ask(_) if route.denial(&ask.request.binding).is_none() => {
                let grant_holds = via == Via::Grant && route.is_plain();
                self.asked += 1;
                self.prompts_added += usize::from(!was_prompt && !grant_holds);
                None
            }
            Then::Allow => {
                self.allowed += 1;
                self.prompts_saved += usize::from(was_prompt);
                against_allowing(ask)
            }
            Then::Deny | Then::Ask(_) => {
                self.denied += 1;
                self.prompts_saved += usize::from(was_prompt);
                against_denying(ask)
            }
        };
        Some((if failed { Finding::Fails } else { finding? }, route))
    }
}

fn against_allowing(ask: &Ask) -> Option<Finding> {
    match ask.answer.as_ref().map(|answer| (answer.decision, answer.via, answer.edited_digest)) {
        Some((Decision::Deny, Via::Policy, _)) => Some(Finding::AllowsBlocked),
        Some((Decision::Deny, ..)) => Some(Finding::AllowsDenied),
        Some((.., Some(_))) => Some(Finding::AllowsEdited),
        // An edit was proposed, but did not get all of its votes.
        None if ask.proposal.is_some() => Some(Finding::AllowsEdited),
        _ => matches!(ask.cause, Some(Cause::Revoked | Cause::Suspended)).then_some(Finding::AllowsRevoked),
    }
}

fn against_denying(ask: &Ask) -> Option<Finding> {
    match ask.answer.as_ref().map(|answer| (answer.decision, answer.via, answer.edited_digest)) {
        Some((Decision::Deny, Via::Policy, _)) => None,
        Some((Decision::Approve, _, None)) => Some(Finding::DeniesApproved),
        _ => Some(Finding::Denies),
    }
}
