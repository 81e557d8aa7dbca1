//! Reading and listing asks.
//!
//! A read never reports an overdue ask as live. It does not report it as `expired` by itself either, because a batch in
//! progress could still consume the ask. It has the writer expire the ask, and then reads again.

use askd_core::model::{AskId, Caller, Filter, FullAsk, Order, Search, State, StringEnum, WorkspaceId};
use askd_core::rules::Command;

use super::ask_row::{self, Loaded};
use super::columns::{array, as_strs, terms};
use super::pool::DbConn;
use super::{ITEM_BYTES, PAGE_BYTES, Page, Result, SMALL_ASK_BYTES, Store, count_fitting, reserve_page};
use crate::share;

/// The most index steps that one statement takes. A filter whose conditions are each common, but rarely true together,
/// can use them all.
const MAX_INDEX_STEPS: i32 = 20_000;
/// The most statements for one page. After that, a short page is returned with a cursor.
const MAX_SCANS_PER_PAGE: usize = 8;

/// An ask that has been found but not loaded.
pub(super) struct AskRef {
    pub(super) id: AskId,
    pub(super) seq: i64,
    pub(super) size: i32,
}

impl Page<AskRef> {
    pub(super) fn ids(self) -> Page<AskId> {
        Page { items: self.items.iter().map(|ask| ask.id).collect(), next: self.next }
    }

    /// Shortens the page to what its caller has room for, and reserves that.
    pub(super) async fn reserved(mut self, max_bytes: usize) -> Result<Page<AskId>> {
        let sizes = Vec::from_iter(self.items.iter().map(|ask| ask.size));
        let count = reserve_page(&sizes, usize::MAX, max_bytes).await?;
        if count < sizes.len() {
            self = Self::of(self.items, count, |ask| ask.seq);
        }
        Ok(self.ids())
    }
}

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

/// Finds the asks on one page.
pub(super) async fn find(db: &mut DbConn, workspace: WorkspaceId, query: &AskQuery) -> Result<Page<AskRef>> {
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
    let items = rows
        .iter()
        .take(count)
        .filter_map(|row| Some(AskRef { id: AskId(row.id?), seq: row.place.abs(), size: row.size? }))
        .collect();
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
        let keys = [(caller.workspace, id)];
        let found = ask_row::load(&mut self.reads.acquire().await?, &keys, SMALL_ASK_BYTES).await?.pop();
        let Some(found) = found.filter(|row| caller.sees(&row.ask)) else { return Ok(None) };
        if found.text.is_some() && !found.ask.is_overdue(found.now) {
            return found.into_full().map(Some);
        }
        share::reserve_reply(found.size as usize + ITEM_BYTES).await?;
        Ok(self.current_asks(caller.workspace, &[id]).await?.pop())
    }

    pub(crate) async fn list_asks(&self, workspace: WorkspaceId, query: &AskQuery) -> Result<Page<FullAsk>> {
        if query.states.contains(&State::Expired) {
            self.expire_overdue(workspace).await?;
        }
        let mut query = query.clone();
        for _ in 0..MAX_SCANS_PER_PAGE {
            let found = find(&mut self.reads.acquire().await?, workspace, &query).await?;
            let Page { items: ids, next } = found.reserved(query.max_bytes).await?;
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

    /// Reserves the memory for these asks, and loads them as they are stored.
    pub(super) async fn load_reserved(&self, workspace: WorkspaceId, ids: &[AskId]) -> Result<Vec<FullAsk>> {
        let keys = Vec::from_iter(ids.iter().map(|id| (workspace, *id)));
        let found = ask_row::load(&mut self.reads.acquire().await?, &keys, 0).await?;
        share::reserve_reply(found.into_iter().map(|row| row.size as usize + ITEM_BYTES).sum()).await?;
        self.load_whole(&keys).await?.into_iter().map(Loaded::into_full).collect()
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
