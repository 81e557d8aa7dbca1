//! Checks the promises about routes and votes, using a vote count that is independent of the rules' own.

use std::collections::HashMap;
use std::sync::Arc;

use super::world::World;
use crate::model::{Ask, AskId, Caller, Decision, Digest, Kind, Needs, Refusal, Route, State, Then, Via};
use crate::rules::{AnswerCommand, Command, CommandResult, Operation};

/// The state that one ask should be in, given the commands that succeeded.
struct Count {
    route: Option<Arc<Route>>,
    digest: Digest,
    is_edited: bool,
    mode: Option<String>,
    voters: Vec<String>,
}

impl Count {
    fn needs(&self) -> Needs {
        match self.route.as_ref().map(|route| route.then.clone()) {
            Some(Then::Ask(needs)) => needs,
            _ => Needs { approvals: 1, groups: Vec::new(), exclude_requester: false, ..Needs::default() },
        }
    }

    fn admits(&self, caller: &Caller, ask: &Ask) -> bool {
        let needs = self.needs();
        let is_requester = ask.request.binding.get("user") == Some(&caller.name);
        let is_member = caller.groups.iter().any(|group| needs.groups.contains(group));
        (is_member || needs.groups.is_empty()) && !(is_requester && needs.exclude_requester)
    }

    fn denies(&self, ask: &Ask) -> bool {
        let lacks_user = self.needs().exclude_requester && ask.request.binding.get("user").is_none();
        self.route
            .as_ref()
            .is_some_and(|route| route.then == Then::Deny || (lacks_user && route.error.is_none()))
    }

    fn is_current(&self, world: &World) -> bool {
        self.route.as_ref().map_or(0, |route| route.policy_version) == world.policy_version
    }

    /// Counts an answer that changed a pending ask into `ask`.
    fn add(&mut self, caller: &Caller, given: &AnswerCommand, ask: &Ask, world: &World) {
        assert!(self.admits(caller, ask), "{} had no say", caller.name);
        if given.decision == Decision::Deny {
            return assert_eq!(ask.state, State::Denied, "one denial ends it");
        }
        let shown = [given.seen, given.edit.as_ref().map(|edit| edit.digest)];
        if self.is_edited {
            let names_own_edit =
                shown[0].is_some() && shown[0] == shown[1] && shown[0] != Some(ask.request.digest);
            assert!(shown.contains(&Some(self.digest)) || names_own_edit, "approved an edit unseen");
        }
        if let Some(edit) = given.edit.as_ref().filter(|edit| edit.digest != self.digest) {
            (self.route, self.digest, self.is_edited) = (edit.route.clone(), edit.digest, true);
            self.voters.clear();
            assert!(self.is_current(world) && !self.denies(ask), "an edit got round the policy");
        }
        if std::mem::replace(&mut self.mode, given.remarks.mode.clone()) != self.mode {
            self.voters.clear();
        }
        assert!(!self.voters.contains(&caller.name), "{} voted twice", caller.name);
        self.voters.extend(self.admits(caller, ask).then(|| caller.name.clone()));
        let is_enough = self.voters.len() == usize::from(self.needs().approvals);
        assert_eq!(ask.state, if is_enough { State::Approved } else { State::Pending });
    }

    fn check(&self, ask: &Ask) {
        assert_eq!(ask.route, self.route, "only an edit changes a route");
        assert_eq!(Vec::from_iter(ask.votes.iter().map(|vote| vote.by.clone())), self.voters);
        assert!(ask.erased_at.is_none() || ask.votes.iter().all(|vote| vote.remarks.reason.is_none()));

        let allows = self.route.as_ref().is_some_and(|route| route.then == Then::Allow);
        let by_rule = match self.is_edited {
            false if self.denies(ask) => Some(Decision::Deny),
            false if allows && ask.request.kind == Kind::Approval => Some(Decision::Approve),
            _ => None,
        };
        let answered = ask.answer.as_ref().filter(|answer| answer.via == Via::Policy);
        assert_eq!(answered.map(|answer| answer.decision), by_rule);

        let Some(answer) = ask.answer.as_ref().filter(|answer| answer.decision == Decision::Approve) else {
            return;
        };
        assert_eq!(
            answer.edited_digest.unwrap_or(ask.request.digest),
            self.digest,
            "approved something else"
        );
        if answer.grant_id.is_some() {
            let plain = Then::Ask(Needs {
                approvals: 1,
                groups: Vec::new(),
                exclude_requester: false,
                ..Needs::default()
            });
            assert!(
                self.route.iter().all(|route| route.then == plain && route.error.is_none()),
                "a grant overrode a rule"
            );
        }
    }
}

#[derive(Default)]
pub(super) struct Tally(HashMap<AskId, Count>);

impl Tally {
    pub(super) fn check(&mut self, command: &Command, executed: &CommandResult, after: &World) {
        match (command, &executed.result) {
            (Command::By(_, Operation::Request(new)), Ok(done)) if !done.replayed => {
                let (route, digest) = (new.routing.route.clone(), new.request.digest);
                let count = Count { route, digest, is_edited: false, mode: None, voters: Vec::new() };
                assert!(count.is_current(after), "routed by an old policy");
                self.0.insert(new.id, count);
            }
            (Command::By(caller, Operation::Answer(given)), Ok(done)) if !done.replayed => {
                self.0.get_mut(&given.id).unwrap().add(caller, given, &after.asks[&given.id], after);
            }
            (Command::By(caller, Operation::Answer(given)), Ok(_))
                if after.asks[&given.id].state == State::Pending =>
            {
                let has_counted = self.0[&given.id].voters.contains(&caller.name);
                assert!(
                    given.decision == Decision::Approve && (has_counted || given.edit.is_some()),
                    "a vote was lost"
                );
            }
            (
                Command::By(caller, Operation::Answer(given)),
                Err(Refusal::NotInGroup(_) | Refusal::IsRequester),
            ) => {
                assert!(!self.0[&given.id].admits(caller, &after.asks[&given.id]));
            }
            _ => {}
        }
        after.asks.values().for_each(|ask| self.0[&ask.id].check(ask));
    }
}
