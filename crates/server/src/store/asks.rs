//! Reading and listing asks.
//!
//! A read never reports an overdue ask as live. It does not report it as `expired` by itself either, because a batch in
//! progress could still consume the ask. It has the writer expire the ask, and then reads again.

use askd_core::model::{AskId, Caller, Filter, FullAsk, Order, Search, State, StringEnum, WorkspaceId};
use askd_core::rules::Command;

use super::ask_row::{self, Loaded};
use super::columns::{array, as_strs, terms};
use super::pool::DbConn;
use super::{PAGE_BYTES, Page, Result, Store, StoreError, count_fitting};

/// The most index steps that one statement takes. A filter whose conditions are each common, but rarely true together,
/// can use them all.
const MAX_INDEX_STEPS: i32 = 20_000;
/// The most statements for one page. After that, a short page is returned with a cursor.
const MAX_SCANS_PER_PAGE: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct AskQuery {
    pub(crate) filter: Filter,
    /// The states to select. An empty list selects every state.
    pub(crate) states: Vec<State>,
    /// Only [`Store::search_asks`] applies this.
    pub(crate) search: Search,
    pub(crate) order: Order,
    /// The `next` of the page before.
    pub(crate) after: Option<i64>,
    pub(crate) limit: usize,
    pub(crate) max_bytes: usize,
}

impl AskQuery {
    /// The first page of the asks that match, oldest first.
    pub(crate) fn new(filter: Filter, states: &[State], limit: usize) -> Self {
        Self {
            filter,
            states: states.to_vec(),
            search: Search::default(),
            order: Order::Oldest,
            after: None,
            limit,
            max_bytes: PAGE_BYTES,
        }
    }
}

/// Finds the ids of the asks on one page.
pub(super) async fn find(db: &mut DbConn, workspace: WorkspaceId, query: &AskQuery) -> Result<Page<AskId>> {
    let terms = terms(&query.filter);
    let states = if query.states.is_empty() && terms.is_empty() { State::ALL } else { &query.states };
    let newest_first = query.order == Order::Newest;
    let start = match query.order {
        Order::Oldest => query.after.unwrap_or(0),
        Order::Newest => -query.after.unwrap_or(i64::MAX),
    };
    let statement = sqlx::query_file!(
        "src/store/sql/find_asks.sql",
        workspace.0,
        &terms,
        &as_strs(states) as _,
        start,
        newest_first,
        query.limit as i32 + 1,
        MAX_INDEX_STEPS,
    );
    let rows = db.run(|db| statement.fetch_all(db)).await?;

    let count = count_fitting(rows.iter().filter_map(|row| row.size), query.limit, query.max_bytes);
    let items = rows.iter().take(count).filter_map(|row| row.id.map(AskId)).collect();
    let next = match rows.get(count) {
        Some(stop) if stop.id.is_none() => Some(stop),
        Some(_) => rows.get(count - 1),
        None => None,
    };
    Ok(Page { items, next: next.map(|row| row.place.abs()) })
}

impl Store {
    /// The ask, if it is the caller's to see.
    pub(crate) async fn ask(&self, caller: &Caller, id: AskId) -> Result<Option<FullAsk>> {
        let found = self.current_asks(caller.workspace, &[id]).await?.pop();
        Ok(found.filter(|full| caller.sees(&full.ask)))
    }

    pub(crate) async fn list_asks(&self, workspace: WorkspaceId, query: &AskQuery) -> Result<Page<FullAsk>> {
        if query.states.contains(&State::Expired) {
            self.expire_overdue(workspace).await?;
        }
        let mut query = query.clone();
        for _ in 0..MAX_SCANS_PER_PAGE {
            let Page { items: ids, next } = find(&mut self.reads.acquire().await?, workspace, &query).await?;
            let mut items = self.current_asks(workspace, &ids).await?;
            items.retain(|full| query.states.is_empty() || query.states.contains(&full.ask.state));
            if !items.is_empty() || next.is_none() {
                return Ok(Page { items, next });
            }
            query.after = next;
        }
        Ok(Page { items: Vec::new(), next: query.after })
    }

    pub(super) async fn current_asks(&self, workspace: WorkspaceId, ids: &[AskId]) -> Result<Vec<FullAsk>> {
        let keys: Vec<_> = ids.iter().map(|id| (workspace, *id)).collect();
        let mut loaded = self.load_whole(&keys).await?;
        let overdue: Vec<_> =
            loaded.iter().filter(|row| row.ask.is_overdue(row.now)).map(|row| row.ask.id).collect();
        if !overdue.is_empty() {
            self.writer.submit(workspace, Command::Expire(overdue)).await?;
            loaded = self.load_whole(&keys).await?;
        }
        loaded.into_iter().map(Loaded::into_full).collect()
    }

    async fn load_whole(&self, keys: &[(WorkspaceId, AskId)]) -> Result<Vec<Loaded>> {
        ask_row::load(&mut self.reads.acquire().await?, keys, i32::MAX).await
    }

    pub(super) async fn reload(&self, workspace: WorkspaceId, id: AskId) -> Result<Loaded> {
        self.load_whole(&[(workspace, id)]).await?.pop().ok_or_else(|| StoreError::corrupt("ask's text"))
    }

    /// Returns the total size in bytes of the text of these asks, counting only the agent's own.
    pub(crate) async fn size_of(&self, agent: &Caller, ids: &[AskId]) -> Result<usize> {
        let query = sqlx::query_file_scalar!(
            "src/store/sql/measure_asks.sql",
            agent.workspace.0,
            array!(ids, |id| id.0),
            agent.name
        );
        Ok(self.reads.acquire().await?.run(|db| query.fetch_one(db)).await? as usize)
    }

    /// How many asks are pending in all workspaces, and for how many seconds the oldest has been.
    pub(crate) async fn measure_pending(&self) -> Result<(i64, f64)> {
        let query = sqlx::query_file!("src/store/sql/measure_pending.sql");
        let row = self.reads.acquire().await?.run(|db| query.fetch_one(db)).await?;
        Ok((row.count, row.oldest_seconds))
    }
}
