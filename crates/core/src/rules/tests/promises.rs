//! Checks the six promises on the state before and after a command, without using the rules' own helpers.

use std::collections::{HashMap, HashSet};

use super::tally::Tally;
use super::world::{MAX_PENDING, World};
use crate::json;
use crate::model::{Ask, AskId, Cause, Decision, Digest, Kind, Role, Scope, State, Via};
use crate::rules::{Command, CommandResult, Operation};

#[derive(Default)]
pub(super) struct PromiseChecker {
    /// The attempt token of each consume that succeeded.
    winners: HashMap<AskId, Option<Digest>>,
    tally: Tally,
}

impl PromiseChecker {
    pub(super) fn check(
        &mut self,
        before: &World,
        command: &Command,
        executed: &CommandResult,
        after: &World,
    ) {
        self.exact_and_once(before, command, executed, after);
        closed_on_failure(before, command, executed, after);
        self.tally.check(command, executed, after);
        for (id, ask) in &after.asks {
            only_forward(before.asks.get(id), ask, after);
            approved_by_someone(before, command, ask, after);
        }
        assert!(before.asks.keys().all(|id| after.asks.contains_key(id)), "an ask was lost");
        grants_hold(after);

        // This checks "durable" and "one truth": a reply shows what was stored, and never shows an overdue ask as live.
        for told in &executed.asks {
            assert_eq!(told, &after.asks[&told.id]);
            assert!(told.ended_at.is_some() || after.now < told.expires_at);
            let Command::By(caller, _) = command else { panic!("upkeep was told of an ask") };
            assert!(caller.role != Role::Agent || caller.name == told.request.agent);
            assert!(caller.only.is_none() || told.request.binding.get("session") == Some("s"));
        }
        for (agent, counted) in &after.backlogs {
            let own = |state| {
                after.asks.values().filter(move |ask| ask.state == state && ask.request.agent == *agent)
            };
            let granted = own(State::Approved).filter(|ask| ask.answer.as_ref().unwrap().via == Via::Grant);
            assert_eq!(
                (own(State::Pending).count(), granted.count()),
                (counted.pending as usize, counted.granted as usize)
            );
            assert!(counted.pending <= MAX_PENDING as i32);
        }
        accountable(before, after);
    }

    fn exact_and_once(&mut self, before: &World, command: &Command, executed: &CommandResult, after: &World) {
        let consumed = |world: &World| -> HashSet<AskId> {
            world.asks.values().filter(|ask| ask.state == State::Consumed).map(|ask| ask.id).collect()
        };
        let mut expected = consumed(before);
        if let (Command::By(caller, Operation::Consume(items, consumption)), Ok(done)) =
            (command, &executed.result)
        {
            for (id, presented) in items {
                let ask = &before.asks[id];
                let answer = ask.answer.as_ref().expect("consumed without an answer");
                assert_eq!((answer.decision, &caller.name), (Decision::Approve, &ask.request.agent));
                assert_eq!(*presented, answer.edited_digest.unwrap_or(ask.request.digest));
                let earlier = self.winners.insert(*id, consumption.attempt);
                if done.replayed {
                    assert!(consumption.attempt.is_some() && earlier == Some(consumption.attempt));
                    assert!(ask.outcome.is_none() && after.now.seconds_since(ask.ended_at.unwrap()) < 300.0);
                } else {
                    assert_eq!((earlier, ask.state), (None, State::Approved));
                    assert!(after.now < ask.expires_at, "consumed after its deadline");
                    expected.insert(*id);
                }
            }
        }
        assert_eq!(consumed(after), expected, "a consume is all or none, and nothing else consumes");
    }

    /// Checks that the log has no gaps, is chained, and is enough by itself to tell every ask's state.
    pub(super) fn check_log(&self, world: &World) {
        let (mut hash, mut states) = (Digest::ZERO, HashMap::new());
        for (event, seq) in world.events.iter().zip(1..) {
            let data: serde_json::Value = serde_json::from_str(event.data.as_str()).unwrap();
            let shown = serde_json::json!({
                "seq": seq, "workspace": "default", "type": event.kind, "at": event.at, "actor": event.actor,
                "ask_id": event.ask_id, "digest": event.digest, "data": data,
            });
            hash = Digest::of(&[&hash.0, &serde_json_canonicalizer::to_vec(&shown).unwrap()]);
            assert_eq!((event.position.seq, event.position.hash), (seq, hash));
            assert!(!["because", "done"].iter().any(|free_text| shown.to_string().contains(free_text)));
            let state = match event.kind.as_str() {
                "ask.requested" | "ask.voted" => State::Pending,
                "ask.approved" => State::Approved,
                "ask.denied" => State::Denied,
                "ask.consumed" => State::Consumed,
                "ask.expired" => State::Expired,
                _ => continue,
            };
            states.insert(event.ask_id.unwrap(), state);
        }
        assert_eq!(states, world.asks.values().map(|ask| (ask.id, ask.state)).collect());
        for grant in world.grants.values() {
            assert_eq!(world.events[grant.seq as usize - 1].kind, "grant.created");
        }
    }
}

/// Checks that a refusal or a replay changes nothing, except for expiring overdue asks.
fn closed_on_failure(before: &World, command: &Command, executed: &CommandResult, after: &World) {
    if matches!(command, Command::By(..)) && executed.result.as_ref().map_or(true, |done| done.replayed) {
        for (id, ask) in after.asks.iter().filter(|(id, ask)| before.asks.get(id) != Some(ask)) {
            assert_eq!(
                (ask.cause, before.asks[id].answer.as_ref(), &before.asks[id].proposal),
                (Some(Cause::Deadline), ask.answer.as_ref(), &ask.proposal)
            );
        }
        assert_eq!(before.grants, after.grants);
    }
}

fn only_forward(was: Option<&Ask>, ask: &Ask, after: &World) {
    use State::{Approved, Consumed, Denied, Expired, Pending};
    let Some(was) = was else { return assert!(matches!(ask.state, Pending | Approved | Denied)) };
    let is_step = matches!(
        (was.state, ask.state),
        (Pending, Approved | Denied | Expired) | (Approved, Consumed | Expired)
    );
    assert!(is_step || was.state == ask.state, "{:?} became {:?}", was.state, ask.state);
    assert_eq!((&was.request, was.seq, was.created_at), (&ask.request, ask.seq, ask.created_at));
    if is_step {
        assert_eq!(
            ask.cause == Some(Cause::Deadline),
            after.now >= was.expires_at,
            "only the deadline decides lateness"
        );
    }
    let deadline = match (was.state, ask.state, ask.request.use_within_seconds) {
        (Pending, Approved, Some(within)) => after.now.plus_seconds(within),
        _ => was.expires_at,
    };
    assert_eq!(ask.expires_at, deadline);
    if was.answer.is_some() && was.erased_at == ask.erased_at {
        assert_eq!(was.answer, ask.answer);
    }
    if ask.erased_at.is_some() {
        assert!(ask.ended_at.is_some() && ask.answer.iter().all(|answer| answer.remarks.reason.is_none()));
        assert!(ask.outcome.iter().all(|outcome| outcome.note.is_none()));
    }
}

/// Checks that a new answer is an operator's answer to this very ask, or comes from an active grant that covers it.
/// [`Tally`] checks the answers of policy rules.
fn approved_by_someone(before: &World, command: &Command, ask: &Ask, after: &World) {
    let was_answered = before.asks.get(&ask.id).is_some_and(|was| was.answer.is_some());
    let Some(answer) = ask.answer.as_ref().filter(|answer| !was_answered && answer.via != Via::Policy) else {
        return;
    };
    if answer.via == Via::Operator {
        let Command::By(caller, Operation::Answer(given)) = command else {
            panic!("answered by {command:?}")
        };
        assert_eq!(
            (caller.role, &caller.name, given.id, given.decision),
            (Role::Operator, &answer.by, ask.id, answer.decision)
        );
        let proposed = before.asks[&ask.id].proposal.as_ref().map(|proposal| proposal.digest);
        let edited = given.edit.as_ref().map(|edit| edit.digest);
        let is_shown = [None, Some(ask.request.digest), proposed, edited].contains(&given.seen);
        assert!(is_shown || (edited.is_some() && edited == proposed));
        return;
    }
    let grant = &after.grants[&answer.grant_id.unwrap()];
    let first = &after.asks[&grant.ask_id];
    assert!(grant.revoked_at.is_none() && after.now < grant.expires_at);
    assert_eq!((ask.request.kind, first.request.kind), (Kind::Approval, Kind::Approval));
    assert_eq!(
        (&ask.request.agent, &ask.request.action_name),
        (&first.request.agent, &first.request.action_name)
    );
    assert_eq!(first.answer.as_ref().unwrap().edited_digest, None);
    let held: &[&str] = if grant.scope == Scope::Session { &["user", "session"] } else { &["user"] };
    assert!(held.iter().all(|key| ask.request.binding.get(key) == first.request.binding.get(key)));
}

fn grants_hold(world: &World) {
    for grant in world.grants.values() {
        let answers = world.asks.values().filter_map(|ask| Some((ask, ask.answer.as_ref()?)));
        let given: Vec<_> = answers.filter(|(_, answer)| answer.grant_id == Some(grant.id)).collect();
        assert_eq!(given.len() as i64, grant.uses + 1);
        assert!(grant.max_uses.is_none_or(|max| grant.uses <= max.into()));
        let is_usable = |ask: &Ask| ask.state == State::Approved && world.now < ask.expires_at;
        assert!(grant.revoked_at.is_none() || !given.iter().any(|(ask, _)| is_usable(ask)));
    }
}

/// Checks that every change has an event, and every event a change.
fn accountable(before: &World, after: &World) {
    let logged = &after.events[before.events.len()..];
    let changes =
        logged.iter().filter(|event| event.kind.starts_with("ask.") && event.kind != "ask.mismatch");
    let changed = after.asks.values().filter(|ask| before.asks.get(&ask.id) != Some(ask));
    assert_eq!(
        changes.filter_map(|event| event.ask_id).collect::<HashSet<_>>(),
        changed.map(|ask| ask.id).collect()
    );
    for grant in after.grants.values().filter(|grant| before.grants.get(&grant.id) != Some(grant)) {
        assert!(logged.iter().any(|event| event.data.as_str().contains(json::to_string(&grant.id).as_str())));
    }
}
