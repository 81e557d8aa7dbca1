//! The rows that must be in a [`WorkingSet`] before a batch of commands can run on it.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Command, Operation, Withdrawal, WorkingSet};
use crate::model::grant::{self};
use crate::model::{Ask, AskId, Digest, GrantId, Request, Scope, StringEnum, Target};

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
                    let scopes = if new.takes_grants() { Scope::ALL } else { &[] };
                    read_set
                        .covers
                        .extend(scopes.iter().filter_map(|scope| grant::cover(&new.request, *scope)));
                }
                Command::By(_, Operation::Answer(new)) => read_set.asks.push(new.id),
                Command::By(_, Operation::Consume(items, _)) => {
                    read_set.asks.extend(items.iter().map(|(id, _)| id))
                }
                Command::By(_, Operation::Report(id, ..) | Operation::Withdraw(_, id)) => {
                    read_set.asks.push(*id)
                }
                Command::By(_, Operation::CancelAll(ids)) | Command::Expire(ids) | Command::Erase(ids) => {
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
                    read_set.grants.extend(set.asks.get(id).and_then(Ask::grant_id));
                }
                Operation::RevokeMatching(_) => by_filter = true,
                Operation::RevokeGrant(_) => revokes = true,
                _ => {}
            }
        }
        if by_filter {
            read_set.grants.extend(set.asks.values().filter_map(Ask::grant_id).collect::<HashSet<_>>());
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
