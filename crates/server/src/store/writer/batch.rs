//! Running a batch's commands through the rules, on working sets that have been loaded.

use askd_core::model::{Ask, State, StringEnum};
use askd_core::rules::{Change, CommandResult};

use super::parked::ParkedConsumes;
use super::queue::{Job, Queue};
use super::{Part, Parts, Reply, part_of, texts};
use crate::store::Result;
use crate::store::ask_row::Loaded;

pub(super) struct Batch {
    pub(super) parts: Parts,
    pub(super) jobs: Vec<Job>,
    /// One for each job, once the batch has been applied.
    pub(super) replies: Vec<Result<Reply>>,
}

impl Batch {
    /// Takes the jobs that are queued for these parts' workspaces.
    pub(super) fn take(queue: &Queue, parts: Parts) -> Self {
        Self { jobs: queue.take(parts.keys().copied()), parts, replies: Vec::new() }
    }

    /// Runs the jobs, and then the waiting consumes of the asks that they approved, which become jobs too.
    pub(super) fn apply(&mut self, parked: &ParkedConsumes) {
        let Self { parts, jobs, replies } = self;
        replies.extend(jobs.iter().map(|job| apply(parts, job)));
        jobs.extend(parked.take_approved(parts));
        replies.extend(jobs[replies.len()..].iter().map(|job| apply(parts, job)));
    }
}

pub(super) fn apply(parts: &mut Parts, job: &Job) -> Result<Reply> {
    let Part { set, texts, .. } = part_of(parts, job.workspace);
    texts::prepare(set, texts, job)?;
    let changes_before = set.changes.len();
    let CommandResult { result, asks, grant, refused_item, started_bulk } = set.apply(&job.command);
    set.changes[changes_before..].iter().for_each(|change| texts::update(texts, change));
    let with_text = |ask: Ask| {
        let text = texts::for_reply(texts, ask.id);
        Loaded { workspace: job.workspace, ask, text, size: 0, now: set.log.now }
    };
    Ok(CommandResult {
        result,
        asks: asks.into_iter().map(with_text).collect(),
        grant,
        refused_item,
        started_bulk,
    })
}

pub(super) fn measure(parts: &Parts, commands: usize) {
    if commands > 0 {
        metrics::histogram!("askd_batch_size").record(commands as f64);
    }
    for change in parts.values().flat_map(|part| &part.set.changes) {
        if let Change::Moved {
            was: State::Pending, ask: Ask { answer: Some(answer), created_at, .. }, ..
        } = change
        {
            metrics::histogram!("askd_time_to_answer_seconds", "via" => answer.via.as_str())
                .record(answer.at.seconds_since(*created_at));
        }
    }
}
