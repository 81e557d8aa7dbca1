//! Which message in Slack stands for which ask.

use askd_core::model::{AskId, Digest, KeyId, WorkspaceId};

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

    /// A principal's keys that have not ended, those with no `only` filter first.
    pub(crate) async fn live_keys_of(
        &self,
        workspace_name: &str,
        name: &str,
        limit: i64,
    ) -> Result<Vec<KeyId>> {
        let query = sqlx::query_scalar!(
            "SELECT k.id FROM keys k JOIN workspaces w ON w.id = k.workspace
             WHERE w.name = $1 AND k.principal = $2 AND k.revoked_at IS NULL
                 AND (k.expires_at IS NULL OR k.expires_at > clock_timestamp())
             ORDER BY k.only_binding IS NOT NULL, k.seq DESC LIMIT $3",
            workspace_name,
            name,
            limit,
        );
        Ok(self.reads.acquire().await?.run(|db| query.fetch_all(db)).await?.into_iter().map(KeyId).collect())
    }
}
