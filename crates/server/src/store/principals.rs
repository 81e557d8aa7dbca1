//! The names in a workspace: who has access, suspending and resuming, and telling a new name from the others.

use askd_core::json::Json;
use askd_core::model::{
    AccessStatus, Caller, EventType, NewEvent, Refusal, Role, Target, Timestamp, WorkspaceId,
};
use askd_core::rules::access::{self, KnownName, SimilarNames};
use askd_core::rules::{Backlog, Done};

use super::change::Change;
use super::columns::{array, instant, read_enum};
use super::pool::DbConn;
use super::{Page, Result, Store};

pub(super) struct Loaded {
    pub(super) workspace: WorkspaceId,
    pub(super) name: String,
    pub(super) access_status: AccessStatus,
    pub(super) backlog: Backlog,
    pub(super) now: Timestamp,
}

/// Loads the status and backlog of each name. It returns a row even for a name that is unknown.
pub(super) async fn load(db: &mut DbConn, names: &[(WorkspaceId, &str)]) -> Result<Vec<Loaded>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_file!(
        "src/store/sql/load_principals.sql",
        array!(names, |(workspace, _)| workspace.0),
        array!(names, |(_, name)| *name) as _,
    );
    let loaded = db.run(|db| query.fetch_all(db)).await?.into_iter().map(|row| Loaded {
        workspace: WorkspaceId(row.workspace),
        name: row.name,
        access_status: match (row.is_suspended, row.has_access) {
            (true, _) => AccessStatus::Suspended,
            (false, true) => AccessStatus::Active,
            (false, false) => AccessStatus::NoAccess,
        },
        backlog: Backlog { pending: row.pending, granted: row.granted },
        now: row.now.into(),
    });
    Ok(loaded.collect())
}

pub(crate) struct Suspension {
    pub(crate) name: String,
    /// The principal's role, or `None` if its account has been removed.
    pub(crate) role: Option<Role>,
    pub(crate) by: String,
    pub(crate) at: Timestamp,
}

impl Change<'_> {
    pub(super) async fn access_status(&mut self, name: &str) -> Result<AccessStatus> {
        let loaded = load(&mut self.db, &[(self.workspace, name)]).await?.pop();
        Ok(loaded.map_or(AccessStatus::NoAccess, |loaded| loaded.access_status))
    }

    pub(super) async fn similar<'a>(&mut self, name: &'a str) -> Result<SimilarNames<'a>> {
        let query = sqlx::query_file!("src/store/sql/find_similar_names.sql", self.workspace.0, name);
        let mut known = Vec::new();
        for row in self.db.run(|db| query.fetch_all(db)).await? {
            known.push(KnownName {
                name: row.name,
                role: read_enum(&row.role)?,
                is_suspended: row.is_suspended,
            });
        }
        Ok(SimilarNames { name, known })
    }

    /// Call this after removing a key or an account. If the person has no access left, it ends what they had approved.
    pub(super) async fn end_approvals_if_no_access(&mut self, by: Option<&str>, name: &str) -> Result<()> {
        if self.access_status(name).await? == AccessStatus::NoAccess {
            self.begin_bulk(Target::Person(name.to_owned()), by);
        }
        Ok(())
    }

    async fn suspend(&mut self, by: &Caller, name: &str, is_agent: bool) -> Result<()> {
        let query = sqlx::query!(
            "INSERT INTO suspensions (workspace, name, suspended_by, suspended_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT DO NOTHING",
            self.workspace.0,
            name,
            by.name,
            instant(self.log.now),
        );
        if self.db.run(|db| query.execute(db)).await?.rows_affected() == 0 {
            return Ok(());
        }
        let sign_out = sqlx::query!(
            "DELETE FROM logins WHERE token_hash = ANY (ARRAY(
                 SELECT token_hash FROM keys k JOIN logins ON key_id = k.id
                 WHERE k.workspace = $1 AND k.principal = $2 AND k.revoked_at IS NULL
                 UNION ALL
                 SELECT token_hash FROM accounts a JOIN logins ON account_id = a.id WHERE a.workspace = $1 AND a.name = $2
             ))",
            self.workspace.0,
            name,
        );
        self.db.run(|db| sign_out.execute(db)).await?;
        self.log_principal_event(EventType::PrincipalSuspended, by, name);
        let target = if is_agent { Target::Agent } else { Target::Person };
        self.begin_bulk(target(name.to_owned()), Some(&by.name));
        Ok(())
    }

    async fn resume(&mut self, by: &Caller, name: &str) -> Result<()> {
        let query = sqlx::query!(
            "DELETE FROM suspensions WHERE workspace = $1 AND name = $2",
            self.workspace.0,
            name
        );
        if self.db.run(|db| query.execute(db)).await?.rows_affected() > 0 {
            self.log_principal_event(EventType::PrincipalResumed, by, name);
        }
        Ok(())
    }

    fn log_principal_event(&mut self, kind: EventType, by: &Caller, name: &str) {
        let data = Json::object([("name", Json::string(name))]);
        self.log.append(NewEvent { kind, actor: Some(&by.name), ask_id: None, digest: None, data });
    }
}

impl Store {
    /// Suspends or resumes a principal, on every replica at once.
    pub(crate) async fn set_suspended(
        &self,
        by: &Caller,
        workspace_name: &str,
        name: &str,
        is_suspended: bool,
    ) -> Result<std::result::Result<Done, Refusal>> {
        let mut change = Change::begin_as(self, by, workspace_name).await?;
        let similar = change.similar(name).await?;
        let targets = match access::suspension_targets(by, workspace_name, &similar) {
            Ok(targets) => targets,
            Err(refusal) => return Ok(Err(refusal)),
        };
        for KnownName { name, role, .. } in targets {
            match is_suspended {
                true => change.suspend(by, name, *role == Role::Agent).await?,
                false => change.resume(by, name).await?,
            }
        }
        let replayed = change.log.appended.is_empty();
        Ok(Ok(Done { replayed, ..change.commit_and_count().await? }))
    }

    /// Lists suspensions in order of name. The page's `next` is the number of rows to skip for the following page.
    pub(crate) async fn list_suspensions(
        &self,
        workspace: WorkspaceId,
        skip: i64,
        limit: usize,
    ) -> Result<Page<Suspension>> {
        let query = sqlx::query!(
            "SELECT name, suspended_by, suspended_at, coalesce(
                 (SELECT role FROM principals WHERE workspace = $1 AND name = s.name),
                 (SELECT role FROM accounts WHERE workspace = $1 AND name = s.name)
             ) AS role
             FROM suspensions s WHERE workspace = $1 ORDER BY name OFFSET $2 LIMIT $3",
            workspace.0,
            skip,
            limit as i64 + 1,
        );
        let rows = self.reads.acquire().await?.run(|db| query.fetch_all(db)).await?;
        let next = (rows.len() > limit).then(|| skip.saturating_add(limit as i64));
        let mut items = Vec::new();
        for row in rows.into_iter().take(limit) {
            let role = row.role.as_deref().map(read_enum).transpose()?;
            items.push(Suspension {
                name: row.name,
                role,
                by: row.suspended_by,
                at: row.suspended_at.into(),
            });
        }
        Ok(Page { items, next })
    }
}
