//! What past asks say about the policy: how much each rule is used, and which rules would have saved prompts.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use askd_core::api::{Code, PolicySuggestions, Problem};
use askd_core::model::fields::Invalid;
use askd_core::model::{Amount, Refusal, Timestamp};
use askd_core::policy::suggest::Suggester;
use askd_core::policy::{Charge, Rule};

use super::access::{Admin, Auditor};
use super::routing::now;
use super::{Result, Service};
use crate::store::ObjectionCursor;

/// The time for checking suggestions against every objection. Unchecked suggestions are never returned.
const SUGGESTING_TIME: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(crate) struct PolicyUsage {
    /// The time of the oldest ask that was counted.
    pub(crate) since: Option<Timestamp>,
    /// How many asks each rule decided. The key `None` counts the asks that no rule matched.
    pub(crate) hits: HashMap<Option<String>, i64>,
    /// The budgets that were used lately, each with what is left of it.
    pub(crate) budgets: Vec<(Charge, Amount)>,
}

impl Service {
    /// `rules` are the rules in force.
    pub(crate) async fn policy_usage(&self, admin: &Admin, rules: &[Rule]) -> Result<PolicyUsage> {
        let workspace = admin.caller.workspace;
        let Some(policy) = self.current_policy(workspace).await? else { return Ok(PolicyUsage::default()) };
        let (mut usage, mut limited) = (PolicyUsage::default(), Vec::new());
        for counted in self.store.count_routes(workspace).await? {
            let is_divided = |rule: &Rule| rule.limit.as_ref().is_some_and(|limit| limit.by.is_some());
            if rules.iter().any(|rule| is_divided(rule) && counted.route.rule.as_ref() == Some(&rule.name)) {
                limited.extend(counted.latest);
            }
            *usage.hits.entry(counted.route.rule).or_default() += counted.count;
            usage.since = usage.since.into_iter().chain([counted.since]).min();
        }
        // A budget is stored under a digest, so the values of `by` come from routing the latest asks again.
        let mut charges: Vec<Charge> = policy.shared_budgets().collect();
        for full in self.store.small_asks(workspace, limited.into_iter()).await? {
            let route = || policy.route(&full.ask.request, &full.text.arguments, full.ask.created_at);
            for charge in self.cpu.run_large(route).await.charges {
                charges
                    .extend(Some(charge).filter(|it| charges.iter().all(|known| known.budget != it.budget)));
            }
        }
        let spent = self
            .store
            .spent(&Vec::from_iter(charges.iter().map(|it| (workspace, &it.budget, now()))))
            .await?;
        usage.budgets = charges
            .into_iter()
            .zip(spent)
            .map(|(it, spent)| (it.clone(), it.max.saturating_sub(spent)))
            .collect();
        Ok(usage)
    }

    pub(crate) async fn suggest_rules(&self, auditor: &Auditor) -> Result<PolicySuggestions> {
        // A suggestion quotes asks, and must be checked against all of them.
        if auditor.caller.only.is_some() {
            return Err(Refusal::OutsideFilter.into());
        }
        let (workspace, began) = (auditor.caller.workspace, Instant::now());
        let current = self.store.policy(workspace, None).await?.map(|it| it.definition).unwrap_or_default();
        let approved = self.store.approved_prompts(workspace).await?;
        let mut suggester =
            self.cpu.run_large(|| Suggester::new(&current, &approved)).await.map_err(Invalid::from)?;
        let mut cursor = ObjectionCursor::default();
        while suggester.has_candidates() {
            let objections = self.store.objections(workspace, &mut cursor).await?;
            if objections.is_empty() {
                break;
            } else if began.elapsed() > SUGGESTING_TIME {
                let detail = "There are too many denied, edited and revoked asks to check suggestions against in time.";
                return Err(Problem::new(Code::Unavailable, detail));
            }
            self.cpu.run_large(|| objections.iter().for_each(|objected| suggester.respect(objected))).await;
        }
        let items = self.cpu.run_large(|| suggester.finish()).await.map_err(Invalid::from)?;
        Ok(PolicySuggestions { approvals_read: approved.len(), items })
    }
}
