//! Principals: reading and changing them, who has access, and telling a new name from the others.

use askd_core::api::Workspace;
use askd_core::json::Json;
use askd_core::model::name::is_one_person;
use askd_core::model::{
    AccessStatus, Account, AccountId, Caller, Channel, Digest, EventType, KeyId, NewEvent, Principal,
    Refusal, Right, Rights, Role, StringEnum, Target, Timestamp, WorkspaceId,
};
use askd_core::rules::access::{self, ChangeRefusal, KnownName, SimilarNames};
use askd_core::rules::{Backlog, Done};

use super::change::Change;
use super::columns::{array, as_strs, read_binding, read_enum, read_rights};
use super::pool::DbConn;
use super::{Page, Result, Store, StoreError};

/// What the rules need to know of a principal.
pub(super) struct CallerState {
    pub(super) access_status: AccessStatus,
    /// Unless an event ends it, the principal has access until at least this time.
    pub(super) access_until: Option<Timestamp>,
    pub(super) rights: Rights,
    pub(super) backlog: Backlog,
}

pub(super) struct Loaded {
    pub(super) workspace: WorkspaceId,
    pub(super) name: String,
    pub(super) state: CallerState,
    pub(super) now: Timestamp,
}

/// Loads those of these principals that exist.
pub(super) async fn load(db: &mut DbConn, names: &[(WorkspaceId, &str)]) -> Result<Vec<Loaded>> {
    let query = sqlx::query_file!(
        "src/store/sql/load_principals.sql",
        array!(names, |(workspace, _)| workspace.0),
        array!(names, |(_, name)| *name) as _,
    );
    let mut loaded = Vec::new();
    for row in db.run(|db| query.fetch_all(db)).await? {
        let state = CallerState {
            access_status: match (row.is_suspended, row.access_until) {
                (true, _) => AccessStatus::Suspended,
                (false, Some(_)) => AccessStatus::Active,
                (false, None) => AccessStatus::NoAccess,
            },
            access_until: row.access_until.map(Into::into),
            rights: read_rights(&row.role, row.groups, row.other_names, row.version)?,
            backlog: Backlog { pending: row.pending, granted: row.granted },
        };
        loaded.push(Loaded {
            workspace: WorkspaceId(row.workspace),
            name: row.name,
            state,
            now: row.now.into(),
        });
    }
    Ok(loaded)
}

#[derive(Default)]
pub(crate) struct PrincipalQuery {
    pub(crate) roles: Vec<Role>,
    pub(crate) is_suspended: bool,
    /// The `next` of the page before, which is how many principals to skip.
    pub(crate) after: i64,
    pub(crate) limit: usize,
}

impl PrincipalQuery {
    /// The first page of all the principals.
    pub(crate) fn all(limit: usize) -> Self {
        Self { roles: Role::ALL.to_vec(), limit, ..Self::default() }
    }
}

/// Reads the principal with this name, if one is given, and those that the query selects.
async fn list(
    db: &mut DbConn,
    workspace_name: &str,
    name: Option<&str>,
    query: &PrincipalQuery,
) -> Result<Vec<Principal>> {
    let statement = sqlx::query_file!(
        "src/store/sql/list_principals.sql",
        workspace_name,
        name,
        &as_strs(&query.roles) as _,
        query.is_suspended,
        query.after,
        query.limit as i64 + 1,
    );
    let mut principals = Vec::new();
    for row in db.run(|db| statement.fetch_all(db)).await? {
        principals.push(Principal {
            workspace_name: workspace_name.to_owned(),
            name: row.name,
            role: read_enum(&row.role)?,
            groups: row.groups,
            email: row.email,
            aliases: row.aliases,
            muted: row.muted.iter().filter_map(|channel| Channel::parse(channel)).collect(),
            suspension: row.suspended_by.zip(row.suspended_at.map(Into::into)),
            keys: row.keys,
            is_invited: row.is_invited,
            account: row.account_id.map(AccountId),
        });
    }
    Ok(principals)
}

async fn named(db: &mut DbConn, workspace_name: &str, name: &str) -> Result<Option<Principal>> {
    Ok(list(db, workspace_name, Some(name), &PrincipalQuery::default()).await?.pop())
}

/// The principals that have aliases, with those aliases.
async fn aliases(db: &mut DbConn, workspace_name: &str) -> Result<Vec<(String, Vec<String>)>> {
    let query = sqlx::query!(
        "SELECT name, aliases FROM principals WHERE workspace = (SELECT id FROM workspaces WHERE name = $1)
        AND aliases <> '{}'",
        workspace_name
    );
    Ok(db.run(|db| query.fetch_all(db)).await?.into_iter().map(|row| (row.name, row.aliases)).collect())
}

impl<'a> Change<'a> {
    /// Starts a change on behalf of a person. A replica's cached copy of their key can be a second old, so this checks
    /// their access and their role again under the lock.
    pub(super) async fn begin_as(store: &'a Store, by: &Caller, workspace_name: &str) -> Result<Self> {
        let mut change = Self::begin(store, workspace_name).await?;
        if by.workspace == change.workspace {
            let loaded = load(&mut change.db, &[(by.workspace, &by.name)]).await?.pop();
            let loaded = loaded.ok_or(StoreError::Refused(Refusal::NoAccess))?.state;
            loaded.access_status.check().map_err(StoreError::Refused)?;
            let now = by.with_rights(loaded.rights);
            if let Some(lost) =
                [Right::Answer, Right::Manage].into_iter().find(|right| by.may(*right) && !now.may(*right))
            {
                return Err(StoreError::Refused(Refusal::Forbidden(lost)));
            }
        }
        change.log.act_as(Some(&by.name), by.key);
        Ok(change)
    }

    pub(super) async fn access_status(&mut self, name: &str) -> Result<AccessStatus> {
        let loaded = load(&mut self.db, &[(self.workspace, name)]).await?.pop();
        Ok(loaded.map_or(AccessStatus::NoAccess, |loaded| loaded.state.access_status))
    }

    pub(super) async fn principal(&mut self, name: &str) -> Result<Option<Principal>> {
        named(&mut self.db, &self.log.workspace_name, name).await
    }

    pub(super) async fn similar<'n>(&mut self, name: &'n str) -> Result<SimilarNames<'n>> {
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

    /// Creates or changes a principal. A change is logged, and ends what the person could no longer have approved.
    pub(super) async fn save_principal(
        &mut self,
        by: Option<&str>,
        before: Option<&Principal>,
        after: &Principal,
    ) -> Result<()> {
        if before == Some(after) {
            return Ok(());
        }
        // An agent's groups give it nothing, so its cached keys stay in use.
        let query = sqlx::query!(
            "INSERT INTO principals AS p (workspace, name, role, groups, email, aliases, muted)
            VALUES ($1, $2, $3, $4, $5, $6, $7)
            ON CONFLICT (workspace, name) DO UPDATE
            SET role = $3, groups = $4, email = $5, aliases = $6, muted = $7,
                version = p.version + ($3 <> 'agent')::int",
            self.workspace.0,
            after.name,
            after.role.as_str(),
            &after.groups,
            after.email,
            &after.aliases,
            &as_strs(&after.muted) as _,
        );
        self.db.run(|db| query.execute(db)).await?;
        self.share_other_names(&after.name).await?;
        if before.and_then(|before| before.email.as_ref()) != after.email.as_ref() {
            self.set_email(&after.name, after.email.as_deref()).await?;
        }
        let Some(before) = before else { return Ok(()) };
        let fields = |it: &Principal| {
            let all = [
                ("role", Json::string(it.role.as_str())),
                ("groups", Json::strings(&it.groups)),
                ("aliases", Json::strings(&it.aliases)),
                (
                    "muted",
                    Json::Array(it.muted.iter().map(|channel| Json::string(channel.as_str())).collect()),
                ),
            ];
            all.map(|(name, value)| (name, value.into_owned()))
        };
        // The address itself stays out of the log, which can never be erased.
        let ends = [
            ("email_changed", Json::Bool(before.email != after.email)),
            ("before", Json::object(fields(before))),
        ];
        let data =
            Json::object([("name", Json::string(&after.name))].into_iter().chain(fields(after)).chain(ends));
        self.log.append(NewEvent {
            kind: EventType::PrincipalChanged,
            actor: by,
            ask_id: None,
            digest: None,
            data,
        });
        if access::may_answer_more(before, after) {
            self.notify_anew(&after.name).await?;
        }
        access::after_change(before, after).into_iter().for_each(|target| self.begin_bulk(target, by));
        Ok(())
    }

    /// Names that differ only in letter case are one person, so each is excluded under the aliases of all.
    async fn share_other_names(&mut self, name: &str) -> Result<()> {
        let similar = self.similar(name).await?;
        let names = Vec::from_iter(similar.same_person().map(|known| known.name.clone()));
        let query = sqlx::query!(
            "UPDATE principals SET other_names = shared.names, version = version + 1
            FROM (SELECT array(
                SELECT DISTINCT unnest(array_remove(aliases || email, NULL)) FROM principals
                WHERE workspace = $1 AND name = ANY ($2) ORDER BY 1
            ) AS names) AS shared
            WHERE workspace = $1 AND name = ANY ($2) AND other_names <> shared.names",
            self.workspace.0,
            &names,
        );
        self.db.run(|db| query.execute(db)).await.map(drop)
    }

    /// Call this after removing a key or an account. If the person has no access left, it ends what they had approved.
    pub(super) async fn end_approvals_if_no_access(&mut self, by: Option<&str>, name: &str) -> Result<()> {
        if self.access_status(name).await? == AccessStatus::NoAccess {
            self.begin_bulk(Target::Person(name.to_owned()), by);
        }
        Ok(())
    }
}

impl Store {
    pub(crate) async fn principal(&self, workspace_name: &str, name: &str) -> Result<Option<Principal>> {
        named(&mut self.reads.acquire().await?, workspace_name, name).await
    }

    pub(crate) async fn list_principals(
        &self,
        workspace_name: &str,
        query: &PrincipalQuery,
    ) -> Result<Page<Principal>> {
        let rows = list(&mut self.reads.acquire().await?, workspace_name, None, query).await?;
        Ok(Page::of(rows, query.limit, |_| query.after.saturating_add(query.limit as i64)))
    }

    /// The name of the person who has this alias.
    pub(crate) async fn holder_of_alias(&self, workspace_name: &str, alias: &str) -> Result<Option<String>> {
        let all = aliases(&mut self.reads.acquire().await?, workspace_name).await?;
        Ok(all
            .into_iter()
            .find(|(_, theirs)| theirs.iter().any(|it| is_one_person(it, alias)))
            .map(|(name, _)| name))
    }

    /// Each caller that a principal could be now. `settings_digest` is that of the single sign-on settings in force.
    pub(crate) async fn callers_of(
        &self,
        workspace_name: &str,
        name: &str,
        settings_digest: Option<Digest>,
    ) -> Result<Vec<Caller>> {
        let query = sqlx::query_file!(
            "src/store/sql/find_callers.sql",
            workspace_name,
            name,
            settings_digest.map(|digest| digest.0) as _,
            f64::from(Account::TRUSTED_SECONDS),
        );
        let mut callers = Vec::new();
        for row in self.reads.acquire().await?.run(|db| query.fetch_all(db)).await? {
            let rights = read_rights(&row.role, row.groups, row.other_names, row.version)?;
            let caller =
                Caller::new(WorkspaceId(row.workspace), workspace_name.to_owned(), name.to_owned(), rights);
            let only = row.only_binding.as_deref().map(read_binding).transpose()?;
            callers.push(caller.with_key(row.key_id.map(KeyId), only, false));
        }
        Ok(callers)
    }

    /// Returns those of the groups in which nobody can answer.
    pub(crate) async fn empty_groups(
        &self,
        workspace: WorkspaceId,
        groups: &[String],
    ) -> Result<Vec<String>> {
        let query = sqlx::query_file_scalar!("src/store/sql/find_empty_groups.sql", workspace.0, groups);
        self.reads.acquire().await?.run(|db| query.fetch_all(db)).await
    }

    /// Replaces a principal with what `update` makes of it.
    pub(crate) async fn update_principal(
        &self,
        by: &Caller,
        workspace_name: &str,
        name: &str,
        update: impl FnOnce(Principal) -> Principal,
    ) -> Result<std::result::Result<(Principal, Done), ChangeRefusal>> {
        let mut change = Change::begin_as(self, by, workspace_name).await?;
        let Some(before) = change.principal(name).await? else { return Ok(Err(ChangeRefusal::NotFound)) };
        let after = update(before.clone());
        if let Err(refusal) = access::check_change(&before, &after) {
            return Ok(Err(refusal));
        }
        for (holder, theirs) in aliases(&mut change.db, workspace_name).await? {
            let shared = after.aliases.iter().find(|alias| theirs.iter().any(|it| is_one_person(it, alias)));
            if let Some(alias) = shared.filter(|_| holder != name) {
                return Ok(Err(ChangeRefusal::AliasTaken(alias.clone(), holder)));
            }
        }
        change.save_principal(Some(&by.name), Some(&before), &after).await?;
        let done = Done { replayed: before == after, ..change.commit_and_count().await? };
        Ok(Ok((after, done)))
    }

    /// Lists workspaces, oldest first.
    pub(crate) async fn list_workspaces(&self, after: i64, limit: usize) -> Result<Page<Workspace>> {
        let query = sqlx::query!(
            r#"SELECT id, name, principals AS "principals!", pending AS "pending!" FROM workspaces w, LATERAL (
                SELECT count(*) AS principals, coalesce(sum(pending), 0) AS pending FROM principals WHERE workspace = w.id
            ) AS counted WHERE id > $1::bigint ORDER BY id LIMIT $2"#,
            after,
            limit as i64 + 1,
        );
        let rows = self.reads.acquire().await?.run(|db| query.fetch_all(db)).await?;
        let Page { items, next } = Page::of(rows, limit, |row| row.id.into());
        let items = items.into_iter().map(|row| Workspace {
            name: row.name,
            principals: row.principals,
            pending: row.pending,
        });
        Ok(Page { items: items.collect(), next })
    }
}
