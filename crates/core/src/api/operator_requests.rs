//! What an operator sends: an answer, or a filter of asks to revoke.

use super::request_body::request_bodies;
use crate::json::JsonText;
use crate::model::fields::{Field, Fields, Read};
use crate::model::limits::{NAME_CHARS, NOTE_CHARS};
use crate::model::question::MAX_QUESTIONS;
use crate::model::{Binding, Decision, Digest, GrantTerms, Selection};

request_bodies! {
    limits;

    #[derive(Debug)]
    pub struct NewAnswer {
        decision: Decision = required(Field::variant),
        /// The agent sees it. An empty reason is no reason.
        #[schema(max_length = 10000)]
        reason: Option<String> = note(NOTE_CHARS),
        /// The digest of what the person saw. The answer is refused if that is not this ask's, or the edit's.
        /// While the ask has `proposed`, an approval must carry that digest.
        digest: Option<Digest> = optional(Field::digest),
        /// The person behind a key that several share. Recorded, never trusted.
        #[schema(max_length = 200)]
        on_behalf_of: Option<String> = note(NAME_CHARS),
        /// Arguments to run instead, if the ask is `editable`.
        arguments: Option<JsonText> = optional(Field::any_object),
        /// To approve a question: one for each of its questions.
        #[schema(min_items = 1, max_items = 32)]
        answers: Option<Vec<Selection>> = optional(|answers| answers.list(1..=MAX_QUESTIONS, Selection::read)),
        /// For a plan: one of its `modes`.
        #[schema(min_length = 1, max_length = 200)]
        mode: Option<String> = optional(|mode| mode.text(1..=NAME_CHARS)),
        /// Not for a question, a plan, an edit, or an ask that needs more than any one operator. The
        /// scope `session` needs the ask to have a `binding.session`.
        grant: Option<GrantTerms> = optional(GrantTerms::read),
        /// With a denial: deny the same action for the rest of this `binding.session`, without asking. The denial
        /// is listed with the grants, and can be revoked like one.
        for_session: Option<bool> = optional(Field::boolean),
    } where check_answer;

    /// At least one of the two.
    pub struct RevokeAll {
        #[schema(min_length = 1, max_length = 200)]
        agent: Option<String> = optional(|agent| agent.text(1..=NAME_CHARS)),
        /// Matches a binding that has each of these entries. Without `agent` it needs at least one.
        binding: Option<Binding> = optional(|filter| Binding::read(filter, limits)),
    } where check_selects_something;

    pub struct EraseAll {
        /// Matches a binding that has each of these entries, such as one `user`.
        #[schema(value_type = super::schema::BindingFilter)]
        binding: Binding = required(|filter| Binding::read_filter(filter, limits)),
    }
}

impl NewAnswer {
    /// A decision on the action with this digest, and nothing more.
    pub fn new(decision: Decision, digest: Digest) -> Self {
        let (reason, on_behalf_of, arguments, answers, mode, grant, for_session) = Default::default();
        Self {
            decision,
            digest: Some(digest),
            reason,
            on_behalf_of,
            arguments,
            answers,
            mode,
            grant,
            for_session,
        }
    }
}

fn check_answer(answer: &NewAnswer, fields: &Fields<'_>) -> Read<()> {
    let only_with_approval = [
        ("arguments", answer.arguments.is_some()),
        ("answers", answer.answers.is_some()),
        ("mode", answer.mode.is_some()),
        ("grant", answer.grant.is_some()),
    ];
    match only_with_approval.iter().find(|(_, is_given)| *is_given && answer.decision == Decision::Deny) {
        Some((name, _)) => Err(fields.invalid(name, "cannot come with a denial")),
        None if answer.for_session == Some(true) && answer.decision == Decision::Approve => Err(fields
            .invalid("for_session", "can only come with a denial; to approve for the session, give a grant")),
        None => Ok(()),
    }
}

fn check_selects_something(revoke: &RevokeAll, fields: &Fields<'_>) -> Read<()> {
    match (&revoke.agent, &revoke.binding) {
        (None, None) => Err(fields.invalid("binding", "or \"agent\" is required")),
        (None, Some(binding)) => binding.check_filter("/binding"),
        (Some(_), _) => Ok(()),
    }
}
