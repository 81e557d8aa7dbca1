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

use super::turn::{Shared, Turn};
use super::{LEASE, Sink};
use crate::periodic::{Again, FailureLog};
use crate::store::{Result, Room, Store, Survey};

const MAX_TURNS: usize = 512;
/// How many of the workers may serve endpoints that failed last time. The rest stay free for endpoints that work.
const MAX_FAILING_TURNS: usize = 128;
/// How often progress is saved and leases are renewed. A crash can lose about this much progress.
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// The shortest pause between rounds. On a busy log, each round then finds several events.
const PACE: Duration = Duration::from_millis(20);
/// The longest pause while an endpoint is being served or retried. No hint arrives when a retry is due.
const POLL: Duration = Duration::from_millis(250);
/// The longest pause at other times. No hint arrives when another replica's lease ends either.
const IDLE_POLL: Duration = Duration::from_secs(1);
/// The pause while the sink has no cursors, in case another replica creates the first one.
const POLL_WITHOUT_CURSORS: Duration = Duration::from_secs(5);
/// At shutdown, the deliveries in progress get this long to finish, and releasing their cursors gets as long again.
const GRACE: Duration = Duration::from_secs(1);

struct Dispatcher<S> {
    shared: Arc<Shared<S>>,
    turns: HashMap<Uuid, (Arc<Turn>, AbortOnDropHandle<()>)>,
    saved_at: Instant,
}

/// Delivers events until `shutdown` is cancelled, and then releases its cursors for the other replicas.
pub(crate) async fn run<S: Sink>(store: Arc<Store>, sink: Arc<S>, closing: &CancellationToken) {
    let shared = Arc::new(Shared { store, sink, reading: Semaphore::new(1), turn_ended: Notify::new() });
    let mut dispatcher = Dispatcher { shared, turns: HashMap::new(), saved_at: Instant::now() };
    closing.run_until_cancelled(dispatcher.dispatch()).await;
    dispatcher.stop().await;
}

impl<S: Sink> Dispatcher<S> {
    async fn dispatch(&mut self) {
        let mut trouble = FailureLog::new("looking for events to deliver");
        let mut backoff = self.shared.store.backoff(POLL, IDLE_POLL);
        let mut new_cursors = self.shared.store.new_cursors();
        let mut has_cursors = false;
        loop {
            let began = Instant::now();
            let survey = trouble.note(self.round().await);
            has_cursors = survey.as_ref().map_or(has_cursors, |survey| survey.all > 0);
            let is_idle = self.turns.is_empty() && survey.is_some_and(|survey| survey.failing == 0);
            if !has_cursors && self.turns.is_empty() {
                has_cursors = timeout(POLL_WITHOUT_CURSORS, new_cursors.changed()).await.is_ok();
                continue;
            }
            // Slow rounds run less often, so that they never monopolise a connection.
            sleep(began.elapsed().clamp(PACE, POLL)).await;
            tokio::select! {
                () = backoff.wait(if is_idle { Again::Later } else { Again::SOON }) => {}
                () = self.shared.turn_ended.notified() => {}
            }
        }
    }

    async fn round(&mut self) -> Result<Survey> {
        if self.saved_at.elapsed() >= SAVE_EVERY || self.turns.values().any(|(turn, _)| turn.has_ended()) {
            self.save(false).await?;
        }
        let Shared { store, sink, .. } = &*self.shared;
        let survey = store.survey_cursors(sink.name()).await?;
        metrics::gauge!("askd_failing_endpoints", "sink" => sink.kind()).set(survey.failing as f64);
        if survey.any_due && self.turns.len() < MAX_TURNS {
            let failing = self.turns.values().filter(|(turn, _)| turn.claim.failures > 0).count();
            let room = Room {
                all: MAX_TURNS - self.turns.len(),
                failing: if survey.failing == 0 { 0 } else { MAX_FAILING_TURNS - failing },
            };
            let (own, asked_at) = (Vec::from_iter(self.turns.keys().copied()), Instant::now());
            for claim in store.claim_cursors(sink.name(), LEASE, room, &own).await? {
                let turn = Arc::new(Turn::new(claim, asked_at));
                let task = AbortOnDropHandle::new(tokio::spawn(turn.clone().run(self.shared.clone())));
                self.turns.insert(turn.claim.id, (turn, task));
            }
        }
        Ok(survey)
    }

    /// Saves every worker's progress. Afterwards it keeps only the workers that are still running and still hold their
    /// cursors.
    async fn save(&mut self, abandoned: bool) -> Result<()> {
        let asked_at = Instant::now();
        if !self.turns.is_empty() {
            let progress: Vec<_> = self.turns.values().map(|(turn, _)| turn.progress(abandoned)).collect();
            let mut held: HashMap<_, _> =
                self.shared.store.save_cursors(&progress).await?.into_iter().collect();
            for released in progress.iter().filter(|one| one.release) {
                held.remove(&released.claim.id);
            }
            self.turns.retain(|id, _| held.contains_key(id));
            for (id, (turn, _)) in &self.turns {
                turn.renewed(asked_at);
                if held[id] {
                    turn.wind_up();
                }
            }
        }
        self.saved_at = asked_at;
        Ok(())
    }

    async fn stop(&mut self) {
        self.turns.values().for_each(|(turn, _)| turn.wind_up());
        let finished = futures_util::future::join_all(self.turns.values_mut().map(|(_, task)| task));
        let _ = timeout(GRACE, finished).await;
        self.turns.values().for_each(|(_, task)| task.abort());
        // If this fails, the leases expire by themselves.
        let _ = timeout(GRACE, self.save(true)).await;
    }
}
