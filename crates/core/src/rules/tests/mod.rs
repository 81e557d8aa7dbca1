//! Runs random commands, in random batches at random times, against a workspace that is kept in memory.

mod bulk;
mod commands;
mod promises;
mod routed;
mod tally;
mod world;

use std::collections::HashSet;

use commands::{Batch, batches};
use promises::PromiseChecker;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use routed::{POLICY_VERSION, routed_batches};
use world::{Loading, World};

fn for_many_runs(seed: u64, runs: impl Strategy<Value = Vec<Batch>>, check: impl Fn(&[Batch])) {
    let config =
        Config { cases: 150, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() };
    let passes = |run: Vec<Batch>| {
        check(&run);
        Ok::<_, TestCaseError>(())
    };
    TestRunner::new(config).run(&runs, passes).unwrap();
}

/// Checks the promises on many runs. They would hold trivially if every command were refused, so the runs must also
/// produce each of `outcomes`.
fn keep_the_promises(runs: impl Strategy<Value = Vec<Batch>>, policy_version: i64, outcomes: &str) {
    let seen = parking_lot::Mutex::new(HashSet::new());
    for_many_runs(6, runs, |run| {
        let (mut world, mut checker) = (World::new(policy_version), PromiseChecker::default());
        for batch in run {
            world.now = world.now.plus_seconds(batch.after_seconds);
            for command in &batch.commands {
                let before = world.clone();
                let executed = world.commit(std::slice::from_ref(command), Loading::ReadSet).remove(0);
                checker.check(&before, command, &executed, &world);
                let result = executed.result.map(|done| done.replayed);
                seen.lock().insert(format!("{result:?}").split(['(', ')']).nth(1).unwrap().to_owned());
            }
        }
        checker.check_log(&world);
        seen.lock().extend(world.events.iter().map(|event| event.kind.clone()));
        for ask in world.asks.values() {
            let Some(answer) = &ask.answer else { continue };
            let edited = if ask.proposal.is_some() { "-of-proposal" } else { "" };
            seen.lock().insert(format!("{:?}-{:?}-{}{edited}", answer.via, answer.decision, ask.votes.len()));
        }
    });
    for outcome in outcomes.split_whitespace() {
        assert!(seen.lock().contains(outcome), "no run reached {outcome}");
    }
}

#[test]
fn any_sequence_of_commands_keeps_the_six_promises() {
    let reached = "true false NotFound Forbidden OutsideFilter Invalid TooManyPending IdConflict AlreadyDecided \
        StillPending Denied Expired AlreadyConsumed DigestMismatch ActionEdited NotConsumed AlreadyReported Erased \
        ask.requested ask.approved ask.denied ask.consumed ask.expired ask.mismatch ask.outcome ask.erased \
        grant.created grant.revoked grant.erased";
    keep_the_promises(batches(), 0, reached);
}

#[test]
fn any_sequence_of_votes_and_edits_keeps_the_promises_and_the_policy() {
    let reached = "NotInGroup IsRequester DeniedByPolicy StalePolicy DigestMismatch ask.voted ask.consumed ask.erased \
        Policy-Approve-0 Policy-Deny-0 Grant-Approve-0 Operator-Approve-3 Operator-Approve-2-of-proposal Operator-Deny-1";
    keep_the_promises(routed_batches(), POLICY_VERSION, reached);
}

#[test]
fn a_batch_on_the_rows_that_it_wants_does_what_its_commands_would_do_singly_on_all_rows() {
    batches_do_as_single_commands(batches(), 0);
}

#[test]
fn a_batch_of_votes_does_what_they_would_do_singly() {
    batches_do_as_single_commands(routed_batches(), POLICY_VERSION);
}

fn batches_do_as_single_commands(runs: impl Strategy<Value = Vec<Batch>>, policy_version: i64) {
    for_many_runs(7, runs, |run| {
        let (mut batched, mut single) = (World::new(policy_version), World::new(policy_version));
        for batch in run {
            batched.now = batched.now.plus_seconds(batch.after_seconds);
            single.now = batched.now;
            let commands = &batch.commands;
            for (command, together) in commands.iter().zip(batched.commit(commands, Loading::ReadSet)) {
                let alone = single.commit(std::slice::from_ref(command), Loading::Everything).remove(0);
                assert_eq!((together.result, together.asks), (alone.result, alone.asks));
            }
            assert_eq!(
                (&batched.asks, &batched.grants, batched.head),
                (&single.asks, &single.grants, single.head)
            );
        }
    });
}
