//! What an agent has asked for. It never changes after the request.

use super::action::{Action, Effect};
use super::binding::Binding;
use super::digest::Digest;
use super::string_enum::string_enum;
use crate::json::JsonText;

string_enum! {
    /// What the agent wants: permission to act, answers to questions, or a review of a plan.
    Kind { Approval = "approval", Question = "question", Plan = "plan" }
}

/// The part of a request that rules and filters read. It never changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub agent: String,
    pub kind: Kind,
    pub editable: bool,
    /// Whether only a person may approve it, and no rule or grant.
    pub needs_person: bool,
    pub action_name: String,
    pub effect: Option<Effect>,
    pub binding: Binding,
    pub digest: Digest,
    /// See [`super::action::CanonicalAction::subject`].
    pub subject: Digest,
    pub ttl_seconds: u32,
    pub use_within_seconds: Option<u32>,
}

impl Request {
    pub const DEFAULT_TTL_SECONDS: u32 = 1800;

    /// Makes a request for a plain approval with the default deadline.
    pub fn new(agent: &str, action: &Action<'_>, binding: Binding) -> Self {
        let canonical = action.canonical();
        Self {
            agent: agent.to_owned(),
            kind: Kind::Approval,
            editable: false,
            needs_person: false,
            action_name: action.name.clone(),
            effect: action.effect,
            digest: canonical.digest(&binding),
            subject: canonical.subject(agent, &binding),
            binding,
            ttl_seconds: Self::DEFAULT_TTL_SECONDS,
            use_within_seconds: None,
        }
    }

    /// Whether the two requests are the same, so that they can share one ask.
    pub fn is_same(&self, other: &Self) -> bool {
        self.digest == other.digest
            && self.agent == other.agent
            && self.kind == other.kind
            && self.editable == other.editable
            && self.needs_person == other.needs_person
    }
}

/// The part of an ask that only people and the agent read. It can be megabytes, so the rules do not load it.
#[derive(Clone, Debug)]
pub struct Text {
    pub arguments: JsonText,
    pub title: Option<String>,
    pub detail: Option<String>,
    pub metadata: JsonText,
    /// The arguments of the last edit, whether it was approved or only proposed.
    pub edited_arguments: Option<JsonText>,
}

impl Text {
    pub fn size_bytes(&self) -> usize {
        let edited = self.edited_arguments.as_ref().map(JsonText::as_str);
        let optional = [self.title.as_deref(), self.detail.as_deref(), edited];
        self.arguments.as_str().len()
            + self.metadata.as_str().len()
            + optional.into_iter().flatten().map(str::len).sum::<usize>()
    }
}
