//! Searching asks. Candidates come from the search index or from the index that lists use, and each is then checked.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use askd_core::model::{AskId, Caller, FullAsk, Order, State, Timestamp, WorkspaceId, search};
use tokio::time::Instant;

use super::asks::{self, AskRef};
use super::columns::instant;
use super::search_index::BLOCK_EVENTS;
use super::{AskQuery, Page, Result, STEP_BYTES, Store};
use crate::share;

/// After this long, a short page is returned with a cursor.
const PAGE_TIME: Duration = Duration::from_secs(3);
/// The fewest candidates that are read at once from the index that lists use.
const SCAN_ASKS: usize = 200;

/// The asks that may match, in order.
struct Candidates<'a> {
    store: &'a Store,
    workspace: WorkspaceId,
    query: &'a AskQuery,
    /// The words to look up. If there are none, the candidates are all the asks that the filter and the states select.
    words: Vec<i32>,
    blocks: VecDeque<i64>,
    /// The lowest and the highest `seq` that are left to look at.
    range: [i64; 2],
}

impl Candidates<'_> {
    fn is_newest_first(&self) -> bool {
        self.query.order == Order::Newest
    }

    /// Where a page that stops here goes on, or `None` if nothing is left.
    fn cursor(&self) -> Option<i64> {
        let [low, high] = self.range;
        (low <= high).then_some(if self.is_newest_first() { high + 1 } else { low - 1 })
    }

    /// Leaves out everything up to and including `seq`.
    fn pass(&mut self, seq: i64) {
        let [low, high] = self.range;
        self.range = match self.query.order {
            Order::Newest => [low, high.min(seq.saturating_sub(1))],
            Order::Oldest => [low.max(seq.saturating_add(1)), high],
        };
    }

    async fn next(&mut self) -> Result<Vec<AskId>> {
        let found = if self.words.is_empty() {
            let query = AskQuery {
                after: self.cursor(),
                limit: self.query.limit.max(SCAN_ASKS),
                ..self.query.clone()
            };
            asks::find(&mut self.store.reads.acquire().await?, self.workspace, &query).await?
        } else {
            self.next_in_block().await?
        };
        let Page { items, next } = found.reserved(self.query.max_bytes).await?;
        match next {
            Some(seq) => self.pass(seq),
            None => self.range = [1, 0],
        }
        Ok(items)
    }

    async fn next_in_block(&mut self) -> Result<Page<AskRef>> {
        let ([low, high], is_newest_first) = (self.range, self.is_newest_first());
        let (first, last) = (low / BLOCK_EVENTS, high / BLOCK_EVENTS);
        self.blocks.retain(|block| (first..=last).contains(block));
        if self.blocks.is_empty() {
            let query = sqlx::query_file_scalar!(
                "src/store/sql/find_blocks.sql",
                self.workspace.0,
                first,
                last,
                &self.words,
                search::overflow(self.workspace),
                is_newest_first,
            );
            self.blocks = self.store.reads.acquire().await?.run(|db| query.fetch_all(db)).await?.into();
        }
        let Some(block) = self.blocks.front() else { return Ok(Page { items: Vec::new(), next: None }) };
        let (start, end) = (low.max(block * BLOCK_EVENTS), high.min((block + 1) * BLOCK_EVENTS - 1));
        let mut found = self.store.asks_between(self.workspace, start, end).await?;
        if is_newest_first {
            found.reverse();
        }
        Ok(Page { items: found, next: Some(if is_newest_first { start } else { end }) })
    }
}

impl Store {
    /// Lists the asks that a query with a search selects. Its filter must already be narrowed to what the caller sees.
    pub(crate) async fn search_asks(
        &self,
        caller: &Arc<Caller>,
        mut query: AskQuery,
    ) -> Result<Page<FullAsk>> {
        let workspace = caller.workspace;
        if query.search.mine && query.states.is_empty() {
            query.states.push(State::Pending);
        } else if query.states.contains(&State::Expired) {
            self.expire_overdue(workspace).await?;
        }
        // There are few pending asks, so they are read directly.
        let words = if query.states == [State::Pending] {
            Vec::new()
        } else {
            query.search.words(workspace, &query.filter)
        };
        if !words.is_empty() {
            self.catch_up_index(workspace).await?;
        }
        let range = self.seq_range(workspace, query.search.since, query.search.until).await?;
        let mut candidates =
            Candidates { store: self, workspace, query: &query, words, blocks: VecDeque::new(), range };
        query.after.into_iter().for_each(|seq| candidates.pass(seq));
        let (mut items, mut bytes, until) = (Vec::<FullAsk>::new(), 0, Instant::now() + PAGE_TIME);
        while candidates.cursor().is_some() && Instant::now() < until {
            let mut found = self.current_asks(workspace, &candidates.next().await?).await?;
            let is_selected = |full: &FullAsk| {
                (query.states.is_empty() || query.states.contains(&full.ask.state))
                    && query.filter.selects_request(&full.ask.request, full.ask.end_user())
                    && query.search.selects(full, caller)
            };
            let found_bytes = found.iter().map(|full| full.text.size_bytes()).sum();
            self.cpu.run(found_bytes, || found.retain(is_selected)).await;
            for full in found {
                bytes += full.text.size_bytes();
                if let Some(last) =
                    items.last().filter(|_| items.len() == query.limit || bytes > query.max_bytes)
                {
                    return Ok(Page { next: Some(last.ask.seq), items });
                }
                items.push(full);
            }
            // What has been found is not reserved while the next candidates are read, so it must stay small.
            if items.len() == query.limit || bytes > share::page_bytes(STEP_BYTES) {
                break;
            }
        }
        Ok(Page { items, next: candidates.cursor() })
    }

    /// The lowest and the highest `seq` of the events from `since` and before `until`.
    pub(crate) async fn seq_range(
        &self,
        workspace: WorkspaceId,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
    ) -> Result<[i64; 2]> {
        let query = sqlx::query!(
            r#"SELECT CASE WHEN $2::timestamptz IS NULL THEN 1 ELSE first_seq_at($1, $2) END AS "low!",
                CASE WHEN $3::timestamptz IS NULL THEN head_seq ELSE first_seq_at($1, $3) - 1 END AS "high!"
            FROM workspaces WHERE id = $1"#,
            workspace.0,
            since.map(instant),
            until.map(instant),
        );
        let row = self.reads.acquire().await?.run(|db| query.fetch_one(db)).await?;
        Ok([row.low, row.high])
    }
}
