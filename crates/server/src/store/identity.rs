//! Detects that the database may have lost commits. That is the case if it is a restored dump, another cluster or
//! another timeline, or if it lacks an event that this replica has seen. `migrations/0006_restores.sql` has the
//! comparison.
//!
//! The check runs on each new connection, whenever a workspace is locked, and in the background. The last two are for
//! connections that outlive a restore, as those to a pooler do.

use askd_core::model::{Digest, Position, Timestamp, WorkspaceId};
use parking_lot::Mutex;
use sqlx::PgConnection;
use time::OffsetDateTime;

use super::columns::instant;

/// The latest commits that a replica knows of. A database that has lost any commit has lost the latest too.
#[derive(Default)]
pub(super) struct KnownCommits(Mutex<Latest>);

#[derive(Default)]
struct Latest {
    /// The database's `identified_at` at the time that these commits were seen.
    since: Option<Timestamp>,
    /// The latest head from each [`Source`]. They are kept apart, because a read can return an older head after a newer
    /// commit.
    heads: [Option<(WorkspaceId, Position)>; 2],
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Committed,
    Read,
}

/// The arguments of the SQL function `intact_since`.
#[derive(Default)]
pub(super) struct Evidence {
    pub(super) since: Option<OffsetDateTime>,
    pub(super) workspaces: Vec<i32>,
    pub(super) seqs: Vec<i64>,
    pub(super) hashes: Vec<Vec<u8>>,
}

/// What a check found.
pub(super) struct Check {
    /// Whether the database has lost no commits. A standby counts as intact, because it takes no writes and is checked
    /// once it does.
    pub(super) is_intact: bool,
    pub(super) has_bulk: bool,
}

impl KnownCommits {
    /// Records a committed log head. `since` is the database's `identified_at` when the head was seen.
    pub(super) fn record(&self, source: Source, since: Timestamp, head: Option<(WorkspaceId, Position)>) {
        let mut latest = self.0.lock();
        if latest.since < Some(since) {
            *latest = Latest { since: Some(since), ..Latest::default() };
        }
        if latest.since == Some(since) && head.is_some_and(|(_, head)| head != Position::START) {
            latest.heads[source as usize] = head;
        }
    }

    pub(super) fn evidence(&self) -> Evidence {
        let latest = self.0.lock();
        let heads = || latest.heads.iter().flatten();
        Evidence {
            since: latest.since.map(instant),
            workspaces: heads().map(|(workspace, _)| workspace.0).collect(),
            seqs: heads().map(|(_, head)| head.seq).collect(),
            hashes: heads().map(|(_, head)| head.hash.0.to_vec()).collect(),
        }
    }

    pub(super) async fn check(&self, db: &mut PgConnection) -> sqlx::Result<Check> {
        self.check_against(db, self.evidence()).await
    }

    pub(super) async fn check_against(
        &self,
        db: &mut PgConnection,
        evidence: Evidence,
    ) -> sqlx::Result<Check> {
        let Evidence { since, workspaces, seqs, hashes } = evidence;
        let query = sqlx::query_file!("src/store/sql/check_database.sql", since, &workspaces, &seqs, &hashes);
        let row = query.fetch_one(db).await?;
        if let Some(since) = row.intact_since {
            let head = || {
                let hash = Digest(row.hash?.try_into().ok()?);
                Some((WorkspaceId(row.workspace?), Position { seq: row.seq?, hash }))
            };
            self.record(Source::Read, since.into(), head());
        }
        Ok(Check { is_intact: row.is_standby || row.intact_since.is_some(), has_bulk: row.has_bulk })
    }
}
