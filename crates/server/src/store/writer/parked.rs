//! Consumes that are waiting for an answer. A batch that approves their ask runs them too, so the agent has its
//! receipt after one commit instead of two.

use std::collections::{BTreeMap, HashMap};

use askd_core::model::{AskId, State, WorkspaceId};
use askd_core::rules::{Change, Command};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::queue::Job;
use super::{Parts, Reply, await_reply};
use crate::store::{Result, StoreError};

type AskKey = (WorkspaceId, AskId);

#[derive(Default)]
struct Jobs {
    /// The waiting consumes of each ask, in order of arrival.
    by_ask: HashMap<AskKey, BTreeMap<u64, Job>>,
    arrivals: u64,
}

#[derive(Default)]
pub(super) struct ParkedConsumes(Mutex<Jobs>);

impl ParkedConsumes {
    pub(super) fn park(&self, workspace: WorkspaceId, id: AskId, command: Command) -> Parked<'_> {
        let (sender, reply) = oneshot::channel();
        let mut jobs = self.0.lock();
        jobs.arrivals += 1;
        let number = jobs.arrivals;
        jobs.by_ask
            .entry((workspace, id))
            .or_default()
            .insert(number, Job::new(workspace, command.into(), sender));
        Parked { consumes: self, key: (workspace, id), number, reply }
    }

    /// Takes the first waiting consume of each ask that the batch has approved. The others learn of the approval from
    /// the log.
    pub(super) fn take_approved(&self, parts: &Parts) -> Vec<Job> {
        let mut jobs = self.0.lock();
        let mut taken = Vec::new();
        for (workspace, part) in parts {
            for change in &part.set.changes {
                if let Change::Moved { ask, .. } = change
                    && ask.state == State::Approved
                    && let Some(waiting) = jobs.by_ask.get_mut(&(*workspace, ask.id))
                {
                    taken.extend(waiting.pop_first().map(|(_, job)| job));
                }
            }
        }
        taken
    }
}

/// A handle to a parked command. Dropping it withdraws the command, unless a batch has already taken it.
pub(in crate::store) struct Parked<'a> {
    consumes: &'a ParkedConsumes,
    key: AskKey,
    number: u64,
    reply: oneshot::Receiver<Result<Reply>>,
}

impl Parked<'_> {
    /// Withdraws the command, and returns whether it was still parked.
    fn withdraw(&self) -> bool {
        let mut jobs = self.consumes.0.lock();
        let Some(waiting) = jobs.by_ask.get_mut(&self.key) else { return false };
        let was_there = waiting.remove(&self.number).is_some();
        if waiting.is_empty() {
            jobs.by_ask.remove(&self.key);
        }
        was_there
    }

    /// Returns the command's result if a batch takes it before `stop` completes, and otherwise `None`.
    pub(in crate::store) async fn until(mut self, stop: impl Future<Output = ()>) -> Result<Option<Reply>> {
        tokio::select! {
            reply = &mut self.reply => return reply.map_err(|_| StoreError::timed_out())?.map(Some),
            () = stop => {}
        }
        // If a batch has taken the command, wait for its result. It may be committed, and a retry would then report
        // that someone else had consumed the ask.
        if self.withdraw() { Ok(None) } else { await_reply(&mut self.reply).await.map(Some) }
    }
}

impl Drop for Parked<'_> {
    fn drop(&mut self) {
        self.withdraw();
    }
}
