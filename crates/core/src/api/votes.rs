//! An ask's route, votes and proposed edit as JSON.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::schema;
use crate::json::JsonText;
use crate::model::route;
use crate::model::vote;
use crate::model::{Ask, Digest, Needs, Selection, Text, Then, Timestamp, VoidCause};
use crate::policy::RuleAction;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Route {
    #[schema(example = 3)]
    pub policy_version: i64,
    /// The rule that matched or failed. Null if none did.
    #[schema(required, example = "large-refunds")]
    pub rule: Option<String>,
    #[schema(inline)]
    pub then: RuleAction,
    /// How many distinct principals must approve. 0 for `allow` and `deny`, and if the end user alone decides.
    #[schema(example = 2)]
    pub approvals: u8,
    /// Whether the end user that `binding.user` names must approve. It is left out if false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub user: bool,
    /// Whoever answers must be in one of these. Any operator may, if it is empty. An escalation adds its groups.
    pub groups: Vec<String>,
    /// Whether the principal that `binding.user` names is barred from answering.
    pub exclude_requester: bool,
    /// Why `rule` could not be evaluated.
    #[schema(required)]
    pub error: Option<String>,
    /// Whether `rule` would have allowed it, but for its limit. It is left out if false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub over_limit: bool,
}

impl From<&route::Route> for Route {
    fn from(route: &route::Route) -> Self {
        let route::Route { policy_version, rule, then, error, is_over_limit, .. } = route.clone();
        let nobody = Needs { approvals: 0, ..Needs::default() };
        let (then, Needs { approvals, user, groups, exclude_requester, .. }) = match then {
            Then::Allow => (RuleAction::Allow, nobody),
            Then::Deny => (RuleAction::Deny, nobody),
            Then::Ask(needs) => (RuleAction::Ask, needs),
        };
        Self {
            policy_version,
            rule,
            then,
            approvals,
            user,
            groups,
            exclude_requester,
            error,
            over_limit: is_over_limit,
        }
    }
}

impl From<&Route> for route::Route {
    fn from(route: &Route) -> Self {
        let Route {
            policy_version,
            rule,
            then,
            approvals,
            user,
            groups,
            exclude_requester,
            error,
            over_limit,
        } = route.clone();
        let then = match then {
            RuleAction::Allow => Then::Allow,
            RuleAction::Deny => Then::Deny,
            RuleAction::Ask => {
                Then::Ask(Needs { approvals, user, groups, exclude_requester, ..Needs::default() })
            }
        };
        Self { policy_version, policy_digest: None, rule, then, error, is_over_limit: over_limit }
    }
}

/// One person's approval.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Vote {
    /// A principal's name, or `end user`.
    #[schema(example = "ops")]
    pub by: String,
    pub at: Timestamp,
    pub digest: Digest,
    #[schema(required)]
    pub reason: Option<String>,
    /// Whom the operator said that they answered for: recorded, never trusted.
    #[schema(required)]
    pub on_behalf_of: Option<String>,
    /// On the first of several votes on a question: what the others must answer too.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<schema::RecordedSelection>>, nullable = false)]
    pub answers: Option<Vec<Selection>>,
    /// On the first of several votes on a plan: what the others must choose too.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub mode: Option<String>,
}

impl Vote {
    pub(super) fn new(vote: &vote::Vote, digest: Digest) -> Self {
        let vote::Vote { by, at, remarks, .. } = vote.clone();
        let (reason, on_behalf_of) = (remarks.reason, remarks.on_behalf_of);
        Self { by, at, digest, reason, on_behalf_of, answers: remarks.answers, mode: remarks.mode }
    }
}

/// A vote that no longer counts.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct VoidVote {
    #[serde(flatten)]
    pub vote: Vote,
    pub cause: VoidCause,
}

impl From<&vote::VoidVote> for VoidVote {
    fn from(void: &vote::VoidVote) -> Self {
        Self { vote: Vote::new(&void.vote, void.digest), cause: void.cause }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Proposed {
    pub arguments: JsonText,
    /// An approval must carry this.
    pub digest: Digest,
    #[schema(example = "ops")]
    pub by: String,
}

impl Proposed {
    pub(super) fn new(ask: &Ask, text: &Text) -> Option<Self> {
        let proposal = ask.proposed()?;
        Some(Self {
            arguments: text.edited_arguments.clone()?,
            digest: proposal.digest,
            by: proposal.by.clone(),
        })
    }
}
