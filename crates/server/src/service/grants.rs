//! Reading, listing and revoking grants. Answers make them.

use askd_core::model::{FullGrant, GrantId, GrantState, Refusal};
use askd_core::rules::{Done, Operation};

use super::access::{Operator, Person};
use super::{GrantQuery, Page, Result, Service, Session};
use crate::share;

impl Service {
    pub(crate) async fn grant(&self, person: &Person, id: GrantId) -> Result<Option<FullGrant>> {
        self.visible_grant(person, id).await
    }

    pub(crate) async fn list_grants(&self, person: &Person, query: GrantQuery) -> Result<Page<FullGrant>> {
        let query = GrantQuery { filter: person.caller.narrow(query.filter), ..query };
        Ok(self.store.list_grants(person.caller.workspace, &query).await?)
    }

    pub(crate) async fn revoke_grant(&self, operator: &Operator, id: GrantId) -> Result<(Done, FullGrant)> {
        let before = self.visible_grant(operator, id).await?.ok_or(Refusal::NotFound)?;

        let mut executed = self.store.execute(&operator.caller, Operation::RevokeGrant(id)).await?;
        let grant = executed.grant.take().map_or(before.grant, |grant| *grant);
        Ok((
            self.accepted(executed)?.0,
            FullGrant { grant, state: GrantState::Revoked, arguments: before.arguments },
        ))
    }

    async fn visible_grant(&self, session: &Session, id: GrantId) -> Result<Option<FullGrant>> {
        let load = async || {
            let found = self.store.grants(session.caller.workspace, &[id]).await?.pop();
            Ok(found.filter(|full| session.caller.reaches(&full.grant.binding)))
        };
        // A large grant is not held while its caller waits for the memory.
        let bytes = match load().await? {
            Some(full) if full.arguments.as_str().len() > share::SMALL_BODY_BYTES => {
                full.arguments.as_str().len()
            }
            found => return Ok(found),
        };
        share::reserve_reply(bytes).await?;
        load().await
    }
}
