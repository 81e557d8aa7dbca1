//! Routes requests and edits by their workspace's policy, before they reach the writer.
//!
//! A replica never polls for policy changes. It routes by its cached policy, or by none, and the writer refuses a route
//! that did not come from the current policy. Only then does the replica load the policy.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use askd_core::api::{Code, Problem};
use askd_core::json::JsonText;
use askd_core::model::fields::Invalid;
use askd_core::model::{Caller, FullAsk, Refusal, Request, Timestamp, WorkspaceId};
use askd_core::policy::{Policy, Routing};
use askd_core::rules::{CommandResult, Operation};
use parking_lot::RwLock;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::{Result, Service, internal_error};

const MAX_ATTEMPTS: usize = 5;
const MAX_CACHED_BYTES: usize = 256 << 20;
const LOADING_LOCKS: usize = 16;
const LOADING_TIMEOUT: Duration = Duration::from_secs(4);

/// The compiled policies that a replica holds.
#[derive(Default)]
pub(super) struct PolicyCache {
    cached: RwLock<HashMap<WorkspaceId, Arc<Policy>>>,
    /// Requests that find a policy stale at the same time wait for one of them to load it.
    loading: [Mutex<()>; LOADING_LOCKS],
}

impl PolicyCache {
    fn get(&self, workspace: WorkspaceId) -> Option<Arc<Policy>> {
        self.cached.read().get(&workspace).cloned()
    }

    /// Caches a policy. While the cache is too full, it evicts the largest of the others, which are loaded again when
    /// they are needed.
    fn insert(&self, workspace: WorkspaceId, policy: Option<Arc<Policy>>) {
        let mut cached = self.cached.write();
        cached.remove(&workspace);
        let Some(policy) = policy else { return };
        while cached.values().map(|other| other.size_bytes).sum::<usize>() + policy.size_bytes
            > MAX_CACHED_BYTES
            && let Some(largest) = cached.iter().max_by_key(|(_, other)| other.size_bytes).map(|(id, _)| *id)
        {
            cached.remove(&largest);
        }
        cached.insert(workspace, policy);
    }
}

impl Service {
    /// Routes `request` with these arguments, and runs the operation that `operation` builds from the route.
    pub(super) async fn execute_routed(
        &self,
        caller: &Arc<Caller>,
        request: &Request,
        arguments: &JsonText,
        operation: impl Fn(Arc<Routing>) -> Operation,
    ) -> Result<CommandResult<FullAsk>> {
        let mut policy = self.policies.get(caller.workspace);
        for _ in 0..MAX_ATTEMPTS {
            let routing = self.route(policy.as_deref(), request, arguments).await;
            let executed = self.store.execute(caller, operation(Arc::new(routing))).await?;
            if !matches!(executed.result, Err(Refusal::StalePolicy)) {
                return Ok(executed);
            }
            policy = Box::pin(self.replace_policy(caller.workspace, policy)).await?;
        }
        Err(policy_is_changing())
    }

    pub(super) async fn route(
        &self,
        policy: Option<&Policy>,
        request: &Request,
        arguments: &JsonText,
    ) -> Routing {
        let (policy, now) = (policy.unwrap_or(Policy::none()), now());
        let quick = self.cpu.run(arguments.as_str().len(), || policy.route_quickly(request, arguments, now));
        match quick.await {
            Some(routing) => routing,
            None => self.cpu.run_large(|| policy.route(request, arguments, now)).await,
        }
    }

    /// The policy in force, for work that the writer does not check.
    pub(super) async fn current_policy(&self, workspace: WorkspaceId) -> Result<Option<Arc<Policy>>> {
        let (cached, stored) = (self.policies.get(workspace), self.store.policy(workspace, None).await?);
        if cached.as_ref().and_then(|it| it.digest) == stored.map(|it| it.digest) {
            return Ok(cached);
        }
        self.replace_policy(workspace, cached).await
    }

    async fn replace_policy(
        &self,
        workspace: WorkspaceId,
        stale: Option<Arc<Policy>>,
    ) -> Result<Option<Arc<Policy>>> {
        let lock = &self.policies.loading[workspace.0 as usize % LOADING_LOCKS];
        let _guard = timeout(LOADING_TIMEOUT, lock.lock()).await.map_err(|_| policy_is_changing())?;
        let is_other = |cached: &Arc<Policy>| stale.as_ref().is_none_or(|stale| !Arc::ptr_eq(stale, cached));
        if let Some(loaded_meanwhile) = self.policies.get(workspace).filter(is_other) {
            return Ok(Some(loaded_meanwhile));
        }
        let mut policy = None;
        if let Some(stored) = self.store.policy(workspace, None).await? {
            let compiled = self.cpu.run_large(|| Policy::compile(stored.version, &stored.definition)).await;
            policy = Some(Arc::new(compiled.map_err(|error| {
                internal_error(&format!(
                    "the policy in force does not compile: {}",
                    Invalid::from(error).detail
                ))
            })?));
        }
        self.policies.insert(workspace, policy.clone());
        Ok(policy)
    }
}

fn policy_is_changing() -> Problem {
    Problem::new(Code::Unavailable, "The policy is changing. Nothing was done; try again shortly.")
}

/// The replica's time. Routing comes before the database is asked anything, so rules cannot use its clock.
pub(super) fn now() -> Timestamp {
    time::OffsetDateTime::now_utc().into()
}
