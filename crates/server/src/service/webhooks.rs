//! Adding, reading, replaying, rotating and removing webhooks.

use askd_core::api::{NewWebhook, WebhookChanged, WebhookCreated, WebhookReplay};
use askd_core::model::fields::Invalid;
use askd_core::model::{Endpoint, EventType, StringEnum as _, Webhook, WebhookRefusal};
use uuid::Uuid;

use super::access::Admin;
use super::{Page, Result, Service};
use crate::auth::random_bytes;
use crate::notify::webhooks::show_secret;

impl Service {
    pub(crate) async fn create_webhook(&self, admin: &Admin, new: NewWebhook) -> Result<WebhookCreated> {
        let NewWebhook { url, types, id } = new;
        self.sender.check(&url).await.map_err(|why| Invalid::at("/url", format!("cannot be used: {why}")))?;
        let once_each = |types: Vec<EventType>| {
            EventType::ALL
                .iter()
                .filter(|kind| types.contains(kind))
                .map(|kind| kind.as_str().to_owned())
                .collect()
        };
        let (types, secret) = (types.map(once_each), random_bytes());
        let endpoint = Endpoint { url: url.to_string(), types, secret, old_secrets: Vec::new() };
        let origin = url.origin().ascii_serialization();
        let id = id.unwrap_or_else(Uuid::now_v7);
        let (webhook, replayed) = self.store.create_webhook(&admin.caller, id, &endpoint, &origin).await??;
        Ok(WebhookCreated { webhook: webhook.into(), secret: (!replayed).then(|| show_secret(&secret)) })
    }

    pub(crate) async fn webhook(&self, admin: &Admin, id: Uuid) -> Result<Webhook> {
        Ok(self.store.webhook(admin.caller.workspace, id).await?.ok_or(WebhookRefusal::NotFound)?)
    }

    pub(crate) async fn list_webhooks(
        &self,
        admin: &Admin,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Page<Webhook>> {
        Ok(self.store.list_webhooks(admin.caller.workspace, after.unwrap_or(0), limit).await?)
    }

    pub(crate) async fn replay_webhook(
        &self,
        admin: &Admin,
        id: Uuid,
        replay: WebhookReplay,
    ) -> Result<WebhookChanged> {
        Ok(WebhookChanged {
            webhook: self.store.replay_webhook(&admin.caller, id, replay.after).await??.into(),
        })
    }

    pub(crate) async fn rotate_webhook(&self, admin: &Admin, id: Uuid) -> Result<WebhookCreated> {
        let secret = random_bytes();
        let webhook = self.store.rotate_webhook(&admin.caller, id, &secret).await??;
        Ok(WebhookCreated { webhook: webhook.into(), secret: Some(show_secret(&secret)) })
    }

    pub(crate) async fn remove_webhook(&self, admin: &Admin, id: Uuid) -> Result<WebhookChanged> {
        Ok(WebhookChanged { webhook: self.store.remove_webhook(&admin.caller, id).await??.into() })
    }
}
