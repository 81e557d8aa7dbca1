//! The requests that clients send, each with the record of it that the history keeps.

use askd_testkit::{ValueExt, digest_of};
use bytes::Bytes;
use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use super::principal_of;
use crate::history::{AskFields, Call, Cause, Outcome, Subject, Tag};
use crate::policies::POLICIES;

/// This is longer than any run.
const LONG_TTL_SECONDS: u32 = 7 * 86_400;

#[derive(Clone)]
pub struct Request {
    /// The name of the key that sends it.
    pub who: String,
    pub method: Method,
    pub path: String,
    pub body: Bytes,
    pub call: Call,
    /// The consume that a request for an ask carries.
    pub carried: Option<Call>,
}

fn get(who: &str, path: String, call: Call) -> Request {
    Request { who: who.to_owned(), method: Method::GET, path, body: Bytes::new(), call, carried: None }
}

fn post(who: &str, path: String, body: Value, call: Call) -> Request {
    Request { method: Method::POST, body: body.to_string().into(), ..get(who, path, call) }
}

fn verb(cause: Cause) -> &'static str {
    if cause == Cause::Cancelled { "cancel" } else { "revoke" }
}

/// An ask as its agent builds it. Its `binding.owner` is the agent's name, which gives watchers a filter.
#[derive(Clone)]
pub struct AskSpec {
    pub agent: String,
    pub fields: AskFields,
    /// The action and the binding.
    claim: Value,
}

impl AskSpec {
    pub fn new(agent: &str, id: Tag, session: Tag, arguments: Value) -> Self {
        let binding = json!({"owner": agent, "session": session, "call": id});
        let fields = AskFields {
            id,
            agent: Tag::of(agent),
            digest: Tag(0),
            action: Tag(0),
            subject: Subject::Shell,
            session,
            ttl_seconds: LONG_TTL_SECONDS,
            use_within_seconds: None,
        };
        Self {
            agent: agent.to_owned(),
            fields,
            claim: json!({"action": {"name": "shell"}, "binding": binding}),
        }
        .with("action", json!({"arguments": arguments}))
    }

    /// The same ask with these members added to or replaced in its `action` or its `binding`.
    pub fn with(&self, part: &str, members: Value) -> Self {
        let mut changed = self.clone();
        changed.claim[part] = self.claim[part].plus(members);
        changed.fields.digest = Tag::of_digest(&digest_of(&changed.claim)).unwrap();
        changed.fields.action = Tag::of(changed.claim["action"].to_string());
        changed
    }

    /// The same ask, for an action that the policies have rules about.
    pub fn payment(&self, amount: Option<u32>, requester: Option<&str>) -> Self {
        let arguments = amount.map_or(json!({}), |amount| json!({"amount": amount}));
        let mut changed = self
            .with(
                "action",
                json!({"name": "pay", "arguments": arguments.plus(json!({"invoice": self.fields.id}))}),
            )
            .with("binding", requester.map_or(json!({}), |name| json!({"user": name})));
        changed.fields.subject = Subject::Payment { amount, requester: requester.map(Tag::of) };
        changed
    }

    /// This payment as an edit would leave it.
    pub fn with_amount(&self, new: u32, invoice: Tag) -> Self {
        let mut changed = self.with("action", json!({"arguments": {"amount": new, "invoice": invoice}}));
        if let Subject::Payment { amount, .. } = &mut changed.fields.subject {
            *amount = Some(new);
        }
        changed
    }

    /// Another ask for the same action in the same session.
    pub fn again(&self, id: Tag) -> Self {
        let mut changed = self.with("binding", json!({"call": id}));
        changed.fields.id = id;
        changed
    }

    fn path(&self, rest: &str) -> String {
        format!("/v1/asks/{}/{rest}", self.fields.id.id())
    }

    pub fn request(&self) -> Request {
        self.request_with(None)
    }

    /// With an attempt, the request also consumes the ask if that needs no person.
    pub fn request_with(&self, attempt: Option<Tag>) -> Request {
        let AskFields { id, ttl_seconds, use_within_seconds, .. } = self.fields;
        let body = self.claim.plus(json!({
            "id": id.id(), "editable": true, "ttl_seconds": ttl_seconds, "use_within_seconds": use_within_seconds,
            "consume": attempt.map(|attempt| json!({"attempt": attempt})),
        }));
        let carried = attempt.map(|attempt| self.consume(attempt).call);
        Request { carried, ..post(&self.agent, "/v1/asks".into(), body, Call::Request(self.fields)) }
    }

    /// A consume that waits a second for an answer.
    pub fn consume(&self, attempt: Tag) -> Request {
        let call = Call::Consume { items: [(self.fields.id, self.fields.digest)].into(), attempt };
        post(&self.agent, self.path("consume?wait=1"), self.claim.plus(json!({"attempt": attempt})), call)
    }

    pub fn report(&self, outcome: Outcome) -> Request {
        let call = Call::Report { id: self.fields.id, outcome };
        post(&self.agent, self.path("outcome"), json!({"status": outcome}), call)
    }

    pub fn cancel(&self) -> Request {
        withdraw(&self.agent, self.fields.id, Cause::Cancelled)
    }

    pub fn approve(&self, by: &str) -> Request {
        answer(by, self.fields.id, self.fields.digest, true)
    }

    /// An approval that names its digest. Each key sends a different `on_behalf_of`, which must not matter.
    pub fn vote(&self, by: &str) -> Request {
        let body = json!({"decision": "approve", "digest": digest_of(&self.claim), "on_behalf_of": by});
        self.approval(by, body, None)
    }

    pub fn deny(&self, by: &str) -> Request {
        answer(by, self.fields.id, self.fields.digest, false)
    }

    /// An answer that edits the ask to have these arguments.
    pub fn approve_as_edit(&self, by: &str) -> Request {
        let body = json!({"decision": "approve", "arguments": self.claim["action"]["arguments"]});
        self.approval(by, body, None)
    }

    pub fn grant(&self, by: &str, scope: &str, max_uses: u32) -> Request {
        let body = json!({"decision": "approve", "grant": {"scope": scope, "max_uses": max_uses}});
        self.approval(by, body, Some(max_uses))
    }

    fn approval(&self, by: &str, body: Value, max_uses: Option<u32>) -> Request {
        let call = Call::Answer {
            id: self.fields.id,
            by: Tag::of(principal_of(by)),
            approves: true,
            runs: self.fields.digest,
            names_digest: body.get("digest").is_some(),
            edit: body.get("arguments").map(|_| self.fields.subject),
            max_uses,
        };
        post(by, self.path("answer"), body, call)
    }
}

pub fn answer(by: &str, id: Tag, runs: Tag, approves: bool) -> Request {
    let body = json!({"decision": if approves { "approve" } else { "deny" }});
    let call = Call::Answer {
        id,
        by: Tag::of(principal_of(by)),
        approves,
        runs,
        names_digest: false,
        edit: None,
        max_uses: None,
    };
    post(by, format!("/v1/asks/{}/answer", id.id()), body, call)
}

pub fn consume_all(asks: &[AskSpec], attempt: Tag) -> Request {
    let items: Vec<_> = asks.iter().map(|it| it.claim.plus(json!({"id": it.fields.id.id()}))).collect();
    let call =
        Call::Consume { items: asks.iter().map(|it| (it.fields.id, it.fields.digest)).collect(), attempt };
    post(&asks[0].agent, "/v1/asks/consume".into(), json!({"items": items, "attempt": attempt}), call)
}

pub fn withdraw(who: &str, id: Tag, cause: Cause) -> Request {
    post(who, format!("/v1/asks/{}/{}", id.id(), verb(cause)), json!({}), Call::Withdraw { id, cause })
}

pub fn withdraw_session(who: &str, session: Tag, cause: Cause) -> Request {
    let body = json!({"binding": {"session": session}});
    post(who, format!("/v1/asks/{}", verb(cause)), body, Call::WithdrawSession { session, cause })
}

pub fn revoke_grant(who: &str, id: Uuid) -> Request {
    Request { method: Method::DELETE, ..get(who, format!("/v1/grants/{id}"), Call::RevokeGrant(id)) }
}

pub fn apply_policy(variant: usize) -> Request {
    let (admin, body) = (POLICIES[variant].admin, POLICIES[variant].to_json());
    Request { method: Method::PUT, ..post(admin, "/v1/policy".into(), body, Call::ApplyPolicy { variant }) }
}

pub fn read(who: &str, id: Tag, wait_seconds: f64) -> Request {
    get(who, format!("/v1/asks/{}?wait={wait_seconds}", id.id()), Call::Read(id))
}

pub fn list_pending(who: &str, agent: &str) -> Request {
    get(
        who,
        format!("/v1/asks?state=pending&binding.owner={agent}"),
        Call::ListPending { agent: Tag::of(agent) },
    )
}

pub fn list_newest(who: &str, agent: &str) -> Request {
    get(who, format!("/v1/asks?order=newest&limit=4&agent={agent}"), Call::ListNewest)
}
