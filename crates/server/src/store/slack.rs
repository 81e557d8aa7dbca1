//! Which message in Slack stands for which ask.

use askd_core::model::{AskId, Digest, WorkspaceId};

use super::columns::{array, read_digest};
use super::{Result, Store};

#[derive(Clone, Debug)]
pub(crate) struct SlackMessage {
    pub(crate) channel: String,
    pub(crate) ts: String,
    /// The digest of what was last sent.
    pub(crate) content: Digest,
}

impl Store {
    /// Returns those of the asks that are pending or have a message.
    pub(crate) async fn asks_for_slack(&self, workspace: WorkspaceId, asks: &[AskId]) -> Result<Vec<AskId>> {
        // Unlike EXISTS, these subqueries are never planned as a scan of all the workspace's rows.
        let query = sqlx::query_scalar!(
            r#"SELECT wanted.id AS "id!" FROM unnest($2::uuid[]) AS wanted (id)
               WHERE (SELECT a.state = 'pending' FROM asks a WHERE a.workspace = $1 AND a.id = wanted.id)
                   OR (SELECT true FROM slack_messages m WHERE m.workspace = $1 AND m.ask_id = wanted.id)"#,
            workspace.0,
            array!(asks, |id| id.0),
        );
        let found = self.background.acquire().await?.run(|db| query.fetch_all(db)).await?;
        Ok(found.into_iter().map(AskId).collect())
    }

    pub(crate) async fn slack_message(
        &self,
        workspace: WorkspaceId,
        ask: AskId,
    ) -> Result<Option<SlackMessage>> {
        let query = sqlx::query!(
            "SELECT channel, ts, content FROM slack_messages WHERE workspace = $1 AND ask_id = $2",
            workspace.0,
            ask.0,
        );
        let Some(row) = self.background.acquire().await?.run(|db| query.fetch_optional(db)).await? else {
            return Ok(None);
        };
        Ok(Some(SlackMessage { channel: row.channel, ts: row.ts, content: read_digest(&row.content)? }))
    }

    pub(crate) async fn save_slack_message(
        &self,
        workspace: WorkspaceId,
        ask: AskId,
        message: &SlackMessage,
    ) -> Result<()> {
        let query = sqlx::query!(
            "INSERT INTO slack_messages (workspace, ask_id, channel, ts, content) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (workspace, ask_id) DO UPDATE SET channel = $3, ts = $4, content = $5",
            workspace.0,
            ask.0,
            message.channel,
            message.ts,
            &message.content.0,
        );
        let mut db = self.background.acquire().await?;
        db.begin().await?;
        db.run(|db| query.execute(db)).await?;
        db.commit().await
    }
}
