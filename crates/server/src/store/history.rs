//! Reading past asks in order to judge a policy: how often its rules matched, and what people approved or objected to.

use askd_core::model::{AskId, FullAsk, Route, Timestamp, WorkspaceId};

use super::ask_row::{self, Loaded};
use super::columns::read_json;
use super::{PAGE_BYTES, Result, Store, reserve_page};

/// How far back hit counts and approvals are read. An ask has about three events.
const RECENT_EVENTS: i64 = 100_000;
const MAX_ASKS: usize = 1_000;
/// A larger ask is left out of what a rule is learnt from, and of the search for budgets.
const MAX_ASK_BYTES: i32 = 32 << 10;

pub(crate) struct RouteCount {
    pub(crate) route: Route,
    pub(crate) count: i64,
    pub(crate) since: Timestamp,
    pub(crate) latest: Vec<AskId>,
}

/// A place among the asks that people objected to.
#[derive(Default)]
pub(crate) struct ObjectionCursor(Vec<u8>, i64);

impl Store {
    pub(crate) async fn count_routes(&self, workspace: WorkspaceId) -> Result<Vec<RouteCount>> {
        let query = sqlx::query_file!("src/store/sql/count_routes.sql", workspace.0, RECENT_EVENTS);
        let mut counts = Vec::new();
        for row in self.reads.acquire().await?.run(|db| query.fetch_all(db)).await? {
            let latest = row.latest.into_iter().map(AskId).collect();
            counts.push(RouteCount {
                route: read_json(&row.route)?,
                count: row.count,
                since: row.since.into(),
                latest,
            });
        }
        Ok(counts)
    }

    /// The latest asks that one person approved as they were.
    pub(crate) async fn approved_prompts(&self, workspace: WorkspaceId) -> Result<Vec<FullAsk>> {
        let query = sqlx::query_file_scalar!(
            "src/store/sql/find_approved_prompts.sql",
            workspace.0,
            RECENT_EVENTS,
            MAX_ASKS as i64
        );
        let ids = self.reads.acquire().await?.run(|db| query.fetch_all(db)).await?;
        self.small_asks(workspace, ids.into_iter().map(AskId)).await
    }

    /// Loads the first [`MAX_ASKS`] of these asks, and leaves out the large ones.
    pub(crate) async fn small_asks(
        &self,
        workspace: WorkspaceId,
        ids: impl Iterator<Item = AskId>,
    ) -> Result<Vec<FullAsk>> {
        let keys: Vec<_> = ids.take(MAX_ASKS).map(|id| (workspace, id)).collect();
        reserve_page(&[keys.len() as i32 * MAX_ASK_BYTES], 1, 0).await?;
        let loaded = ask_row::load(&mut self.reads.acquire().await?, &keys, MAX_ASK_BYTES).await?;
        loaded.into_iter().filter(|it| it.text.is_some()).map(Loaded::into_full).collect()
    }

    /// The next asks that a person denied, edited or revoked. There are no more once this returns none.
    pub(crate) async fn objections(
        &self,
        workspace: WorkspaceId,
        after: &mut ObjectionCursor,
    ) -> Result<Vec<FullAsk>> {
        let query = sqlx::query_file!(
            "src/store/sql/find_objections.sql",
            workspace.0,
            after.0,
            after.1,
            MAX_ASKS as i64
        );
        let mut rows = self.reads.acquire().await?.run(|db| query.fetch_all(db)).await?;
        let sizes = Vec::from_iter(rows.iter().map(|row| row.size));
        rows.truncate(reserve_page(&sizes, MAX_ASKS, PAGE_BYTES).await?);
        if let Some(last) = rows.last() {
            *after = ObjectionCursor(last.subject.clone(), last.seq);
        }
        let keys: Vec<_> = rows.iter().map(|row| (workspace, AskId(row.id))).collect();
        ask_row::load(&mut self.reads.acquire().await?, &keys, i32::MAX)
            .await?
            .into_iter()
            .map(Loaded::into_full)
            .collect()
    }
}
