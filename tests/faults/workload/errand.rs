//! The requests that clients send, each with the record of it that the history keeps.

use askd_testkit::{ValueExt, digest_of};
use bytes::Bytes;
use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use super::principal_of;
use crate::history::{Call, Cause, Outcome, Subject, Tag, Terms};
use crate::policies::EDITIONS;

/// Longer than any run.
const LONG_TTL_SECONDS: u32 = 7 * 86_400;

#[derive(Clone)]
pub struct Errand {
    /// The name of the key that sends it.
    pub who: String,
    pub method: Method,
    pub path: String,
    pub body: Bytes,
    pub call: Call,
}

fn get(who: &str, path: String, call: Call) -> Errand {
    Errand { who: who.to_owned(), method: Method::GET, path, body: Bytes::new(), call }
}

fn post(who: &str, path: String, body: Value, call: Call) -> Errand {
    Errand { method: Method::POST, body: body.to_string().into(), ..get(who, path, call) }
}

fn verb(cause: Cause) -> &'static str {
    if cause == Cause::Cancelled { "cancel" } else { "revoke" }
}

/// Something that an agent means to run. Its `binding.owner` is the agent's name, which gives watchers a filter.
#[derive(Clone)]
pub struct Intent {
    pub agent: String,
    pub terms: Terms,
    /// The action and the binding.
    claim: Value,
}

impl Intent {
    pub fn new(agent: &str, id: Tag, session: Tag, arguments: Value) -> Self {
        let binding = json!({"owner": agent, "session": session, "call": id});
        let terms = Terms {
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
            terms,
            claim: json!({"action": {"name": "shell"}, "binding": binding}),
        }
        .with("action", json!({"arguments": arguments}))
    }

    /// The same ask with these members added to or replaced in its `action` or its `binding`.
    pub fn with(&self, part: &str, members: Value) -> Self {
        let mut changed = self.clone();
        changed.claim[part] = self.claim[part].plus(members);
        changed.terms.digest = Tag::of_digest(&digest_of(&changed.claim)).unwrap();
        changed.terms.action = Tag::of(changed.claim["action"].to_string());
        changed
    }

    /// The same ask, for an action that the policies have rules about.
    pub fn payment(&self, amount: Option<u32>, requester: Option<&str>) -> Self {
        let arguments = amount.map_or(json!({}), |amount| json!({"amount": amount}));
        let mut changed = self
            .with(
                "action",
                json!({"name": "pay", "arguments": arguments.plus(json!({"invoice": self.terms.id}))}),
            )
            .with("binding", requester.map_or(json!({}), |name| json!({"user": name})));
        changed.terms.subject = Subject::Payment { amount, requester: requester.map(Tag::of) };
        changed
    }

    /// This payment as an edit would leave it.
    pub fn with_amount(&self, new: u32, invoice: Tag) -> Self {
        let mut changed = self.with("action", json!({"arguments": {"amount": new, "invoice": invoice}}));
        if let Subject::Payment { amount, .. } = &mut changed.terms.subject {
            *amount = Some(new);
        }
        changed
    }

    /// Another ask for the same action in the same session.
    pub fn again(&self, id: Tag) -> Self {
        let mut changed = self.with("binding", json!({"call": id}));
        changed.terms.id = id;
        changed
    }

    fn path(&self, rest: &str) -> String {
        format!("/v1/asks/{}/{rest}", self.terms.id.id())
    }

    pub fn request(&self) -> Errand {
        let Terms { id, ttl_seconds, use_within_seconds, .. } = self.terms;
        let body = self.claim.plus(json!({
            "id": id.id(), "editable": true, "ttl_seconds": ttl_seconds, "use_within_seconds": use_within_seconds,
        }));
        post(&self.agent, "/v1/asks".into(), body, Call::Request(self.terms))
    }

    /// It waits a second for an answer.
    pub fn consume(&self, attempt: Tag) -> Errand {
        let call = Call::Consume { items: [(self.terms.id, self.terms.digest)].into(), attempt };
        post(&self.agent, self.path("consume?wait=1"), self.claim.plus(json!({"attempt": attempt})), call)
    }

    pub fn report(&self, outcome: Outcome) -> Errand {
        let call = Call::Report { id: self.terms.id, outcome };
        post(&self.agent, self.path("outcome"), json!({"status": outcome}), call)
    }

    pub fn cancel(&self) -> Errand {
        withdraw(&self.agent, self.terms.id, Cause::Cancelled)
    }

    pub fn approve(&self, by: &str) -> Errand {
        answer(by, self.terms.id, self.terms.digest, true)
    }

    /// An approval that says which digest it is for. Each key speaks for somebody else, which must not matter.
    pub fn vote(&self, by: &str) -> Errand {
        let body = json!({"decision": "approve", "digest": digest_of(&self.claim), "on_behalf_of": by});
        self.approval(by, body, None)
    }

    pub fn deny(&self, by: &str) -> Errand {
        answer(by, self.terms.id, self.terms.digest, false)
    }

    /// An answer that edits the ask into this intent.
    pub fn approve_as_edit(&self, by: &str) -> Errand {
        let body = json!({"decision": "approve", "arguments": self.claim["action"]["arguments"]});
        self.approval(by, body, None)
    }

    pub fn grant(&self, by: &str, scope: &str, max_uses: u32) -> Errand {
        let body = json!({"decision": "approve", "grant": {"scope": scope, "max_uses": max_uses}});
        self.approval(by, body, Some(max_uses))
    }

    fn approval(&self, by: &str, body: Value, max_uses: Option<u32>) -> Errand {
        let call = Call::Answer {
            id: self.terms.id,
            by: Tag::of(principal_of(by)),
            approves: true,
            runs: self.terms.digest,
            names_digest: body.get("digest").is_some(),
            edit: body.get("arguments").map(|_| self.terms.subject),
            max_uses,
        };
        post(by, self.path("answer"), body, call)
    }
}

pub fn answer(by: &str, id: Tag, runs: Tag, approves: bool) -> Errand {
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

pub fn consume_all(intents: &[Intent], attempt: Tag) -> Errand {
    let items: Vec<_> = intents.iter().map(|it| it.claim.plus(json!({"id": it.terms.id.id()}))).collect();
    let call =
        Call::Consume { items: intents.iter().map(|it| (it.terms.id, it.terms.digest)).collect(), attempt };
    post(&intents[0].agent, "/v1/asks/consume".into(), json!({"items": items, "attempt": attempt}), call)
}

pub fn withdraw(who: &str, id: Tag, cause: Cause) -> Errand {
    post(who, format!("/v1/asks/{}/{}", id.id(), verb(cause)), json!({}), Call::Withdraw { id, cause })
}

pub fn withdraw_session(who: &str, session: Tag, cause: Cause) -> Errand {
    let body = json!({"binding": {"session": session}});
    post(who, format!("/v1/asks/{}", verb(cause)), body, Call::WithdrawSession { session, cause })
}

pub fn revoke_grant(who: &str, id: Uuid) -> Errand {
    Errand { method: Method::DELETE, ..get(who, format!("/v1/grants/{id}"), Call::RevokeGrant(id)) }
}

pub fn enact(edition: usize) -> Errand {
    let (admin, body) = (EDITIONS[edition].admin, EDITIONS[edition].to_json());
    Errand { method: Method::PUT, ..post(admin, "/v1/policy".into(), body, Call::Enact { edition }) }
}

pub fn read(who: &str, id: Tag, wait_seconds: f64) -> Errand {
    get(who, format!("/v1/asks/{}?wait={wait_seconds}", id.id()), Call::Read(id))
}

pub fn list_pending(who: &str, agent: &str) -> Errand {
    get(
        who,
        format!("/v1/asks?state=pending&binding.owner={agent}"),
        Call::ListPending { agent: Tag::of(agent) },
    )
}

pub fn list_newest(who: &str, agent: &str) -> Errand {
    get(who, format!("/v1/asks?order=newest&limit=4&agent={agent}"), Call::ListNewest)
}
