//! Tells each person of the pending asks that they may answer, at each of their subscriptions.
//!
//! One message sums up everything since the last one. It is made from the asks that are pending now, so an ask that a
//! rule, a grant or someone else has answered is in no message.

use std::sync::Arc;
use std::time::Duration;

use askd_core::model::{AskId, Channel, Digest, Event, Position, State, StringEnum as _};
use askd_core::present::{Masked, Notification};
use askd_core::public_url::PublicUrl;
use tokio::task::spawn_blocking;

use super::{Failure, Sink};
use crate::store::{self, Claim, Store, Subscription};

/// A subscription gets this many messages in quick succession, and then one in each [`STEADY_INTERVAL`].
const BURST: u32 = 3;
const STEADY_INTERVAL: Duration = Duration::from_secs(30);
const REST_AFTER_MESSAGE: Duration = Duration::from_secs(2);
/// Without this, a busy log would have each subscription looked at many times a second.
const REST_AFTER_NOTHING: Duration = Duration::from_millis(500);

/// A way to send a notification.
pub(crate) trait Transport: Send + Sync + 'static {
    const CHANNEL: Channel;

    fn send(
        &self,
        to: &Subscription,
        notification: &Notification,
    ) -> impl Future<Output = Result<(), Failure>> + Send;
}

pub(crate) struct People<T> {
    store: Arc<Store>,
    transport: T,
    public_url: PublicUrl,
    /// The digest of the single sign-on settings, if there are any.
    settings_digest: Option<Digest>,
}

/// What one subscription has not been told yet.
pub(crate) struct News {
    subscription: Subscription,
    head: Position,
    notification: Option<Notification>,
}

impl<T: Transport> People<T> {
    pub(crate) fn new(
        store: &Arc<Store>,
        transport: T,
        public_url: &PublicUrl,
        settings_digest: Option<Digest>,
    ) -> Self {
        Self { store: store.clone(), transport, public_url: public_url.clone(), settings_digest }
    }

    /// The asks up to `head` that wait for the subscription's person.
    async fn asks_for(
        &self,
        claim: &Claim,
        subscription: &Subscription,
        head: Position,
    ) -> store::Result<Vec<AskId>> {
        let mut callers = self
            .store
            .callers_of(&claim.workspace_name, &subscription.principal, self.settings_digest)
            .await?;
        // A device is told no more than the key or the sign-in that added it can see.
        callers.retain(|caller| {
            !subscription.is_muted && (T::CHANNEL == Channel::Email || caller.key == subscription.key)
        });
        let (mut found, mut next) = (Vec::new(), Some(claim.seq));
        while let Some(after) = next.filter(|_| !callers.is_empty()) {
            let page = self.store.announced_asks(claim.workspace, after, head.seq).await?;
            let theirs = page.items.iter().filter(|ask| callers.iter().any(|caller| ask.awaits(caller)));
            found.extend(theirs.map(|ask| ask.id));
            next = page.next;
        }
        Ok(found)
    }
}

impl<T: Transport> Sink for People<T> {
    type Target = News;

    fn name(&self) -> &str {
        self.kind()
    }

    fn kind(&self) -> &'static str {
        T::CHANNEL.as_str()
    }

    async fn open(&self, claim: &Claim) -> store::Result<Option<News>> {
        // The head comes first, so the settings are at least as new as every ask up to it.
        let (head, _) = self.store.head(claim.workspace).await?;
        let Some(subscription) = self.store.subscription(claim.id).await? else { return Ok(None) };
        let ids = self.asks_for(claim, &subscription, head).await?;
        let (mut first, mut total) = (Vec::new(), ids.len());
        for id in ids {
            if first.len() == Notification::MAX_ITEMS {
                break;
            }
            let full = self.store.tailing().asks(&[(claim.workspace, id)]).await?.pop();
            let masked = spawn_blocking(move || full.map(|(_, full)| Masked::of(&full))).await;
            match masked.ok().flatten().filter(|masked| masked.ask.state == State::Pending) {
                Some(masked) => first.push(masked),
                None => total -= 1,
            }
        }
        let notification = (total > 0).then(|| Notification::new(&first, total, &self.public_url));
        Ok(Some(News { subscription, head, notification }))
    }

    fn wants(&self, news: &News, _: &Event) -> bool {
        news.notification.is_some()
    }

    async fn deliver(&self, news: &News, _: &Event) -> Result<(), Failure> {
        let Some(notification) = &news.notification else { return Ok(()) };
        self.transport.send(&news.subscription, notification).await?;
        // The message has gone, and a failure here must not send it again.
        let _ = self.store.record_message(news.subscription.id, STEADY_INTERVAL).await;
        Ok(())
    }

    fn covers(&self, news: &News) -> Option<(Position, Duration)> {
        let paced = (news.subscription.lead + STEADY_INTERVAL).saturating_sub((BURST - 1) * STEADY_INTERVAL);
        let rest = if news.notification.is_some() {
            paced.clamp(REST_AFTER_MESSAGE, STEADY_INTERVAL)
        } else {
            REST_AFTER_NOTHING
        };
        Some((news.head, rest))
    }
}
