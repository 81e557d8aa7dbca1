//! Beyond yes and no: grants, edits, questions, plans, consuming several, outcomes, retention and the audit.

mod audit;
mod consume_all;
mod edits;
mod grants;
mod outcomes;
mod plans;
mod questions;
mod races;
mod retention;

use askd_testkit::*;

/// A request to run `command` in session `s-1` of user `u-7`, as a call of its own.
fn call(command: &str) -> Value {
    call_in(command, "u-7", "s-1")
}

fn call_in(command: &str, user: &str, session: &str) -> Value {
    shell(command).plus(json!({"binding": {"user": user, "session": session, "call": new_id()}}))
}

fn approve_with(fields: Value) -> Value {
    json!({"decision": "approve"}).plus(fields)
}

/// A grant's id, and the ask whose answer made it.
struct Granted {
    id: String,
    first: Ask,
}

impl Granted {
    async fn new(agent: &Client, operator: &Client, request: impl ToString, terms: Value) -> Self {
        let first = agent.ask(request).await;
        let answered = operator.answer(&first, approve_with(json!({"grant": terms}))).await.ok();
        Self { id: answered["ask"]["answer"]["grant_id"].text().to_owned(), first }
    }

    fn path(&self) -> String {
        format!("/v1/grants/{}", self.id)
    }

    /// The grant as it is listed now.
    async fn read(&self, reader: &Client) -> Value {
        let grants = list_grants(reader, "").await;
        grants.into_iter().find(|grant| grant["id"] == self.id).expect("the grant is listed")
    }
}

async fn list_grants(reader: &Client, query: &str) -> Vec<Value> {
    reader.pages(&format!("/v1/grants?{query}")).await.concat()
}

async fn states(reader: &Client, asks: &[&Ask]) -> Vec<String> {
    let replies = all(asks.iter().map(|ask| reader.get(&ask.path("")))).await;
    replies.into_iter().map(|reply| reply.ok()["state"].text().to_owned()).collect()
}

/// The body that consumes all of `asks`.
fn claims(asks: &[&Ask]) -> Value {
    json!({"items": asks.iter().map(|ask| ask.claim().plus(json!({"id": ask.id}))).collect::<Vec<_>>()})
}

/// Asserts that `value` has these members, among others.
#[track_caller]
fn assert_has(value: &Value, members: Value) {
    assert_eq!(*value, value.plus(members));
}
