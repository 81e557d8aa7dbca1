//! Reading the log, and signing a checkpoint of its last event.

use askd_core::api::{Checkpoint, Code, Problem};
use askd_core::model::{AskId, Event, Filter, FullAsk, Refusal};

use super::access::{Auditor, Person};
use super::{Page, Result, Service};
use crate::store::EventQuery;

impl Service {
    pub(crate) async fn list_events(
        &self,
        auditor: &Auditor,
        ask: Option<AskId>,
        after: i64,
        limit: usize,
    ) -> Result<Page<Event>> {
        let query = EventQuery { filter: auditor.caller.narrow(Filter::default()), ask, after, limit };
        Ok(self.store.list_events(auditor.caller.workspace, &query).await?)
    }

    /// An ask's first events. A person who sees the ask may read them, even without the right to read the log.
    pub(crate) async fn events_of(
        &self,
        person: &Person,
        full: &FullAsk,
        limit: usize,
    ) -> Result<Page<Event>> {
        if !person.caller.sees(&full.ask) {
            return Err(Refusal::NotFound.into());
        }
        let query = EventQuery { filter: Filter::default(), ask: Some(full.ask.id), after: 0, limit };
        Ok(self.store.list_events(person.caller.workspace, &query).await?)
    }

    pub(crate) async fn checkpoint(&self, auditor: &Auditor) -> Result<Checkpoint> {
        let caller = &auditor.caller;
        if caller.only.is_some() {
            return Err(Problem::new(
                Code::Forbidden,
                "A checkpoint covers the whole log. Use a key without `only`.",
            ));
        }
        let (head, now) = self.store.head(caller.workspace).await?;
        let checkpoint = self.signer.checkpoint(&caller.workspace_name, head, now).await?;
        Ok(Checkpoint {
            workspace: caller.workspace_name.clone(),
            seq: head.seq,
            hash: head.hash,
            checkpoint,
        })
    }
}
