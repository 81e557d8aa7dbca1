//! The sentences that say which part of a call decided its route.

use crate::call::{Doubt, Part, PartEffect, path, quote};
use crate::json::excerpt;

pub(super) const NEEDS_PERSON: &str =
    "The request says that it needs a person, so no rule or grant can approve it.";
pub(super) const DIFFERENT_GROUPS: &str =
    "Its parts need approval from different groups. Ask for them separately.";

pub(super) fn matched(part: &Part, rule: &str, verb: &str) -> String {
    format!("The rule {} {verb} {}.", excerpt(rule), part.quoted())
}

/// Says why no rule allows a part.
pub(super) fn unmatched(part: &Part, project: &str) -> String {
    let it = part.quoted();
    let outside = part.paths().find(|it| !path::is_under(it, project));
    match (&part.doubt, outside) {
        (Some(Doubt::NotUnderstood(cause)), _) => format!("askd does not understand {it}, because {cause}."),
        (Some(Doubt::Unlisted(word)), _) if word.is_empty() => {
            format!("askd does not know {it} without more words.")
        }
        (Some(Doubt::Unlisted(_)), _) if part.program == "export" => {
            format!("askd does not know that {it} is harmless.")
        }
        (Some(Doubt::Unlisted(word)), _) => {
            format!("askd does not know that {} is harmless in {it}.", quote(word))
        }
        (None, Some(_)) if project.is_empty() => format!("No rule allows {it}, and the call has no project."),
        (None, Some(outside)) => {
            format!("No rule allows {it}, which reaches {}, outside the project.", quote(&outside))
        }
        (None, None) if part.effect == PartEffect::Run => {
            format!("No rule allows {it}, which runs the project's code.")
        }
        (None, None) => format!("No rule allows {it}."),
    }
}
