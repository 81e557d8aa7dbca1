//! Reading rows of `asks`.

use std::sync::Arc;

use askd_core::model::{
    Answer, Ask, AskId, Consumption, FullAsk, GrantId, KeyPairId, Outcome, Request, Text, Timestamp,
    WorkspaceId,
};
use time::OffsetDateTime;
use uuid::Uuid;

use super::columns::{array, read_binding, read_count, read_digest, read_enum, read_json, read_json_text};
use super::pool::DbConn;
use super::{Result, StoreError, ballot};

pub(super) struct Loaded {
    pub(super) workspace: WorkspaceId,
    pub(super) ask: Ask,
    /// The ask's text, or `None` if it was over the requested size.
    pub(super) text: Option<Arc<Text>>,
    /// The size of everything in the row that can be long.
    pub(super) size: i32,
    /// The database's clock as the row was read.
    pub(super) now: Timestamp,
}

impl Loaded {
    pub(super) fn into_full(self) -> Result<FullAsk> {
        let text = self.text.ok_or_else(|| StoreError::corrupt("ask's text"))?;
        Ok(FullAsk { ask: self.ask, text, as_of: self.now })
    }
}

/// Loads those of the asks that exist, in the order given. Text is loaded only if it is at most `text_bytes` long.
pub(super) async fn load(
    db: &mut DbConn,
    keys: &[(WorkspaceId, AskId)],
    text_bytes: i32,
) -> Result<Vec<Loaded>> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_file_as!(
        Row,
        "src/store/sql/load_asks.sql",
        array!(keys, |(workspace, _)| workspace.0),
        array!(keys, |(_, id)| id.0),
        text_bytes,
    );
    db.run(|db| query.fetch_all(db)).await?.into_iter().map(Row::read).collect()
}

struct Row {
    workspace: i32,
    id: Uuid,
    seq: i64,
    agent: String,
    kind: String,
    editable: bool,
    digest: Vec<u8>,
    subject: Vec<u8>,
    action_name: String,
    effect: Option<String>,
    binding: String,
    ttl_seconds: i32,
    use_within_seconds: Option<i32>,
    created_at: OffsetDateTime,
    state: String,
    expires_at: OffsetDateTime,
    ended_at: Option<OffsetDateTime>,
    cause: Option<String>,
    decision: Option<String>,
    answered_by: Option<String>,
    answered_via: Option<String>,
    answered_at: Option<OffsetDateTime>,
    remarks: Option<String>,
    edited_digest: Option<Vec<u8>>,
    grant_id: Option<Uuid>,
    attempt: Option<Vec<u8>>,
    signer: Option<i32>,
    outcome: Option<String>,
    outcome_note: Option<String>,
    reported_at: Option<OffsetDateTime>,
    erased_at: Option<OffsetDateTime>,
    route: Option<String>,
    ballot: Option<String>,
    needs_person: bool,
    context: Option<String>,
    is_reminded: bool,
    is_escalated: bool,
    announced_seq: Option<i64>,
    predates_restore: bool,
    arguments: Option<String>,
    title: Option<String>,
    detail: Option<String>,
    metadata: Option<String>,
    edited_arguments: Option<String>,
    size: i32,
    now: OffsetDateTime,
}

impl Row {
    fn read(self) -> Result<Loaded> {
        let request = Request {
            agent: self.agent,
            kind: read_enum(&self.kind)?,
            editable: self.editable,
            needs_person: self.needs_person,
            action_name: read_json(&self.action_name)?,
            effect: self.effect.as_deref().map(read_enum).transpose()?,
            binding: read_binding(&self.binding)?,
            digest: read_digest(&self.digest)?,
            subject: read_digest(&self.subject)?,
            ttl_seconds: read_count(self.ttl_seconds)?,
            use_within_seconds: self.use_within_seconds.map(read_count).transpose()?,
        };
        let answer = match (self.decision, self.answered_by, self.answered_via, self.answered_at) {
            (Some(decision), Some(by), Some(via), Some(at)) => Some(Answer {
                decision: read_enum(&decision)?,
                by,
                via: read_enum(&via)?,
                at: at.into(),
                remarks: self.remarks.as_deref().map(read_json).transpose()?.unwrap_or_default(),
                edited_digest: self.edited_digest.as_deref().map(read_digest).transpose()?,
                grant_id: self.grant_id.map(GrantId),
            }),
            _ => None,
        };
        let outcome = match (self.outcome, self.reported_at) {
            (Some(status), Some(at)) => Some(Outcome {
                status: read_enum(&status)?,
                note: self.outcome_note.as_deref().map(read_json).transpose()?,
                at: at.into(),
            }),
            _ => None,
        };
        let text = match (self.arguments, self.metadata) {
            (Some(arguments), Some(metadata)) => Some(Arc::new(Text {
                arguments: read_json_text(arguments)?,
                title: self.title.as_deref().map(read_json).transpose()?,
                detail: self.detail.as_deref().map(read_json).transpose()?,
                metadata: read_json_text(metadata)?,
                edited_arguments: self.edited_arguments.map(read_json_text).transpose()?,
            })),
            _ => None,
        };
        let attempt = self.attempt.as_deref().map(read_digest).transpose()?;
        let (votes, void_votes, proposal) = ballot::read(self.ballot.as_deref(), answer.as_ref())?;
        let mut ask = Ask {
            id: AskId(self.id),
            seq: self.seq,
            request: Arc::new(request),
            created_at: self.created_at.into(),
            state: read_enum(&self.state)?,
            expires_at: self.expires_at.into(),
            route: self.route.as_deref().map(read_json).transpose()?.map(Arc::new),
            context: self.context.as_deref().map(read_json).transpose()?.map(Arc::new),
            votes,
            void_votes,
            proposal,
            answer,
            ended_at: self.ended_at.map(Into::into),
            cause: self.cause.as_deref().map(read_enum).transpose()?,
            consumption: self.signer.map(|signer| Consumption { attempt, signer: KeyPairId(signer) }),
            outcome,
            erased_at: self.erased_at.map(Into::into),
            is_reminded: self.is_reminded,
            is_escalated: false,
            announced_seq: self.announced_seq,
            predates_restore: self.predates_restore,
        };
        if self.is_escalated {
            ask.escalate();
        }
        Ok(Loaded {
            workspace: WorkspaceId(self.workspace),
            ask,
            text,
            size: self.size,
            now: self.now.into(),
        })
    }
}
