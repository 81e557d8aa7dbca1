//! Reading and listing grants.

use askd_core::model::{
    AskId, Digest, Filter, FullGrant, Grant, GrantId, GrantState, StringEnum as _, Timestamp, WorkspaceId,
};

use super::columns::{
    array, as_strs, instant, read_binding, read_count, read_digest, read_enum, read_json, read_json_text,
    terms,
};
use super::pool::DbConn;
use super::{PAGE_BYTES, Page, Result, Store, StoreError, reserve_page};

pub(crate) struct GrantQuery {
    pub(crate) filter: Filter,
    /// The state to select, or `None` for every state.
    pub(crate) state: Option<GrantState>,
    pub(crate) after: Option<i64>,
    pub(crate) limit: usize,
}

pub(super) struct Loaded {
    pub(super) workspace: WorkspaceId,
    pub(super) grant: Grant,
    arguments: Option<String>,
    pub(super) now: Timestamp,
}

/// The grants with these ids, and those with these covers that are active at the time given.
pub(super) async fn load(
    db: &mut DbConn,
    ids: &[(WorkspaceId, GrantId)],
    covers: &[(WorkspaceId, Digest, Timestamp)],
    with_arguments: bool,
) -> Result<Vec<Loaded>> {
    if ids.is_empty() && covers.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_file!(
        "src/store/sql/load_grants.sql",
        array!(ids, |(workspace, _)| workspace.0),
        array!(ids, |(_, id)| id.0),
        array!(covers, |(workspace, ..)| workspace.0),
        array!(covers, |(_, cover, _)| cover.0) as _,
        array!(covers, |(.., now)| instant(*now)),
        with_arguments,
    );
    let mut loaded = Vec::new();
    for row in db.run(|db| query.fetch_all(db)).await? {
        let grant = Grant {
            id: GrantId(row.id),
            seq: row.seq,
            ask_id: AskId(row.ask_id),
            scope: read_enum(&row.scope)?,
            agent: row.agent,
            action_name: read_json(&row.action_name)?,
            effect: row.effect.as_deref().map(read_enum).transpose()?,
            binding: read_binding(&row.binding)?,
            decision: read_enum(&row.decision)?,
            pattern: row.pattern.as_deref().map(read_json).transpose()?.unwrap_or_default(),
            cover: read_digest(&row.cover)?,
            fixed_digest: row.fixed_digest.as_deref().map(read_digest).transpose()?,
            granted_by: row.granted_by,
            created_at: row.created_at.into(),
            expires_at: row.expires_at.into(),
            max_uses: row.max_uses.map(read_count).transpose()?,
            uses: row.uses,
            revoked_at: row.revoked_at.map(Into::into),
            revoked_by: row.revoked_by,
            erased_at: row.erased_at.map(Into::into),
        };
        loaded.push(Loaded {
            workspace: WorkspaceId(row.workspace),
            grant,
            arguments: row.arguments,
            now: row.now.into(),
        });
    }
    Ok(loaded)
}

impl Store {
    pub(crate) async fn grants(&self, workspace: WorkspaceId, ids: &[GrantId]) -> Result<Vec<FullGrant>> {
        let keys: Vec<_> = ids.iter().map(|id| (workspace, *id)).collect();
        let show = |Loaded { grant, arguments, now, .. }| {
            let arguments = read_json_text(arguments.ok_or_else(|| StoreError::corrupt("grant"))?)?;
            Ok(FullGrant { state: grant.state(now), grant, arguments })
        };
        load(&mut self.reads.acquire().await?, &keys, &[], true).await?.into_iter().map(show).collect()
    }

    /// Lists grants, oldest first.
    pub(crate) async fn list_grants(
        &self,
        workspace: WorkspaceId,
        query: &GrantQuery,
    ) -> Result<Page<FullGrant>> {
        let Page { items: ids, next } = self.find_grants(workspace, query).await?;
        let mut items = self.grants(workspace, &ids).await?;
        items.retain(|full| query.state.is_none_or(|state| state == full.state));
        Ok(Page { items, next })
    }

    async fn find_grants(&self, workspace: WorkspaceId, query: &GrantQuery) -> Result<Page<GrantId>> {
        let statement = sqlx::query_file!(
            "src/store/sql/find_grants.sql",
            workspace.0,
            &terms(&query.filter),
            &as_strs(query.state.as_ref().map_or(GrantState::ALL, std::slice::from_ref)) as _,
            query.after.unwrap_or(0),
            query.limit as i64 + 1,
        );
        let rows = self.reads.acquire().await?.run(|db| statement.fetch_all(db)).await?;
        let count =
            reserve_page(&Vec::from_iter(rows.iter().map(|row| row.size)), query.limit, PAGE_BYTES).await?;
        let next = (count < rows.len()).then(|| rows[count - 1].seq);
        Ok(Page { items: rows[..count].iter().map(|row| GrantId(row.id)).collect(), next })
    }
}
