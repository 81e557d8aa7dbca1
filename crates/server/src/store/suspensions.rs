//! Suspending and resuming principals.

use askd_core::json::Json;
use askd_core::model::{Caller, EventType, NewEvent, Refusal, Role, Target};
use askd_core::rules::Done;
use askd_core::rules::access::{self, KnownName};

use super::change::Change;
use super::columns::instant;
use super::{Result, Store};

impl Change<'_> {
    async fn set_suspended(&mut self, by: &Caller, known: &KnownName, is_suspended: bool) -> Result<()> {
        let name = known.name.as_str();
        let query = sqlx::query!(
            "UPDATE principals SET suspended_by = $3, suspended_at = $4 WHERE workspace = $1 AND name = $2",
            self.workspace.0,
            name,
            is_suspended.then_some(&by.name),
            is_suspended.then_some(instant(self.log.now)),
        );
        self.db.run(|db| query.execute(db)).await?;
        let kind = if is_suspended { EventType::PrincipalSuspended } else { EventType::PrincipalResumed };
        let data = Json::object([("name", Json::string(name))]);
        self.log.append(NewEvent { kind, actor: Some(&by.name), ask_id: None, digest: None, data });
        if !is_suspended {
            return Ok(());
        }
        let sign_out = sqlx::query!(
            "DELETE FROM logins WHERE token_hash = ANY (ARRAY(
                SELECT token_hash FROM keys k JOIN logins ON key_id = k.id
                WHERE k.workspace = $1 AND k.principal = $2 AND k.revoked_at IS NULL
                UNION ALL
                SELECT token_hash FROM accounts a JOIN logins ON account_id = a.id WHERE a.workspace = $1 AND a.name = $2
            ))",
            self.workspace.0, name,
        );
        self.db.run(|db| sign_out.execute(db)).await?;
        let target = if known.role == Role::Agent { Target::Agent } else { Target::Person };
        self.begin_bulk(target(name.to_owned()), Some(&by.name));
        Ok(())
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
        for known in targets.into_iter().filter(|known| known.is_suspended != is_suspended) {
            change.set_suspended(by, known, is_suspended).await?;
        }
        let replayed = change.log.appended.is_empty();
        Ok(Ok(Done { replayed, ..change.commit_and_count().await? }))
    }
}
