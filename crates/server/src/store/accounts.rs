//! The accounts of single sign-on, and their sessions. Like a key, an account changes under its workspace's lock.

use std::collections::BTreeSet;

use askd_core::json::Json;
use askd_core::model::{
    Account, AccountId, Caller, Digest, EventType, Login, NewEvent, Principal, StringEnum, Timestamp,
    VerifiedSignIn, WorkspaceId,
};
use askd_core::rules::access::{self, SignInRefusal};
use uuid::Uuid;

use super::change::Change;
use super::columns::{instant, read_digest, read_enum, read_rights};
use super::pool::DbConn;
use super::{Page, Result, Store};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AccountChange {
    SignOut,
    /// Signs the account out because the provider's claims give it no role. Until its next sign-in, it also does not
    /// let its person answer in Slack or be notified.
    Refuse,
    /// Removes the account. This also frees the name, revokes the person's keys, and ends what they had approved.
    Remove,
}

#[derive(Default)]
struct Lookup<'a> {
    id: Option<Uuid>,
    workspace_name: Option<&'a str>,
    name: Option<&'a str>,
    issuer_and_subject: Option<(&'a str, &'a str)>,
    after: i64,
    limit: usize,
}

async fn load(db: &mut DbConn, lookup: Lookup<'_>) -> Result<Vec<Account>> {
    let (issuer, subject) = lookup.issuer_and_subject.unzip();
    let query = sqlx::query_file!(
        "src/store/sql/load_accounts.sql",
        lookup.id,
        lookup.workspace_name,
        lookup.name,
        issuer,
        subject,
        lookup.after,
        lookup.limit as i64,
    );
    let mut accounts = Vec::new();
    for row in db.run(|db| query.fetch_all(db)).await? {
        let rights = read_rights(&row.role, row.groups, row.other_names, row.version)?;
        accounts.push(Account {
            id: AccountId(row.id),
            seq: row.seq,
            holder: Caller::new(WorkspaceId(row.workspace), row.workspace_name, row.name, rights),
            claimed_role: read_enum(&row.claimed_role)?,
            claimed_groups: row.claimed_groups,
            claimed_email: row.claimed_email,
            issuer: row.issuer,
            subject: row.subject,
            settings_digest: read_digest(&row.terms)?,
            signed_in_at: row.signed_in_at.into(),
            sessions: row.sessions,
            is_suspended: row.is_suspended,
        });
    }
    Ok(accounts)
}

async fn load_by_id(db: &mut DbConn, id: AccountId) -> Result<Option<Account>> {
    Ok(load(db, Lookup { id: Some(id.0), ..Lookup::default() }).await?.pop())
}

/// Marks a sign-in attempt's `state` as used, and returns whether it was still unused. The record is kept for longer
/// than any replica would accept the state.
async fn use_state(change: &mut Change<'_>, state: Digest) -> Result<bool> {
    let query = sqlx::query!(
        "INSERT INTO logins (token_hash, kind, expires_at) VALUES ($1, 'state', $2) ON CONFLICT DO NOTHING",
        &state.0,
        instant(change.log.now.plus_seconds(2 * VerifiedSignIn::ATTEMPT_SECONDS)),
    );
    Ok(change.db.run(|db| query.execute(db)).await?.rows_affected() == 1)
}

async fn save(change: &mut Change<'_>, new: &VerifiedSignIn) -> Result<AccountId> {
    let query = sqlx::query_scalar!(
        "INSERT INTO accounts (workspace, id, seq, name, issuer, subject, role, groups, terms, signed_in_at, email)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
         ON CONFLICT (workspace, name) DO UPDATE
         SET role = $7, groups = $8, terms = $9, signed_in_at = $10, email = $11
         RETURNING id",
        change.workspace.0,
        Uuid::now_v7(),
        change.log.next_seq(),
        new.name,
        new.issuer,
        new.subject,
        new.role.as_str(),
        &new.groups[..],
        &new.settings_digest.0,
        instant(change.log.now), new.email,
    );
    Ok(AccountId(change.db.run(|db| query.fetch_one(db)).await?))
}

fn signed_in(id: AccountId, new: &VerifiedSignIn, expires_at: Timestamp) -> NewEvent<'_> {
    let data = Json::object([
        ("account_id", Json::string(id.0.to_string())),
        ("name", Json::string(new.name.as_str())),
        ("issuer", Json::string(new.issuer.as_str())),
        ("subject", Json::string(new.subject.as_str())),
        ("role", Json::string(new.role.as_str())),
        ("groups", Json::strings(&new.groups)),
        ("expires_at", Json::string(expires_at.to_string())),
    ]);
    NewEvent { kind: EventType::AccountSignedIn, actor: Some(&new.name), ask_id: None, digest: None, data }
}

impl Store {
    pub(crate) async fn account_by_id(&self, id: AccountId) -> Result<Option<Account>> {
        load_by_id(&mut self.reads.acquire().await?, id).await
    }

    pub(crate) async fn account_by_subject(
        &self,
        workspace_name: &str,
        issuer: &str,
        subject: &str,
    ) -> Result<Option<Account>> {
        let (workspace_name, issuer_and_subject) = (Some(workspace_name), Some((issuer, subject)));
        let lookup = Lookup { workspace_name, issuer_and_subject, ..Lookup::default() };
        Ok(load(&mut self.reads.acquire().await?, lookup).await?.pop())
    }

    pub(crate) async fn list_accounts(
        &self,
        workspace_name: &str,
        after: i64,
        limit: usize,
    ) -> Result<Page<Account>> {
        let lookup =
            Lookup { workspace_name: Some(workspace_name), after, limit: limit + 1, ..Lookup::default() };
        Ok(Page::of(load(&mut self.reads.acquire().await?, lookup).await?, limit, |account| account.seq))
    }

    /// Begins the session with this hash. If the provider's claims have changed, its other sessions end.
    pub(crate) async fn sign_in(
        &self,
        new: &VerifiedSignIn,
        session: Digest,
    ) -> Result<std::result::Result<(), SignInRefusal>> {
        let mut change = Change::begin(self, &new.workspace_name).await?;
        if !use_state(&mut change, new.state).await? {
            return Ok(Err(SignInRefusal::Replayed));
        }
        let names = change.similar(&new.name).await?;
        let lookup = Lookup {
            workspace_name: Some(&new.workspace_name),
            name: Some(&new.name),
            issuer_and_subject: Some((&new.issuer, &new.subject)),
            ..Lookup::default()
        };
        let accounts = load(&mut change.db, lookup).await?;
        if let Err(refusal) = access::check_sign_in(new, &names, &accounts) {
            return Ok(Err(refusal));
        }
        let keeps_sessions = accounts.iter().any(|account| access::keeps_sessions(new, account));
        let others_kept = if keeps_sessions { Login::MAX_FOR_KEY - 1 } else { 0 };

        let before = change.principal(&new.name).await?;
        let person = before
            .clone()
            .unwrap_or_else(|| Principal::new(new.workspace_name.clone(), new.name.clone(), new.role));
        change
            .save_principal(None, before.as_ref(), &access::signed_in(new, person, accounts.first()))
            .await?;
        let id = save(&mut change, new).await?;
        let expires_at = change.log.now.plus_seconds(new.seconds);
        let add = sqlx::query_file!(
            "src/store/sql/add_account_session.sql",
            &session.0,
            id.0,
            instant(expires_at),
            others_kept,
        );
        change.db.run(|db| add.execute(db)).await?;
        change.log.append(signed_in(id, new, expires_at));
        change.commit().await.map(Ok)
    }

    /// Ends all of an account's sessions, and removes it if `how` says so. Returns the account as it was before, or
    /// `None` if it no longer exists.
    pub(crate) async fn change_account(
        &self,
        by: Option<&Caller>,
        account: &Account,
        how: AccountChange,
    ) -> Result<Option<Account>> {
        let (workspace_name, actor) = (&account.holder.workspace_name, by.map(|by| by.name.as_str()));
        let mut change = match by {
            Some(by) => Change::begin_as(self, by, workspace_name).await?,
            None => Change::begin(self, workspace_name).await?,
        };
        let Some(account) = load_by_id(&mut change.db, account.id).await? else { return Ok(None) };
        let similar = change.similar(&account.holder.name).await?;
        change.remove_devices(actor, &account.holder.name, None).await?;
        if let (AccountChange::Remove, Some(before)) = (how, change.principal(&account.holder.name).await?) {
            change.save_principal(actor, Some(&before), &before.clone().freed()).await?;
        }
        if how == AccountChange::Refuse {
            let query =
                sqlx::query!("UPDATE accounts SET terms = $2 WHERE id = $1", account.id.0, &Digest::ZERO.0);
            change.db.run(|db| query.execute(db)).await?;
        }
        let (kind, query) = match how {
            AccountChange::SignOut | AccountChange::Refuse if account.sessions == 0 => {
                return change.commit().await.map(|()| Some(account));
            }
            AccountChange::SignOut | AccountChange::Refuse => (
                EventType::AccountSignedOut,
                sqlx::query!("DELETE FROM logins WHERE account_id = $1", account.id.0),
            ),
            AccountChange::Remove => {
                (EventType::AccountRemoved, sqlx::query!("DELETE FROM accounts WHERE id = $1", account.id.0))
            }
        };
        change.db.run(|db| query.execute(db)).await?;
        let data = Json::object([
            ("account_id", Json::string(account.id.0.to_string())),
            ("name", Json::string(account.holder.name.as_str())),
        ]);
        change.log.append(NewEvent { kind, actor, ask_id: None, digest: None, data });
        if how == AccountChange::Remove {
            for name in similar.same_person().map(|it| it.name.as_str()).collect::<BTreeSet<_>>() {
                change.revoke_keys_of(actor, name).await?;
                change.end_approvals_if_no_access(actor, name).await?;
            }
        }
        change.commit().await.map(|()| Some(account))
    }
}
