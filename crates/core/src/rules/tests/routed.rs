//! Generates the same commands under a policy. Each request and edit has a route, and each answer comes from several
//! people.

use std::sync::Arc;

use proptest::collection;
use proptest::prelude::*;

use super::commands::{Batch, batches, request};
use crate::json::Json;
use crate::model::{Caller, Decision, Digest, Edit, Needs, Role, Route, Then};
use crate::rules::{AnswerCommand, Command, Operation};

pub(super) const POLICY_VERSION: i64 = 2;
/// The people who answer, with their groups. `u` is the only requester that the bindings name.
const PEOPLE: [(&str, &[&str]); 5] = [
    ("ann", &["finance"]),
    ("bo", &["finance", "legal"]),
    ("cy", &["legal"]),
    ("di", &[]),
    ("u", &["finance"]),
];

struct Dice(std::iter::Cycle<std::vec::IntoIter<u8>>);

impl Dice {
    fn below(&mut self, sides: usize) -> usize {
        usize::from(self.0.next().unwrap()) % sides
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn route(&mut self) -> Option<Arc<Route>> {
        let then = match self.below(12) {
            0 => Then::Allow,
            1 => Then::Deny,
            2..=4 => Then::Ask(Needs::default()),
            _ => Then::Ask(Needs {
                approvals: self.pick(&[1, 2, 2, 3]),
                groups: self.pick(&[vec![], vec!["finance".into()], vec!["finance".into(), "legal".into()]]),
                exclude_requester: self.below(4) == 0,
                ..Needs::default()
            }),
        };
        let error = (matches!(then, Then::Ask(_)) && self.below(8) == 0).then(|| "It failed.".into());
        let policy_version = if self.below(25) == 0 { POLICY_VERSION - 1 } else { POLICY_VERSION };
        (self.below(40) > 0).then(|| {
            Arc::new(Route {
                policy_version,
                policy_digest: None,
                rule: Some("r".into()),
                then,
                error,
                is_over_limit: false,
            })
        })
    }

    fn vote(&mut self, caller: &Caller, like: &AnswerCommand) -> Command {
        let number = like.id.0.as_u128() as u8;
        let versions = [request("", number, false).digest, request("", number, true).digest, Digest::ZERO];
        let mut answer = like.clone();
        if answer.decision == Decision::Approve {
            let (arguments, digest) = (Json::object([]).to_text(), self.pick(&versions));
            answer.edit = (self.below(7) == 0).then(|| Edit { arguments, digest, route: self.route() });
            answer.remarks.mode = (self.below(12) == 0).then(|| "step".into());
        }
        answer.seen = (self.below(2) == 0).then(|| self.pick(&versions));
        answer.remarks.grant.take_if(|_| self.below(2) == 0);
        answer.remarks.on_behalf_of = self.pick(&[None, Some("x".into()), Some("y".into())]);

        let (name, groups) = self.pick(&PEOPLE);
        let groups = groups.iter().map(|group| group.to_string()).collect();
        Command::By(
            Arc::new(Caller { name: name.into(), groups, ..caller.clone() }),
            Operation::Answer(Box::new(answer)),
        )
    }

    fn under_policy(&mut self, mut command: Command) -> Vec<Command> {
        match &mut command {
            Command::By(_, Operation::Request(new)) => {
                new.routing = Arc::new(crate::policy::Routing { route: self.route(), ..Default::default() })
            }
            Command::By(caller, Operation::Answer(like)) if caller.role == Role::Operator => {
                return (0..=self.below(6)).map(|_| self.vote(caller, like)).collect();
            }
            _ => {}
        }
        vec![command]
    }
}

pub(super) fn routed_batches() -> impl Strategy<Value = Vec<Batch>> {
    (batches(), collection::vec(any::<u8>(), 1009).no_shrink()).prop_map(|(mut run, throws)| {
        let mut dice = Dice(throws.into_iter().cycle());
        for batch in &mut run {
            batch.commands =
                batch.commands.drain(..).flat_map(|command| dice.under_policy(command)).collect();
        }
        run
    })
}
