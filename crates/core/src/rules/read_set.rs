//! The rows that must be in a [`WorkingSet`] before a batch of commands can run on it.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Command, Operation, RequestCommand, Withdrawal, WorkingSet};
use crate::model::binding::SESSION;
use crate::model::grant;
use crate::model::{Ask, AskId, Digest, GrantId, Request, Scope, StringEnum, Target, Then, Via};
use crate::policy::Budget;

/// Rows to load. Loading takes two steps, since the second depends on what the first finds.
#[derive(Debug, Default)]
pub struct ReadSet {
    pub asks: Vec<AskId>,
    /// For each of these requests, load the oldest pending ask that is the same. The search skips the asks in `asks`,
    /// because the batch may end those.
    pub duplicates: Vec<Arc<Request>>,
    /// Load every pending ask with one of these subjects. If these and `approvals_of` match too many asks, neither is
    /// loaded, and the working set is [partial](WorkingSet::is_partial).
    pub waiting_subjects: Vec<Digest>,
    /// Load every approved ask that created or used one of these grants.
    pub approvals_of: Vec<GrantId>,
    pub grants: Vec<GrantId>,
    /// Load every active grant with one of these covers.
    pub covers: Vec<Digest>,
    /// For each of these subjects, load the latest ask that a person has recently denied.
    pub denied_subjects: Vec<Digest>,
    pub budgets: Vec<Budget>,
    /// Load the access status and the backlog of each of these principals.
    pub principals: Vec<String>,
}

impl ReadSet {
    /// The rows that the commands name.
    pub fn first<'a>(commands: impl Iterator<Item = &'a Command>) -> Self {
        let mut read_set = Self::default();
        for command in commands {
            if let Command::By(caller, operation) = command
                && operation.requires_access()
                && !read_set.principals.contains(&caller.name)
            {
                read_set.principals.push(caller.name.clone());
            }
            match command {
                Command::By(_, Operation::Request(new)) => {
                    read_set.asks.push(new.id);
                    read_set.duplicates.extend(new.may_join.then(|| new.request.clone()));
                    read_set.add_request(new);
                }
                Command::By(_, Operation::UseGrants(waiting)) => {
                    read_set.asks.extend(waiting.iter().map(|(id, _)| id));
                    read_set.covers.extend(
                        waiting
                            .iter()
                            .flat_map(|(_, it)| [it.coverage.same, it.coverage.denial, it.coverage.wide])
                            .flatten(),
                    );
                }
                Command::By(_, Operation::Answer(new)) => read_set.asks.push(new.id),
                Command::By(_, Operation::Consume(items, _)) => {
                    read_set.asks.extend(items.iter().map(|(id, _)| id))
                }
                Command::By(_, Operation::Report(id, ..) | Operation::Withdraw(_, id)) => {
                    read_set.asks.push(*id)
                }
                Command::By(_, Operation::CancelAll(ids) | Operation::Erase(ids, _))
                | Command::Expire(ids)
                | Command::Erase(ids) => {
                    read_set.asks.extend(ids);
                }
                Command::By(_, Operation::RevokeGrant(id)) => read_set.grants.push(*id),
                Command::EraseGrants(ids) => read_set.grants.extend(ids),
                Command::By(_, Operation::RevokeMatching(_)) => {}
                Command::Step(step) => {
                    read_set.asks.extend(&step.asks);
                    read_set.grants.extend(&step.grants);
                    if let Target::NewGrant(id, _) = step.bulk.target {
                        read_set.grants.push(id);
                    }
                }
            }
        }
        read_set
    }

    fn add_request(&mut self, new: &RequestCommand) {
        let RequestCommand { request, routing, .. } = new;
        if new.takes_grants() {
            self.covers.extend(Scope::ALL.iter().filter_map(|scope| grant::cover(request, *scope)));
            self.covers.extend(routing.coverage.wide);
            self.covers.extend(routing.coverage.same);
        }
        self.covers.extend(request.binding.get(SESSION).and(routing.coverage.denial));
        let is_answered = routing.route.as_ref().is_some_and(|route| !matches!(route.then, Then::Ask(_)));
        self.denied_subjects.extend((!is_answered || !routing.charges.is_empty()).then_some(request.subject));
        self.budgets.extend(routing.charges.iter().map(|charge| charge.budget));
    }

    /// The rows that creating or revoking a grant would affect. `set` must already hold the rows of [`Self::first`].
    pub fn second<'a>(commands: impl Iterator<Item = &'a Command>, set: &WorkingSet) -> Self {
        let mut read_set = Self::default();
        let mut requested = Vec::new();
        let mut revokes = false;
        let mut by_filter = set.log.bulk.iter().any(|bulk| matches!(bulk.target, Target::Matching(_)));
        for command in commands {
            let Command::By(_, operation) = command else { continue };
            match operation {
                Operation::Request(new) => requested.push(new),
                Operation::Answer(answer) if answer.remarks.grant.is_some() => {
                    let stored = set.asks.get(&answer.id).map(|ask| &ask.request);
                    let in_batch = requested.iter().filter(|new| new.id == answer.id).map(|new| &new.request);
                    read_set
                        .waiting_subjects
                        .extend(stored.into_iter().chain(in_batch).map(|request| request.subject));
                }
                Operation::Withdraw(Withdrawal::Revoke, id) => {
                    revokes = true;
                    read_set.grants.extend(set.asks.get(id).into_iter().flat_map(Ask::grant_ids));
                }
                Operation::Erase(ids, _) => {
                    revokes = true;
                    let answers = ids.iter().filter_map(|id| set.asks.get(id)?.answer.as_ref());
                    read_set
                        .grants
                        .extend(answers.filter(|it| it.via == Via::Operator).filter_map(|it| it.grant_id));
                }
                Operation::RevokeMatching(_) => by_filter = true,
                Operation::RevokeGrant(_) => revokes = true,
                _ => {}
            }
        }
        if by_filter {
            read_set.grants.extend(set.asks.values().flat_map(Ask::grant_ids).collect::<HashSet<_>>());
        }
        if revokes || by_filter {
            // Any grant in the working set may approve an ask that the same batch goes on to revoke, so its approvals
            // are needed too. The exception is a grant that a bulk change ends, because that change handles its
            // approvals.
            let others =
                set.grants.values().filter(|grant| !set.log.bulk.iter().any(|it| it.ends_grant(grant)));
            read_set.approvals_of =
                read_set.grants.iter().copied().chain(others.map(|grant| grant.id)).collect();
        }
        read_set
    }
}
