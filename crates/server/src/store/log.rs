//! Locks, appends to and reads a workspace's log.
//!
//! The log's head is stored in the workspace's row. Locking that row is what the rest of the server calls the workspace
//! lock.

use askd_core::json::{self, Json, JsonText};
use askd_core::model::{
    AskId, Digest, Event, EventType, Filter, FullAsk, Log, Position, StringEnum, Timestamp, WorkspaceId,
};
use time::OffsetDateTime;

use super::columns::{array, as_strs, instant, read_digest, read_json, terms};
use super::identity::Evidence;
use super::pool::{DbConn, Pool};
use super::statement::{Statement, columns};
use super::{Page, Result, Store, StoreError, ask_row};

/// How much of the log one page looks through for a key with an `only` filter.
const FILTERED_SPAN: i64 = 20_000;

struct HeadRow {
    id: i32,
    name: String,
    head_seq: i64,
    head_hash: Vec<u8>,
    policy_version: i64,
    policy_digest: Option<Vec<u8>>,
    bulk: Option<String>,
    now: OffsetDateTime,
    intact_since: Option<OffsetDateTime>,
}

impl HeadRow {
    fn read(self) -> Result<(WorkspaceId, Log)> {
        let head = Position { seq: self.head_seq, hash: read_digest(&self.head_hash)? };
        let mut log = Log::new(self.name, head, self.now.into());
        log.policy_version = self.policy_version;
        log.policy_digest = self.policy_digest.as_deref().map(read_digest).transpose()?;
        log.bulk = self.bulk.as_deref().map(read_json).transpose()?.unwrap_or_default();
        Ok((WorkspaceId(self.id), log))
    }
}

/// Locks those of the workspaces that nobody else has locked, without waiting for the rest.
pub(super) async fn try_lock_all(
    db: &mut DbConn,
    workspaces: &[WorkspaceId],
) -> Result<Vec<(WorkspaceId, Log)>> {
    let Evidence { since, workspaces: seen, seqs, hashes } = db.database().known_commits.evidence();
    let query = sqlx::query_file_as!(
        HeadRow,
        "src/store/sql/lock_free_heads.sql",
        array!(workspaces, |id| id.0),
        since,
        &seen,
        &seqs,
        &hashes,
    );
    let rows = db.run(|db| query.fetch_all(db)).await?;
    if_intact(db, rows)
}

/// Waits for one workspace's lock. Returns `None` if the database must first be made safe, which callers treat as if
/// the lock were still held.
pub(super) async fn lock(db: &mut DbConn, workspace: WorkspaceId) -> Result<Option<Log>> {
    let Evidence { since, workspaces, seqs, hashes } = db.database().known_commits.evidence();
    let query = sqlx::query_file_as!(
        HeadRow,
        "src/store/sql/lock_head.sql",
        workspace.0,
        since,
        &workspaces,
        &seqs,
        &hashes
    );
    let row = db.run(|db| query.fetch_one(db)).await?;
    db.renew();
    Ok(if_intact(db, vec![row])?.pop().map(|(_, log)| log))
}

/// Converts the locked rows to logs. If the database may have lost commits, it starts the recovery and returns none, so
/// that nothing is written until that is done.
fn if_intact(db: &mut DbConn, rows: Vec<HeadRow>) -> Result<Vec<(WorkspaceId, Log)>> {
    db.intact_since = rows.first().and_then(|row| row.intact_since).map(Into::into);
    if db.intact_since.is_none() && !rows.is_empty() {
        db.database().begin_recovery();
        return Ok(Vec::new());
    }
    rows.into_iter().map(HeadRow::read).collect()
}

/// Writes what was appended to this locked log, and its bulk changes.
pub(super) async fn save(db: &mut DbConn, workspace: WorkspaceId, log: &Log) -> Result<()> {
    save_with(db, &[(workspace, log)], Statement::new()).await.map(drop)
}

/// Does the same for several logs, in the one statement that also makes the writes which their events record. Returns
/// false if that statement's guard did not hold.
pub(super) async fn save_with(
    db: &mut DbConn,
    logs: &[(WorkspaceId, &Log)],
    mut statement: Statement,
) -> Result<bool> {
    for (workspace, log) in logs.iter().filter(|(_, log)| log.is_bulk_changed) {
        let bulk = (!log.bulk.is_empty()).then(|| json::to_string(&log.bulk));
        let query = sqlx::query!("UPDATE workspaces SET bulk = $2 WHERE id = $1", workspace.0, bulk);
        db.run(|db| query.execute(db)).await?;
    }
    let grown = Vec::from_iter(logs.iter().filter(|(_, log)| !log.appended.is_empty()));
    let Some((last, Log { head, .. })) = grown.last() else { return statement.run(db).await };
    let events = Vec::from_iter(grown.iter().flat_map(|(id, log)| log.appended.iter().map(|it| (id.0, it))));
    statement.insert(
        "events",
        columns!(events, |row| {
            workspace: row.0,
            seq: row.1.position.seq,
            type: row.1.kind.as_str(),
            at: instant(row.1.at),
            actor: row.1.actor.as_deref(),
            ask_id: row.1.ask_id.map(|id| id.0),
            digest: row.1.digest.map(|digest| digest.0),
            data: row.1.data.as_str(),
            hash: row.1.position.hash.0,
        }),
    );
    statement.input(
        "heads",
        columns!(grown, |row| {
            workspace: row.0.0,
            was: row.1.head.seq - row.1.appended.len() as i64,
            seq: row.1.head.seq,
            hash: row.1.head.hash.0,
        }),
    );
    statement.update("moved_heads", include_str!("sql/move_heads.sql"), Some(grown.len()));
    let holds = statement.run(db).await?;
    db.appended = holds.then_some((*last, *head));
    Ok(holds)
}

pub(crate) struct EventQuery {
    pub(crate) filter: Filter,
    pub(crate) ask: Option<AskId>,
    pub(crate) after: i64,
    pub(crate) limit: usize,
}

/// Where a follower of a log stands.
pub(crate) struct Start {
    pub(crate) workspace: WorkspaceId,
    pub(crate) seq: i64,
    /// Whether the follower will load the asks, and so needs their sizes.
    pub(crate) wants_asks: bool,
}

/// As much of an event as a follower needs.
pub(crate) struct Entry {
    pub(crate) workspace: WorkspaceId,
    pub(crate) position: Position,
    /// The event's type, or `None` if it comes from a newer replica and is unknown here.
    pub(crate) kind: Option<EventType>,
    pub(crate) ask_id: Option<AskId>,
    /// The size of the event's ask. It is set only if the follower wants that ask.
    pub(crate) ask_size: Option<usize>,
}

/// The queries for following the log, bound to the pool that the follower should use.
#[derive(Clone, Copy)]
pub(crate) struct Follower<'a>(&'a Pool);

impl Store {
    /// Returns a follower on the background connections, for the tailer.
    pub(crate) fn tailing(&self) -> Follower<'_> {
        Follower(&self.background)
    }

    /// Returns a follower on the request connections, for a single stream.
    pub(crate) fn catching_up(&self) -> Follower<'_> {
        Follower(&self.reads)
    }

    /// A workspace's last position, and the database's clock.
    pub(crate) async fn head(&self, workspace: WorkspaceId) -> Result<(Position, Timestamp)> {
        let (_, log) =
            self.catching_up().heads(&[workspace]).await?.pop().ok_or(StoreError::corrupt("workspace"))?;
        Ok((log.head, log.now))
    }

    pub(crate) async fn list_events(
        &self,
        workspace: WorkspaceId,
        query: &EventQuery,
    ) -> Result<Page<Event>> {
        self.read_events(&self.reads, workspace, query).await
    }

    pub(crate) async fn events_to_deliver(
        &self,
        workspace: WorkspaceId,
        after: i64,
        limit: usize,
    ) -> Result<Page<Event>> {
        let query = EventQuery { filter: Filter::default(), ask: None, after, limit };
        self.read_events(&self.background, workspace, &query).await
    }

    async fn read_events(
        &self,
        pool: &Pool,
        workspace: WorkspaceId,
        query: &EventQuery,
    ) -> Result<Page<Event>> {
        let terms = terms(&query.filter);
        let span_end = query.after.saturating_add(FILTERED_SPAN);
        let must_stop =
            !terms.is_empty() && query.ask.is_none() && span_end < self.head(workspace).await?.0.seq;
        let stop = must_stop.then_some(span_end);
        let statement = sqlx::query_file!(
            "src/store/sql/list_events.sql",
            workspace.0,
            query.after,
            stop.unwrap_or(i64::MAX),
            query.ask.map(|id| id.0),
            query.limit as i64 + 1,
            &terms,
        );
        let rows = pool.acquire().await?.run(|db| statement.fetch_all(db)).await?;

        let next = if rows.len() > query.limit { Some(rows[query.limit - 1].seq) } else { stop };
        let mut items = Vec::with_capacity(rows.len());
        for row in rows.into_iter().take(query.limit) {
            // A damaged row is evidence of tampering. Return as much of it as possible, so that it fails verification
            // and the rest of the page can still be read.
            let digest = |bytes: &[u8]| read_digest(bytes).unwrap_or(Digest::ZERO);
            items.push(Event {
                position: Position { seq: row.seq, hash: digest(&row.hash) },
                kind: row.kind,
                at: row.at.into(),
                actor: row.actor,
                ask_id: row.ask_id.map(AskId),
                digest: row.digest.as_deref().map(digest),
                data: JsonText::new(row.data.clone()).unwrap_or_else(|| Json::string(row.data).to_text()),
            });
        }
        Ok(Page { items, next })
    }
}

impl Follower<'_> {
    pub(crate) async fn heads(self, workspaces: &[WorkspaceId]) -> Result<Vec<(WorkspaceId, Log)>> {
        let query =
            sqlx::query_file_as!(HeadRow, "src/store/sql/read_heads.sql", array!(workspaces, |id| id.0));
        self.0.acquire().await?.run(|db| query.fetch_all(db)).await?.into_iter().map(HeadRow::read).collect()
    }

    /// For each start, in order, returns the event at that position and up to `limit` after it. If an event's type is
    /// in `sized` and its ask matches `filter`, its entry has that ask's size.
    pub(crate) async fn entries(
        self,
        starts: &[Start],
        limit: usize,
        sized: &[EventType],
        filter: &Filter,
    ) -> Result<Vec<Entry>> {
        let query = sqlx::query_file!(
            "src/store/sql/follow_events.sql",
            array!(starts, |start| start.workspace.0),
            array!(starts, |start| start.seq),
            array!(starts, |start| start.wants_asks),
            limit as i64 + 1,
            &as_strs(sized) as _,
            &terms(filter),
        );
        let mut entries = Vec::new();
        for row in self.0.acquire().await?.run(|db| query.fetch_all(db)).await? {
            entries.push(Entry {
                workspace: WorkspaceId(row.workspace),
                position: Position { seq: row.seq, hash: read_digest(&row.hash)? },
                kind: EventType::parse(&row.kind),
                ask_id: row.ask_id.map(AskId),
                ask_size: row.ask_size.map(|size| size as usize),
            });
        }
        Ok(entries)
    }

    /// Loads the asks as they are stored, even if they are overdue. For a follower, an ask expires only when its event
    /// appears.
    pub(crate) async fn asks(self, keys: &[(WorkspaceId, AskId)]) -> Result<Vec<(WorkspaceId, FullAsk)>> {
        let loaded = ask_row::load(&mut self.0.acquire().await?, keys, i32::MAX).await?;
        loaded.into_iter().map(|row| Ok((row.workspace, row.into_full()?))).collect()
    }
}
