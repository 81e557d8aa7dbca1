//! Applying, reading and testing a workspace's policy.

use std::time::{Duration, Instant};

use askd_core::api::{self, Code, PolicyApplied, PolicyFinding, PolicyTestPage, Problem};
use askd_core::model::fields::Invalid;
use askd_core::policy::backtest::Counts;
use askd_core::policy::{Definition, Policy};

use super::access::{Admin, Auditor};
use super::{AskQuery, Result, Service};

/// A page of a test ends early after this long, so that a costly draft cannot keep large requests waiting.
const PAGE_TIME: Duration = Duration::from_millis(250);

impl Service {
    pub(crate) async fn apply_policy(&self, admin: &Admin, new: Definition) -> Result<PolicyApplied> {
        self.compile(&new).await?;
        let empty_groups = self.store.empty_groups(admin.caller.workspace, &new.groups()).await?;
        let (stored, replayed) = self.store.apply_policy(&admin.caller, new).await?;
        Ok(PolicyApplied { policy: stored.into(), replayed, empty_groups })
    }

    /// Returns the given version of the policy, or else the current one.
    pub(crate) async fn policy(&self, auditor: &Auditor, version: Option<u32>) -> Result<api::Policy> {
        match self.store.policy(auditor.caller.workspace, version.map(i64::from)).await? {
            Some(stored) => Ok(stored.into()),
            None if version.is_none() => Ok(api::Policy::default()),
            None => Err(Problem::new(
                Code::NotFound,
                "The policy has no such version. Leave it out for the latest.",
            )),
        }
    }

    /// The groups that these rules name, and in which nobody can answer now.
    pub(crate) async fn empty_groups(&self, auditor: &Auditor, rules: &Definition) -> Result<Vec<String>> {
        Ok(self.store.empty_groups(auditor.caller.workspace, &rules.groups()).await?)
    }

    /// Routes one page of past asks by a draft, and changes nothing.
    pub(crate) async fn test_policy(
        &self,
        auditor: &Auditor,
        draft: &Definition,
        query: AskQuery,
    ) -> Result<PolicyTestPage> {
        let empty_groups = self.empty_groups(auditor, draft).await?;
        let draft = self.compile(draft).await?;
        let history = self.list_asks(auditor, query).await?;
        let replay = || {
            let (mut counts, mut items, mut next) = (Counts::default(), Vec::new(), history.next);
            let began = Instant::now();
            for (index, past) in history.items.iter().enumerate() {
                if let Some((finding, route)) = counts.replay(&draft, past) {
                    items.push(PolicyFinding {
                        finding,
                        rule: route.rule,
                        error: route.error,
                        ask: self.show(past),
                    });
                }
                if began.elapsed() > PAGE_TIME && index + 1 < history.items.len() {
                    next = Some(past.ask.seq);
                    break;
                }
            }
            PolicyTestPage { counts, items, next_cursor: next.map(|seq| seq.to_string()), empty_groups }
        };
        Ok(self.cpu.run_large(replay).await)
    }

    async fn compile(&self, definition: &Definition) -> Result<Policy> {
        Ok(self.cpu.run_large(|| Policy::compile(0, definition)).await.map_err(Invalid::from)?)
    }
}
