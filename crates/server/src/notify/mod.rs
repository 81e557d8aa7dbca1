//! Delivering the log to something outside: at least once, in order, and from one replica at a time.
//!
//! Each endpoint has a cursor in the database. A replica claims the cursors that are behind, gives each a
//! [`turn::Turn`] on a task of its own, and releases it when it has caught up or failed. So an endpoint with nothing to
//! receive, or in its backoff, has no task and no lease.

mod backoff;
mod dispatcher;
mod turn;
pub(crate) mod webhooks;

use std::time::Duration;

use askd_core::model::event::Event;
pub(crate) use dispatcher::run;

use crate::store::{self, Claim, StoreError};

/// How long a replica that has died keeps its cursors from the others.
const LEASE: Duration = Duration::from_secs(6);
const MAX_ERROR_CHARS: usize = 300;

/// One way of delivering events.
pub(crate) trait Sink: Send + Sync + 'static {
    /// What it needs to know of one endpoint.
    type Target: Send + Sync;

    /// The name under which its cursors are kept.
    fn name(&self) -> &str;

    /// What metrics and the log call it.
    fn kind(&self) -> &'static str;

    /// Begins a turn. `None` if the endpoint is gone.
    fn open(&self, claim: &Claim) -> impl Future<Output = store::Result<Option<Self::Target>>> + Send;

    /// Comes before each page of the log, so that one query can settle [`Self::wants`] for all of it.
    fn preview(
        &self,
        _target: &mut Self::Target,
        _page: &[Event],
    ) -> impl Future<Output = store::Result<()>> + Send {
        std::future::ready(Ok(()))
    }

    fn wants(&self, target: &Self::Target, event: &Event) -> bool;

    /// After a failure the same event comes again, and none is skipped. It is dropped if the lease runs out.
    fn deliver(
        &self,
        target: &Self::Target,
        event: &Event,
    ) -> impl Future<Output = Result<(), Failure>> + Send;
}

pub(crate) struct Failure {
    /// It is stored, logged and shown to admins.
    pub(crate) error: String,
    /// How long the endpoint asked to be left alone.
    pub(crate) retry_after: Option<Duration>,
}

impl Failure {
    pub(crate) fn new(error: impl Into<String>) -> Self {
        Self { error: error.into(), retry_after: None }
    }

    /// One short line, whatever the endpoint put into it.
    fn summary(&self) -> String {
        self.error.chars().filter(|c| !c.is_control()).take(MAX_ERROR_CHARS).collect()
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::new(format!("askd's database failed: {error}"))
    }
}
