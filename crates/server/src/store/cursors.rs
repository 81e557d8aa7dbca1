//! A cursor is a stored position in the log, which is leased to one replica at a time.
//!
//! A lease is only a row with an expiry time on the database's clock, so it needs no session and works through a
//! pooler.

use std::time::Duration;

use askd_core::model::{Digest, Position, WorkspaceId};
use tokio::sync::watch;
use uuid::Uuid;

use super::columns::{array, read_count, term};
use super::pool::DbConn;
use super::{Result, Store};

/// Counts of one sink's cursors, over all workspaces.
pub(crate) struct CursorStats {
    pub(crate) all: i64,
    pub(crate) failing: i64,
    /// Whether any cursor is unclaimed and behind its log.
    pub(crate) any_due: bool,
}

/// How many cursors to claim. Failing cursors get only the part of `all` that the others leave.
pub(crate) struct ClaimLimits {
    pub(crate) all: usize,
    pub(crate) failing: usize,
}

/// A cursor as it was when this replica claimed it.
#[derive(Clone)]
pub(crate) struct Claim {
    pub(crate) id: Uuid,
    pub(crate) workspace: WorkspaceId,
    pub(crate) workspace_name: String,
    pub(crate) seq: i64,
    pub(crate) failures: u32,
    holder: Uuid,
    replays: i32,
}

pub(crate) struct Progress<'a> {
    pub(crate) claim: &'a Claim,
    /// The position that the cursor has reached, or `None` if it has not moved.
    pub(crate) reached: Option<Position>,
    pub(crate) failures: u32,
    pub(crate) error: Option<String>,
    pub(crate) release: bool,
    /// How long nobody else may claim the cursor. This is the renewed lease or, with `release`, the pause before a
    /// retry.
    pub(crate) locked_for: Duration,
}

/// Derives a cursor's id from names, so that every replica finds the same cursor.
pub(crate) fn cursor_id(names: &[&str]) -> Uuid {
    term(Digest::of_list(names.iter().map(|name| name.as_bytes())))
}

/// Returns false, and does nothing, if the id is taken.
pub(super) async fn insert(
    db: &mut DbConn,
    id: Uuid,
    sink: &str,
    workspace: WorkspaceId,
    seq: i64,
) -> Result<bool> {
    let query = sqlx::query!(
        "INSERT INTO cursors (id, sink, workspace, seq) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        id,
        sink,
        workspace.0,
        seq
    );
    Ok(db.run(|db| query.execute(db)).await?.rows_affected() == 1)
}

/// Puts a cursor at `seq`, ends its backoff, and enables it.
pub(super) async fn replay(db: &mut DbConn, id: Uuid, seq: i64) -> Result<()> {
    let query = sqlx::query!(
        "UPDATE cursors SET seq = $2, replays = replays + 1, failures = 0, disabled_at = NULL,
             free_at = CASE WHEN holder IS NULL THEN now() ELSE free_at END
         WHERE id = $1",
        id,
        seq
    );
    db.run(|db| query.execute(db)).await.map(drop)
}

/// Keeps a cursor from being claimed again. Returns false, and does nothing, if the claim has been lost or the cursor
/// has been replayed since.
pub(super) async fn disable(db: &mut DbConn, claim: &Claim) -> Result<bool> {
    let query = sqlx::query!(
        "UPDATE cursors SET disabled_at = now() WHERE id = $1 AND holder = $2 AND replays = $3",
        claim.id,
        claim.holder,
        claim.replays
    );
    Ok(db.run(|db| query.execute(db)).await?.rows_affected() == 1)
}

pub(super) async fn remove(db: &mut DbConn, id: Uuid) -> Result<()> {
    let query = sqlx::query!("DELETE FROM cursors WHERE id = $1", id);
    db.run(|db| query.execute(db)).await.map(drop)
}

impl Store {
    /// Returns a receiver that is notified whenever this replica creates a cursor.
    pub(crate) fn new_cursors(&self) -> watch::Receiver<()> {
        self.cursor_made.subscribe()
    }

    /// Creates these cursors for `sink` in a workspace, unless they exist. A new cursor starts at the oldest pending
    /// ask or at another of the sink's cursors, whichever is earlier, or else at the log's head. Returns `None` if
    /// there is no such workspace.
    pub(crate) async fn ensure_cursors(
        &self,
        sink: &str,
        workspace_name: &str,
        ids: &[Uuid],
    ) -> Result<Option<WorkspaceId>> {
        let mut db = self.background.acquire().await?;
        db.begin().await?;
        let find = sqlx::query!(
            r#"SELECT id, least(
                   (SELECT min(seq) - 1 FROM asks WHERE workspace = w.id AND state = 'pending' AND seq > 0),
                   (SELECT min(seq) FROM cursors WHERE workspace = w.id AND sink = $2),
                   head_seq
               ) AS "start!" FROM workspaces w WHERE name = $1"#,
            workspace_name,
            sink
        );
        let Some(found) = db.run(|db| find.fetch_optional(db)).await? else { return Ok(None) };
        for id in ids {
            insert(&mut db, *id, sink, WorkspaceId(found.id), found.start).await?;
        }
        db.commit().await?;
        self.cursor_made.send_replace(());
        Ok(Some(WorkspaceId(found.id)))
    }

    /// Moves a cursor back to `seq` if it is past that, so that the later events are delivered again. Its backoff is
    /// unchanged.
    pub(crate) async fn rewind_cursor(&self, id: Uuid, seq: i64) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE cursors SET seq = least(seq, $2), replays = replays + 1 WHERE id = $1",
            id,
            seq
        );
        let mut db = self.background.acquire().await?;
        db.begin().await?;
        db.run(|db| query.execute(db)).await?;
        db.commit().await
    }

    pub(crate) async fn cursor_stats(&self, sink: &str) -> Result<CursorStats> {
        let query = sqlx::query_file_as!(CursorStats, "src/store/sql/survey_cursors.sql", sink);
        self.background.acquire().await?.run(|db| query.fetch_one(db)).await
    }

    /// Leases cursors that are free and behind their logs, other than those in `except`.
    pub(crate) async fn claim_cursors(
        &self,
        sink: &str,
        lease: Duration,
        limits: ClaimLimits,
        except: &[Uuid],
    ) -> Result<Vec<Claim>> {
        let (mut db, holder, mut claims) = (self.begin_unflushed().await?, Uuid::new_v4(), Vec::new());
        for (failing, most) in [(false, limits.all), (true, limits.failing)] {
            let limit = most.min(limits.all - claims.len()) as i64;
            if limit == 0 {
                continue;
            }
            let query = sqlx::query_file!(
                "src/store/sql/claim_cursors.sql",
                sink,
                holder,
                lease.as_secs_f64(),
                limit,
                failing,
                except
            );
            for row in db.run(|db| query.fetch_all(db)).await? {
                claims.push(Claim {
                    id: row.id,
                    workspace: WorkspaceId(row.workspace),
                    workspace_name: row.workspace_name,
                    seq: row.seq,
                    failures: read_count(row.failures)?,
                    holder,
                    replays: row.replays,
                });
            }
        }
        db.commit().await?;
        Ok(claims)
    }

    /// Saves the progress of the cursors whose claims are still valid, and leaves the others untouched. Returns each
    /// saved cursor's id, and whether it has been replayed since it was claimed.
    pub(crate) async fn save_cursors(&self, all: &[Progress<'_>]) -> Result<Vec<(Uuid, bool)>> {
        let mut db = self.begin_unflushed().await?;
        let query = sqlx::query_file!(
            "src/store/sql/save_cursors.sql",
            array!(all, |one| one.claim.id),
            array!(all, |one| one.claim.holder),
            array!(all, |one| one.claim.replays),
            array!(all, |one| one.reached.map(|reached| reached.seq)) as _,
            array!(all, |one| one.reached.map(|reached| reached.hash.0)) as _,
            array!(all, |one| i32::try_from(one.failures).unwrap_or(i32::MAX)),
            array!(all, |one| one.error.as_deref()) as _,
            array!(all, |one| one.release),
            array!(all, |one| one.locked_for.as_secs_f64()),
        );
        let rows = db.run(|db| query.fetch_all(db)).await?;
        db.commit().await?;
        Ok(rows.into_iter().map(|row| (row.id, row.replayed)).collect())
    }

    /// Starts a transaction whose commit does not wait for the disk. Use it where a crash that loses the commit does
    /// little harm, such as delivering some events twice.
    pub(super) async fn begin_unflushed(&self) -> Result<DbConn> {
        let mut db = self.background.acquire().await?;
        db.begin().await?;
        db.run(|db| sqlx::raw_sql("SET LOCAL synchronous_commit = off").execute(db)).await?;
        Ok(db)
    }
}
