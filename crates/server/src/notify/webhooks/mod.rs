//! Webhooks: the log's events, posted and signed as Standard Webhooks describes.

mod address;
mod message;
mod resolver;
mod sender;

use std::sync::Arc;

pub(crate) use address::AddressRule;
use askd_core::model::webhook::SINK;
use askd_core::model::{Endpoint, Event};
use askd_core::public_url::PublicUrl;
use message::Message;
pub(crate) use message::show_secret;
use reqwest::{StatusCode, Url};
use resolver::Resolver;
use sender::Sender;

use crate::notify::{Failure, Sink};
use crate::store::{self, Claim, Store};

pub(crate) struct Webhooks {
    store: Arc<Store>,
    resolver: Resolver,
    sender: Sender,
    public_url: PublicUrl,
}

pub(crate) struct Target {
    endpoint: Endpoint,
    claim: Claim,
}

impl Webhooks {
    pub(crate) fn new(store: Arc<Store>, rule: AddressRule, public_url: PublicUrl) -> Self {
        let resolver = Resolver::new(rule);
        Self { store, sender: Sender::new(resolver.clone()), resolver, public_url }
    }

    /// Checks that `url` currently resolves to an allowed address, and otherwise says why not. It makes no connection.
    pub(crate) async fn check(&self, url: &Url) -> Result<(), String> {
        self.resolver.check(url).await.map_err(|refused| refused.to_string())
    }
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
        let (status, retry_after) =
            self.sender.send(endpoint, Message::of(&claim.workspace_name, event, &self.public_url)).await?;
        if status.is_success() {
            return Ok(());
        }
        if status == StatusCode::GONE && self.store.disable_webhook(claim, event.position.seq).await? {
            tracing::warn!(id = %claim.id, "a webhook's endpoint answered 410, so it is disabled until it is replayed");
        }
        let note = if status.is_redirection() { ", and redirects are not followed" } else { "" };
        Err(Failure { error: format!("the endpoint answered {}{note}", status.as_u16()), retry_after })
    }
}
