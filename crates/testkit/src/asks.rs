//! Shorthands for the commands on an ask.

use std::ops::Index;

use serde_json::{Value, json};

use crate::client::{Call, Client, all};
use crate::random::new_id;
use crate::reply::ValueExt;

pub const STATES: [&str; 5] = ["pending", "approved", "denied", "consumed", "expired"];

/// The body of a request to run `command`, with an id of its own so that it is not coalesced with another.
pub fn shell(command: &str) -> Value {
    json!({"id": new_id(), "action": {"name": "shell", "arguments": {"command": command}}})
}

/// A request of 128 KiB: a few dozen fill a socket's buffers, yet an unoptimised server stores each in good time.
pub fn large_request() -> String {
    format!(r#"{{"id":"{}","action":{{"name":"t"}},"detail":"{}"}}"#, new_id(), "x".repeat(128 << 10))
}

/// An ask as it was when it was requested. Index it like its JSON.
#[derive(Clone, Debug)]
pub struct Ask {
    pub id: String,
    pub json: Value,
}

impl Ask {
    pub fn new(json: Value) -> Self {
        Self { id: json["id"].text().to_owned(), json }
    }

    /// `/v1/asks/ID` and then `rest`.
    pub fn path(&self, rest: &str) -> String {
        format!("/v1/asks/{}{rest}", self.id)
    }

    /// The body that consumes it.
    pub fn claim(&self) -> Value {
        json!({"action": self["action"], "binding": self["binding"]})
    }
}

impl Index<&str> for Ask {
    type Output = Value;

    fn index(&self, field: &str) -> &Value {
        &self.json[field]
    }
}

impl Client {
    /// Requests, and asserts a 201.
    pub async fn ask(&self, body: impl ToString) -> Ask {
        Ask::new(self.post("/v1/asks", body).await.created())
    }

    /// Makes `count` asks from one body, each with its own id, many at a time.
    pub async fn ask_many(&self, count: usize, body: Value) -> Vec<Ask> {
        let mut asks = Vec::new();
        while asks.len() < count {
            let round = 0..(count - asks.len()).min(50);
            let replies = all(round.map(|_| self.post("/v1/asks", body.plus(json!({"id": new_id()}))))).await;
            asks.extend(replies.into_iter().map(|reply| Ask::new(reply.created())));
        }
        asks
    }

    /// Requests, and takes the ask to `state`. It is cancelled to make it `expired`.
    pub async fn ask_in(&self, state: &str, operator: &Client, body: Value) -> Ask {
        let ask = self.ask(body).await;
        let commands = match state {
            "pending" => vec![],
            "approved" => vec![operator.approve(&ask)],
            "denied" => vec![operator.deny(&ask)],
            "consumed" => vec![operator.approve(&ask), self.consume(&ask)],
            "expired" => vec![self.cancel(&ask)],
            other => panic!("{other} is no state"),
        };
        for command in commands {
            command.await.ok();
        }
        ask
    }

    /// The ask as it is now.
    pub async fn read(&self, ask: &Ask) -> Value {
        self.get(&ask.path("")).await.ok()
    }

    /// Every ask that `query` selects, from all pages.
    pub async fn list(&self, query: &str) -> Vec<Value> {
        self.pages(&format!("/v1/asks?{query}")).await.concat()
    }

    pub async fn list_ids(&self, query: &str) -> Vec<String> {
        self.list(query).await.iter().map(|ask| ask["id"].text().to_owned()).collect()
    }

    pub fn answer(&self, ask: &Ask, body: impl ToString) -> Call {
        self.post(&ask.path("/answer"), body)
    }

    pub fn approve(&self, ask: &Ask) -> Call {
        self.answer(ask, json!({"decision": "approve"}))
    }

    pub fn deny(&self, ask: &Ask) -> Call {
        self.answer(ask, json!({"decision": "deny"}))
    }

    pub fn consume(&self, ask: &Ask) -> Call {
        self.post(&ask.path("/consume"), ask.claim())
    }

    /// Consumes with `fields` added to, or replacing, the ask's own action and binding.
    pub fn consume_with(&self, ask: &Ask, fields: Value) -> Call {
        self.post(&ask.path("/consume"), ask.claim().plus(fields))
    }

    pub fn cancel(&self, ask: &Ask) -> Call {
        self.post(&ask.path("/cancel"), "")
    }

    pub fn revoke(&self, ask: &Ask) -> Call {
        self.post(&ask.path("/revoke"), "")
    }
}
