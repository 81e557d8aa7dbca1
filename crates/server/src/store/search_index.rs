//! Keeps the search index up to date with the log. `migrations/0014_search.sql` describes its tables.
//!
//! The writer does nothing for the index. A background task indexes while the log is calm, and a search first indexes
//! whatever is left. Several replicas may do so at once: a block keeps the words that were read last.

use std::collections::HashMap;
use std::time::Duration;

use askd_core::model::{AskId, WorkspaceId, search};
use tokio::time::{Instant, sleep, timeout};

use super::ask_row::{self, Loaded};
use super::asks::AskRef;
use super::{PAGE_BYTES, Result, Store, StoreError};
use crate::periodic::FailureLog;
use crate::share::Account;

/// The number of events in a block. The stored blocks are numbered by it, so it must never change.
pub(super) const BLOCK_EVENTS: i64 = 256;
/// A block with more words than this, or with more than [`PAGE_BYTES`] of text, is read by every search instead.
const MAX_BLOCK_WORDS: usize = 50_000;
const STEP_EVENTS: i64 = 8 * BLOCK_EVENTS;
const ROUND: Duration = Duration::from_secs(5);
/// While a log grows by more than this in a round, its writer gets the machine and the index waits.
const BUSY_EVENTS: i64 = 5_000;
/// Less than a block of new events is indexed only after this long, so that a block is not written many times over.
const LONGEST_DELAY: Duration = Duration::from_secs(300);
/// How long a search waits for the index to catch up.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(20);

impl Store {
    /// Indexes the workspace's log up to its present head.
    pub(crate) async fn catch_up_index(&self, workspace: WorkspaceId) -> Result<()> {
        let catch_up = async {
            let head = self.head(workspace).await?.0.seq;
            while self.index_step(workspace).await? < head {}
            Ok(())
        };
        let behind = "The search index is still being built, and this search has helped it along. Try again.";
        timeout(CATCH_UP_TIMEOUT, catch_up).await.map_err(|_| StoreError::NotReady(behind))?
    }

    /// Indexes every workspace at intervals, and never returns.
    pub(crate) async fn keep_indexing(&self) {
        let (mut failure_log, mut heads) = (FailureLog::new("indexing asks for search"), HashMap::new());
        let mut has_more = false;
        loop {
            sleep(if has_more { ROUND / 5 } else { ROUND }).await;
            has_more = failure_log.record(self.index_round(&mut heads).await).unwrap_or(false);
        }
    }

    /// Indexes for at most one round's time, and says whether that ran out. `heads` are those of the round before.
    async fn index_round(&self, heads: &mut HashMap<i32, i64>) -> Result<bool> {
        let query = sqlx::query!(
            "SELECT w.id, head_seq FROM workspaces w LEFT JOIN search_progress p ON p.workspace = w.id
            WHERE head_seq > coalesce(p.seq, 0) AND (head_seq >= coalesce(p.seq, 0) + $1 OR (
                SELECT at < now() - make_interval(secs => $2) FROM events e WHERE e.workspace = w.id
                AND e.seq = coalesce(p.seq, 0) + 1
            ))
            ORDER BY head_seq - coalesce(p.seq, 0)",
            BLOCK_EVENTS,
            LONGEST_DELAY.as_secs_f64(),
        );
        let behind = self.background.acquire().await?.run(|db| query.fetch_all(db)).await?;
        let earlier = std::mem::replace(heads, behind.iter().map(|row| (row.id, row.head_seq)).collect());
        let growth: i64 = behind.iter().filter_map(|row| Some(row.head_seq - earlier.get(&row.id)?)).sum();
        let until = Instant::now() + ROUND;
        for row in behind.iter().filter(|row| growth <= BUSY_EVENTS && earlier.contains_key(&row.id)) {
            while self.index_step(WorkspaceId(row.id)).await? < row.head_seq {
                if Instant::now() > until {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Indexes the next events, and returns how far the index has got.
    async fn index_step(&self, workspace: WorkspaceId) -> Result<i64> {
        // One step runs at a time, so that searches neither repeat each other's work nor take every connection.
        let _turn = self.indexing.lock().await;
        // Other workspaces wait for this step, so it must not queue behind its caller's requests.
        Account::default().scope(self.index_next_events(workspace)).await
    }

    async fn index_next_events(&self, workspace: WorkspaceId) -> Result<i64> {
        let query = sqlx::query!(
            r#"SELECT head_seq, coalesce((SELECT seq FROM search_progress WHERE workspace = $1), 0) AS "seq!"
            FROM workspaces WHERE id = $1"#,
            workspace.0
        );
        let at = self.reads.acquire().await?.run(|db| query.fetch_one(db)).await?;
        if at.seq >= at.head_seq {
            return Ok(at.seq);
        }
        let through = at.head_seq.min(at.seq + STEP_EVENTS);
        let query = sqlx::query_file_scalar!(
            "src/store/sql/find_stale_blocks.sql",
            workspace.0,
            at.seq,
            through,
            BLOCK_EVENTS
        );
        let stale = self.reads.acquire().await?.run(|db| query.fetch_all(db)).await?;
        for block in stale {
            let words = self.words_of_block(workspace, block).await?;
            let save = sqlx::query!(
                "INSERT INTO search_blocks AS b (workspace, block, as_of, words) VALUES ($1, $2, $3, $4)
                ON CONFLICT (workspace, block) DO UPDATE SET as_of = $3, words = $4 WHERE b.as_of < $3",
                workspace.0,
                block,
                at.head_seq,
                &words,
            );
            let mut db = self.begin_unflushed().await?;
            db.run(|db| save.execute(db)).await?;
            db.commit().await?;
        }
        let save = sqlx::query!(
            "INSERT INTO search_progress AS p VALUES ($1, $2)
            ON CONFLICT (workspace) DO UPDATE SET seq = greatest(p.seq, $2)",
            workspace.0,
            through,
        );
        let mut db = self.begin_unflushed().await?;
        db.run(|db| save.execute(db)).await?;
        db.commit().await.map(|()| through)
    }

    async fn words_of_block(&self, workspace: WorkspaceId, block: i64) -> Result<Vec<i32>> {
        let asks = self.asks_between(workspace, block * BLOCK_EVENTS, (block + 1) * BLOCK_EVENTS - 1).await?;
        let bytes = asks.iter().map(|ask| ask.size as usize).sum();
        if bytes > PAGE_BYTES {
            return Ok(vec![search::overflow(workspace)]);
        }
        let keys = Vec::from_iter(asks.iter().map(|ask| (workspace, ask.id)));
        let loaded = ask_row::load(&mut self.reads.acquire().await?, &keys, i32::MAX).await?;
        let asks: Vec<_> = loaded.into_iter().map(Loaded::into_full).collect::<Result<_>>()?;
        match self.cpu.run(bytes, || search::words_of(workspace, &asks)).await {
            words if words.len() > MAX_BLOCK_WORDS => Ok(vec![search::overflow(workspace)]),
            words => Ok(Vec::from_iter(words)),
        }
    }

    /// The asks whose `seq` is from `first` to `last`, oldest first.
    pub(super) async fn asks_between(
        &self,
        workspace: WorkspaceId,
        first: i64,
        last: i64,
    ) -> Result<Vec<AskRef>> {
        let query = sqlx::query_file!("src/store/sql/find_asks_between.sql", workspace.0, first, last);
        let rows = self.reads.acquire().await?.run(|db| query.fetch_all(db)).await?;
        Ok(rows.iter().map(|row| AskRef { id: AskId(row.id), seq: row.seq, size: row.size }).collect())
    }
}
