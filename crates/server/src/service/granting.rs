//! What happens around an answer that gives a grant: the choices that are offered, what the chosen one covers, and the
//! waiting asks that it approves.

use std::sync::Arc;

use askd_core::api::{self, GrantChoice};
use askd_core::call::{Coverage, GrantCover};
use askd_core::model::binding::CALL;
use askd_core::model::{AskId, Decision, Filter, FullAsk, GrantTerms, Pattern, Scope, State, Term};
use askd_core::present;
use askd_core::rules::Operation;

use super::access::{Answerer, Person};
use super::{AskQuery, Result, Service, Session};

/// The most waiting asks that a new wide grant is tried on.
const MAX_WAITING: usize = 100;

impl Service {
    /// The grants that the caller can give with an approval of this ask. The first is the default.
    pub(crate) async fn grant_choices(&self, person: &Person, id: AskId) -> Result<Vec<GrantChoice>> {
        let full = self.ask(person, id).await?;
        let (ask, caller) = (&full.ask, &person.caller);
        let may_grant = |scope| ask.may_grant(caller, scope, ask.proposal.is_some()).is_ok();
        if ask.state != State::Pending
            || ask.may_vote(caller).is_err()
            || !(may_grant(Scope::Session) || may_grant(Scope::Always))
        {
            return Ok(Vec::new());
        }
        let coverage = self.coverage(person, &full).await?;
        let wide = self.cpu.run(full.text.size_bytes(), || coverage.choices()).await;
        let patterns = [default_pattern(person, &coverage)]
            .into_iter()
            .chain(wide.into_iter().filter(|_| caller.reaches_any_folder()));
        let describe = |pattern| GrantChoice {
            covers: present::pattern_covers(&pattern, &ask.request.action_name),
            pattern,
        };
        Ok(patterns.map(describe).collect())
    }

    /// Works out what an answer's grant covers. This is `None` for an exact approval, and where the rules will refuse
    /// the answer or find that it is a retry. Only a wide pattern stays in `terms`, so that a retry may leave out the
    /// default.
    pub(super) async fn grant_cover(
        &self,
        answerer: &Answerer,
        id: AskId,
        decision: Decision,
        terms: &mut GrantTerms,
    ) -> Result<Option<GrantCover>> {
        let given = terms.pattern.clone();
        terms.pattern.take_if(|pattern| !pattern.is_wide());
        let full = self.ask(answerer, id).await?;
        let is_grantable = full.ask.state == State::Pending
            && full.ask.may_grant(&answerer.caller, terms.scope, false).is_ok();
        if decision == Decision::Approve && !is_grantable {
            return Ok(None);
        }
        let coverage = self.coverage(answerer, &full).await?;
        match given.unwrap_or_else(|| default_pattern(answerer, &coverage)) {
            pattern if decision == Decision::Deny => {
                Ok(coverage.denial.map(|cover| GrantCover { pattern, cover, fixed_digest: None }))
            }
            Pattern::Exact => Ok(None),
            pattern => Ok(Some(self.cpu.run(full.text.size_bytes(), || coverage.resolve(&pattern)).await?)),
        }
    }

    /// Lets wide grants approve the asks that wait with the same agent and binding as `first`.
    pub(super) async fn approve_waiting(&self, answerer: &Answerer, first: &api::Ask) -> Result<()> {
        let filter = Filter::default()
            .and([Term::Agent(first.requested_by.clone())])
            .and_binding(&first.binding.without(&[CALL]));
        let policy = self.current_policy(answerer.caller.workspace).await?;
        let mut waiting = Vec::new();
        for full in
            self.list_asks(answerer, AskQuery::new(filter, &[State::Pending], MAX_WAITING)).await?.items
        {
            let routing = self.route(policy.as_deref(), &full.ask.request, &full.text.arguments).await;
            waiting.push((full.ask.id, Arc::new(routing)));
        }
        if !waiting.is_empty() {
            self.store.execute(&answerer.caller, Operation::UseGrants(waiting)).await?;
        }
        Ok(())
    }

    async fn coverage(&self, session: &Session, full: &FullAsk) -> Result<Coverage> {
        let policy = self.current_policy(session.caller.workspace).await?;
        Ok(self.route(policy.as_deref(), &full.ask.request, &full.text.arguments).await.coverage)
    }
}

fn default_pattern(session: &Session, coverage: &Coverage) -> Pattern {
    if coverage.is_shell && session.caller.reaches_any_folder() { Pattern::Command } else { Pattern::Exact }
}
