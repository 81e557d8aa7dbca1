//! An ask as JSON. Responses and stream frames are made from these same types, so they cannot disagree.

mod event;
pub mod schema;
mod votes;

pub use event::EventView;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;
pub use votes::RouteView;
use votes::{ProposedView, VoidVoteView, VoteView};

use crate::json::JsonText;
use crate::model::action::Effect;
use crate::model::answer::{Decision, Via};
use crate::model::ask::{Ask, AskId, Cause, FullAsk, Kind, OutcomeStatus, State, Text};
use crate::model::binding::Binding;
use crate::model::digest::Digest;
use crate::model::grant::GrantId;
use crate::model::question::Selection;
use crate::model::time::Timestamp;
use crate::public_url::AskUrl;

/// On a stream's response: the time between its heartbeats, by which a reader knows how much silence is normal.
pub const HEARTBEAT_HEADER: &str = "askd-heartbeat-seconds";

/// What will run.
#[derive(Serialize, ToSchema)]
#[schema(as = Action)]
pub struct ActionView<'a> {
    #[schema(example = "shell")]
    pub name: &'a str,
    /// With the key order and number spellings that were sent.
    #[schema(value_type = schema::JsonObject)]
    pub arguments: &'a JsonText,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub effect: Option<Effect>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Ask)]
pub struct AskView<'a> {
    #[schema(value_type = Uuid, example = "0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11")]
    id: AskId,
    kind: Kind,
    state: State,
    action: ActionView<'a>,
    #[schema(value_type = schema::Binding)]
    binding: &'a Binding,
    /// The agent's own words, like `detail` and `metadata`. They decide nothing.
    #[schema(required, example = "Delete the build folder")]
    title: Option<&'a str>,
    #[schema(required)]
    detail: Option<&'a str>,
    #[schema(value_type = schema::JsonObject)]
    metadata: &'a JsonText,
    editable: bool,
    #[schema(example = 1800)]
    ttl_seconds: u32,
    #[schema(required)]
    use_within_seconds: Option<u32>,
    #[schema(value_type = schema::Digest)]
    digest: Digest,
    /// The agent's name.
    #[schema(example = "builder")]
    requested_by: &'a str,
    #[schema(value_type = schema::Time)]
    created_at: Timestamp,
    #[schema(value_type = schema::Time)]
    expires_at: Timestamp,
    /// What the policy made of it, or of its last edit. Null if there was no policy.
    #[schema(required)]
    route: Option<RouteView<'a>>,
    /// People's approvals of the action as it now stands, oldest first, the deciding one included.
    votes: Vec<VoteView<'a>>,
    /// The latest 32 votes that no longer count. It is left out if there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    void_votes: Vec<VoidVoteView<'a>>,
    /// An edit that awaits votes, or still did when the ask ended. Once approved, it is in `answer`.
    #[schema(required)]
    proposed: Option<ProposedView<'a>>,
    #[schema(required)]
    answer: Option<AnswerView<'a>>,
    #[schema(required, value_type = Option<schema::Time>)]
    consumed_at: Option<Timestamp>,
    #[schema(required)]
    cause: Option<Cause>,
    #[schema(required)]
    outcome: Option<OutcomeView<'a>>,
    /// When retention erased the arguments and the free text.
    #[schema(required, value_type = Option<schema::Time>)]
    erased_at: Option<Timestamp>,
    /// Its page in the inbox. The link holds no secret: whoever follows it must sign in.
    #[schema(value_type = String, example = "https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11")]
    pub url: AskUrl,
}

impl<'a> AskView<'a> {
    pub fn new(ask: &'a Ask, text: &'a Text) -> Self {
        let request = &ask.request;
        let outcome = ask.outcome.as_ref();
        Self {
            id: ask.id,
            kind: request.kind,
            state: ask.state,
            action: ActionView {
                name: &request.action_name,
                arguments: &text.arguments,
                effect: request.effect,
            },
            binding: &request.binding,
            title: text.title.as_deref(),
            detail: text.detail.as_deref(),
            metadata: &text.metadata,
            editable: request.editable,
            ttl_seconds: request.ttl_seconds,
            use_within_seconds: request.use_within_seconds,
            digest: request.digest,
            requested_by: &request.agent,
            created_at: ask.created_at,
            expires_at: ask.expires_at,
            route: ask.route.as_deref().map(RouteView::from),
            votes: VoteView::all(ask),
            void_votes: ask.void_votes.iter().map(VoidVoteView::from).collect(),
            proposed: ProposedView::new(ask, text),
            answer: AnswerView::new(ask, text),
            consumed_at: ask.consumed_at(),
            cause: ask.cause,
            outcome: outcome.map(|it| OutcomeView { status: it.status, note: it.note.as_deref(), at: it.at }),
            erased_at: ask.erased_at,
            url: AskUrl::of(ask.id),
        }
    }
}

impl<'a> From<&'a FullAsk> for AskView<'a> {
    fn from(full: &'a FullAsk) -> Self {
        Self::new(&full.ask, &full.text)
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Answer)]
struct AnswerView<'a> {
    decision: Decision,
    /// Who gave the deciding answer or the grant, or `policy:` and a rule's name.
    #[schema(example = "ops")]
    by: &'a str,
    via: Via,
    #[schema(value_type = schema::Time)]
    at: Timestamp,
    #[schema(required)]
    reason: Option<&'a str>,
    /// A portal's claim: recorded, never trusted.
    #[schema(required)]
    on_behalf_of: Option<&'a str>,
    /// The edited arguments. Only these can be consumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<schema::JsonObject>, nullable = false)]
    arguments: Option<&'a JsonText>,
    /// The digest of the action with the edited arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<schema::Digest>, nullable = false)]
    digest: Option<Digest>,
    /// For a question. Empty once erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<schema::RecordedSelection>>, nullable = false)]
    answers: Option<&'a [Selection]>,
    /// For a plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    mode: Option<&'a str>,
    /// The grant that this answer made, or came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Uuid>, nullable = false)]
    grant_id: Option<GrantId>,
}

impl<'a> AnswerView<'a> {
    fn new(ask: &'a Ask, text: &'a Text) -> Option<Self> {
        let answer = ask.answer.as_ref()?;
        Some(Self {
            decision: answer.decision,
            by: &answer.by,
            via: answer.via,
            at: answer.at,
            reason: answer.remarks.reason.as_deref(),
            on_behalf_of: answer.remarks.on_behalf_of.as_deref(),
            arguments: answer.edited_digest.and(text.edited_arguments.as_ref()),
            digest: answer.edited_digest,
            answers: answer.remarks.answers.as_deref(),
            mode: answer.remarks.mode.as_deref(),
            grant_id: answer.grant_id,
        })
    }
}

/// How the action went, as its agent reported.
#[derive(Serialize, ToSchema)]
#[schema(as = Outcome)]
struct OutcomeView<'a> {
    status: OutcomeStatus,
    #[schema(required)]
    note: Option<&'a str>,
    #[schema(value_type = schema::Time)]
    at: Timestamp,
}

/// The data of a stream's `resolved` frame: the state that an ask went to when it stopped being pending.
#[derive(Serialize, ToSchema)]
#[schema(as = Resolved)]
pub struct ResolvedView<'a> {
    #[schema(value_type = Uuid)]
    id: Uuid,
    #[schema(value_type = schema::Resolution)]
    state: State,
    #[schema(required)]
    cause: Option<Cause>,
    #[schema(required)]
    answer: Option<AnswerView<'a>>,
}

impl<'a> ResolvedView<'a> {
    pub fn new(FullAsk { ask, text, .. }: &'a FullAsk, state: State) -> Self {
        let cause = ask.cause.filter(|_| state == State::Expired);
        Self { id: ask.id.0, state, cause, answer: AnswerView::new(ask, text) }
    }
}
