//! Making, listing and revoking keys, and inviting people.

use askd_core::api::{Code, Invitation, NewInvitation, NewKey, Problem};
use askd_core::model::limits::DAY_SECONDS;
use askd_core::model::{Key, KeyDraft, KeyId, Refusal, Role, Secret, Token};
use askd_core::rules::access::KeyRefusal;
use uuid::Uuid;

use super::access::Admin;
use super::principals::known_name;
use super::{Page, Result, Service, Session};
use crate::auth::random_bytes;

const INVITATION_SECONDS: u32 = 7 * DAY_SECONDS;

impl Service {
    /// Creates a key, and returns its secret unless an earlier request with the same id had made it. The inner error is
    /// separate, so that a form can explain it beside the right field.
    pub(crate) async fn create_key(
        &self,
        admin: &Admin,
        new: NewKey,
    ) -> Result<std::result::Result<(Key, Option<Secret>), KeyRefusal>> {
        let NewKey { name, role, groups, workspace, only, ttl_seconds, label, id } = new;
        let (id, secret) =
            (KeyId(id.unwrap_or_else(Uuid::now_v7)), Secret::from_random_bytes(random_bytes()));
        let plain = KeyDraft::new(id, admin.caller.workspace_for(workspace)?, name, role, secret.hash());
        let token_key = (role == Role::Portal).then(|| Token::public_key(&secret));
        let draft =
            KeyDraft { groups, only, ttl_seconds, label, prefix: secret.prefix(), token_key, ..plain };
        Ok(self
            .store
            .create_key(&admin.caller, draft)
            .await?
            .map(|(key, replayed)| (key, (!replayed).then_some(secret))))
    }

    /// An invitation is a short-lived key that can do one thing: be exchanged, once, for a real one.
    pub(crate) async fn invite(
        &self,
        admin: &Admin,
        new: NewInvitation,
    ) -> Result<std::result::Result<Invitation, KeyRefusal>> {
        let NewInvitation { name, role, groups, email, workspace } = new;
        let (id, token) = (KeyId(Uuid::now_v7()), Secret::new(hex::encode(random_bytes())));
        let plain =
            KeyDraft::new(id, admin.caller.workspace_for(workspace)?, name, role, token.invitation_hash());
        let draft = KeyDraft {
            groups,
            email,
            ttl_seconds: Some(INVITATION_SECONDS),
            label: Some("invitation".into()),
            is_invitation: true,
            ..plain
        };
        Ok(self.store.create_key(&admin.caller, draft).await?.map(|(key, _)| Invitation {
            url: self.public_url.invitation(&token),
            expires_at: key.created_at.plus_seconds(INVITATION_SECONDS),
            key_id: id.0,
        }))
    }

    /// Returns the invited person's new key and its secret, or `None` if the invitation cannot be used.
    pub(crate) async fn accept_invitation(&self, token: &Secret) -> Result<Option<(Key, Secret)>> {
        let secret = Secret::from_random_bytes(random_bytes());
        Ok(self.store.accept_invitation(token, &secret).await?.map(|key| (key, secret)))
    }

    pub(crate) async fn key(&self, admin: &Admin, id: KeyId) -> Result<Option<Key>> {
        Ok(self
            .store
            .key_by_id(id)
            .await?
            .map(|(key, _)| key)
            .filter(|key| admin.caller.manages(&key.holder)))
    }

    /// Lists a workspace's keys, or only those of the principal `name`.
    pub(crate) async fn list_keys(
        &self,
        admin: &Admin,
        workspace: Option<String>,
        name: Option<&str>,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Page<Key>> {
        let (workspace, name) = (admin.caller.workspace_for(workspace)?, name.map(known_name).transpose()?);
        Ok(self.store.list_keys(&workspace, name.as_deref(), after.unwrap_or(0), limit).await?)
    }

    /// Returns the key, and whether it had been revoked before.
    pub(crate) async fn revoke_key(&self, admin: &Admin, id: KeyId) -> Result<(Key, bool)> {
        self.end_key(admin, self.key(admin, id).await?.ok_or(Refusal::NotFound)?).await
    }

    /// Anyone in a workspace may revoke a key whose secret they have found, since they could also act as its holder.
    pub(crate) async fn revoke_secret(&self, session: &Session, secret: &str) -> Result<(Key, bool)> {
        let found = self.store.key_by_hash(Secret::new(secret.trim()).hash()).await?;

        let unknown = "No key in this workspace has that secret. To end a sign-in whose token starts with askd_login_, send \
            that token as the key to POST /v1/me/sign-out.";
        let key = found.map(|(key, _)| key).filter(|key| session.caller.manages(&key.holder));
        self.end_key(session, key.ok_or_else(|| Problem::new(Code::NotFound, unknown))?).await
    }

    async fn end_key(&self, session: &Session, key: Key) -> Result<(Key, bool)> {
        if key.holder.is_root && key.revoked_at.is_none() {
            return Err(KeyRefusal::Root.into());
        }
        let (key, replayed) = self.store.revoke_key(&session.caller, &key).await?;
        self.callers.end(&key);
        Ok((key, replayed))
    }
}
