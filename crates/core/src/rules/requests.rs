//! The rule for a new request, which a standing denial, the policy or grants may answer at once.

use std::sync::Arc;

use super::{CHANGED, Change, CommandResult, Done, REPLAYED, RequestCommand, WorkingSet, machine};
use crate::model::limits::MAX_GRANTED;
use crate::model::{Ask, Caller, Context, Decision, EarlierDenial, Refusal, Request, State, Via};
use crate::policy::Settled;

impl WorkingSet {
    pub(super) fn request(&mut self, caller: &Caller, new: &RequestCommand) -> CommandResult {
        if !caller.reaches(&new.request.binding) {
            return CommandResult::refuse(Refusal::OutsideFilter);
        }
        if let Some(holder) = self.asks.get(&new.id) {
            let is_same = holder.request.is_same(&new.request);
            let ask = self.current_for(caller, new.id);
            let consumed = ask.as_ref().is_some_and(|ask| matches!(self.consume_as(new, ask), Ok(None)));
            return CommandResult::new(
                if is_same { Ok(Done { consumed, ..REPLAYED }) } else { Err(Refusal::IdConflict) },
                ask,
            );
        }
        if new.may_join {
            let duplicates =
                self.select(|ask| ask.state == State::Pending && ask.request.is_same(&new.request));
            if let Some(oldest) = duplicates.into_iter().next() {
                return CommandResult::new(Ok(REPLAYED), [oldest]);
            }
        }
        if let Err(refusal) = self.create(caller, new) {
            return CommandResult::refuse(refusal);
        }
        let step = self.asks.get(&new.id).and_then(|ask| self.consume_as(new, ask).ok()?);
        let consumed = step.map(|step| self.record(step, Some(&caller.name))).is_some();
        CommandResult::new(Ok(Done { consumed, ..CHANGED }), self.current(new.id))
    }

    /// What the request's `consume` would do to its ask.
    fn consume_as(&self, new: &RequestCommand, ask: &Ask) -> machine::Step {
        machine::consume(ask, new.request.digest, new.consumption.ok_or(Refusal::NotConsumed)?, self.log.now)
    }

    fn create(&mut self, caller: &Caller, new: &RequestCommand) -> Result<(), Refusal> {
        let RequestCommand { request, routing, .. } = new;
        self.check_route(routing.route.as_ref())?;
        let Settled { route, why, charges } =
            routing.settle(|budget| self.spent.get(budget).copied().unwrap_or_default());
        let denial = self.standing_denial(request, &routing.coverage);
        let policy_answer =
            route.as_ref().and_then(|route| self.policy_answer(route, request, why.as_deref()));
        let grants = match denial {
            Some(denial) => vec![denial],
            None if new.takes_grants() => self.grants_covering(caller, request, &routing.coverage),
            None => Vec::new(),
        };
        let (backlog, is_prompt) =
            (self.backlog_of(&caller.name), policy_answer.is_none() && grants.is_empty());
        if is_prompt && i64::from(backlog.pending) >= i64::from(self.max_pending) {
            return Err(Refusal::TooManyPending(self.max_pending));
        }
        if !grants.is_empty() && denial.is_none() && backlog.granted >= MAX_GRANTED {
            return Err(Refusal::TooManyGranted);
        }

        let denied_before = (is_prompt || denial.is_some()).then(|| self.earlier_denial(request)).flatten();
        let context = Context { why: why.filter(|_| grants.is_empty()), denied_before };
        let ask = Ask {
            route,
            context: (context != Context::default()).then(|| Arc::new(context)),
            ..Ask::pending(new.id, self.log.next_seq(), request.clone(), self.log.now)
        };
        self.record_request(ask.clone(), new.text.clone());
        if !grants.is_empty() {
            self.use_grants(&grants, &ask);
        } else if let Some(answer) = policy_answer {
            for charge in charges.iter().filter(|_| answer.decision == Decision::Approve) {
                let spent = self.spent.entry(charge.budget).or_default();
                *spent = spent.saturating_add(charge.amount);
                self.changes.push(Change::Spent(charge.budget, charge.amount));
            }
            let by = answer.by.clone();
            if let Ok(Some(answered)) = machine::answer(&ask, answer) {
                self.record(answered, Some(&by));
            }
        }
        Ok(())
    }

    /// The latest denial by a person of the same action, if it is recent.
    fn earlier_denial(&self, request: &Request) -> Option<EarlierDenial> {
        let same = self
            .asks
            .values()
            .filter(|ask| ask.state == State::Denied && ask.request.subject == request.subject);
        let by_people =
            same.filter_map(|ask| Some((ask, ask.answer.as_ref().filter(|it| it.via == Via::Operator)?)));
        let recent = by_people
            .filter(|(_, answer)| self.log.now < answer.at.plus_seconds(EarlierDenial::WITHIN_SECONDS));
        let (ask, answer) = recent.max_by_key(|(ask, _)| ask.seq)?;
        let reason =
            answer.remarks.reason.as_ref().map(|it| it.chars().take(EarlierDenial::REASON_CHARS).collect());
        Some(EarlierDenial { ask_id: ask.id.0, by: answer.by.clone(), at: answer.at, reason })
    }
}
