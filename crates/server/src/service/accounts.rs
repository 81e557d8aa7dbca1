//! Managing the accounts of single sign-on.

use askd_core::model::{Account, AccountId, Refusal};

use super::access::Admin;
use super::{AccountChange, Page, Result, Service};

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

    pub(crate) async fn account(&self, admin: &Admin, id: AccountId) -> Result<Account> {
        let found = self.store.account_by_id(id).await?;
        Ok(found.filter(|account| admin.caller.manages(&account.holder)).ok_or(Refusal::NotFound)?)
    }

    /// Signs an account out, or removes it. Returns the account as it was before the change.
    pub(crate) async fn change_account(
        &self,
        admin: &Admin,
        id: AccountId,
        how: AccountChange,
    ) -> Result<Account> {
        let account = self.account(admin, id).await?;
        Ok(self.store.change_account(Some(&admin.caller), &account, how).await?.ok_or(Refusal::NotFound)?)
    }
}
