//! An ask's route, votes and proposed edit as JSON.

use serde::Serialize;
use utoipa::ToSchema;

use super::schema;
use crate::json::JsonText;
use crate::model::ask::{Ask, Text};
use crate::model::digest::Digest;
use crate::model::question::Selection;
use crate::model::route::{Route, Then};
use crate::model::time::Timestamp;
use crate::model::vote::{VoidCause, VoidVote, Vote};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Ruling {
    Allow,
    Deny,
    Ask,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Route)]
pub struct RouteView<'a> {
    #[schema(example = 3)]
    policy_version: i64,
    /// The rule that matched or failed. Null if none did.
    #[schema(required, example = "large-refunds")]
    rule: Option<&'a str>,
    #[schema(inline)]
    then: Ruling,
    /// How many distinct principals must approve. 0 for `allow` and `deny`.
    #[schema(example = 2)]
    approvals: u8,
    /// Whoever answers must be in one of these. Any operator may, if it is empty.
    groups: &'a [String],
    /// Whether the principal that `binding.user` names is barred from answering.
    exclude_requester: bool,
    /// Why `rule` could not be evaluated.
    #[schema(required)]
    error: Option<&'a str>,
}

impl<'a> From<&'a Route> for RouteView<'a> {
    fn from(route: &'a Route) -> Self {
        let (then, needs) = match &route.then {
            Then::Allow => (Ruling::Allow, None),
            Then::Deny => (Ruling::Deny, None),
            Then::Ask(needs) => (Ruling::Ask, Some(needs)),
        };
        Self {
            policy_version: route.policy_version,
            rule: route.rule.as_deref(),
            then,
            approvals: needs.map_or(0, |needs| needs.approvals),
            groups: needs.map(|needs| needs.groups.as_slice()).unwrap_or_default(),
            exclude_requester: needs.is_some_and(|needs| needs.exclude_requester),
            error: route.error.as_deref(),
        }
    }
}

/// One principal's approval.
#[derive(Serialize, ToSchema)]
#[schema(as = Vote)]
pub(super) struct VoteView<'a> {
    #[schema(example = "ops")]
    by: &'a str,
    #[schema(value_type = schema::Time)]
    at: Timestamp,
    #[schema(value_type = schema::Digest)]
    digest: Digest,
    #[schema(required)]
    reason: Option<&'a str>,
    /// A portal's claim: recorded, never trusted.
    #[schema(required)]
    on_behalf_of: Option<&'a str>,
    /// On the first of several votes on a question: what the others must answer too.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<schema::RecordedSelection>>, nullable = false)]
    answers: Option<&'a [Selection]>,
    /// On the first of several votes on a plan: what the others must choose too.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    mode: Option<&'a str>,
}

impl<'a> VoteView<'a> {
    pub(super) fn all(ask: &'a Ask) -> Vec<Self> {
        ask.votes.iter().map(|vote| Self::new(vote, ask.digest_to_approve())).collect()
    }

    fn new(vote: &'a Vote, digest: Digest) -> Self {
        Self {
            by: &vote.by,
            at: vote.at,
            digest,
            reason: vote.remarks.reason.as_deref(),
            on_behalf_of: vote.remarks.on_behalf_of.as_deref(),
            answers: vote.remarks.answers.as_deref(),
            mode: vote.remarks.mode.as_deref(),
        }
    }
}

/// A vote that no longer counts.
#[derive(Serialize, ToSchema)]
#[schema(as = VoidVote)]
pub(super) struct VoidVoteView<'a> {
    #[serde(flatten)]
    vote: VoteView<'a>,
    cause: VoidCause,
}

impl<'a> From<&'a VoidVote> for VoidVoteView<'a> {
    fn from(void: &'a VoidVote) -> Self {
        Self { vote: VoteView::new(&void.vote, void.digest), cause: void.cause }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Proposed)]
pub(super) struct ProposedView<'a> {
    #[schema(value_type = schema::JsonObject)]
    arguments: &'a JsonText,
    /// An approval must carry this.
    #[schema(value_type = schema::Digest)]
    digest: Digest,
    #[schema(example = "ops")]
    by: &'a str,
}

impl<'a> ProposedView<'a> {
    pub(super) fn new(ask: &'a Ask, text: &'a Text) -> Option<Self> {
        let proposal = ask.proposed()?;
        Some(Self { arguments: text.edited_arguments.as_ref()?, digest: proposal.digest, by: &proposal.by })
    }
}
