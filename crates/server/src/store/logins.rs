//! One-time links and browser sessions. Only their tokens' hashes are kept.

use std::collections::HashMap;

use askd_core::json::Json;
use askd_core::model::{
    AccountId, Caller, Digest, EventType, Key, KeyId, Login, NewEvent, StringEnum, Timestamp,
};
use uuid::Uuid;

use super::change::Change;
use super::columns::{array, read_digest};
use super::pool::{DbConn, Pool};
use super::{Result, Store};
use crate::periodic::Again;

const SWEEP_STEP: i64 = 1_000;

/// Whose rights a session has.
pub(crate) enum Owner {
    Key(KeyId),
    Account(AccountId),
}

async fn add(db: &mut DbConn, kind: Login, hash: Digest, key: KeyId) -> Result<Timestamp> {
    let query = sqlx::query_file_scalar!(
        "src/store/sql/add_login.sql",
        &hash.0,
        kind.as_str(),
        key.0,
        f64::from(kind.seconds()),
        Login::MAX_FOR_KEY - 1,
    );
    Ok(db.run(|db| query.fetch_one(db)).await?.into())
}

/// Removes a login that has not ended, and returns its owner. If several callers try at once, only one gets it.
async fn take(db: &mut DbConn, kind: Login, hash: Digest) -> Result<Option<Owner>> {
    let query = sqlx::query!(
        "DELETE FROM logins WHERE token_hash = $1 AND kind = $2 AND expires_at > clock_timestamp()
         RETURNING key_id, account_id",
        &hash.0,
        kind.as_str(),
    );
    Ok(db.run(|db| query.fetch_optional(db)).await?.and_then(|row| owner(row.key_id, row.account_id)))
}

fn owner(key: Option<Uuid>, account: Option<Uuid>) -> Option<Owner> {
    key.map(KeyId).map(Owner::Key).or(account.map(AccountId).map(Owner::Account))
}

/// Returns those of the logins that have not ended. A restore can bring back a session that had ended, so none counts
/// until the database has been made safe.
async fn live(pool: &Pool, kind: Login, hashes: &[Digest]) -> Result<Vec<(Digest, Option<Owner>, i32)>> {
    let query = sqlx::query!(
        "SELECT token_hash, key_id, account_id, (
            SELECT version FROM principals WHERE (workspace, name) = (
                SELECT workspace, principal FROM keys WHERE id = key_id
                UNION ALL SELECT workspace, name FROM accounts WHERE id = account_id
            )
        ) FROM logins
        WHERE token_hash = ANY($1) AND kind = $2 AND expires_at > clock_timestamp()
             AND CASE WHEN pg_is_in_recovery() THEN true ELSE intact_since(NULL, NULL, NULL, NULL) IS NOT NULL END",
        array!(hashes, |hash| hash.0) as _,
        kind.as_str(),
    );
    let rows = pool.acquire().await?.run(|db| query.fetch_all(db)).await?;
    rows.iter()
        .map(|row| {
            Ok((
                read_digest(&row.token_hash)?,
                owner(row.key_id, row.account_id),
                row.version.unwrap_or_default(),
            ))
        })
        .collect()
}

impl Store {
    /// Returns the id that distinguishes this database from any other askd's.
    pub(crate) async fn installation(&self) -> Result<Uuid> {
        let query = sqlx::query_scalar!("SELECT id FROM installation");
        self.reads.acquire().await?.run(|db| query.fetch_one(db)).await
    }

    /// Stores a sign-in link, and returns its expiry time.
    pub(crate) async fn add_link(&self, hash: Digest, key: KeyId) -> Result<Timestamp> {
        let mut db = self.reads.acquire().await?;
        db.begin().await?;
        let expires_at = add(&mut db, Login::Link, hash, key).await?;
        db.commit().await.map(|()| expires_at)
    }

    /// Begins a key's session, and logs that. With `link`, it uses that link up. It returns false if the link or
    /// the holder's access has gone.
    pub(crate) async fn begin_session(
        &self,
        key: &Key,
        session: Digest,
        link: Option<Digest>,
    ) -> Result<bool> {
        let mut change = Change::begin(self, &key.holder.workspace_name).await?;
        // The key may have been checked just before its holder was suspended.
        if change.access_status(&key.holder.name).await?.check().is_err() {
            return Ok(false);
        }
        if let Some(link) = link
            && take(&mut change.db, Login::Link, link).await?.is_none()
        {
            return Ok(false);
        }
        let expires_at = add(&mut change.db, Login::Session, session, key.id).await?;
        let data = Json::object([
            ("key_id", Json::string(key.id.0.to_string())),
            ("name", Json::string(key.holder.name.as_str())),
            ("via", Json::string(if link.is_some() { "link" } else { "key" })),
            ("expires_at", Json::string(expires_at.to_string())),
        ]);
        let actor = Some(key.holder.name.as_str());
        change.log.act_as(actor, Some(key.id));
        change.log.append(NewEvent { kind: EventType::KeySignedIn, actor, ask_id: None, digest: None, data });
        change.commit().await.map(|()| true)
    }

    /// Begins a session for a terminal, with the owner and the deadline of a browser's, and logs that. Returns the
    /// deadline, or `None` if the browser's session has ended.
    pub(crate) async fn begin_terminal_session(
        &self,
        holder: &Caller,
        browser: Digest,
        session: Digest,
    ) -> Result<Option<Timestamp>> {
        let mut change = Change::begin_as(self, holder, &holder.workspace_name).await?;
        let query = sqlx::query_file!(
            "src/store/sql/add_terminal_session.sql",
            &session.0,
            &browser.0,
            Login::MAX_FOR_KEY - 2
        );
        let Some(row) = change.db.run(|db| query.fetch_optional(db)).await? else { return Ok(None) };
        let (kind, owner) = match row.key_id {
            Some(_) => (EventType::KeySignedIn, "key_id"),
            None => (EventType::AccountSignedIn, "account_id"),
        };
        let expires_at = Timestamp::from(row.expires_at);
        let data = Json::object([
            (owner, Json::string_or_null(row.key_id.or(row.account_id))),
            ("name", Json::string(holder.name.as_str())),
            ("via", Json::string("terminal")),
            ("expires_at", Json::string(expires_at.to_string())),
        ]);
        change.log.append(NewEvent { kind, actor: Some(&holder.name), ask_id: None, digest: None, data });
        change.commit().await.map(|()| Some(expires_at))
    }

    /// Ends one of the holder's sessions and logs that, unless it has ended already.
    pub(crate) async fn end_session(&self, holder: &Caller, session: Digest) -> Result<()> {
        let mut change = Change::begin(self, &holder.workspace_name).await?;
        change.log.act_as(Some(&holder.name), holder.key);
        let name = ("name", Json::string(holder.name.as_str()));
        let (kind, data) = match take(&mut change.db, Login::Session, session).await? {
            None => return Ok(()),
            Some(Owner::Key(id)) => {
                (EventType::KeySignedOut, Json::object([("key_id", Json::string(id.0.to_string())), name]))
            }
            Some(Owner::Account(id)) => {
                let id = ("account_id", Json::string(id.0.to_string()));
                (EventType::AccountSignedOut, Json::object([id, name, ("one_session", Json::Bool(true))]))
            }
        };
        change.log.append(NewEvent { kind, actor: Some(&holder.name), ask_id: None, digest: None, data });
        change.commit().await
    }

    /// Returns the owner of a link or a session that has not ended. If that is a key, the caller must still check that
    /// the key is valid.
    pub(crate) async fn owner_of(&self, kind: Login, hash: Digest) -> Result<Option<Owner>> {
        Ok(live(&self.reads, kind, &[hash]).await?.pop().and_then(|(_, owner, _)| owner))
    }

    /// Returns those of the sessions that have not ended, each with the version of its person's rights.
    pub(crate) async fn remaining_sessions(&self, hashes: &[Digest]) -> Result<HashMap<Digest, i32>> {
        Ok(live(&self.background, Login::Session, hashes)
            .await?
            .into_iter()
            .map(|(hash, _, version)| (hash, version))
            .collect())
    }

    pub(super) async fn sweep_logins(&self) -> Result<Again> {
        let query = sqlx::query_file!("src/store/sql/sweep_logins.sql", SWEEP_STEP);
        let mut db = self.background.acquire().await?;
        db.begin().await?;
        let removed = db.run(|db| query.execute(db)).await?.rows_affected();
        db.commit().await.map(|()| Again::when(removed == SWEEP_STEP as u64))
    }
}
