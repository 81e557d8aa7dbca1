//! Requests and assertions that tests in several folders share.

use askd_testkit::*;

/// A request to run `command` in session `s-1` of user `u-7`, as a call of its own.
pub fn call(command: &str) -> Value {
    call_in(command, "u-7", "s-1")
}

pub fn call_in(command: &str, user: &str, session: &str) -> Value {
    shell(command).plus(json!({"binding": {"user": user, "session": session, "call": new_id()}}))
}

pub fn approve_with(fields: Value) -> Value {
    json!({"decision": "approve"}).plus(fields)
}

/// A grant's id, and the ask whose answer made it.
pub struct Granted {
    pub id: String,
    pub first: Ask,
}

impl Granted {
    pub async fn new(agent: &Client, operator: &Client, request: impl ToString, terms: Value) -> Self {
        let first = agent.ask(request).await;
        let answered = operator.answer(&first, approve_with(json!({"grant": terms}))).await.ok();
        Self { id: answered["ask"]["answer"]["grant_id"].text().to_owned(), first }
    }

    pub fn path(&self) -> String {
        format!("/v1/grants/{}", self.id)
    }

    /// The grant as it is listed now.
    pub async fn read(&self, reader: &Client) -> Value {
        let grants = list_grants(reader, "").await;
        grants.into_iter().find(|grant| grant["id"] == self.id).expect("the grant is listed")
    }
}

pub async fn list_grants(reader: &Client, query: &str) -> Vec<Value> {
    reader.pages(&format!("/v1/grants?{query}")).await.concat()
}

pub async fn states(reader: &Client, asks: &[&Ask]) -> Vec<String> {
    let replies = all(asks.iter().map(|ask| reader.get(&ask.path("")))).await;
    replies.into_iter().map(|reply| reply.ok()["state"].text().to_owned()).collect()
}

/// The body that consumes all of `asks`.
pub fn claims(asks: &[&Ask]) -> Value {
    json!({"items": asks.iter().map(|ask| ask.claim().plus(json!({"id": ask.id}))).collect::<Vec<_>>()})
}

/// Asserts that `value` has these members, among others.
#[track_caller]
pub fn assert_has(value: &Value, members: Value) {
    assert_eq!(*value, value.plus(members));
}

/// An answer that approves, and gives a grant with no limit on its scope.
pub fn approve_always() -> Value {
    approve_with(json!({"grant": {"scope": "always"}}))
}

pub async fn set_policy(app: &Server, rules: Value) -> Value {
    app.root().call("PUT", "/v1/policy").body(json!({"rules": rules}).to_string()).await.ok()
}

pub async fn person(app: &Server, name: &str, group: &str) -> Client {
    app.key(json!({"name": name, "role": "operator", "groups": [group]})).await
}

/// Has the root key change a principal.
pub fn change(app: &Server, name: &str, fields: Value) -> Call {
    app.root().call("PATCH", &format!("/v1/principals/{}", escape(name))).body(fields.to_string())
}

/// An event's data, without the key that acted.
pub fn details(event: &Value) -> Value {
    let mut data = event["data"].clone();
    data.as_object_mut().unwrap().remove("actor_key");
    data
}

/// A client with a token that the portal issues for an end user.
pub async fn token(portal: &Client, user: &str) -> Client {
    portal.with_key(portal.post("/v1/tokens", json!({"user": user})).await.created()["token"].text())
}
