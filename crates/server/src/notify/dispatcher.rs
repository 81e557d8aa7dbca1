//! Each sink has one dispatcher task on each replica. It claims cursors, renews their leases and releases them. Each of
//! those takes one statement for all cursors, however many endpoints there are.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, Semaphore};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::worker::{Shared, Worker};
use super::{LEASE, Sink};
use crate::periodic::{Again, FailureLog};
use crate::store::{ClaimLimits, CursorStats, Result, Store};

const MAX_WORKERS: usize = 512;
/// How many of the workers may serve endpoints that failed last time. The rest stay free for endpoints that work.
const MAX_FAILING_WORKERS: usize = 128;
/// How often progress is saved and leases are renewed. A crash can lose about this much progress.
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// The shortest pause between rounds. On a busy log, each round then finds several events.
const MIN_PAUSE: Duration = Duration::from_millis(20);
/// The longest pause while an endpoint is being served or retried. No hint arrives when a retry is due.
const MAX_BUSY_PAUSE: Duration = Duration::from_millis(250);
/// The longest pause at other times. No hint arrives when another replica's lease ends either.
const MAX_IDLE_PAUSE: Duration = Duration::from_secs(1);
/// The pause while the sink has no cursors, in case another replica creates the first one.
const PAUSE_WITHOUT_CURSORS: Duration = Duration::from_secs(5);
/// At shutdown, the deliveries in progress get this long to finish, and releasing their cursors gets as long again.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

struct Dispatcher<S> {
    shared: Arc<Shared<S>>,
    workers: HashMap<Uuid, (Arc<Worker>, AbortOnDropHandle<()>)>,
    saved_at: Instant,
}

/// Delivers events until `shutdown` is cancelled, and then releases its cursors for the other replicas.
pub(crate) async fn run<S: Sink>(store: &Arc<Store>, sink: S, shutdown: &CancellationToken) {
    let shared = Arc::new(Shared {
        store: store.clone(),
        sink,
        reading: Semaphore::new(1),
        worker_ended: Notify::new(),
    });
    let mut dispatcher = Dispatcher { shared, workers: HashMap::new(), saved_at: Instant::now() };
    shutdown.run_until_cancelled(dispatcher.dispatch()).await;
    dispatcher.stop().await;
}

impl<S: Sink> Dispatcher<S> {
    async fn dispatch(&mut self) {
        let mut failure_log = FailureLog::new("looking for events to deliver");
        let mut backoff = self.shared.store.backoff(MAX_BUSY_PAUSE, MAX_IDLE_PAUSE);
        let mut new_cursors = self.shared.store.new_cursors();
        let mut has_cursors = false;
        loop {
            let began = Instant::now();
            let stats = failure_log.record(self.round().await);
            has_cursors = stats.as_ref().map_or(has_cursors, |stats| stats.all > 0);
            let is_idle = self.workers.is_empty() && stats.is_some_and(|stats| stats.failing == 0);
            if !has_cursors && self.workers.is_empty() {
                has_cursors = timeout(PAUSE_WITHOUT_CURSORS, new_cursors.changed()).await.is_ok();
                continue;
            }
            // Slow rounds run less often, so that they never monopolise a connection.
            sleep(began.elapsed().clamp(MIN_PAUSE, MAX_BUSY_PAUSE)).await;
            tokio::select! {
                () = backoff.wait(if is_idle { Again::Later } else { Again::SOON }) => {}
                () = self.shared.worker_ended.notified() => {}
            }
        }
    }

    async fn round(&mut self) -> Result<CursorStats> {
        if self.saved_at.elapsed() >= SAVE_EVERY
            || self.workers.values().any(|(worker, _)| worker.has_ended())
        {
            self.save(false).await?;
        }
        let Shared { store, sink, .. } = &*self.shared;
        let stats = store.cursor_stats(sink.name()).await?;
        metrics::gauge!("askd_failing_endpoints", "sink" => sink.kind()).set(stats.failing as f64);
        if stats.any_due && self.workers.len() < MAX_WORKERS {
            let failing = self.workers.values().filter(|(worker, _)| worker.claim.failures > 0).count();
            let limits = ClaimLimits {
                all: MAX_WORKERS - self.workers.len(),
                failing: if stats.failing == 0 { 0 } else { MAX_FAILING_WORKERS - failing },
            };
            let (own, requested_at) = (Vec::from_iter(self.workers.keys().copied()), Instant::now());
            for claim in store.claim_cursors(sink.name(), LEASE, limits, &own).await? {
                let worker = Arc::new(Worker::new(claim, requested_at));
                let task = AbortOnDropHandle::new(tokio::spawn(worker.clone().run(self.shared.clone())));
                self.workers.insert(worker.claim.id, (worker, task));
            }
        }
        Ok(stats)
    }

    /// Saves every worker's progress. Afterwards it keeps only the workers that are still running and still hold their
    /// cursors.
    async fn save(&mut self, abandoned: bool) -> Result<()> {
        let requested_at = Instant::now();
        if !self.workers.is_empty() {
            let progress: Vec<_> =
                self.workers.values().map(|(worker, _)| worker.progress(abandoned)).collect();
            let mut held: HashMap<_, _> =
                self.shared.store.save_cursors(&progress).await?.into_iter().collect();
            for released in progress.iter().filter(|one| one.release) {
                held.remove(&released.claim.id);
            }
            self.workers.retain(|id, _| held.contains_key(id));
            for (id, (worker, _)) in &self.workers {
                worker.renewed(requested_at);
                if held[id] {
                    worker.stop_after_current();
                }
            }
        }
        self.saved_at = requested_at;
        Ok(())
    }

    async fn stop(&mut self) {
        self.workers.values().for_each(|(worker, _)| worker.stop_after_current());
        let finished = futures_util::future::join_all(self.workers.values_mut().map(|(_, task)| task));
        let _ = timeout(SHUTDOWN_TIMEOUT, finished).await;
        self.workers.values().for_each(|(_, task)| task.abort());
        // If this fails, the leases expire by themselves.
        let _ = timeout(SHUTDOWN_TIMEOUT, self.save(true)).await;
    }
}
