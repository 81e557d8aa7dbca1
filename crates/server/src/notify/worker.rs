//! A worker delivers the events of one claimed cursor, until it catches up, fails or has used its time slice.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use askd_core::model::Position;
use futures_util::FutureExt as _;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{Failure, LEASE, Sink, backoff};
use crate::auth::random_bytes;
use crate::store::{self, Claim, Progress, Store};

const PAGE_EVENTS: usize = 200;
/// After this long a worker starts no new delivery, so that cursors that are waiting for a worker get one.
const TIME_SLICE: Duration = Duration::from_secs(10);
/// The time limit for delivering one event, in case a sink has no limit of its own.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(60);
/// A worker stops this long before its lease ends.
const LEASE_MARGIN: Duration = Duration::from_millis(500);
const PAUSE_AFTER_DATABASE_FAILURE: Duration = Duration::from_secs(1);

/// The state that all of a sink's workers on one replica share.
pub(super) struct Shared<S> {
    pub(super) store: Arc<Store>,
    pub(super) sink: S,
    /// Workers read the database one at a time, which leaves background connections for the tailer and the key check.
    pub(super) reading: Semaphore,
    pub(super) worker_ended: Notify,
}

pub(super) struct Worker {
    pub(super) claim: Claim,
    state: Mutex<State>,
}

struct State {
    reached: Option<Position>,
    failures: u32,
    /// The error that ended the worker, and the pause before the next attempt.
    failed: Option<(String, Duration)>,
    /// The pause that the sink asked for after a success.
    rest: Duration,
    leased_until: Instant,
    stop_at: Instant,
    ended: bool,
}

impl Worker {
    /// Creates a worker. `requested_at` must be from before the database gave the lease, so that this replica never
    /// overestimates how long it lasts.
    pub(super) fn new(claim: Claim, requested_at: Instant) -> Self {
        let state = State {
            reached: None,
            failures: claim.failures,
            failed: None,
            rest: Duration::ZERO,
            leased_until: requested_at + LEASE - LEASE_MARGIN,
            stop_at: requested_at + TIME_SLICE,
            ended: false,
        };
        Self { claim, state: Mutex::new(state) }
    }

    pub(super) fn renewed(&self, requested_at: Instant) {
        self.state.lock().leased_until = requested_at + LEASE - LEASE_MARGIN;
    }

    /// Makes the worker stop after the delivery that is in progress.
    pub(super) fn stop_after_current(&self) {
        self.state.lock().stop_at = Instant::now();
    }

    pub(super) fn has_ended(&self) -> bool {
        self.state.lock().ended
    }

    /// Returns the progress to save. Saving it releases the cursor if the worker has ended or is `abandoned`.
    pub(super) fn progress(&self, abandoned: bool) -> Progress<'_> {
        let state = self.state.lock();
        let release = state.ended || abandoned;
        let (error, pause) = state.failed.clone().unzip();
        Progress {
            claim: &self.claim,
            reached: state.reached,
            failures: state.failures,
            error,
            release,
            locked_for: if release { pause.unwrap_or(state.rest) } else { LEASE },
        }
    }

    pub(super) async fn run<S: Sink>(self: Arc<Self>, shared: Arc<Shared<S>>) {
        let failure = tokio::select! {
            biased;
            () = self.lease_runs_out() => None,
            worked = AssertUnwindSafe(self.work(&shared)).catch_unwind() => match worked {
                Ok(Ok(failure)) => failure,
                Ok(Err(error)) => {
                    tracing::warn!(%error, "reading the log for delivery failed; trying again");
                    sleep(PAUSE_AFTER_DATABASE_FAILURE).await;
                    None
                }
                Err(_) => Some(Failure::new("askd failed; its log has the cause")),
            },
        };
        self.end(shared.sink.kind(), failure);
        shared.worker_ended.notify_one();
    }

    async fn lease_runs_out(&self) {
        let until = || self.state.lock().leased_until;
        while Instant::now() < until() {
            sleep_until(until()).await;
        }
    }

    fn may_start(&self) -> bool {
        let state = self.state.lock();
        Instant::now() < state.stop_at.min(state.leased_until)
    }

    async fn work<S: Sink>(&self, shared: &Shared<S>) -> store::Result<Option<Failure>> {
        let Shared { store, sink, reading, .. } = shared;
        let opened = {
            let _permit = reading.acquire().await;
            sink.open(&self.claim).await?
        };
        let Some(mut target) = opened else { return Ok(None) };
        let covered = sink.covers(&target);
        let page_events = if covered.is_some() { 1 } else { PAGE_EVENTS };
        loop {
            // Each later page starts with the last event of the previous page, to detect a failover that has replaced
            // that event.
            let reached = self.state.lock().reached;
            let after = reached.map_or(self.claim.seq, |reached| reached.seq - 1);
            let page = {
                let _permit = reading.acquire().await;
                store.events_to_deliver(self.claim.workspace, after, page_events).await?
            };
            let mut events = page.items.iter();
            if reached.is_some() && events.next().map(|event| event.position) != reached {
                return Ok(None);
            }
            sink.prefetch(&mut target, events.as_slice()).await?;
            for event in events {
                if !self.may_start() {
                    return Ok(None);
                }
                if sink.wants(&target, event) {
                    let sent = timeout(DELIVERY_TIMEOUT, sink.deliver(&target, event)).await;
                    let sent = sent.unwrap_or_else(|_| Err(Failure::new("the delivery took too long")));
                    let result = if sent.is_ok() { "delivered" } else { "failed" };
                    metrics::counter!("askd_deliveries_total", "sink" => sink.kind(), "result" => result)
                        .increment(1);
                    if let Err(failure) = sent {
                        return Ok(Some(failure));
                    }
                }
                if let Some((position, rest)) = covered {
                    self.advance(sink.kind(), position);
                    self.state.lock().rest = rest;
                    return Ok(None);
                }
                self.advance(sink.kind(), event.position);
            }
            if page.next.is_none() {
                return Ok(None);
            }
        }
    }

    fn advance(&self, sink: &str, position: Position) {
        let mut state = self.state.lock();
        state.reached = Some(position);
        if std::mem::take(&mut state.failures) > 0 {
            tracing::info!(sink, id = %self.claim.id, "deliveries work again");
        }
    }

    fn end(&self, sink: &str, failure: Option<Failure>) {
        let mut state = self.state.lock();
        state.ended = true;
        let Some(failure) = failure else { return };
        let error = failure.summary();
        if state.failures == 0 {
            tracing::warn!(sink, id = %self.claim.id, error, "a delivery failed");
        }
        state.failures += 1;
        state.failed = Some((error, backoff::pause(state.failures, failure.retry_after, random_bytes()[0])));
    }
}
