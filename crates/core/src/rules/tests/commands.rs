//! Generates commands over only a few ids, actions and callers, so that they often collide.

use std::ops::Range;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::{collection, option, sample};
use uuid::Uuid;

use crate::json::Json;
use crate::model::{
    Action, AskId, Binding, Caller, Consumption, Decision, Digest, Edit, GrantId, GrantTerms, KeyPairId,
    Kind, OutcomeStatus, Remarks, Request, Role, Scope, StringEnum, Text, WorkspaceId,
};
use crate::rules::{AnswerCommand, Command, Operation, RequestCommand, Withdrawal};

const IDS: u8 = 8;

#[derive(Debug)]
pub(super) struct Batch {
    pub(super) after_seconds: u32,
    pub(super) commands: Vec<Command>,
}

pub(super) fn batches() -> impl Strategy<Value = Vec<Batch>> {
    let pause = prop_oneof![12 => Just(0), 6 => 1..8_u32, 1 => Just(300)];
    // With purely random commands, few asks would reach a final state, so some sequences follow the normal order.
    let life = (0..IDS).prop_flat_map(|id| {
        [new_ask, answer, consume, report, report].map(|step: fn(_) -> _| step(id..id + 1))
    });
    let part_of_life = (life, 2..=5_usize).prop_map(|(steps, count)| steps[..count].to_vec());
    let some = prop_oneof![8 => command().prop_map(|command| vec![command]), 1 => part_of_life];
    let batch = (pause, collection::vec(some, 1..10).prop_map(|some| some.concat()));
    collection::vec(batch.prop_map(|(after_seconds, commands)| Batch { after_seconds, commands }), 1..14)
}

fn binding(entries: &[(&str, &str)]) -> Binding {
    entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

fn caller(name: &str, role: Role, only: Option<Binding>) -> Arc<Caller> {
    let workspace_name = "default".into();
    Arc::new(Caller {
        workspace: WorkspaceId(1),
        workspace_name,
        name: name.into(),
        role,
        groups: Vec::new(),
        only,
        is_root: false,
        other_names: Vec::new(),
        key: None,
        version: 0,
        end_user: None,
    })
}

/// Generates a caller. It is mostly the same principal of that role, and sometimes another one, one with a filter, or
/// one of the wrong role.
fn someone(role: Role) -> impl Strategy<Value = Arc<Caller>> {
    let (usual, other) = (format!("{}-1", role.as_str()), format!("{}-2", role.as_str()));
    let wrong_role = if role == Role::Agent { Role::Admin } else { Role::Agent };
    prop_oneof![
        20 => Just(caller(&usual, role, None)),
        2 => Just(caller(&other, role, None)),
        2 => Just(caller(&usual, role, Some(binding(&[("session", "s")])))),
        1 => Just(caller(&format!("{}-1", wrong_role.as_str()), wrong_role, None)),
    ]
}

fn ask_id(number: u8) -> AskId {
    AskId(Uuid::from_u128(number.into()))
}

/// The action and binding that usually go with an id. Its `arguments` are a function of the action's name.
pub(super) fn request(agent: &str, number: u8, edited: bool) -> Request {
    let name = if number < 6 { "ls" } else { "rm" };
    let action =
        Action { name: name.into(), arguments: Json::object([("edited", Json::Bool(edited))]), effect: None };
    let binding = match number % 6 {
        0 | 1 | 5 => binding(&[("session", "s"), ("call", "1")]),
        2 => binding(&[("session", "s"), ("call", "2")]),
        3 => binding(&[("session", "t")]),
        _ => binding(&[("user", "u")]),
    };
    Request::new(agent, &action, binding)
}

/// Generates an id, and the id whose action is to be used with it. The two are nearly always the same.
fn target(ids: Range<u8>) -> impl Strategy<Value = (u8, u8)> {
    (ids, option::weighted(0.08, 0..IDS)).prop_map(|(id, other)| (id, other.unwrap_or(id)))
}

fn new_ask(ids: Range<u8>) -> BoxedStrategy<Command> {
    let kind = prop_oneof![10 => Just(Kind::Approval), 1 => Just(Kind::Plan), 1 => Just(Kind::Question)];
    let times = (sample::select(&[5, 20, 1000][..]), option::weighted(0.2, 1..30_u32));
    (someone(Role::Agent), target(ids), kind, times, prop::bool::weighted(0.3))
        .prop_map(|(by, (id, like), kind, (ttl_seconds, use_within_seconds), may_join)| {
            let request = Request {
                kind,
                editable: true,
                ttl_seconds,
                use_within_seconds,
                ..request(&by.name, like, false)
            };
            let empty = || Json::object([]).to_text();
            let text = Text {
                arguments: empty(),
                title: None,
                detail: None,
                metadata: empty(),
                edited_arguments: None,
            };
            Command::By(
                by,
                Operation::Request(RequestCommand {
                    consumption: None,
                    id: ask_id(id),
                    may_join,
                    request: request.into(),
                    text: text.into(),
                    routing: Default::default(),
                }),
            )
        })
        .boxed()
}

fn answer(ids: Range<u8>) -> BoxedStrategy<Command> {
    let decision = prop_oneof![6 => Just(Decision::Approve), 1 => Just(Decision::Deny)];
    let terms = (sample::select(Scope::ALL), sample::select(&[6, 1000][..]), option::of(1..3_u32)).prop_map(
        |(scope, ttl_seconds, max_uses)| GrantTerms { scope, ttl_seconds, max_uses, pattern: None },
    );
    let extras =
        (option::weighted(0.35, terms), prop::bool::weighted(0.15), prop::bool::weighted(0.2), any::<bool>());
    (someone(Role::Operator), target(ids), decision, extras)
        .prop_map(|(by, (id, like), decision, (grant, edits, gives_reason, sends_digest))| {
            let edit = Edit {
                arguments: Json::object([]).to_text(),
                digest: request("", id, true).digest,
                route: None,
            };
            let answer = AnswerCommand {
                id: ask_id(id),
                decision,
                seen: sends_digest.then(|| request("", like, false).digest),
                remarks: Remarks {
                    reason: gives_reason.then(|| "because".into()),
                    grant,
                    ..Remarks::default()
                },
                edit: (edits && decision == Decision::Approve).then_some(edit),
                grant_id: GrantId(ask_id(id).0),
                cover: None,
            };
            Command::By(by, Operation::Answer(Box::new(answer)))
        })
        .boxed()
}

fn consume(ids: Range<u8>) -> BoxedStrategy<Command> {
    let item = || {
        (target(ids.clone()), prop::bool::weighted(0.15))
            .prop_map(|((id, like), edited)| (ask_id(id), request("", like, edited).digest))
    };
    let items = prop_oneof![3 => collection::vec(item(), 1), 1 => collection::vec(item(), 2..4)];
    (someone(Role::Agent), items, option::weighted(0.8, 0..2_u8))
        .prop_map(|(by, items, attempt)| {
            let attempt = attempt.map(|number| Digest::of(&[&[number]]));
            Command::By(by, Operation::Consume(items, Consumption { attempt, signer: KeyPairId(1) }))
        })
        .boxed()
}

fn report(ids: Range<u8>) -> BoxedStrategy<Command> {
    (someone(Role::Agent), ids, sample::select(OutcomeStatus::ALL))
        .prop_map(|(by, id, status)| {
            Command::By(by, Operation::Report(ask_id(id), status, Some("done".into())))
        })
        .boxed()
}

fn command() -> impl Strategy<Value = Command> {
    let id = || (0..IDS).prop_map(ask_id);
    let ids = || collection::vec(id(), 0..4);
    let grants = || collection::vec(id().prop_map(|id| GrantId(id.0)), 1..3);
    let withdrawer = || {
        prop_oneof![
            (someone(Role::Agent), Just(Withdrawal::Cancel)),
            (someone(Role::Operator), Just(Withdrawal::Revoke))
        ]
    };
    prop_oneof![
        20 => new_ask(0..IDS),
        16 => answer(0..IDS),
        18 => consume(0..IDS),
        5 => report(0..IDS),
        3 => (withdrawer(), id()).prop_map(|((by, how), id)| Command::By(by, Operation::Withdraw(how, id))),
        1 => (withdrawer(), ids()).prop_map(|((by, _), ids)| Command::By(by, Operation::CancelAll(ids))),
        3 => (someone(Role::Operator), id()).prop_map(|(by, id)| Command::By(by, Operation::RevokeGrant(GrantId(id.0)))),
        2 => ids().prop_map(Command::Expire),
        4 => ids().prop_map(Command::Erase),
        2 => grants().prop_map(Command::EraseGrants),
    ]
}
