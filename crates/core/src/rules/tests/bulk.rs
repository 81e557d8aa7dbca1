//! Tests that a bulk change blocks all of its targets even before it has run a step.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::commands::batches;
use super::routed::{POLICY_VERSION, routed_batches};
use super::world::{Loading, World};
use super::{Batch, for_many_runs};
use crate::model::{Actor, Bulk, Filter, State, Target, Term};

/// Begins the change halfway through the run, and gives the number of asks that it had to stop.
fn stops(run: &[Batch], policy_version: i64, target: &Target) -> usize {
    let mut world = World::new(policy_version);
    let (before, after) = run.split_at(run.len() / 2);
    before.iter().for_each(|batch| drop(world.commit(&batch.commands, Loading::ReadSet)));
    let bulk = Bulk::new(target.clone(), Actor::default(), world.head.seq + 1, world.now);
    world.bulk.push(bulk.clone());
    let then = world.clone();
    after.iter().for_each(|batch| drop(world.commit(&batch.commands, Loading::ReadSet)));

    let stopped = Vec::from_iter(then.asks.values().filter(|ask| bulk.ends_ask(ask)));
    for ask in &stopped {
        assert!(world.asks[&ask.id] == **ask || world.asks[&ask.id].state == State::Expired);
    }
    for grant in then.grants.values().filter(|grant| bulk.ends_grant(grant)) {
        assert_eq!(world.grants[&grant.id].uses, grant.uses);
    }
    for ask in world.asks.values().filter(|ask| ask.state != State::Pending) {
        let was_pending = then.asks.get(&ask.id).is_some_and(|it| it.state == State::Pending);
        assert!(!was_pending || ask.votes.iter().all(|vote| vote.seq.is_none() || !bulk.voids(ask, vote)));
    }
    stopped.len()
}

#[test]
fn nothing_that_a_bulk_change_is_for_is_consumed_used_or_counted_once_it_has_begun() {
    let in_session = Filter::default().and([Term::Binding("session".into(), "s".into())]);
    for target in
        [Target::Matching(in_session), Target::Agent("agent-1".into()), Target::Person("operator-1".into())]
    {
        let stopped = AtomicUsize::new(0);
        let count =
            |run: &[Batch], version| _ = stopped.fetch_add(stops(run, version, &target), Ordering::Relaxed);
        for_many_runs(8, batches(), |run| count(run, 0));
        for_many_runs(8, routed_batches(), |run| count(run, POLICY_VERSION));
        assert!(stopped.into_inner() > 20, "few runs had anything for {target:?} to stop");
    }
}
