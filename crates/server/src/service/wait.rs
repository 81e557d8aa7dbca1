//! Holding a request until its ask is no longer pending.

use std::time::Duration;

use askd_core::model::{AskId, FullAsk, Refusal};
use tokio::time::{Instant, sleep, sleep_until};

use super::{Result, Service, Session};
use crate::feed::Waiter;
use crate::share;

const PAUSE: Duration = Duration::from_millis(100);
const PAUSES: u32 = 50;

/// Begin the wait first and read the ask afterwards, so that no answer falls between the two. Then call
/// [`Wait::for_change`] for as long as [`Wait::continues_until`] gives a time.
pub(super) struct Wait<'a> {
    service: &'a Service,
    session: &'a Session,
    /// This is `None` once the wait is over.
    waiter: Option<Waiter>,
    deadline: Instant,
    /// How many more pauses [`Wait::back_off`] may take.
    pauses_left: u32,
}

impl<'a> Wait<'a> {
    pub(super) fn begin(service: &'a Service, session: &'a Session, id: AskId, time: Duration) -> Self {
        let waiter = (!time.is_zero()).then(|| service.feed.waiter(session.caller.workspace, id));
        Self { service, session, waiter, deadline: Instant::now() + time, pauses_left: 0 }
    }

    /// When the ask will expire, if it is pending and there is still time to wait for it.
    pub(super) fn continues_until(&self, ask: &FullAsk) -> Option<Instant> {
        self.waiter.as_ref().and(ask.pending_for()).map(|left| Instant::now() + left)
    }

    /// Pauses, and says whether to try again. One change can wake more waiters than the writer's queue holds, and
    /// they should not be turned away for that.
    pub(super) async fn back_off(&mut self) -> bool {
        let Some(left) = self.pauses_left.checked_sub(1) else { return false };
        self.pauses_left = left;
        self.session.ended.run_until_cancelled(sleep(PAUSE)).await.is_some()
    }

    /// Returns when the ask is worth another look: it may have changed, the time is up, the server is stopping,
    /// or `other` has ended.
    pub(super) async fn for_change(
        &mut self,
        expires: Instant,
        other: impl Future<Output = ()>,
    ) -> Result<()> {
        let Some(waiter) = &mut self.waiter else { return Ok(()) };
        self.pauses_left = PAUSES;
        share::release();
        tokio::select! {
            biased;
            () = self.session.ended.cancelled() => return Err(Refusal::NoAccess.into()),
            () = self.session.until_outdated() => {}
            () = self.service.shutdown.cancelled() => {}
            () = sleep_until(self.deadline) => {}
            () = waiter.woken() => return Ok(()),
            () = sleep_until(expires) => return Ok(()),
            () = other => return Ok(()),
        }
        self.waiter = None;
        Ok(())
    }
}
