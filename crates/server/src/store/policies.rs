//! The versions of each workspace's policy. Applying a new one takes the workspace lock, as creating a key does.

use askd_core::json::{self, Json};
use askd_core::model::{Caller, EventType, NewEvent, WorkspaceId};
use askd_core::policy::{Definition, PolicyVersion};

use super::change::Change;
use super::columns::{instant, read_digest, read_json};
use super::pool::DbConn;
use super::{Result, Store};

async fn load(
    db: &mut DbConn,
    workspace: WorkspaceId,
    version: Option<i64>,
) -> Result<Option<PolicyVersion>> {
    let query = sqlx::query!(
        "SELECT version, digest, created_at, created_by, rules, programs FROM policies
         WHERE workspace = $1 AND version = coalesce($2, (SELECT policy_version FROM workspaces WHERE id = $1))",
        workspace.0,
        version,
    );
    let Some(row) = db.run(|db| query.fetch_optional(db)).await? else { return Ok(None) };
    Ok(Some(PolicyVersion {
        version: row.version,
        digest: read_digest(&row.digest)?,
        created_at: row.created_at.into(),
        created_by: row.created_by,
        definition: Definition {
            rules: read_json(&row.rules)?,
            programs: row.programs.as_deref().map(read_json).transpose()?.unwrap_or_default(),
        },
    }))
}

impl Store {
    /// Returns the given version of the policy, or else the current one.
    pub(crate) async fn policy(
        &self,
        workspace: WorkspaceId,
        version: Option<i64>,
    ) -> Result<Option<PolicyVersion>> {
        load(&mut self.reads.acquire().await?, workspace, version).await
    }

    /// Makes these rules the current policy. They must already have compiled. Returns their version, and whether they
    /// were the current policy already.
    pub(crate) async fn apply_policy(
        &self,
        by: &Caller,
        definition: Definition,
    ) -> Result<(PolicyVersion, bool)> {
        let (digest, Definition { rules, programs }) = (definition.digest(), &definition);
        let mut change = Change::begin_as(self, by, &by.workspace_name).await?;
        let version = match load(&mut change.db, by.workspace, None).await? {
            Some(current) if current.digest == digest => {
                change.commit().await?;
                return Ok((current, true));
            }
            current => current.map_or(1, |current| current.version + 1),
        };
        let created_at = change.log.now;
        let query = sqlx::query!(
            "WITH kept AS (
                 INSERT INTO policies (workspace, version, digest, created_at, created_by, rules, programs)
                 VALUES ($1, $2, $3, $4, $5, $6, $7)
             )
             UPDATE workspaces SET policy_version = $2, policy_digest = $3 WHERE id = $1",
            by.workspace.0,
            version,
            &digest.0,
            instant(created_at),
            by.name,
            json::to_string(rules),
            (!programs.is_empty()).then(|| json::to_string(programs)),
        );
        change.db.run(|db| query.execute(db)).await?;
        change.log.append(NewEvent {
            kind: EventType::PolicyApplied,
            actor: Some(&by.name),
            ask_id: None,
            digest: Some(digest),
            data: Json::object([
                ("version", Json::integer(version)),
                ("rules", Json::integer(rules.len() as i64)),
            ]),
        });
        change.commit().await?;
        Ok((PolicyVersion { version, digest, created_at, created_by: by.name.clone(), definition }, false))
    }
}
