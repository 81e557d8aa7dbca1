//! Consuming approvals, and reporting how the action went.

use std::time::Duration;

use askd_core::api::{
    AllConsumed, AskChanged, Code, Consume, ConsumeAll, ConsumeItem, Consumed, NewOutcome, Problem, Receipted,
};
use askd_core::model::fields::Read;
use askd_core::model::{AskId, Consumption, Digest, Refusal};
use askd_core::rules::Operation;

use super::access::Agent;
use super::wait::Wait;
use super::{Result, Service, TracedAsk};
use crate::store::StoreError;

/// The reply to a consume includes all of its asks, so their total size is limited to this many times the body limit.
const MAX_BODIES: usize = 4;

impl Service {
    pub(super) async fn consumption(&self, attempt: Option<&str>) -> Result<Consumption> {
        let attempt = attempt.map(|attempt| Digest::of(&[attempt.as_bytes()]));
        Ok(Consumption { attempt, signer: self.signer.current().await? })
    }

    /// Waits up to `time` while the ask is pending, and consumes it the moment that it is approved.
    pub(crate) async fn consume(
        &self,
        agent: &Agent,
        id: AskId,
        body: Consume,
        time: Duration,
    ) -> Result<Consumed> {
        let Consume { action, binding, attempt } = body;
        // Only digests are kept, so that a waiting consume holds no arguments.
        let digest = self.cpu.run(action.size_bytes(), move || action.digest(binding.as_ref())).await?;

        let mut wait = Wait::begin(self, agent, id, time);
        let executed = loop {
            let consumption = self.consumption(attempt.as_deref()).await?;
            let operation = Operation::Consume(vec![(id, digest)], consumption);
            // The future is boxed, so that a consume that is only waiting does not hold the memory that running one
            // needs.
            let executed = match Box::pin(self.store.execute(&agent.caller, operation.clone())).await {
                Err(StoreError::Busy) if wait.back_off().await => continue,
                executed => executed?,
            };
            let pending = executed.asks.first().filter(|_| executed.result == Err(Refusal::StillPending));
            pending.into_iter().for_each(TracedAsk::note);
            let Some(expires) = pending.and_then(|ask| wait.continues_until(ask)) else { break executed };
            drop(executed);

            let mut waited = Ok(());
            let change =
                async { waited = wait.for_change(expires, self.signer.replaced(consumption.signer)).await };
            match self.store.execute_on_approval(&agent.caller, id, operation, change).await? {
                Some(executed) if executed.result != Err(Refusal::StillPending) => break executed,
                _ => waited?,
            }
        };
        let (done, full) = self.accepted_one(executed)?;
        let receipt = self.signer.receipt(&agent.caller.workspace_name, &full.ask).await?;
        Ok(Consumed { ask: self.show(&full), receipt, replayed: done.replayed })
    }

    /// Consumes all of the asks, or none.
    pub(crate) async fn consume_all(&self, agent: &Agent, body: ConsumeAll) -> Result<AllConsumed> {
        let ConsumeAll { items, attempt } = body;
        let bytes = items.iter().map(|item| item.action.size_bytes()).sum();
        let digest = |item: ConsumeItem| Ok((AskId(item.id), item.action.digest(item.binding.as_ref())?));
        let items = self.cpu.run(bytes, || items.into_iter().map(digest).collect::<Read<Vec<_>>>()).await?;

        let ids: Vec<_> = items.iter().map(|(id, _)| *id).collect();
        let max_bytes = MAX_BODIES * self.limits.body_bytes;
        if ids.len() > 1 && self.store.size_of(&agent.caller, &ids).await? > max_bytes {
            let detail = format!(
                "These asks together are over the limit of {max_bytes} bytes. Consume fewer at once."
            );
            return Err(Problem::new(Code::TooLarge, detail).at("/items"));
        }
        let consumption = self.consumption(attempt.as_deref()).await?;
        let executed = self.store.execute(&agent.caller, Operation::Consume(items, consumption)).await?;
        let refused = executed.refused_item;
        let (done, asks) =
            self.accepted(executed).map_err(|problem| problem.at(format!("/items/{refused}")))?;
        let mut items = Vec::with_capacity(asks.len());
        for full in &asks {
            let receipt = self.signer.receipt(&agent.caller.workspace_name, &full.ask).await?;
            items.push(Receipted { ask: self.show(full), receipt });
        }
        Ok(AllConsumed { items, replayed: done.replayed })
    }

    pub(crate) async fn report(&self, agent: &Agent, id: AskId, outcome: NewOutcome) -> Result<AskChanged> {
        self.changed(
            self.store.execute(&agent.caller, Operation::Report(id, outcome.status, outcome.note)).await?,
        )
    }
}
