//! An ask as JSON. Replies and stream frames are made from these same types, so they cannot disagree.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::schema;
use super::votes::{Proposed, Route, VoidVote, Vote};
use crate::json::JsonText;
use crate::model::ask as model;
use crate::model::{
    Binding, Cause, Decision, Digest, EarlierDenial, Effect, FullAsk, Kind, OutcomeStatus, Selection, State,
    Text, Timestamp, Via, route,
};
use crate::public_url::PublicUrl;

/// What will run.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Action {
    #[schema(example = "shell")]
    pub name: String,
    /// With the key order and number spellings that were sent.
    pub arguments: JsonText,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub effect: Option<Effect>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Ask {
    #[schema(example = "0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11")]
    pub id: Uuid,
    pub kind: Kind,
    pub state: State,
    pub action: Action,
    pub binding: Binding,
    /// The agent's own words, like `detail` and `metadata`. They decide nothing.
    #[schema(required, example = "Delete the build folder")]
    pub title: Option<String>,
    #[schema(required)]
    pub detail: Option<String>,
    pub metadata: JsonText,
    pub editable: bool,
    /// Whether only a person may approve it. It is left out if false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_person: bool,
    #[schema(example = 1800)]
    pub ttl_seconds: u32,
    #[schema(required)]
    pub use_within_seconds: Option<u32>,
    pub digest: Digest,
    /// The agent's name.
    #[schema(example = "builder")]
    pub requested_by: String,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    /// What the policy made of it, or of its last edit. Null if there was no policy.
    #[schema(required)]
    pub route: Option<Route>,
    /// Whether its rule's `escalate` has let more groups answer. It is left out if false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub escalated: bool,
    /// A sentence about the part of the request that decided its route, or about what is left of a budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub why: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub denied_before: Option<EarlierDenial>,
    /// People's approvals of the action as it now stands, oldest first, the deciding one included.
    pub votes: Vec<Vote>,
    /// The latest 32 votes that no longer count. It is left out if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub void_votes: Vec<VoidVote>,
    /// An edit that awaits votes, or still did when the ask ended. Once approved, it is in `answer`.
    #[schema(required)]
    pub proposed: Option<Proposed>,
    #[schema(required)]
    pub answer: Option<Answer>,
    #[schema(required)]
    pub consumed_at: Option<Timestamp>,
    #[schema(required)]
    pub cause: Option<Cause>,
    #[schema(required)]
    pub outcome: Option<Outcome>,
    /// When the arguments and the free text were erased, by retention or on request.
    #[schema(required)]
    pub erased_at: Option<Timestamp>,
    /// Its page in the inbox. The link holds no secret: whoever follows it must sign in.
    #[schema(example = "https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11")]
    pub url: String,
}

impl Ask {
    pub fn new(FullAsk { ask, text, .. }: &FullAsk, public_url: &PublicUrl) -> Self {
        let request = &ask.request;
        let outcome = ask.outcome.clone();
        Self {
            id: ask.id.0,
            kind: request.kind,
            state: ask.state,
            action: Action {
                name: request.action_name.clone(),
                arguments: text.arguments.clone(),
                effect: request.effect,
            },
            binding: request.binding.clone(),
            title: text.title.clone(),
            detail: text.detail.clone(),
            metadata: text.metadata.clone(),
            editable: request.editable,
            needs_person: request.needs_person,
            ttl_seconds: request.ttl_seconds,
            use_within_seconds: request.use_within_seconds,
            digest: request.digest,
            requested_by: request.agent.clone(),
            created_at: ask.created_at,
            expires_at: ask.expires_at,
            route: ask.route.as_deref().map(Route::from),
            escalated: ask.is_escalated,
            why: ask.why().map(str::to_owned),
            denied_before: ask.denied_before().cloned(),
            votes: ask.votes.iter().map(|vote| Vote::new(vote, ask.digest_to_approve())).collect(),
            void_votes: ask.void_votes.iter().map(VoidVote::from).collect(),
            proposed: Proposed::new(ask, text),
            answer: Answer::new(ask, text),
            consumed_at: ask.consumed_at(),
            cause: ask.cause,
            outcome: outcome.map(|it| Outcome { status: it.status, note: it.note, at: it.at }),
            erased_at: ask.erased_at,
            url: public_url.ask(ask.id),
        }
    }

    /// The arguments and the digest that people are answering, or that can run. After an edit they are the edit's.
    pub fn current(&self) -> (&JsonText, Digest) {
        let proposed = self.proposed.as_ref().map(|edit| (&edit.arguments, edit.digest));
        let approved = self.answer.as_ref().and_then(|answer| answer.arguments.as_ref().zip(answer.digest));
        proposed.or(approved).unwrap_or((&self.action.arguments, self.digest))
    }

    /// The names of those whose approvals count, oldest first.
    pub fn voters(&self) -> Vec<&str> {
        self.votes.iter().map(|vote| vote.by.as_str()).collect()
    }

    /// The ask's `route`, in the form that the rules use.
    pub fn policy_route(&self) -> Option<route::Route> {
        self.route.as_ref().map(Into::into)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Answer {
    pub decision: Decision,
    /// Who gave the deciding answer or the grant, `end user`, or `policy:` and a rule's name.
    #[schema(example = "ops")]
    pub by: String,
    pub via: Via,
    pub at: Timestamp,
    #[schema(required)]
    pub reason: Option<String>,
    /// Whom the operator said that they answered for: recorded, never trusted.
    #[schema(required)]
    pub on_behalf_of: Option<String>,
    /// The edited arguments. Only these can be consumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub arguments: Option<JsonText>,
    /// The digest of the action with the edited arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub digest: Option<Digest>,
    /// For a question. Empty once erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<schema::RecordedSelection>>, nullable = false)]
    pub answers: Option<Vec<Selection>>,
    /// For a plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub mode: Option<String>,
    /// The grant that this answer made, or came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub grant_id: Option<Uuid>,
    /// The other grants that it came from, if it took several to cover the parts of a command.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_grant_ids: Vec<Uuid>,
}

impl Answer {
    fn new(ask: &model::Ask, text: &Text) -> Option<Self> {
        let answer = ask.answer.clone()?;
        Some(Self {
            decision: answer.decision,
            by: answer.by,
            via: answer.via,
            at: answer.at,
            reason: answer.remarks.reason,
            on_behalf_of: answer.remarks.on_behalf_of,
            arguments: answer.edited_digest.and(text.edited_arguments.clone()),
            digest: answer.edited_digest,
            answers: answer.remarks.answers,
            mode: answer.remarks.mode,
            grant_id: answer.grant_id.map(|id| id.0),
            other_grant_ids: answer.remarks.other_grants.iter().map(|id| id.0).collect(),
        })
    }
}

/// How the action went, as its agent reported.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    pub status: OutcomeStatus,
    #[schema(required)]
    pub note: Option<String>,
    pub at: Timestamp,
}

/// The data of a stream's `resolved` frame: the state that an ask went to when it stopped being pending.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Resolved {
    pub id: Uuid,
    #[schema(value_type = schema::Resolution)]
    pub state: State,
    #[schema(required)]
    pub cause: Option<Cause>,
    #[schema(required)]
    pub answer: Option<Answer>,
}

impl Resolved {
    pub fn new(FullAsk { ask, text, .. }: &FullAsk, state: State) -> Self {
        let cause = ask.cause.filter(|_| state == State::Expired);
        Self { id: ask.id.0, state, cause, answer: Answer::new(ask, text) }
    }
}
