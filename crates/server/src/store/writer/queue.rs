//! The commands that are waiting for a batch. Each workspace has a bounded queue, and the queues are served
//! round-robin.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use askd_core::model::{FullAsk, WorkspaceId};
use askd_core::rules::{Command, Operation};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;

use super::Reply;
use crate::store::{Result, STEP_BYTES, StoreError};

/// A batch closes once its commands name this many rows.
pub(super) const BATCH_ROWS: usize = 512;
const BATCH_WORKSPACES: usize = 128;
const MAX_QUEUE_BYTES: usize = 128 << 20;
/// The total capacity is this many full workspace queues, so that a few busy workspaces cannot shut out the rest.
const FULL_QUEUES: usize = 8;
/// How often the free lane retries a locked workspace, in case the waiting lane is stuck behind another.
const RETRY_HELD: Duration = Duration::from_millis(25);

pub(super) struct Job {
    pub(super) workspace: WorkspaceId,
    pub(super) command: Arc<Command>,
    pub(super) queued_at: Instant,
    reply: oneshot::Sender<Result<Reply>>,
    /// The large asks that the command names, as its caller has read them.
    pub(super) texts: Vec<FullAsk>,
    rows: usize,
    pub(super) bytes: usize,
    /// Whether the job must run in a batch of its own, because it was in a batch that the database refused.
    alone: bool,
}

impl Job {
    pub(super) fn new(
        workspace: WorkspaceId,
        command: Arc<Command>,
        reply: oneshot::Sender<Result<Reply>>,
    ) -> Self {
        let (rows, bytes) = match &*command {
            Command::By(_, Operation::Request(new)) => {
                (1, new.text.size_bytes() + new.request.binding.size_bytes())
            }
            Command::By(_, Operation::Answer(new)) => (
                1,
                new.remarks.size_bytes() + new.edit.as_ref().map_or(0, |edit| edit.arguments.as_str().len()),
            ),
            Command::By(_, Operation::Report(..) | Operation::Withdraw(..)) => (1, 0),
            Command::By(_, Operation::Consume(items, _)) => (items.len(), 0),
            Command::By(_, Operation::CancelAll(ids)) | Command::Expire(ids) | Command::Erase(ids) => {
                (ids.len(), 0)
            }
            Command::By(_, Operation::Erase(ids, _)) => (ids.len() + BATCH_ROWS / 4, 0),
            Command::By(_, Operation::UseGrants(waiting)) => (waiting.len(), 0),
            Command::EraseGrants(ids) => (ids.len(), 0),
            Command::Step(step) => (step.asks.len() + step.grants.len(), 0),
            // A revoke also ends an unknown number of approvals, so it counts as many rows.
            Command::By(_, Operation::RevokeGrant(_) | Operation::RevokeMatching(_)) => (BATCH_ROWS / 4, 0),
        };
        Self {
            workspace,
            command,
            queued_at: Instant::now(),
            reply,
            texts: Vec::new(),
            rows: rows.max(1),
            bytes,
            alone: false,
        }
    }

    pub(super) fn finish(self, result: Result<Reply>) {
        // A caller that has gone learns the outcome by retrying.
        let _ = self.reply.send(result);
    }
}

#[derive(Default)]
struct WorkspaceQueue {
    jobs: VecDeque<Job>,
    bytes: usize,
    /// Whether someone else held the workspace lock at the last attempt.
    held: bool,
}

#[derive(Default)]
struct Queues {
    by_workspace: BTreeMap<WorkspaceId, WorkspaceQueue>,
    jobs: usize,
    bytes: usize,
    /// The waiting lane's workspace, which the free lane leaves alone.
    awaited: Option<WorkspaceId>,
    /// The last workspace that a batch took from. The next starts after it.
    served: Option<WorkspaceId>,
}

impl Queues {
    fn insert(&mut self, job: Job, put: fn(&mut VecDeque<Job>, Job)) {
        let queue = self.by_workspace.entry(job.workspace).or_default();
        queue.bytes += job.bytes;
        self.bytes += job.bytes;
        self.jobs += 1;
        put(&mut queue.jobs, job);
    }

    fn pop_if(&mut self, workspace: WorkspaceId, test: impl Fn(&Job) -> bool) -> Option<Job> {
        self.remove(workspace, |jobs| jobs.pop_front_if(|job| test(job)))
    }

    fn remove(
        &mut self,
        workspace: WorkspaceId,
        pop: impl Fn(&mut VecDeque<Job>) -> Option<Job>,
    ) -> Option<Job> {
        let queue = self.by_workspace.get_mut(&workspace)?;
        let job = pop(&mut queue.jobs)?;
        queue.bytes -= job.bytes;
        self.bytes -= job.bytes;
        self.jobs -= 1;
        if queue.jobs.is_empty() {
            self.by_workspace.remove(&workspace);
        }
        Some(job)
    }

    /// Drops the jobs at the front of a workspace's queue whose callers have hung up or timed out.
    fn trim(&mut self, workspace: WorkspaceId) {
        while self.pop_if(workspace, |job| job.reply.is_closed()).is_some() {}
    }

    /// Does the same as [`Self::trim`] for a workspace's whole queue. The queue stays even if it is empty, because a
    /// job is about to be added.
    fn purge(&mut self, workspace: WorkspaceId) {
        let Some(queue) = self.by_workspace.get_mut(&workspace) else { return };
        for job in std::mem::take(&mut queue.jobs) {
            if job.reply.is_closed() {
                queue.bytes -= job.bytes;
                self.bytes -= job.bytes;
                self.jobs -= 1;
            } else {
                queue.jobs.push_back(job);
            }
        }
    }

    /// Lists the workspaces that have jobs, starting after `last`. Each comes with whether its lock was held.
    fn round_robin(&mut self, last: Option<WorkspaceId>) -> Vec<(WorkspaceId, bool)> {
        let all: Vec<_> = self.by_workspace.keys().copied().collect();
        all.into_iter().for_each(|workspace| self.trim(workspace));
        let mut waiting: Vec<_> =
            self.by_workspace.iter().map(|(workspace, queue)| (*workspace, queue.held)).collect();
        let done = waiting.partition_point(|(workspace, _)| Some(*workspace) <= last);
        waiting.rotate_left(done);
        waiting
    }
}

pub(super) struct Queue {
    state: Mutex<Queues>,
    max_jobs: usize,
    for_free_lane: Notify,
    for_waiting_lane: Notify,
}

impl Queue {
    pub(super) fn new(max_jobs: usize) -> Self {
        Self {
            state: Mutex::default(),
            max_jobs,
            for_free_lane: Notify::new(),
            for_waiting_lane: Notify::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.state.lock().jobs
    }

    pub(super) fn push(&self, job: Job) -> Result<()> {
        let mut state = self.state.lock();
        state.trim(job.workspace);
        // Expiries and bulk steps go to the front, and ignore the limit. Each reader, each bulk change and the sweeper
        // have only one of these at a time, so their number is bounded as long as abandoned ones are dropped.
        let is_urgent = matches!(*job.command, Command::Expire(_) | Command::Step(_));
        let is_full = |jobs, bytes, count| jobs >= self.max_jobs * count || bytes >= MAX_QUEUE_BYTES * count;
        let queue = state.by_workspace.get(&job.workspace);
        let has_no_room = queue.is_some_and(|queue| is_full(queue.jobs.len(), queue.bytes, 1))
            || is_full(state.jobs, state.bytes, FULL_QUEUES);
        match has_no_room {
            true if is_urgent => state.purge(job.workspace),
            true => return Err(StoreError::Busy),
            false => {}
        }
        state.insert(job, if is_urgent { VecDeque::push_front } else { VecDeque::push_back });
        self.for_free_lane.notify_one();
        Ok(())
    }

    /// Waits for work, and returns the workspaces that are worth trying to lock.
    pub(super) async fn next_free(&self) -> Vec<WorkspaceId> {
        let mut retry_at = None;
        loop {
            let waiting = {
                let mut state = self.state.lock();
                let (served, awaited) = (state.served, state.awaited);
                let mut waiting = state.round_robin(served);
                waiting.retain(|(workspace, _)| Some(*workspace) != awaited);
                waiting
            };
            if waiting.is_empty() {
                self.for_free_lane.notified().await;
                continue;
            }
            let now = tokio::time::Instant::now();
            let retry_at = *retry_at.get_or_insert(now + RETRY_HELD);
            if now >= retry_at || waiting.iter().any(|(_, held)| !held) {
                let (held, free): (Vec<_>, Vec<_>) = waiting.into_iter().partition(|(_, held)| *held);
                let some = |group: Vec<(WorkspaceId, bool)>| {
                    group.into_iter().take(BATCH_WORKSPACES).map(|(id, _)| id)
                };
                return some(free).chain(some(held)).collect();
            }
            let _ = timeout(retry_at - now, self.for_free_lane.notified()).await;
        }
    }

    /// Releases the waiting lane's last workspace, and waits for one that someone else has locked.
    pub(super) async fn next_held(&self) -> WorkspaceId {
        let last = self.state.lock().awaited.take();
        self.for_free_lane.notify_one();
        loop {
            {
                let mut state = self.state.lock();
                if let Some((workspace, _)) = state.round_robin(last).into_iter().find(|(_, held)| *held) {
                    state.awaited = Some(workspace);
                    return workspace;
                }
            }
            self.for_waiting_lane.notified().await;
        }
    }

    /// Records which of the workspaces that the free lane tried were locked by someone else.
    pub(super) fn set_held(&self, tried: &[WorkspaceId], is_held: impl Fn(WorkspaceId) -> bool) {
        let mut state = self.state.lock();
        for workspace in tried {
            if let Some(queue) = state.by_workspace.get_mut(workspace) {
                queue.held = is_held(*workspace);
                if queue.held {
                    self.for_waiting_lane.notify_one();
                }
            }
        }
    }

    /// Call this when the waiting lane gets its lock. Whoever held that has most likely released the others too, so the
    /// free lane tries them again.
    pub(super) fn clear_held(&self) {
        let mut state = self.state.lock();
        let awaited = state.awaited;
        state
            .by_workspace
            .iter_mut()
            .filter(|(id, _)| Some(**id) != awaited)
            .for_each(|(_, queue)| queue.held = false);
        self.for_free_lane.notify_one();
    }

    /// Takes a batch from these workspaces, one job from each in rotation, until the batch is full or their queues are
    /// empty.
    pub(super) fn take(&self, workspaces: impl Iterator<Item = WorkspaceId>) -> Vec<Job> {
        let mut state = self.state.lock();
        let (done, next): (Vec<_>, Vec<_>) =
            workspaces.partition(|workspace| Some(*workspace) <= state.served);
        let mut rotation: VecDeque<_> = next.into_iter().chain(done).collect();
        let (mut batch, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while let Some(workspace) = rotation.pop_front().filter(|_| rows < BATCH_ROWS && bytes < STEP_BYTES) {
            state.trim(workspace);
            let Some(job) = state.pop_if(workspace, |job| !job.alone || batch.is_empty()) else {
                if state.by_workspace.contains_key(&workspace) {
                    // Its first job must run alone. Stopping here makes that the next batch.
                    break;
                }
                continue;
            };
            state.served = Some(workspace);
            rows += if job.alone { BATCH_ROWS } else { job.rows };
            bytes += job.bytes;
            batch.push(job);
            rotation.push_back(workspace);
        }
        batch
    }

    /// Puts jobs back at the front, in order, so that each runs in a batch of its own.
    pub(super) fn retry_alone(&self, jobs: Vec<Job>) {
        let mut state = self.state.lock();
        for job in jobs.into_iter().rev() {
            state.insert(Job { alone: true, ..job }, VecDeque::push_front);
        }
        self.for_free_lane.notify_one();
    }

    /// Undoes [`Self::take`]. Commands that have taken the room of these jobs meanwhile are refused after all.
    pub(super) fn put_back(&self, jobs: Vec<Job>) {
        let mut state = self.state.lock();
        let newest = jobs.iter().map(|job| job.queued_at).max();
        let is_new = |job: &mut Job| Some(job.queued_at) > newest && matches!(*job.command, Command::By(..));
        for job in jobs.into_iter().rev() {
            let workspace = job.workspace;
            state.insert(job, VecDeque::push_front);
            // This ends up just before the first job's workspace, which so keeps its turn.
            state.served = Some(WorkspaceId(workspace.0 - 1));
            let excess =
                |jobs: &mut VecDeque<Job>| (jobs.len() > self.max_jobs).then(|| jobs.pop_back_if(is_new))?;
            state.remove(workspace, excess).into_iter().for_each(|job| job.finish(Err(StoreError::Busy)));
        }
        self.for_free_lane.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_that_is_put_back_is_the_next_to_be_taken() {
        let (queue, workspaces) = (Queue::new(10), [1, 2, 3].map(WorkspaceId));
        let _receivers = workspaces.map(|workspace| {
            let (reply, receiver) = oneshot::channel();
            let job = Job::new(workspace, Command::Erase(Vec::new()).into(), reply);
            queue.push(Job { rows: BATCH_ROWS, ..job }).unwrap();
            receiver
        });
        for workspace in workspaces {
            queue.put_back(queue.take(workspaces.into_iter()));
            let taken = queue.take(workspaces.into_iter());
            assert_eq!(Vec::from_iter(taken.iter().map(|job| job.workspace)), [workspace]);
        }
    }
}
