//! Applies a [bulk change](askd_core::model::bulk) to the rows that it affects, and cancels or erases asks by filter.
//! Both work in steps, so that no batch holds a workspace's lock for long. Each step commits by itself, and is safe to
//! repeat.

use std::sync::Arc;

use askd_core::model::{
    AskId, Bulk, Caller, Filter, GrantId, Order, Refusal, State, Step, Target, Term, Timestamp, WorkspaceId,
};
use askd_core::rules::{Command, Done, Operation};
use futures_util::{StreamExt as _, stream};

use super::columns::{read_json, terms};
use super::pool::DbConn;
use super::{AskQuery, Page, Result, STEP_BYTES, Store, StoreError, asks, count_fitting};

const STEP_ROWS: usize = 500;
/// For this long, a bulk change is left to the request that began it, whose reply counts what it ended.
const LEFT_TO_REQUEST_SECONDS: f64 = 10.0;
const UNFINISHED_AT_ONCE: usize = 2;

/// The progress of a bulk change. It handles the grants first, so that no grant can approve an ask that it has already
/// passed.
pub(super) struct Progress<'a> {
    workspace: WorkspaceId,
    bulk: &'a Bulk,
    /// The cursor over the grants, or `None` once they are all done.
    grants_after: Option<i64>,
    asks_after: Option<i64>,
}

impl<'a> Progress<'a> {
    pub(super) fn new(workspace: WorkspaceId, bulk: &'a Bulk) -> Self {
        Self { workspace, bulk, grants_after: Some(0), asks_after: None }
    }

    pub(super) async fn next_step(&mut self, db: &mut DbConn) -> Result<Box<Step>> {
        let mut step = Step { bulk: self.bulk.clone(), asks: Vec::new(), grants: Vec::new(), is_last: false };
        if let Some(after) = self.grants_after {
            Page { items: step.grants, next: self.grants_after } = self.grants(db, after).await?;
        }
        if self.grants_after.is_none() {
            Page { items: step.asks, next: self.asks_after } = self.asks(db).await?;
            step.is_last = self.asks_after.is_none();
        }
        Ok(Box::new(step))
    }

    async fn grants(&self, db: &mut DbConn, after: i64) -> Result<Page<GrantId>> {
        let (filter, person) = match &self.bulk.target {
            Target::Matching(filter) => (filter.clone(), None),
            Target::Agent(name) => (of_agent(name), None),
            Target::Person(name) => (Filter::default(), Some(name)),
            Target::Restored => (Filter::default(), None),
            Target::Voter { .. } | Target::RevokedGrants(_) | Target::NewGrant(..) => return Ok(page([])),
        };
        let query = sqlx::query_file!(
            "src/store/sql/find_bulk_grants.sql",
            self.workspace.0,
            after,
            self.bulk.before_seq,
            STEP_ROWS as i64 + 1,
            &terms(&filter),
            person,
        );
        let rows = db.run(|db| query.fetch_all(db)).await?;
        Ok(page(rows.iter().map(|row| (GrantId(row.id), row.seq, row.size))))
    }

    async fn asks(&self, db: &mut DbConn) -> Result<Page<AskId>> {
        let (mut person, mut grants, mut subject) = (None, Vec::new(), None);
        match &self.bulk.target {
            Target::Matching(filter) => return self.asks_matching(db, filter.clone(), &State::LIVE).await,
            Target::Agent(name) => return self.asks_matching(db, of_agent(name), &State::LIVE).await,
            Target::Restored => return self.asks_matching(db, Filter::default(), &[State::Approved]).await,
            Target::Person(name) | Target::Voter { name, .. } => person = Some(name),
            Target::RevokedGrants(ids) => grants.extend(ids.iter().map(|id| id.0)),
            Target::NewGrant(_, digest) => subject = Some(&digest.0[..]),
        }
        let query = sqlx::query_file!(
            "src/store/sql/find_bulk_asks.sql",
            self.workspace.0,
            self.asks_after.unwrap_or(0),
            self.bulk.before_seq,
            STEP_ROWS as i64 + 1,
            person,
            &grants,
            subject,
        );
        let rows = db.run(|db| query.fetch_all(db)).await?;
        Ok(page(rows.iter().map(|row| (AskId(row.id), row.seq, row.size))))
    }

    async fn asks_matching(&self, db: &mut DbConn, filter: Filter, states: &[State]) -> Result<Page<AskId>> {
        let after = self.asks_after.or(Some(self.bulk.before_seq));
        asks::find(db, self.workspace, &newest_first(filter, states, after)).await.map(Page::ids)
    }
}

fn of_agent(name: &str) -> Filter {
    Filter::default().and([Term::Agent(name.to_owned())])
}

/// A query for one step's asks, newest first. In that order the scan ends even if the agent keeps creating asks.
fn newest_first(filter: Filter, states: &[State], after: Option<i64>) -> AskQuery {
    AskQuery {
        order: Order::Newest,
        after,
        max_bytes: STEP_BYTES,
        ..AskQuery::new(filter, states, STEP_ROWS)
    }
}

/// Takes as many rows as fit in one step. Each row comes with its `seq` and its size.
fn page<T>(rows: impl IntoIterator<Item = (T, i64, i32)>) -> Page<T> {
    let rows = Vec::from_iter(rows);
    let count = count_fitting(rows.iter().map(|(.., size)| *size), STEP_ROWS, STEP_BYTES);
    let next = (count < rows.len()).then(|| rows[count - 1].1);
    Page { items: rows.into_iter().take(count).map(|(id, ..)| id).collect(), next }
}

fn refused(refusal: Refusal) -> StoreError {
    StoreError::Failed(format!("a step of a bulk change was refused: {refusal:?}"))
}

impl Store {
    /// Runs these bulk changes to completion, and any others that they start.
    pub(super) async fn finish_bulk(&self, workspace: WorkspaceId, mut open: Vec<Bulk>) -> Result<Done> {
        let mut done = Vec::new();
        while let Some(bulk) = open.pop() {
            let (mut progress, mut is_last) = (Progress::new(workspace, &bulk), false);
            while !is_last {
                let step = progress.next_step(&mut self.reads.acquire().await?).await?;
                is_last = step.is_last;
                let executed = self.writer.submit(workspace, Command::Step(step)).await?;
                done.push(executed.result.map_err(refused)?);
                open.extend(executed.started_bulk);
            }
        }
        Ok(done.into_iter().sum())
    }

    /// Finishes the bulk changes that no request is finishing.
    pub(super) async fn finish_leftover_bulk(&self) -> Result<()> {
        let query = sqlx::query!(
            r#"SELECT id, bulk AS "bulk!", now() AS "now!" FROM workspaces WHERE bulk IS NOT NULL"#
        );
        let rows = self.background.acquire().await?.run(|db| query.fetch_all(db)).await?;
        let mut work = Vec::new();
        for row in rows {
            let mut open: Vec<Bulk> = read_json(&row.bulk)?;
            let now = Timestamp::from(row.now);
            open.retain(|bulk| now.seconds_since(bulk.began_at).abs() > LEFT_TO_REQUEST_SECONDS);
            work.push(self.finish_bulk(WorkspaceId(row.id), open));
        }
        let results: Vec<_> = stream::iter(work).buffer_unordered(UNFINISHED_AT_ONCE).collect().await;
        results.into_iter().try_for_each(|result| result.map(drop))
    }

    /// Runs an operation on the caller's asks that match and are in one of these states, or in any if there is none.
    pub(crate) async fn execute_matching(
        &self,
        caller: &Arc<Caller>,
        filter: Filter,
        states: &[State],
        operation: impl Fn(Vec<AskId>) -> Operation,
    ) -> Result<Done> {
        let mut query = newest_first(caller.narrow(filter), states, None);
        let mut done = Vec::new();
        loop {
            let Page { items, next } =
                asks::find(&mut self.reads.acquire().await?, caller.workspace, &query).await?.ids();
            done.push(self.execute(caller, operation(items)).await?.result.map_err(StoreError::Refused)?);
            let Some(next) = next else { return Ok(done.into_iter().sum()) };
            query.after = Some(next);
        }
    }
}
