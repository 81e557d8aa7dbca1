//! Runs a batch on the cache instead of on rows from the database, so that it takes one round trip.
//!
//! The batch assumes that each log is where this replica left it, that the rows which it would have looked for do not
//! exist, and what the database's clock says. Its statement checks all of that under the lock before it writes.

use std::time::{Duration, Instant};

use askd_core::model::{AccessStatus, EarlierDenial, Timestamp, receipt};
use askd_core::rules::{Command, Operation, ReadSet};

use super::cache::Cached;
use super::load::{ReadSets, each, read_sets};
use super::queue::Job;
use super::save::Writes;
use super::{Part, Parts};
use crate::store::columns::{before, instant};
use crate::store::identity::Evidence;
use crate::store::pool::DbConn;
use crate::store::statement::{Statement, columns};
use crate::store::{Result, StoreError};

/// How far the database's clock may be past the predicted time. No ask or key of the batch expires this soon, so the
/// rules decide as they would have at the true time.
const MAX_CLOCK_LAG: Duration = Duration::from_millis(50);
/// After a failed prediction, a workspace's batches lock and read first for this long. So replicas that share a busy
/// workspace waste one round trip each second.
const PAUSE_AFTER_MISS: Duration = Duration::from_secs(1);

pub(super) fn is_worth_trying(cached: &Cached) -> bool {
    cached.log.as_ref().is_some_and(|log| log.bulk.is_empty())
        && cached.missed_at.is_none_or(|at| at.elapsed() > PAUSE_AFTER_MISS)
}

/// Fills the working sets, and returns a statement that is guarded by what they assume. Returns `None` if the commands
/// need anything that is not cached.
pub(super) fn load(parts: &mut Parts, jobs: &[Job], evidence: Evidence) -> Option<Statement> {
    for Part { set, cached, .. } in parts.values_mut() {
        set.log.now = set.log.now.max(cached.clock?.now());
    }
    let mut first = read_sets(parts, jobs, |commands, _| ReadSet::first(commands));
    for (workspace, now, read_set) in &mut first {
        fill(parts.get_mut(workspace)?, read_set, now.plus(MAX_CLOCK_LAG))?;
    }
    // Only a new ask is likely to be absent. Any other is just not cached.
    let mut others = jobs.iter().filter(|job| !matches!(*job.command, Command::By(_, Operation::Request(_))));
    let is_cached = |job: &Job| {
        let named = ReadSet::first([&*job.command].into_iter()).asks;
        named.iter().all(|id| parts[&job.workspace].set.asks.contains_key(id))
    };
    let second = read_sets(parts, jobs, |commands, set| ReadSet::second(commands, set));
    let needs_no_more = second
        .iter()
        .all(|(.., it)| it.waiting_subjects.is_empty() && it.approvals_of.is_empty() && it.grants.is_empty());
    (needs_no_more && others.all(is_cached)).then(|| guard(parts, &first, evidence))
}

/// Writes the parts' changes with the statement that [`load`] returned. Returns false, having written nothing, if they
/// need more than one statement or if that is refused.
pub(super) async fn save(db: &mut DbConn, parts: &mut Parts, statement: Statement) -> Result<bool> {
    let writes = Writes::of(parts);
    if !writes.is_one_statement() {
        return Ok(false);
    }
    db.renew();
    let save = async {
        // Behind a pooler even one statement needs a transaction.
        if db.database().pooled {
            db.begin().await?;
        }
        writes.save_first(db, parts, statement).await
    };
    match save.await {
        Ok(true) => return Ok(true),
        // If a command is to blame, the batch that locks first will find out which.
        Ok(false) | Err(StoreError::Failed(_)) => {}
        Err(error) => return Err(error),
    }
    metrics::counter!("askd_batch_misses_total").increment(1);
    // The clock may have been the cause, so it is discarded.
    for Part { cached, .. } in parts.values_mut() {
        (cached.missed_at, cached.clock) = (Some(Instant::now()), None);
    }
    Ok(false)
}

/// Leaves the asks that are not cached in `read_set`.
fn fill(part: &mut Part, read_set: &mut ReadSet, until: Timestamp) -> Option<()> {
    let ReadSet { asks, principals, duplicates, grants, budgets, .. } = read_set;
    for name in principals {
        let state = part.cached.callers.get(name)?;
        if state.access_status != AccessStatus::Active || state.access_until? <= until {
            return None;
        }
        part.add_caller(name);
    }
    asks.retain(|id| !part.add_cached_ask(*id));
    // A consumed ask's only deadline is the end of its replays, which may have passed.
    let is_far = part.set.asks.values().all(|ask| match ask.consumed_at().map(receipt::expires_at) {
        Some(deadline) => deadline > until || deadline <= part.set.log.now,
        None => ask.expires_at > until,
    });
    (is_far && duplicates.is_empty() && grants.is_empty() && budgets.is_empty()).then_some(())
}

/// The statement's snapshot is older than its locks. That is safe, because it locks a head only if nobody has moved that
/// since, and any new ask, denial or grant moves the head.
fn guard(parts: &Parts, read_sets: &ReadSets, evidence: Evidence) -> Statement {
    let (mut statement, mut checks) = (Statement::new(), vec![include_str!("../sql/predicted_heads.sql")]);
    let heads = Vec::from_iter(parts.iter().map(|(id, part)| (id.0, &part.set.log)));
    statement.input(
        "predicted_heads",
        columns!(heads, |row| {
            workspace: row.0,
            hash: row.1.head.hash.0,
            now: instant(row.1.now),
            until: instant(row.1.now.plus(MAX_CLOCK_LAG)),
        }),
    );
    let asks = each(read_sets, |read_set| &read_set.asks);
    if !asks.is_empty() {
        statement.input("predicted_asks", columns!(asks, |row| { workspace: row.0.0, id: row.1.0 }));
        checks.push(include_str!("../sql/predicted_asks.sql"));
    }
    let subjects = each(read_sets, |read_set| &read_set.denied_subjects);
    if !subjects.is_empty() {
        let since = |now| before(now, EarlierDenial::WITHIN_SECONDS);
        let columns = columns!(subjects, |row| { workspace: row.0.0, subject: row.1.0, since: since(row.2) });
        statement.input("predicted_denials", columns);
        checks.push(include_str!("../sql/predicted_denials.sql"));
    }
    let covers = each(read_sets, |read_set| &read_set.covers);
    if !covers.is_empty() {
        let columns = columns!(covers, |row| { workspace: row.0.0, cover: row.1.0, now: instant(row.2) });
        statement.input("predicted_grants", columns);
        checks.push(include_str!("../sql/predicted_grants.sql"));
    }
    statement.guard(evidence, &checks);
    statement
}

#[cfg(test)]
mod tests {
    use askd_core::model::{Log, Position, Rights, Role};

    use super::*;
    use crate::store::principals::CallerState;

    #[test]
    fn a_caller_whose_access_may_end_before_the_statement_arrives_is_not_taken_from_the_cache() {
        let now = Timestamp::from(time::OffsetDateTime::UNIX_EPOCH);
        let until = now.plus(MAX_CLOCK_LAG);
        for (access_until, is_filled) in [(until.plus_seconds(1), true), (until, false), (now, false)] {
            let log = Log::new(String::new(), Position::START, now);
            let state = CallerState {
                access_status: AccessStatus::Active,
                access_until: Some(access_until),
                rights: Rights { role: Role::Agent, groups: Vec::new(), other_names: Vec::new(), version: 0 },
                backlog: Default::default(),
            };
            let mut part = Part::new(log, 0, Cached::default());
            part.cached.callers.insert("builder".into(), state);
            let mut read_set = ReadSet { principals: vec!["builder".into()], ..ReadSet::default() };
            assert_eq!(fill(&mut part, &mut read_set, until).is_some(), is_filled);
        }
    }
}
