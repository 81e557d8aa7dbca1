//! The words for the test of a draft policy, and for suggested rules.

use super::{count, names, visible};
use crate::policy::backtest::{Counts, Finding};
use crate::policy::suggest::Suggestion;
use crate::policy::{Definition, file};

pub fn finding(finding: Finding) -> &'static str {
    match finding {
        Finding::AllowsDenied => "Allowed, although a person denied it",
        Finding::AllowsEdited => "Allowed, although a person edited it",
        Finding::AllowsRevoked => "Allowed, although a person revoked it",
        Finding::AllowsBlocked => "Allowed, although the policy of the time denied it",
        Finding::DeniesApproved => "Denied, although it was approved",
        Finding::Denies => "Denied, and never approved as it was asked",
        Finding::Fails => "A rule fails",
    }
}

/// Says what a draft would have decided, and how many prompts that would have saved.
pub fn backtest_totals(counts: &Counts) -> [String; 2] {
    let Counts { allowed, denied, asked, prompts_saved, prompts_added, .. } = *counts;
    let (tested, prompts) = (count(counts.tested, "ask"), count(counts.prompts, "prompt"));
    [
        format!(
            "Of {tested}, these rules would have allowed {allowed}, denied {denied} and asked about {asked}."
        ),
        format!("They would have saved {prompts_saved} of {prompts}, and added {prompts_added}."),
    ]
}

/// Warns of the groups that a policy names and in which nobody can answer.
pub fn empty_groups(groups: &[String]) -> Option<String> {
    let (noun, verb) = if groups.len() == 1 { ("group", "has") } else { ("groups", "have") };
    let advice = "Check the spelling, or add someone. Until then, asks for them will expire";
    (!groups.is_empty())
        .then(|| format!("The {noun} {} {verb} no member who can answer. {advice}.", names(groups)))
}

/// A policy as a file that is safe to print.
pub fn policy_file(definition: &Definition) -> String {
    file::write(definition, |text| visible(text) == text)
}

/// A suggested rule as a piece of a policy file that is safe to print.
pub fn suggested_rule(Suggestion { rule, .. }: &Suggestion) -> String {
    policy_file(&Definition { rules: vec![rule.clone()], programs: Vec::new() })
}
