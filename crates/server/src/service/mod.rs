//! Everything that a caller can do, as one function each. The API, the inbox and Slack all call these.
//!
//! A function that needs a right takes the matching type from [`access`], which cannot be made without that right. It
//! then limits what it reads or changes to the caller's workspace and filter. The store is private to this module, so
//! no front can go around those checks.

pub(crate) mod access;
mod accounts;
mod asks;
mod consume;

mod devices;
mod granting;
mod grants;
mod insights;
mod keys;
mod log;
mod metrics;
mod policy;
mod policy_history;
mod principals;
mod routing;
mod sessions;
mod status;
mod stream;
mod traced_ask;
mod wait;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use askd_core::api::{self, Problem};
use askd_core::model::{FullAsk, KeyPair, Limits};
use askd_core::public_url::PublicUrl;
use askd_core::rules::{CommandResult, Done};
use axum::http::StatusCode;
pub(crate) use insights::Insights;
use metrics_exporter_prometheus::PrometheusHandle;
pub(crate) use policy_history::PolicyUsage;
use routing::PolicyCache;
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};
pub(crate) use traced_ask::TracedAsk;

pub(crate) use crate::auth::Session;
use crate::auth::sso::SignOn;
use crate::auth::{Callers, Logins, Signer};
use crate::feed::{Feed, FeedSettings};
use crate::notify::Sender;
use crate::share::{CpuLimiter, Memory};
pub(crate) use crate::store::{
    AccountChange, AskCounts, AskQuery, GrantQuery, Page, PrincipalQuery, internal_error,
};
use crate::store::{Maintenance, Store};

pub(crate) type Result<T> = std::result::Result<T, Problem>;

pub(crate) struct Config {
    pub(crate) limits: Limits,
    pub(crate) public_url: PublicUrl,
    pub(crate) feed: FeedSettings,
    /// The `iss` of receipts.
    pub(crate) issuer: String,
    /// A signing key to use in place of the database's key.
    pub(crate) signing_key: Option<KeyPair>,
    pub(crate) sign_on: Option<SignOn>,
    pub(crate) ticket_seconds: u32,
    /// The public key with which browsers subscribe to Web Push.
    pub(crate) push_key: String,
}

pub(crate) struct Service {
    pub(crate) limits: Limits,
    pub(crate) public_url: PublicUrl,
    pub(crate) sign_on: Option<SignOn>,
    pub(crate) cpu: CpuLimiter,
    pub(crate) memory: Memory,
    /// This token is cancelled when the server begins to stop.
    pub(crate) shutdown: CancellationToken,
    store: Arc<Store>,
    feed: Arc<Feed>,
    callers: Callers,
    logins: Logins,
    signer: Signer,
    sender: Arc<Sender>,
    policies: PolicyCache,
    metrics: PrometheusHandle,
    push_key: String,
    ticket_seconds: u32,
}

impl Service {
    pub(crate) async fn open(
        store: Arc<Store>,
        sender: Arc<Sender>,
        config: Config,
        shutdown: CancellationToken,
    ) -> anyhow::Result<Arc<Self>> {
        let Config { limits, public_url, feed, issuer, signing_key, sign_on, ticket_seconds, push_key } =
            config;
        Ok(Arc::new(Self {
            feed: Arc::new(Feed::new(store.clone(), feed, public_url.clone())),
            callers: Callers::new(store.clone()),
            logins: Logins::open(store.clone(), sign_on.as_ref().map(|sign_on| sign_on.settings_digest))
                .await?,
            signer: Signer::open(store.clone(), issuer, signing_key).await?,
            policies: PolicyCache::default(),
            metrics: metrics::install()?,
            cpu: store.cpu.clone(),
            memory: Memory::new(limits.body_bytes),
            limits,
            public_url,
            sign_on,
            shutdown,
            store,
            sender,
            ticket_seconds,
            push_key,
        }))
    }

    /// Starts the tasks that run for as long as the server does. Dropping the set stops all of them but the writer, which
    /// has its own thread and stops when the guard is dropped.
    pub(crate) fn spawn_background(self: &Arc<Self>, maintenance: Maintenance) -> (JoinSet<()>, DropGuard) {
        let (mut tasks, stop_writer) = (JoinSet::new(), CancellationToken::new());
        let writer_guard = stop_writer.clone().drop_guard();
        let (writing, store) = (self.store.clone(), self.store.clone());
        let (feed, service) = (self.feed.clone(), self.clone());
        tasks.spawn_blocking(move || writing.run_writer(&stop_writer));
        tasks.spawn(async move { store.run().await });
        tasks.spawn(async move { feed.tail().await });
        // Indexing blocks its task while it reads text, so it shares that with nothing.
        let indexed = self.store.clone();
        tasks.spawn(async move { indexed.keep_indexing().await });
        tasks.spawn(async move {
            let trim_metrics = async {
                loop {
                    tokio::time::sleep(Duration::from_secs(2)).await;
                    service.metrics.run_upkeep();
                }
            };
            tokio::join!(
                service.store.run_maintenance(maintenance),
                service.callers.keep_checking(),
                service.logins.keep_checking(),
                service.signer.keep_reloading(),
                trim_metrics
            );
        });
        (tasks, writer_guard)
    }

    /// An ask as the API shows it.
    pub(crate) fn show(&self, full: &FullAsk) -> api::Ask {
        api::Ask::new(full, &self.public_url)
    }

    /// Returns what a command did and the asks that it names, or its refusal as a problem. A 409 problem includes its
    /// ask.
    fn accepted(&self, executed: CommandResult<FullAsk>) -> Result<(Done, Vec<FullAsk>)> {
        if let [only] = &executed.asks[..] {
            TracedAsk::note(only);
        }
        match executed.result.map_err(Problem::from) {
            Ok(done) => Ok((done, executed.asks)),
            Err(problem) => {
                let ask = executed.asks.last().filter(|_| problem.status == StatusCode::CONFLICT);
                Err(Problem { ask: ask.map(|full| Box::new(self.show(full))), ..problem })
            }
        }
    }

    /// Does the same as [`Self::accepted`], for a command about one ask.
    fn accepted_one(&self, executed: CommandResult<FullAsk>) -> Result<(Done, FullAsk)> {
        let (done, mut asks) = self.accepted(executed)?;
        Ok((done, asks.pop().ok_or_else(|| internal_error("a command gave no ask"))?))
    }

    /// Does the same as [`Self::accepted_one`], and returns the API's reply type.
    fn changed(&self, executed: CommandResult<FullAsk>) -> Result<api::AskChanged> {
        let (done, full) = self.accepted_one(executed)?;
        Ok(api::AskChanged { ask: self.show(&full), replayed: done.replayed })
    }
}
