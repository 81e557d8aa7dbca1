//! Workspaces, principals and their keys.

use askd_core::json::{self, Json};
use askd_core::model::key::{DEFAULT_WORKSPACE, ROOT_NAME};
use askd_core::model::{
    AccessStatus, Binding, Caller, Digest, EventType, Key, KeyDraft, KeyId, NewEvent, Role, StringEnum,
    Timestamp, WorkspaceId,
};
use askd_core::rules::access::{self, KeyRefusal};
use uuid::Uuid;

use super::change::Change;
use super::columns::{array, instant, read_binding, read_digest, read_enum};
use super::pool::DbConn;
use super::{Page, Result, Store, StoreError, accounts};

/// The result of trying to make a secret the root key.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum RootKey {
    /// It is the root key now, and was not before.
    Installed,
    /// It was the root key already, or there is another root key that was not to be replaced.
    Kept,
    /// The secret belongs to another key, or did so in the past.
    AlreadyUsed,
}

enum Lookup<'a> {
    Hash(Digest),
    Id(KeyId),
    Root,
    Page { workspace_name: &'a str, after: i64, limit: usize },
}

async fn load(db: &mut DbConn, lookup: Lookup<'_>) -> Result<Vec<(Key, Timestamp)>> {
    let (mut hash, mut id, mut page) = (None, None, (None, 0, 0));
    match lookup {
        Lookup::Hash(digest) => hash = Some(digest.0),
        Lookup::Id(key) => id = Some(key.0),
        Lookup::Root => {}
        Lookup::Page { workspace_name, after, limit } => page = (Some(workspace_name), after, limit as i64),
    }
    let root = matches!(lookup, Lookup::Root);
    let query = sqlx::query_file!("src/store/sql/load_keys.sql", hash as _, id, root, page.0, page.1, page.2);
    let mut keys = Vec::new();
    for row in db.run(|db| query.fetch_all(db)).await? {
        let key = Key {
            id: KeyId(row.id),
            seq: row.seq,
            holder: Caller {
                workspace: WorkspaceId(row.workspace),
                workspace_name: row.workspace_name,
                name: row.name,
                role: read_enum(&row.role)?,
                groups: row.groups,
                only: row.only_binding.as_deref().map(read_binding).transpose()?,
                is_root: row.is_root,
            },
            secret_hash: read_digest(&row.secret_hash)?,
            created_at: row.created_at.into(),
            expires_at: row.expires_at.map(Into::into),
            revoked_at: row.revoked_at.map(Into::into),
            is_suspended: row.is_suspended,
        };
        keys.push((key, row.now.into()));
    }
    Ok(keys)
}

impl Change<'_> {
    async fn load_one(&mut self, lookup: Lookup<'_>) -> Result<Option<Key>> {
        Ok(load(&mut self.db, lookup).await?.pop().map(|(key, _)| key))
    }

    /// Creates the principal with this role and these groups if it is new. Returns the role and groups that it actually
    /// has.
    async fn upsert_principal(
        &mut self,
        name: &str,
        role: Role,
        groups: &[String],
    ) -> Result<(Role, Vec<String>)> {
        let query = sqlx::query!(
            "INSERT INTO principals (workspace, name, role, groups) VALUES ($1, $2, $3, $4)
             ON CONFLICT (workspace, name) DO UPDATE SET role = principals.role RETURNING role, groups",
            self.workspace.0,
            name,
            role.as_str(),
            groups,
        );
        let row = self.db.run(|db| query.fetch_one(db)).await?;
        Ok((read_enum(&row.role)?, row.groups))
    }

    async fn create(&mut self, actor: Option<&str>, new: KeyDraft, is_root: bool) -> Result<Key> {
        let KeyDraft { workspace_name, name, role, groups, only, ttl_seconds, secret_hash } = new;
        let is_suspended = self.access_status(&name).await? == AccessStatus::Suspended;
        let key = Key {
            id: KeyId(Uuid::now_v7()),
            seq: self.log.next_seq(),
            holder: Caller { workspace: self.workspace, workspace_name, name, role, groups, only, is_root },
            secret_hash,
            created_at: self.log.now,
            expires_at: ttl_seconds.map(|ttl| self.log.now.plus_seconds(ttl)),
            revoked_at: None,
            is_suspended,
        };
        let query = sqlx::query!(
            "INSERT INTO keys (workspace, id, secret_hash, seq, principal, only_binding, is_root, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            self.workspace.0,
            key.id.0,
            &key.secret_hash.0,
            key.seq,
            key.holder.name,
            key.holder.only.as_ref().map(json::to_string),
            is_root,
            instant(key.created_at),
            key.expires_at.map(instant),
        );
        self.db.run(|db| query.execute(db)).await?;
        self.log_key_event(EventType::KeyCreated, actor, &key);
        Ok(key)
    }

    async fn revoke(&mut self, actor: Option<&str>, key: &mut Key) -> Result<()> {
        let query =
            sqlx::query!("UPDATE keys SET revoked_at = $2 WHERE id = $1", key.id.0, instant(self.log.now));
        self.db.run(|db| query.execute(db)).await?;
        key.revoked_at = Some(self.log.now);
        self.log_key_event(EventType::KeyRevoked, actor, key);
        Ok(())
    }

    /// Revokes all of a principal's keys, except the root key.
    pub(super) async fn revoke_keys_of(&mut self, actor: Option<&str>, name: &str) -> Result<()> {
        let query = sqlx::query_scalar!(
            "SELECT id FROM keys WHERE workspace = $1 AND principal = $2 AND revoked_at IS NULL AND NOT is_root
                 AND (expires_at IS NULL OR expires_at > $3)",
            self.workspace.0,
            name,
            instant(self.log.now),
        );
        for id in self.db.run(|db| query.fetch_all(db)).await? {
            if let Some(mut key) = self.load_one(Lookup::Id(KeyId(id))).await? {
                self.revoke(actor, &mut key).await?;
            }
        }
        Ok(())
    }

    fn log_key_event(&mut self, kind: EventType, actor: Option<&str>, key: &Key) {
        let data = Json::object([
            ("key_id", Json::string(key.id.0.to_string())),
            ("name", Json::string(key.holder.name.as_str())),
            ("role", Json::string(key.holder.role.as_str())),
            ("groups", Json::strings(&key.holder.groups)),
            ("only", key.holder.only.as_ref().map_or(Json::Null, Binding::to_json)),
            ("root", Json::Bool(key.holder.is_root)),
            ("expires_at", Json::string_or_null(key.expires_at)),
        ]);
        self.log.append(NewEvent { kind, actor, ask_id: None, digest: None, data });
    }
}

impl Store {
    /// The key with this secret, valid or not, and the database's clock.
    pub(crate) async fn key_by_hash(&self, hash: Digest) -> Result<Option<(Key, Timestamp)>> {
        Ok(load(&mut self.reads.acquire().await?, Lookup::Hash(hash)).await?.pop())
    }

    pub(crate) async fn key_by_id(&self, id: KeyId) -> Result<Option<(Key, Timestamp)>> {
        Ok(load(&mut self.reads.acquire().await?, Lookup::Id(id)).await?.pop())
    }

    /// Returns those of the keys that have been revoked or have expired.
    pub(crate) async fn ended_keys(&self, ids: &[KeyId]) -> Result<Vec<KeyId>> {
        let query = sqlx::query_file_scalar!("src/store/sql/find_ended_keys.sql", array!(ids, |id| id.0));
        Ok(self
            .background
            .acquire()
            .await?
            .run(|db| query.fetch_all(db))
            .await?
            .into_iter()
            .map(KeyId)
            .collect())
    }

    pub(crate) async fn list_keys(
        &self,
        workspace_name: &str,
        after: i64,
        limit: usize,
    ) -> Result<Page<Key>> {
        let lookup = Lookup::Page { workspace_name, after, limit: limit + 1 };
        let found = load(&mut self.reads.acquire().await?, lookup).await?;
        Ok(Page::of(found.into_iter().map(|(key, _)| key).collect(), limit, |key| key.seq))
    }

    pub(crate) async fn create_key(
        &self,
        by: &Caller,
        new: KeyDraft,
    ) -> Result<std::result::Result<Key, KeyRefusal>> {
        let mut change = Change::begin_as(self, by, &new.workspace_name).await?;
        let names = change.similar(&new.name).await?;
        let account = accounts::named(&mut change.db, &new.workspace_name, &new.name).await?;
        let principal = change.upsert_principal(&new.name, new.role, &new.groups).await?;
        if let Err(refusal) = access::check_new_key(&new, &names, account.as_ref(), principal) {
            return Ok(Err(refusal));
        }
        let key = change.create(Some(&by.name), new, false).await?;
        change.commit().await?;
        Ok(Ok(key))
    }

    /// Returns the key as it is afterwards, and whether it had been revoked before.
    pub(crate) async fn revoke_key(&self, by: &Caller, key: &Key) -> Result<(Key, bool)> {
        let mut change = Change::begin_as(self, by, &key.holder.workspace_name).await?;
        let mut key = change.load_one(Lookup::Id(key.id)).await?.ok_or_else(|| StoreError::corrupt("key"))?;
        if key.revoked_at.is_some() {
            return Ok((key, true));
        }
        change.revoke(Some(&by.name), &mut key).await?;
        change.end_approvals_if_no_access(Some(&by.name), &key.holder.name).await?;
        change.commit().await.map(|()| (key, false))
    }

    /// Makes this secret the root key if there is none. With `replace`, it also replaces an existing root key.
    pub(crate) async fn set_root_key(&self, secret_hash: Digest, replace: bool) -> Result<RootKey> {
        let stays = |root: &Key| !replace || root.secret_hash == secret_hash;
        // Most starts change nothing, and should not have to wait for the workspace lock.
        if load(&mut self.reads.acquire().await?, Lookup::Root).await?.iter().any(|(root, _)| stays(root)) {
            return Ok(RootKey::Kept);
        }

        let mut change = Change::begin(self, DEFAULT_WORKSPACE).await?;
        let current = change.load_one(Lookup::Root).await?;
        if current.as_ref().is_some_and(stays) {
            return Ok(RootKey::Kept);
        }
        if change.load_one(Lookup::Hash(secret_hash)).await?.is_some() {
            return Ok(RootKey::AlreadyUsed);
        }
        if let Some(mut current) = current {
            change.revoke(None, &mut current).await?;
        }
        let (role, groups) = change.upsert_principal(ROOT_NAME, Role::Admin, &[]).await?;
        let (workspace_name, name) = (DEFAULT_WORKSPACE.to_owned(), ROOT_NAME.to_owned());
        change
            .create(
                None,
                KeyDraft { workspace_name, name, role, groups, only: None, ttl_seconds: None, secret_hash },
                true,
            )
            .await?;
        change.commit().await?;
        Ok(RootKey::Installed)
    }
}
