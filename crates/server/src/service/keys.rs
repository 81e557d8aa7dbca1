//! Making, listing and revoking keys.

use askd_core::api::NewKey;
use askd_core::model::{Key, KeyDraft, KeyId, Refusal, Secret};
use askd_core::rules::access::KeyRefusal;

use super::access::Admin;
use super::{Page, Result, Service};
use crate::auth::{Session, random_bytes};

impl Service {
    /// Creates a key. The inner error is separate, so that a form can explain it beside the right field.
    pub(crate) async fn create_key(
        &self,
        admin: &Admin,
        new: NewKey,
    ) -> Result<std::result::Result<(Key, Secret), KeyRefusal>> {
        let secret = Secret::from_random_bytes(random_bytes());
        let draft = KeyDraft {
            workspace_name: admin.caller.workspace_for(new.workspace)?,
            name: new.name,
            role: new.role,
            groups: new.groups.unwrap_or_default(),
            only: new.only,
            ttl_seconds: new.ttl_seconds,
            secret_hash: secret.hash(),
        };
        Ok(self.store.create_key(&admin.caller, draft).await?.map(|key| (key, secret)))
    }

    pub(crate) async fn key(&self, admin: &Admin, id: KeyId) -> Result<Option<Key>> {
        Ok(self
            .store
            .key_by_id(id)
            .await?
            .map(|(key, _)| key)
            .filter(|key| admin.caller.manages(&key.holder)))
    }

    /// The caller's key is read again, because the cached one does not follow an agent's suspension.
    pub(crate) async fn own_key(&self, session: &Session) -> Result<Key> {
        let id = session.key.as_ref().ok_or(Refusal::NotFound)?.id;
        Ok(self.store.key_by_id(id).await?.ok_or(Refusal::NoAccess)?.0)
    }

    pub(crate) async fn list_keys(
        &self,
        admin: &Admin,
        workspace: Option<String>,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Page<Key>> {
        Ok(self.store.list_keys(&admin.caller.workspace_for(workspace)?, after.unwrap_or(0), limit).await?)
    }

    /// Returns the key, and whether it had been revoked before.
    pub(crate) async fn revoke_key(&self, admin: &Admin, id: KeyId) -> Result<(Key, bool)> {
        let key = self.key(admin, id).await?.ok_or(Refusal::NotFound)?;
        if key.holder.is_root && key.revoked_at.is_none() {
            return Err(KeyRefusal::Root.into());
        }
        let (key, replayed) = self.store.revoke_key(&admin.caller, &key).await?;
        self.callers.end(&key);
        Ok((key, replayed))
    }
}
