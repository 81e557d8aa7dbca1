//! Delivers the log's events to outside services: at least once, in order, and from one replica at a time.
//!
//! Each endpoint has a cursor in the database. A replica claims the cursors that are behind, runs a [`worker::Worker`]
//! for each on its own task, and releases a cursor when it has caught up or failed. So an endpoint that has nothing to
//! receive, or is waiting to be retried, has no task and no lease.

mod address;
mod backoff;
mod dispatcher;
pub(crate) mod email;
pub(crate) mod people;
pub(crate) mod push;
mod resolver;
mod sender;
pub(crate) mod webhooks;
mod worker;

use std::time::Duration;

pub(crate) use address::AddressRule;
use askd_core::model::{Event, Position};
pub(crate) use dispatcher::run;
use reqwest::StatusCode;
pub(crate) use sender::Sender;

use crate::store::{self, Claim, StoreError};

/// The length of a lease on a cursor. If a replica dies, the others can claim its cursors after this time.
const LEASE: Duration = Duration::from_secs(6);
const MAX_ERROR_CHARS: usize = 300;

/// A channel that events are delivered to, such as webhooks or Slack.
pub(crate) trait Sink: Send + Sync + 'static {
    /// What the sink needs to know about one endpoint.
    type Target: Send + Sync;

    /// The name under which its cursors are kept.
    fn name(&self) -> &str;

    /// The sink's name in metrics and log lines.
    fn kind(&self) -> &'static str;

    /// Loads the endpoint when a worker starts. Returns `None` if the endpoint no longer exists.
    fn open(&self, claim: &Claim) -> impl Future<Output = store::Result<Option<Self::Target>>> + Send;

    /// Runs before each page of the log, so that one query can load what [`Self::wants`] needs for the whole page.
    fn prefetch(
        &self,
        _target: &mut Self::Target,
        _page: &[Event],
    ) -> impl Future<Output = store::Result<()>> + Send {
        std::future::ready(Ok(()))
    }

    fn wants(&self, target: &Self::Target, event: &Event) -> bool;

    /// Delivers one event. After a failure it is called again with the same event, so none is skipped. The future is
    /// dropped if the lease expires.
    fn deliver(
        &self,
        target: &Self::Target,
        event: &Event,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// For a sink that sums up all of the log in one delivery: the position that the delivery covers, and how long the
    /// endpoint then rests. Such a sink is offered only the first event.
    fn covers(&self, _target: &Self::Target) -> Option<(Position, Duration)> {
        None
    }
}

pub(crate) struct Failure {
    /// A description of the failure, which is stored, logged and shown to admins.
    pub(crate) error: String,
    /// How long the endpoint asked askd to wait before retrying.
    pub(crate) retry_after: Option<Duration>,
}

impl Failure {
    pub(crate) fn new(error: impl Into<String>) -> Self {
        Self { error: error.into(), retry_after: None }
    }

    fn answered(status: StatusCode, retry_after: Option<Duration>) -> Self {
        let note = if status.is_redirection() { ", and redirects are not followed" } else { "" };
        Self { error: format!("the endpoint answered {}{note}", status.as_u16()), retry_after }
    }

    /// Returns the error as one short line, whatever text the endpoint put into it.
    fn summary(&self) -> String {
        self.error.chars().filter(|c| !c.is_control()).take(MAX_ERROR_CHARS).collect()
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::new(format!("askd's database failed: {error}"))
    }
}
