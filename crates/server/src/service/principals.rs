//! Reading, changing and suspending principals, and listing workspaces.

use askd_core::api::{
    Code, Me, Preferences, PrincipalChanged, PrincipalUpdate, PrincipalUpdated, Problem, Workspace,
};
use askd_core::json::Json;
use askd_core::model::fields::Field;
use askd_core::model::{Principal, Refusal, Right, Role, StringEnum as _, key};
use askd_core::rules::Done;
use askd_core::rules::access::ChangeRefusal;
use tokio::time::sleep;

use super::access::{Admin, Operator, Person};
use super::{Page, PrincipalQuery, Result, Service, Session};
use crate::auth::CACHE_TTL;

/// Text that could never have been stored as a name is nobody's.
pub(super) fn known_name(name: &str) -> Result<String> {
    Ok(key::read_name(Field::new(Json::string(name), "/name")).map_err(|_| ChangeRefusal::NotFound)?)
}

impl Service {
    /// The caller is read again, because the cached one can be a second old.
    pub(crate) async fn me(&self, session: &Session) -> Result<Me> {
        let caller = &session.caller;
        let principal =
            self.store.principal(&caller.workspace_name, &caller.name).await?.ok_or(Refusal::NoAccess)?;
        let key = match caller.key {
            Some(id) => self.store.key_by_id(id).await?.map(|(key, _)| key.into()),
            None => None,
        };
        let principal = Principal { role: caller.role, ..principal }.into();
        Ok(Me {
            principal,
            only: caller.only.clone(),
            root: caller.is_root,
            key,
            push_key: self.push_key.clone(),
        })
    }

    pub(crate) async fn set_preferences(
        &self,
        person: &Person,
        Preferences { mut muted }: Preferences,
    ) -> Result<Me> {
        muted.sort_by_key(|channel| channel.as_str());
        muted.dedup();
        let (caller, me) = (&person.caller, self.me(person).await?);
        let change = |before| Principal { muted, ..before };
        let (after, _) =
            self.store.update_principal(caller, &caller.workspace_name, &caller.name, change).await??;
        Ok(Me { principal: Principal { role: caller.role, ..after }.into(), ..me })
    }

    pub(crate) async fn principal(
        &self,
        admin: &Admin,
        workspace: Option<String>,
        name: &str,
    ) -> Result<Principal> {
        let workspace = admin.caller.workspace_for(workspace)?;
        Ok(self.store.principal(&workspace, &known_name(name)?).await?.ok_or(ChangeRefusal::NotFound)?)
    }

    pub(crate) async fn list_principals(
        &self,
        admin: &Admin,
        workspace: Option<String>,
        query: &PrincipalQuery,
    ) -> Result<Page<Principal>> {
        Ok(self.store.list_principals(&admin.caller.workspace_for(workspace)?, query).await?)
    }

    /// Lists the suspended principals. An operator who is not an admin sees only the agents.
    pub(crate) async fn list_suspended(
        &self,
        operator: &Operator,
        after: i64,
        limit: usize,
    ) -> Result<Page<Principal>> {
        let roles = if operator.caller.may(Right::Manage) { Role::ALL.to_vec() } else { vec![Role::Agent] };
        let query = PrincipalQuery { roles, is_suspended: true, after, limit };
        Ok(self.store.list_principals(&operator.caller.workspace_name, &query).await?)
    }

    pub(crate) async fn update_principal(
        &self,
        admin: &Admin,
        workspace: Option<String>,
        name: &str,
        update: PrincipalUpdate,
    ) -> Result<PrincipalUpdated> {
        let workspace = admin.caller.workspace_for(workspace)?;
        let apply = |before: Principal| Principal {
            role: update.role.unwrap_or(before.role),
            groups: update.groups.unwrap_or(before.groups),
            email: update.email.unwrap_or(before.email),
            aliases: update.aliases.unwrap_or(before.aliases),
            ..before
        };
        let (after, done) =
            self.store.update_principal(&admin.caller, &workspace, &known_name(name)?, apply).await??;
        // The writer uses the new rights already. Reads use a replica's cached copy, so wait until none is trusted. A
        // repeat waits too, because the first request may not have returned yet.
        sleep(CACHE_TTL).await;
        Ok(PrincipalUpdated {
            principal: after.into(),
            replayed: done.replayed,
            revoked: done.asks_withdrawn,
            grants_revoked: done.grants_revoked,
        })
    }

    /// Suspends or resumes an agent or, for an admin, a person.
    pub(crate) async fn set_suspended(
        &self,
        operator: &Operator,
        workspace: Option<String>,
        name: &str,
        suspended: bool,
    ) -> Result<PrincipalChanged> {
        let (workspace, name) = (operator.caller.workspace_for(workspace)?, known_name(name)?);
        let Done { replayed, asks_withdrawn: revoked, grants_revoked, .. } =
            match self.store.set_suspended(&operator.caller, &workspace, &name, suspended).await? {
                Err(Refusal::NotFound) => return Err(ChangeRefusal::NotFound.into()),
                result => result?,
            };
        if suspended {
            self.callers.end_person(&workspace, &name);
        }
        Ok(PrincipalChanged { name, suspended, replayed, revoked, grants_revoked })
    }

    pub(crate) async fn list_workspaces(
        &self,
        admin: &Admin,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Page<Workspace>> {
        if !admin.caller.is_root {
            return Err(Problem::new(Code::Forbidden, "Only the root key may list the workspaces."));
        }
        Ok(self.store.list_workspaces(after.unwrap_or(0), limit).await?)
    }
}
