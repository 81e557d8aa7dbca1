//! Keys, and the invitations that are exchanged for them.

use std::collections::HashMap;

use askd_core::json::{self, Json};
use askd_core::model::key::{DEFAULT_WORKSPACE, ROOT_NAME};
use askd_core::model::{
    Binding, Caller, Digest, EventType, Key, KeyDraft, KeyId, NewEvent, Principal, PublicKey, Role, Secret,
    StringEnum, Timestamp, WorkspaceId,
};
use askd_core::rules::access::{self, KeyRefusal};
use uuid::Uuid;

use super::change::Change;
use super::columns::{array, instant, read_binding, read_digest, read_json, read_rights};
use super::pool::DbConn;
use super::{Page, Result, Store, StoreError};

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

/// What a key's `key.created` event says of its principal, which may have changed since.
#[derive(serde::Deserialize)]
struct MadeWith {
    role: Role,
    groups: Vec<String>,
}

enum Lookup<'a> {
    Hash(Digest),
    Id(KeyId),
    Root,
    Page { workspace_name: &'a str, name: Option<&'a str>, after: i64, limit: usize },
}

async fn load(db: &mut DbConn, lookup: Lookup<'_>) -> Result<Vec<(Key, Timestamp)>> {
    let (mut hash, mut id, mut page) = (None, None, (None, 0, 0, None));
    match lookup {
        Lookup::Hash(digest) => hash = Some(digest.0),
        Lookup::Id(key) => id = Some(key.0),
        Lookup::Root => {}
        Lookup::Page { workspace_name, name, after, limit } => {
            page = (Some(workspace_name), after, limit as i64, name)
        }
    }
    let root = matches!(lookup, Lookup::Root);
    let query =
        sqlx::query_file!("src/store/sql/load_keys.sql", hash as _, id, root, page.0, page.1, page.2, page.3);
    let mut keys = Vec::new();
    for row in db.run(|db| query.fetch_all(db)).await? {
        let rights = read_rights(&row.role, row.groups, row.other_names, row.version)?;
        let holder = Caller::new(WorkspaceId(row.workspace), row.workspace_name, row.name, rights);
        let only = row.only_binding.as_deref().map(read_binding).transpose()?;
        let key = Key {
            id: KeyId(row.id),
            seq: row.seq,
            holder: holder.with_key(Some(KeyId(row.id)), only, row.is_root),
            secret_hash: read_digest(&row.secret_hash)?,
            token_key: row.token_key.and_then(|bytes| bytes.try_into().ok()).map(PublicKey),
            label: row.label,
            prefix: row.prefix,
            created_by: row.created_by,
            last_used_at: row.last_used_at.map(Into::into),
            created_at: row.created_at.into(),
            expires_at: row.expires_at.map(Into::into),
            revoked_at: row.revoked_at.map(Into::into),
            is_invitation: row.is_invitation,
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

    async fn made_with(&mut self, key: &Key) -> Result<MadeWith> {
        let query = sqlx::query_scalar!(
            "SELECT data FROM events WHERE workspace = $1 AND seq = $2",
            key.holder.workspace.0,
            key.seq
        );
        read_json(&self.db.run(|db| query.fetch_one(db)).await?)
    }

    /// Creates a key for a principal that exists.
    async fn create(&mut self, actor: Option<&str>, new: &KeyDraft, is_root: bool) -> Result<Key> {
        let query = sqlx::query!(
            "INSERT INTO keys (
                workspace, id, secret_hash, seq, principal, only_binding, is_root, created_at, expires_at,
                label, prefix, created_by, is_invitation, token_key
            ) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)",
            self.workspace.0,
            new.id.0,
            &new.secret_hash.0,
            self.log.next_seq(),
            new.name,
            new.only.as_ref().map(json::to_string),
            is_root,
            instant(self.log.now),
            new.ttl_seconds.map(|ttl| instant(self.log.now.plus_seconds(ttl))),
            new.label,
            new.prefix,
            new.created_by.as_deref().or(actor),
            new.is_invitation,
            new.token_key.as_ref().map(|key| &key.0[..]),
        );
        self.db.run(|db| query.execute(db)).await?;
        let key = self.load_one(Lookup::Id(new.id)).await?.ok_or_else(|| StoreError::corrupt("key"))?;
        self.log_key_event(EventType::KeyCreated, actor, &key);
        Ok(key)
    }

    async fn revoke(&mut self, actor: Option<&str>, key: &mut Key) -> Result<()> {
        let query =
            sqlx::query!("UPDATE keys SET revoked_at = $2 WHERE id = $1", key.id.0, instant(self.log.now));
        self.db.run(|db| query.execute(db)).await?;
        self.remove_devices(actor, &key.holder.name, Some(key.id)).await?;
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

    /// Returns those of the keys that still admit someone, each with the version of its principal's rights.
    pub(crate) async fn check_keys(&self, ids: &[KeyId]) -> Result<HashMap<KeyId, i32>> {
        let query = sqlx::query_file!("src/store/sql/check_keys.sql", array!(ids, |id| id.0));
        let rows = self.background.acquire().await?.run(|db| query.fetch_all(db)).await?;
        Ok(rows.iter().map(|row| (KeyId(row.id), row.version)).collect())
    }

    /// Records that these keys have just been used. It skips a key that is being changed, and so never waits.
    pub(crate) async fn record_key_uses(&self, ids: &[KeyId]) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE keys SET last_used_at = now()
            WHERE id IN (SELECT id FROM keys WHERE id = ANY ($1) AND revoked_at IS NULL FOR NO KEY UPDATE SKIP LOCKED)",
            array!(ids, |id| id.0),
        );
        let mut db = self.begin_unflushed().await?;
        db.run(|db| query.execute(db)).await?;
        db.commit().await
    }

    /// Lists a workspace's keys, or only those of the principal `name`.
    pub(crate) async fn list_keys(
        &self,
        workspace_name: &str,
        name: Option<&str>,
        after: i64,
        limit: usize,
    ) -> Result<Page<Key>> {
        let lookup = Lookup::Page { workspace_name, name, after, limit: limit + 1 };
        let found = load(&mut self.reads.acquire().await?, lookup).await?;
        Ok(Page::of(found.into_iter().map(|(key, _)| key).collect(), limit, |key| key.seq))
    }

    /// Returns the key, and whether an earlier request like this one had made it.
    pub(crate) async fn create_key(
        &self,
        by: &Caller,
        new: KeyDraft,
    ) -> Result<std::result::Result<(Key, bool), KeyRefusal>> {
        let mut change = Change::begin_as(self, by, &new.workspace_name).await?;
        if let Some(earlier) = change.load_one(Lookup::Id(new.id)).await? {
            let MadeWith { role, groups } = change.made_with(&earlier).await?;
            return Ok(if new.repeats(&earlier, role, &groups) {
                Ok((earlier, true))
            } else {
                Err(KeyRefusal::IdConflict)
            });
        }
        let (names, before) = (change.similar(&new.name).await?, change.principal(&new.name).await?);
        if let Err(refusal) = access::check_new_key(&new, &names, before.as_ref()) {
            return Ok(Err(refusal));
        }
        let mut principal = before.clone().unwrap_or_else(|| Principal {
            groups: new.groups.clone().unwrap_or_default(),
            ..Principal::new(new.workspace_name.clone(), new.name.clone(), new.role)
        });
        principal.email = new.email.clone().or(principal.email);
        change.save_principal(Some(&by.name), before.as_ref(), &principal).await?;
        let key = change.create(Some(&by.name), &new, false).await?;
        change.commit().await.map(|()| Ok((key, false)))
    }

    /// Exchanges an invitation for a key with this secret. Returns `None` if the invitation is unknown, used, withdrawn
    /// or expired, or its person is suspended.
    pub(crate) async fn accept_invitation(&self, token: &Secret, secret: &Secret) -> Result<Option<Key>> {
        let Some((found, _)) = self.key_by_hash(token.invitation_hash()).await? else { return Ok(None) };
        let Caller { workspace_name, name, role, .. } = found.holder;
        let mut change = Change::begin(self, &workspace_name).await?;
        let current = change.load_one(Lookup::Id(found.id)).await?;
        let Some(mut invitation) = current.filter(|it| it.is_valid(change.log.now) && !it.is_suspended)
        else {
            return Ok(None);
        };
        let draft = KeyDraft::new(KeyId(Uuid::now_v7()), workspace_name, name.clone(), role, secret.hash());
        change.log.act_as(Some(&name), Some(invitation.id));
        let key = change
            .create(
                Some(&name),
                &KeyDraft { prefix: secret.prefix(), created_by: invitation.created_by.clone(), ..draft },
                false,
            )
            .await?;
        change.revoke(Some(&name), &mut invitation).await?;
        change.commit().await.map(|()| Some(key))
    }

    /// Returns the key as it is afterwards, and whether it had been revoked before.
    pub(crate) async fn revoke_key(&self, by: &Caller, key: &Key) -> Result<(Key, bool)> {
        // A key can revoke itself even while its agent is suspended.
        let mut change = match by.key == Some(key.id) {
            true => Change::begin(self, &key.holder.workspace_name).await?,
            false => Change::begin_as(self, by, &key.holder.workspace_name).await?,
        };
        change.log.act_as(Some(&by.name), by.key);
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
        let (workspace_name, name) = (DEFAULT_WORKSPACE.to_owned(), ROOT_NAME.to_owned());
        if change.principal(ROOT_NAME).await?.is_none() {
            change
                .save_principal(
                    None,
                    None,
                    &Principal::new(workspace_name.clone(), name.clone(), Role::Admin),
                )
                .await?;
        }
        let draft = KeyDraft::new(KeyId(Uuid::now_v7()), workspace_name, name, Role::Admin, secret_hash);
        change.create(None, &draft, true).await?;
        change.commit().await?;
        Ok(RootKey::Installed)
    }
}
