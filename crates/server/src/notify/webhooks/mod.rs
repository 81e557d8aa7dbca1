//! Webhooks: the log's events, posted and signed as Standard Webhooks describes.

mod message;

use std::sync::Arc;

use askd_core::model::webhook::SINK;
use askd_core::model::{Endpoint, Event};
use askd_core::public_url::PublicUrl;
use message::Message;
pub(crate) use message::show_secret;
use reqwest::StatusCode;

use crate::notify::{Failure, Sender, Sink};
use crate::store::{self, Claim, Store};

pub(crate) struct Webhooks {
    pub(crate) store: Arc<Store>,
    pub(crate) sender: Arc<Sender>,
    pub(crate) public_url: PublicUrl,
}

pub(crate) struct Target {
    endpoint: Endpoint,
    claim: Claim,
}

impl Sink for Webhooks {
    type Target = Target;

    fn name(&self) -> &str {
        SINK
    }

    fn kind(&self) -> &'static str {
        SINK
    }

    async fn open(&self, claim: &Claim) -> store::Result<Option<Target>> {
        let endpoint = self.store.endpoint(claim.id).await?;
        Ok(endpoint.map(|endpoint| Target { endpoint, claim: claim.clone() }))
    }

    fn wants(&self, target: &Target, event: &Event) -> bool {
        target.endpoint.types.as_ref().is_none_or(|types| types.contains(&event.kind))
    }

    async fn deliver(&self, target: &Target, event: &Event) -> Result<(), Failure> {
        let Target { endpoint, claim } = target;
        let message = Message::of(&claim.workspace_name, event, &self.public_url);
        let (status, retry_after) =
            self.sender.post(&endpoint.url, message.headers(endpoint), message.body).await?;
        if status.is_success() {
            return Ok(());
        }
        if status == StatusCode::GONE && self.store.disable_webhook(claim, event.position.seq).await? {
            tracing::warn!(id = %claim.id, "a webhook's endpoint answered 410, so it is disabled until it is replayed");
        }
        Err(Failure::answered(status, retry_after))
    }
}
