//! Loads the rows that a batch's commands need into its working sets, in a fixed number of statements.

use std::collections::HashSet;
use std::time::Instant;

use askd_core::model::{AccessStatus, AskId, EarlierDenial, StringEnum, Timestamp, WorkspaceId};
use askd_core::rules::ReadSet;

use super::queue::{BATCH_ROWS, Job};
use super::{Part, Parts, part_of};
use crate::store::columns::{array, before, instant};
use crate::store::pool::DbConn;
use crate::store::principals::Probe;
use crate::store::{Result, SMALL_ASK_BYTES, ask_row, grants, principals, spending};

type ReadSets = Vec<(WorkspaceId, Timestamp, ReadSet)>;

/// Loads both steps of each workspace's read set. `locking` must be from before the working sets' clocks were read.
pub(super) async fn load(db: &mut DbConn, parts: &mut Parts, jobs: &[Job], locking: Instant) -> Result<()> {
    let commands =
        |workspace| jobs.iter().filter(move |job| job.workspace == workspace).map(|job| &job.command);
    let first = parts.iter().map(|(id, part)| (*id, part.set.log.now, ReadSet::first(commands(*id))));
    let mut first: ReadSets = first.collect();
    take_cached(parts, &first, jobs, locking);
    load_callers(db, &mut first, parts).await?;
    fetch(db, first, parts, SMALL_ASK_BYTES).await?;
    let second =
        parts.iter().map(|(id, part)| (*id, part.set.log.now, ReadSet::second(commands(*id), &part.set)));
    fetch(db, second.collect(), parts, 0).await
}

/// Moves the needed asks from the writer's cache into their working sets.
///
/// If a command arrived after `locking` and no caller will be read, its asks are read from the database instead,
/// because that advances the clock. See [`read_at`].
fn take_cached(parts: &mut Parts, read_sets: &ReadSets, jobs: &[Job], locking: Instant) {
    let reads_no_caller =
        |job: &&Job| read_sets.iter().any(|(id, _, it)| *id == job.workspace && it.principals.is_empty());
    let late = jobs.iter().filter(|job| job.queued_at >= locking).filter(reads_no_caller);
    let of_late: HashSet<_> = ReadSet::first(late.map(|job| &job.command)).asks.into_iter().collect();
    for (workspace, id, _) in each(read_sets, |read_set| &read_set.asks) {
        let part = part_of(parts, workspace);
        if let Some((ask, text)) = part.cached.take(*id).filter(|_| !of_late.contains(id)) {
            part.texts.insert(*id, text);
            part.set.asks.insert(*id, ask);
        }
    }
}

/// Flattens one list of every workspace's read set. Each item comes with its workspace and that workspace's clock.
fn each<'a, T: 'a>(all: &'a ReadSets, list: fn(&ReadSet) -> &Vec<T>) -> Vec<(WorkspaceId, &'a T, Timestamp)> {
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

/// Loads the callers. The same statement finds out whether there are any asks, denials or grants to load. Mostly
/// there are none, and the statements for them are then left out.
async fn load_callers(db: &mut DbConn, read_sets: &mut ReadSets, parts: &mut Parts) -> Result<()> {
    let names = each(read_sets, |read_set| &read_set.principals);
    if names.is_empty() {
        return Ok(());
    }
    for (workspace, name, _) in &names {
        part_of(parts, *workspace).set.access_statuses.insert((*name).clone(), AccessStatus::NoAccess);
    }
    let asks =
        each(read_sets, |read_set| &read_set.asks).into_iter().map(|(workspace, id, _)| (workspace, *id));
    let digests =
        |list| each(read_sets, list).into_iter().map(|(workspace, it, _)| (workspace, *it)).collect();
    let probe = Probe {
        asks: asks.filter(|(workspace, id)| !parts[workspace].set.asks.contains_key(id)).collect(),
        denied_subjects: digests(|read_set| &read_set.denied_subjects),
        covers: digests(|read_set| &read_set.covers),
    };
    let names = Vec::from_iter(names.iter().map(|(workspace, name, _)| (*workspace, name.as_str())));
    let callers = principals::load(db, &names, &probe).await?;
    if let Some(principals::Loaded { found, .. }) = callers.first() {
        for (workspace, _, read_set) in read_sets {
            read_set.asks.retain(|id| found.asks || parts[workspace].set.asks.contains_key(id));
            read_set.denied_subjects.retain(|_| found.denials);
            read_set.covers.retain(|_| found.grants);
        }
    }
    for loaded in callers {
        let set = &mut read_at(parts, loaded.workspace, loaded.now).set;
        set.access_statuses.insert(loaded.name.clone(), loaded.access_status);
        set.rights.insert(loaded.name.clone(), loaded.rights);
        set.backlog_before.insert(loaded.name, loaded.backlog);
    }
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
