//! The rules: a pure function from a [`WorkingSet`] and a [`Command`] to a [`CommandResult`], changes and events.
//!
//! Every command is checked in the same order: the caller's role, their access, whether the ask exists, whether the
//! answer fits it, whether the caller may answer it, the digest, and the state. A refusal changes nothing, except that
//! it may expire an overdue ask or log a mismatched consume.

pub mod access;
mod bulk;
mod command;
mod erasure;
mod follow_ups;
mod grants;
pub mod machine;
mod read_set;
mod requests;
#[cfg(test)]
mod tests;
mod votes;
mod working_set;

pub use command::{
    AnswerCommand, Command, CommandResult, Done, Erasure, Operation, RequestCommand, Withdrawal,
};
use machine::Transition;
pub use read_set::ReadSet;
pub use working_set::{Backlog, Change, WorkingSet};

use crate::json::Json;
use crate::model::{Actor, Ask, AskId, Caller, Cause, Consumption, Digest, EventType, Outcome, Refusal};

const CHANGED: Done =
    Done { replayed: false, consumed: false, asks_withdrawn: 0, grants_revoked: 0, asks_erased: 0 };
const REPLAYED: Done = Done { replayed: true, ..CHANGED };

impl WorkingSet {
    /// Runs one command. The working set must hold the rows that [`ReadSet`] lists for it.
    pub fn apply(&mut self, command: &Command) -> CommandResult {
        self.apply_bulk_changes();
        let executed = self.run(command);
        self.log.acting = None;
        let started_bulk = self.log.bulk[self.bulk_reported..].to_vec();
        self.bulk_reported = self.log.bulk.len();
        CommandResult { started_bulk, ..executed }
    }

    fn run(&mut self, command: &Command) -> CommandResult {
        match command {
            Command::By(caller, operation) => return self.run_operation(caller, operation),
            Command::Step(step) => return CommandResult::new(Ok(self.step(step)), []),
            Command::Expire(ids) => ids.iter().for_each(|id| self.expire_or_follow_up(*id)),
            Command::Erase(ids) => ids.iter().for_each(|id| self.erase(*id)),
            Command::EraseGrants(ids) => ids.iter().for_each(|id| self.erase_grant(*id, None)),
        }
        CommandResult::new(Ok(CHANGED), [])
    }

    fn run_operation(&mut self, caller: &Caller, operation: &Operation) -> CommandResult {
        let changed = self.rights.get(&caller.name).filter(|rights| rights.version != caller.version);
        let changed = changed.map(|rights| caller.with_rights(rights.clone()));
        let caller = changed.as_ref().unwrap_or(caller);
        self.log.act_as(Some(caller.actor_name()), caller.key);
        let is_end_users_answer = caller.end_user.is_some() && matches!(operation, Operation::Answer(_));
        if !caller.may(operation.right()) && !is_end_users_answer {
            return CommandResult::refuse(Refusal::Forbidden(operation.right()));
        }
        let access_status = self.access_statuses.get(&caller.name).filter(|_| operation.requires_access());
        if let Some(Err(refusal)) = access_status.map(|access_status| access_status.check()) {
            return CommandResult::refuse(refusal);
        }
        match operation {
            Operation::Request(new) => self.request(caller, new),
            Operation::Answer(new) => self.on_ask(caller, new.id, |set, ask| set.answer(caller, ask, new)),
            Operation::Consume(items, consumption) => self.consume(caller, items, *consumption),
            Operation::Report(id, status, note) => self.on_ask(caller, *id, |set, ask| {
                let outcome = Outcome { status: *status, note: note.clone(), at: set.log.now };
                let Some(reported) = machine::report(ask, outcome)? else { return Ok(REPLAYED) };
                set.record(reported, Some(&caller.name));
                Ok(CHANGED)
            }),
            Operation::Withdraw(how, id) => {
                self.on_ask(caller, *id, |set, ask| set.withdraw(caller, *how, ask))
            }
            Operation::CancelAll(ids) => {
                let withdraw = |id: &AskId| {
                    let ask = self.current_for(caller, *id)?;
                    self.withdraw(caller, Withdrawal::Cancel, &ask).ok()
                };
                CommandResult::new(Ok(ids.iter().filter_map(withdraw).sum()), [])
            }
            Operation::RevokeMatching(filter) => CommandResult::new(self.revoke_matching(caller, filter), []),
            Operation::Erase(ids, what) => {
                let done = ids.iter().map(|id| self.erase_on_request(caller, *id, *what)).sum();
                let only = if let [id] = ids[..] { self.current_for(caller, id) } else { None };
                CommandResult::new(Ok(done), only)
            }
            Operation::UseGrants(waiting) => {
                waiting.iter().for_each(|(id, routing)| self.use_wide_grants(caller, *id, routing));
                CommandResult::new(Ok(CHANGED), [])
            }
            Operation::RevokeGrant(id) => {
                match self.grants.get(id).filter(|grant| caller.reaches(&grant.binding)) {
                    Some(_) => {
                        let revoked = CommandResult::new(Ok(self.revoke_grant(&caller.into(), *id)), []);
                        CommandResult { grant: self.grants.get(id).cloned().map(Box::new), ..revoked }
                    }
                    None => CommandResult::refuse(Refusal::NotFound),
                }
            }
        }
    }

    /// Runs a rule about one ask, and reports that ask as the rule left it.
    fn on_ask(
        &mut self,
        caller: &Caller,
        id: AskId,
        rule: impl FnOnce(&mut Self, &Ask) -> Result<Done, Refusal>,
    ) -> CommandResult {
        match self.current_for(caller, id) {
            Some(ask) => CommandResult::new(rule(self, &ask), self.current(id)),
            None => CommandResult::refuse(Refusal::NotFound),
        }
    }

    fn consume(
        &mut self,
        caller: &Caller,
        items: &[(AskId, Digest)],
        consumption: Consumption,
    ) -> CommandResult {
        let refuse = |refused_item, refusal, ask: Option<Ask>| CommandResult {
            refused_item,
            ..CommandResult::new(Err(refusal), ask)
        };
        let mut steps: Vec<(Ask, Option<Transition>)> = Vec::with_capacity(items.len());
        for (index, (id, digest)) in items.iter().enumerate() {
            let Some(ask) = self.current_for(caller, *id) else {
                return refuse(index, Refusal::NotFound, None);
            };
            if steps.iter().any(|(earlier, _)| earlier.id == *id) {
                return refuse(index, Refusal::AlreadyConsumed, Some(ask));
            }
            match machine::consume(&ask, *digest, consumption, self.log.now) {
                Ok(step) => steps.push((ask, step)),
                Err(refusal) => {
                    // `ActionEdited` is not logged as a mismatch. It is the normal way in which an agent learns that
                    // its action was edited.
                    if refusal == Refusal::DigestMismatch {
                        let data = Json::object([("presented", Json::string(digest.to_string()))]);
                        self.log_event(EventType::AskMismatch, Some(&caller.name), &ask, data);
                    }
                    return refuse(index, refusal, Some(ask));
                }
            }
        }

        // A retry must repeat the whole consume. If it could mix in a fresh ask, the agent would run the others a
        // second time.
        match steps.iter().position(|(_, step)| step.is_none()) {
            None => {
                let mut consumed = Vec::with_capacity(steps.len());
                for transition in steps.into_iter().filter_map(|(_, step)| step) {
                    consumed.push(transition.ask.clone());
                    self.record(transition, Some(&caller.name));
                }
                CommandResult::new(Ok(CHANGED), consumed)
            }
            Some(_) if steps.iter().all(|(_, step)| step.is_none()) => {
                CommandResult::new(Ok(REPLAYED), steps.into_iter().map(|(ask, _)| ask))
            }
            Some(index) => refuse(index, Refusal::AlreadyConsumed, Some(steps.swap_remove(index).0)),
        }
    }

    fn withdraw(&mut self, caller: &Caller, how: Withdrawal, ask: &Ask) -> Result<Done, Refusal> {
        let cause = match how {
            Withdrawal::Cancel => Cause::Cancelled,
            Withdrawal::Revoke => Cause::Revoked,
        };
        let Some(withdrawn) = machine::withdraw(ask, cause, self.log.now)? else { return Ok(REPLAYED) };
        self.record(withdrawn, Some(&caller.name));

        // Revoke the ask's grants too. Otherwise the agent would only have to ask again.
        let grants = ask.grant_ids().filter(|_| how == Withdrawal::Revoke);
        let with_grant = grants.map(|grant| self.revoke_grant(&caller.into(), grant));
        Ok([Done { asks_withdrawn: 1, ..CHANGED }].into_iter().chain(with_grant).sum())
    }

    /// Expires live asks.
    fn end_asks(&mut self, actor: &Actor, asks: &[Ask], cause: Cause) -> Done {
        for ask in asks {
            if let Ok(Some(ended)) = machine::withdraw(ask, cause, self.log.now) {
                self.record(ended, actor.name.as_deref());
            }
        }
        let is_seen = |ask: &&Ask| {
            actor.sees.selects(&ask.request.agent, &ask.request.action_name, &ask.request.binding)
        };
        Done { asks_withdrawn: asks.iter().filter(is_seen).count(), ..CHANGED }
    }
}

impl std::iter::Sum for Done {
    /// Adds up the counts. The total is a replay only if every part was one.
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(REPLAYED, |total, part| Self {
            replayed: total.replayed && part.replayed,
            consumed: total.consumed || part.consumed,
            asks_withdrawn: total.asks_withdrawn + part.asks_withdrawn,
            grants_revoked: total.grants_revoked + part.grants_revoked,
            asks_erased: total.asks_erased + part.asks_erased,
        })
    }
}
