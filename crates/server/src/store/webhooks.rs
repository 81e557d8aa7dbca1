//! Webhooks. Each has a cursor with the same id.

use askd_core::json::Json;
use askd_core::model::webhook::{MAX_OLD_SECRETS, MAX_PER_WORKSPACE, OLD_SECRETS_SECONDS, SINK};
use askd_core::model::{Caller, Endpoint, EventType, NewEvent, Webhook, WebhookRefusal, WorkspaceId};
use uuid::Uuid;

use super::change::Change;
use super::columns::{instant, read_count};
use super::pool::DbConn;
use super::{Claim, Page, Result, Store, StoreError, cursors};

type Changed = Result<std::result::Result<Webhook, WebhookRefusal>>;

async fn load(
    db: &mut DbConn,
    workspace: WorkspaceId,
    id: Option<Uuid>,
    after: i64,
    limit: usize,
) -> Result<Vec<Webhook>> {
    let query = sqlx::query_file!("src/store/sql/load_webhooks.sql", workspace.0, id, after, limit as i64);
    let mut webhooks = Vec::new();
    for row in db.run(|db| query.fetch_all(db)).await? {
        webhooks.push(Webhook {
            id: row.id,
            seq: row.seq,
            url: row.url,
            types: row.types,
            created_by: row.created_by,
            created_at: row.created_at.into(),
            position: row.position,
            backlog: row.head - row.position,
            failures: read_count(row.failures)?,
            last_error: row.last_error,
            last_error_at: row.failed_at.map(Into::into),
            next_attempt_at: row.next_attempt_at.map(Into::into),
            disabled_at: row.disabled_at.map(Into::into),
            old_secrets_expire_at: row.old_secrets_expire_at.map(Into::into),
        });
    }
    Ok(webhooks)
}

async fn load_one(db: &mut DbConn, workspace: WorkspaceId, id: Uuid) -> Result<Option<Webhook>> {
    Ok(load(db, workspace, Some(id), 0, 1).await?.pop())
}

async fn load_endpoint(db: &mut DbConn, id: Uuid) -> Result<Option<Endpoint>> {
    let query = sqlx::query!(
        "SELECT url, types, secret, CASE WHEN old_secrets_expire_at > now() THEN old_secrets END AS old_secrets
         FROM webhooks WHERE id = $1",
        id
    );
    let Some(row) = db.run(|db| query.fetch_optional(db)).await? else { return Ok(None) };
    let secret = row.secret.try_into().map_err(|_| StoreError::corrupt("webhook secret"))?;
    Ok(Some(Endpoint {
        url: row.url,
        types: row.types,
        secret,
        old_secrets: row.old_secrets.unwrap_or_default(),
    }))
}

fn log_webhook_event<'a>(
    change: &mut Change<'_>,
    kind: EventType,
    by: Option<&'a Caller>,
    id: Uuid,
    more: Vec<(&'a str, Json<'a>)>,
) {
    let data = Json::object([("webhook_id", Json::string(id.to_string()))].into_iter().chain(more));
    change.log.append(NewEvent {
        kind,
        actor: by.map(|by| by.name.as_str()),
        ask_id: None,
        digest: None,
        data,
    });
}

/// Commits, and returns the webhook's new state.
async fn finish(mut change: Change<'_>, id: Uuid) -> Changed {
    let webhook = load_one(&mut change.db, change.workspace, id).await?;
    let mut webhook = webhook.ok_or_else(|| StoreError::corrupt("webhook"))?;
    webhook.backlog = change.log.head.seq - webhook.position;
    change.commit().await?;
    Ok(Ok(webhook))
}

impl Store {
    pub(crate) async fn webhook(&self, workspace: WorkspaceId, id: Uuid) -> Result<Option<Webhook>> {
        load_one(&mut self.reads.acquire().await?, workspace, id).await
    }

    pub(crate) async fn list_webhooks(
        &self,
        workspace: WorkspaceId,
        after: i64,
        limit: usize,
    ) -> Result<Page<Webhook>> {
        let rows = load(&mut self.reads.acquire().await?, workspace, None, after, limit + 1).await?;
        Ok(Page::of(rows, limit, |webhook| webhook.seq))
    }

    /// Loads what is needed to send to a webhook.
    pub(crate) async fn endpoint(&self, id: Uuid) -> Result<Option<Endpoint>> {
        load_endpoint(&mut self.background.acquire().await?, id).await
    }

    /// Creates a webhook, whose deliveries start after its own `webhook.created` event. That event names only the URL's
    /// `origin`, since a path or query can be a secret.
    ///
    /// The result also says whether an earlier request like this one had made it.
    pub(crate) async fn create_webhook(
        &self,
        by: &Caller,
        id: Uuid,
        endpoint: &Endpoint,
        origin: &str,
    ) -> Result<std::result::Result<(Webhook, bool), WebhookRefusal>> {
        let mut change = Change::begin_as(self, by, &by.workspace_name).await?;
        let mut all = load(&mut change.db, by.workspace, None, 0, MAX_PER_WORKSPACE).await?;
        if let Some(index) =
            all.iter().position(|it| (it.id, &it.url, &it.types) == (id, &endpoint.url, &endpoint.types))
        {
            return Ok(Ok((all.swap_remove(index), true)));
        }
        let seq = change.log.next_seq();
        if !cursors::insert(&mut change.db, id, SINK, by.workspace, seq).await? {
            return Ok(Err(WebhookRefusal::IdConflict));
        }
        if all.len() == MAX_PER_WORKSPACE {
            return Ok(Err(WebhookRefusal::TooMany));
        }
        let query = sqlx::query!(
            "INSERT INTO webhooks (workspace, seq, id, url, types, secret, created_by, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            by.workspace.0,
            seq,
            id,
            endpoint.url,
            endpoint.types.as_deref(),
            &endpoint.secret,
            by.name,
            instant(change.log.now),
        );
        change.db.run(|db| query.execute(db)).await?;
        let types = endpoint.types.as_deref().map_or(Json::Null, Json::strings);
        log_webhook_event(
            &mut change,
            EventType::WebhookCreated,
            Some(by),
            id,
            vec![("origin", Json::string(origin)), ("types", types)],
        );
        change.has_new_cursor = true;
        Ok(finish(change, id).await?.map(|webhook| (webhook, false)))
    }

    /// Makes the webhook continue from the event after `after`, and enables it if it was disabled.
    pub(crate) async fn replay_webhook(&self, by: &Caller, id: Uuid, after: i64) -> Changed {
        let mut change = Change::begin_as(self, by, &by.workspace_name).await?;
        let Some(was) = load_one(&mut change.db, by.workspace, id).await? else {
            return Ok(Err(WebhookRefusal::NotFound));
        };
        if after > change.log.head.seq {
            return Ok(Err(WebhookRefusal::LogEnds(change.log.head.seq)));
        }
        cursors::replay(&mut change.db, id, after).await?;
        let places = vec![("position", Json::integer(was.position)), ("after", Json::integer(after))];
        log_webhook_event(&mut change, EventType::WebhookReplayed, Some(by), id, places);
        finish(change, id).await
    }

    /// Makes `secret` the webhook's secret. The secrets that signed until now go on signing for a day.
    pub(crate) async fn rotate_webhook(&self, by: &Caller, id: Uuid, secret: &[u8; 32]) -> Changed {
        let mut change = Change::begin_as(self, by, &by.workspace_name).await?;
        let is_own = load_one(&mut change.db, by.workspace, id).await?.is_some();
        let Some(was) = load_endpoint(&mut change.db, id).await?.filter(|_| is_own) else {
            return Ok(Err(WebhookRefusal::NotFound));
        };
        if was.old_secrets.len() >= MAX_OLD_SECRETS {
            return Ok(Err(WebhookRefusal::TooManyOldSecrets));
        }
        let old_secrets = [vec![was.secret.to_vec()], was.old_secrets].concat();
        let expire_at = change.log.now.plus_seconds(OLD_SECRETS_SECONDS);
        let query = sqlx::query!(
            "UPDATE webhooks SET secret = $2, old_secrets = $3, old_secrets_expire_at = $4 WHERE id = $1",
            id,
            secret,
            &old_secrets,
            instant(expire_at),
        );
        change.db.run(|db| query.execute(db)).await?;
        let expiry = vec![("old_secrets_expire_at", Json::string(expire_at.to_string()))];
        log_webhook_event(&mut change, EventType::WebhookRotated, Some(by), id, expiry);
        finish(change, id).await
    }

    /// Disables a webhook whose endpoint has permanently refused the event `seq`. Its position is kept. Returns false,
    /// and does nothing, if the webhook has been replayed meanwhile.
    pub(crate) async fn disable_webhook(&self, claim: &Claim, seq: i64) -> Result<bool> {
        let mut change = Change::begin(self, &claim.workspace_name).await?;
        if !cursors::disable(&mut change.db, claim).await? {
            return Ok(false);
        }
        log_webhook_event(
            &mut change,
            EventType::WebhookDisabled,
            None,
            claim.id,
            vec![("position", Json::integer(seq - 1))],
        );
        change.commit().await.map(|()| true)
    }

    /// Deletes a webhook, including its URL and secret, and returns it as it was.
    pub(crate) async fn remove_webhook(&self, by: &Caller, id: Uuid) -> Changed {
        let mut change = Change::begin_as(self, by, &by.workspace_name).await?;
        let Some(was) = load_one(&mut change.db, by.workspace, id).await? else {
            return Ok(Err(WebhookRefusal::NotFound));
        };
        cursors::remove(&mut change.db, id).await?;
        log_webhook_event(
            &mut change,
            EventType::WebhookRemoved,
            Some(by),
            id,
            vec![("position", Json::integer(was.position))],
        );
        change.commit().await?;
        Ok(Ok(was))
    }
}
