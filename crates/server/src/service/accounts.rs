//! Managing who has access: the accounts of single sign-on, and suspensions.

use askd_core::api::{Code, PrincipalChanged, Problem};
use askd_core::json::Json;
use askd_core::model::fields::Field;
use askd_core::model::{Account, AccountId, Refusal, Right, Role, key};
use askd_core::rules::Done;

use super::access::{Admin, Operator};
use super::{AccountChange, Page, Result, Service, Suspension};

impl Service {
    pub(crate) async fn list_accounts(
        &self,
        admin: &Admin,
        workspace: Option<String>,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Page<Account>> {
        Ok(self
            .store
            .list_accounts(&admin.caller.workspace_for(workspace)?, after.unwrap_or(0), limit)
            .await?)
    }

    /// Signs an account out, or removes it. Returns the account as it was before the change.
    pub(crate) async fn change_account(
        &self,
        admin: &Admin,
        id: AccountId,
        how: AccountChange,
    ) -> Result<Account> {
        let found = self.store.account_by_id(id).await?;
        let account =
            found.filter(|account| admin.caller.manages(&account.holder)).ok_or(Refusal::NotFound)?;
        Ok(self.store.change_account(Some(&admin.caller), &account, how).await?.ok_or(Refusal::NotFound)?)
    }

    /// Suspends or resumes an agent or, for an admin, a person.
    pub(crate) async fn set_suspended(
        &self,
        operator: &Operator,
        workspace: Option<String>,
        name: &str,
        suspended: bool,
    ) -> Result<PrincipalChanged> {
        let workspace = operator.caller.workspace_for(workspace)?;
        let unknown = || Problem::new(Code::NotFound, "No key or account in this workspace has that name.");
        let name = key::read_name(Field::new(Json::string(name), "/name")).map_err(|_| unknown())?;
        let Done { replayed, asks_withdrawn: revoked, grants_revoked } =
            match self.store.set_suspended(&operator.caller, &workspace, &name, suspended).await? {
                Err(Refusal::NotFound) => return Err(unknown()),
                result => result?,
            };
        if suspended {
            self.callers.end_person(&workspace, &name);
        }
        Ok(PrincipalChanged { name, suspended, replayed, revoked, grants_revoked })
    }

    /// Lists the suspended principals. An operator who is not an admin sees only the agents.
    pub(crate) async fn list_suspensions(
        &self,
        operator: &Operator,
        skip: i64,
        limit: usize,
    ) -> Result<Page<Suspension>> {
        let mut page = self.store.list_suspensions(operator.caller.workspace, skip, limit).await?;
        page.items.retain(|it| operator.caller.may(Right::Manage) || it.role == Some(Role::Agent));
        Ok(page)
    }
}
