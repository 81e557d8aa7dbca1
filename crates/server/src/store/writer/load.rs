//! Loads the rows that a batch's commands need into its working sets, in a fixed number of statements.

use std::collections::HashSet;
use std::time::Instant;

use askd_core::model::{AskId, EarlierDenial, StringEnum, Timestamp, WorkspaceId};
use askd_core::rules::{Command, ReadSet, WorkingSet};

use super::queue::{BATCH_ROWS, Job};
use super::{Part, Parts, part_of};
use crate::store::columns::{array, before, instant};
use crate::store::pool::DbConn;
use crate::store::{Result, SMALL_ASK_BYTES, ask_row, grants, principals, spending};

pub(super) type ReadSets = Vec<(WorkspaceId, Timestamp, ReadSet)>;

/// Loads both steps of each workspace's read set. `locking` must be from before the working sets' clocks were read.
pub(super) async fn load(db: &mut DbConn, parts: &mut Parts, jobs: &[Job], locking: Instant) -> Result<()> {
    let first = read_sets(parts, jobs, |commands, _| ReadSet::first(commands));
    add_cached(parts, &first, jobs, locking);
    load_callers(db, &first, parts).await?;
    fetch(db, first, parts, SMALL_ASK_BYTES).await?;
    let second = read_sets(parts, jobs, |commands, set| ReadSet::second(commands, set));
    fetch(db, second, parts, 0).await
}

/// Makes one step of each workspace's read set from its commands.
pub(super) fn read_sets(
    parts: &Parts,
    jobs: &[Job],
    step: fn(&mut dyn Iterator<Item = &Command>, &WorkingSet) -> ReadSet,
) -> ReadSets {
    let commands =
        |workspace| jobs.iter().filter(move |job| job.workspace == workspace).map(|job| &*job.command);
    parts.iter().map(|(id, part)| (*id, part.set.log.now, step(&mut commands(*id), &part.set))).collect()
}

/// Copies the needed asks from the writer's cache into their working sets.
///
/// If a command arrived after `locking` and no caller will be read, its asks are read from the database instead,
/// because that advances the clock. See [`read_at`].
fn add_cached(parts: &mut Parts, read_sets: &ReadSets, jobs: &[Job], locking: Instant) {
    let reads_no_caller =
        |job: &&Job| read_sets.iter().any(|(id, _, it)| *id == job.workspace && it.principals.is_empty());
    let late = jobs.iter().filter(|job| job.queued_at >= locking).filter(reads_no_caller);
    let of_late: HashSet<_> = ReadSet::first(late.map(|job| &*job.command)).asks.into_iter().collect();
    for (workspace, id, _) in each(read_sets, |read_set| &read_set.asks) {
        if !of_late.contains(id) {
            part_of(parts, workspace).add_cached_ask(*id);
        }
    }
}

/// Flattens one list of every workspace's read set. Each item comes with its workspace and that workspace's clock.
pub(super) fn each<'a, T: 'a>(
    all: &'a ReadSets,
    list: fn(&ReadSet) -> &Vec<T>,
) -> Vec<(WorkspaceId, &'a T, Timestamp)> {
    all.iter()
        .flat_map(|(id, now, read_set)| list(read_set).iter().map(move |item| (*id, item, *now)))
        .collect()
}

/// Returns the part that a row belongs to, after advancing its clock to when that row was read.
///
/// A command can arrive after the lock was taken, and must not be judged at a time before it was sent. Advancing the
/// clock here ensures that, because no command changes anything without a row, and rows are read after the commands are
/// taken.
fn read_at(parts: &mut Parts, workspace: WorkspaceId, now: Timestamp) -> &mut Part {
    let part = part_of(parts, workspace);
    part.set.log.now = part.set.log.now.max(now);
    part
}

async fn fetch(db: &mut DbConn, read_sets: ReadSets, parts: &mut Parts, text_bytes: i32) -> Result<()> {
    let named =
        each(&read_sets, |read_set| &read_set.asks).into_iter().map(|(workspace, id, _)| (workspace, *id));
    let mut asks: HashSet<_> =
        named.filter(|(workspace, id)| !parts[workspace].set.asks.contains_key(id)).collect();
    asks.extend(find_duplicates(db, &read_sets).await?);
    asks.extend(find_denials(db, &read_sets).await?);
    match find_asks_of_grants(db, &read_sets).await? {
        found if found.len() <= BATCH_ROWS => asks.extend(found),
        _ => parts.values_mut().for_each(|part| part.set.is_partial = true),
    }
    for loaded in ask_row::load(db, &Vec::from_iter(asks), text_bytes).await? {
        let part = read_at(parts, loaded.workspace, loaded.now);
        part.texts.extend(loaded.text.map(|text| (loaded.ask.id, text)));
        part.set.asks.insert(loaded.ask.id, loaded.ask);
    }

    let ids: Vec<_> = each(&read_sets, |read_set| &read_set.grants)
        .iter()
        .map(|(workspace, id, _)| (*workspace, **id))
        .collect();
    let mut seen = HashSet::new();
    let covers = each(&read_sets, |read_set| &read_set.covers)
        .into_iter()
        .map(|(workspace, cover, now)| (workspace, *cover, now));
    let covers: Vec<_> = covers.filter(|(workspace, cover, _)| seen.insert((*workspace, *cover))).collect();
    for loaded in grants::load(db, &ids, &covers, false).await? {
        read_at(parts, loaded.workspace, loaded.now).set.grants.insert(loaded.grant.id, loaded.grant);
    }

    let mut seen = HashSet::new();
    let mut budgets = each(&read_sets, |read_set| &read_set.budgets);
    budgets.retain(|(workspace, budget, _)| seen.insert((*workspace, **budget)));
    for ((workspace, budget, _), spent) in budgets.iter().zip(spending::load(db, &budgets).await?) {
        part_of(parts, *workspace).set.spent.insert(**budget, spent);
    }

    Ok(())
}

async fn load_callers(db: &mut DbConn, read_sets: &ReadSets, parts: &mut Parts) -> Result<()> {
    let names = each(read_sets, |read_set| &read_set.principals);
    let names = Vec::from_iter(names.into_iter().map(|(workspace, name, _)| (workspace, name.as_str())));
    if names.is_empty() {
        return Ok(());
    }
    for loaded in principals::load(db, &names).await? {
        read_at(parts, loaded.workspace, loaded.now).cached.callers.insert(loaded.name, loaded.state);
    }
    names.into_iter().for_each(|(workspace, name)| part_of(parts, workspace).add_caller(name));
    Ok(())
}

async fn find_duplicates(db: &mut DbConn, read_sets: &ReadSets) -> Result<Vec<(WorkspaceId, AskId)>> {
    let duplicates = each(read_sets, |read_set| &read_set.duplicates);
    if duplicates.is_empty() {
        return Ok(Vec::new());
    }
    let named = each(read_sets, |read_set| &read_set.asks);
    let query = sqlx::query_file!(
        "src/store/sql/find_twins.sql",
        array!(duplicates, |(workspace, ..)| workspace.0),
        array!(duplicates, |(_, request, _)| request.subject.0) as _,
        array!(duplicates, |(_, request, _)| request.digest.0) as _,
        array!(duplicates, |(_, request, _)| request.kind.as_str()) as _,
        array!(duplicates, |(_, request, _)| request.editable),
        array!(duplicates, |(.., now)| instant(*now)),
        array!(named, |(workspace, ..)| workspace.0),
        array!(named, |(_, id, _)| id.0),
        array!(duplicates, |(_, request, _)| request.needs_person),
    );
    let rows = db.run(|db| query.fetch_all(db)).await?;
    Ok(rows.iter().map(|row| (WorkspaceId(row.workspace), AskId(row.id))).collect())
}

/// `predicted_denials.sql` repeats this query's conditions.
async fn find_denials(db: &mut DbConn, read_sets: &ReadSets) -> Result<Vec<(WorkspaceId, AskId)>> {
    let subjects = each(read_sets, |read_set| &read_set.denied_subjects);
    if subjects.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_file!(
        "src/store/sql/find_denials.sql",
        array!(subjects, |(workspace, ..)| workspace.0),
        array!(subjects, |(_, subject, _)| subject.0) as _,
        array!(subjects, |(.., now)| before(*now, EarlierDenial::WITHIN_SECONDS)),
    );
    let rows = db.run(|db| query.fetch_all(db)).await?;
    Ok(rows.iter().map(|row| (WorkspaceId(row.workspace), AskId(row.id))).collect())
}

/// Finds the asks that creating or revoking a grant would affect. It stops at one more than a batch holds.
async fn find_asks_of_grants(db: &mut DbConn, read_sets: &ReadSets) -> Result<Vec<(WorkspaceId, AskId)>> {
    let subjects = each(read_sets, |read_set| &read_set.waiting_subjects);
    let grants = each(read_sets, |read_set| &read_set.approvals_of);
    if subjects.is_empty() && grants.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_file!(
        "src/store/sql/find_asks_of_grants.sql",
        array!(subjects, |(workspace, ..)| workspace.0),
        array!(subjects, |(_, subject, _)| subject.0) as _,
        array!(grants, |(workspace, ..)| workspace.0),
        array!(grants, |(_, id, _)| id.0),
        BATCH_ROWS as i64 + 1,
    );
    let rows = db.run(|db| query.fetch_all(db)).await?;
    Ok(rows.iter().map(|row| (WorkspaceId(row.workspace), AskId(row.id))).collect())
}
