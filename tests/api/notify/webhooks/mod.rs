//! Webhooks. Every URL here leads to a listener of the test's own, on the loopback address.

mod addresses;
mod delivery;
mod disabling;
mod failover;
mod replicas;
mod rotation;

use askd_testkit::*;

pub async fn start() -> TestApp {
    TestApp::with(&[ALLOW_LOOPBACK]).await
}

/// Runs `askd` with these words, as the root key.
pub async fn askd(app: &TestApp, words: &str) -> String {
    let terminal = app.settings.with(&[("ASKD_URL", &app.url()), ("ASKD_KEY", ROOT_KEY)]);
    terminal.run(&Vec::from_iter(words.split(' '))).await.success()
}

/// A webhook, and the admin who added it.
pub struct Hook {
    pub admin: Client,
    pub json: Value,
}

impl Hook {
    pub async fn add(admin: &Client, body: Value) -> Self {
        Self { admin: admin.clone(), json: admin.post("/v1/webhooks", body).await.created() }
    }

    pub async fn to(admin: &Client, receiver: &Receiver) -> Self {
        Self::add(admin, json!({"url": receiver.url})).await
    }

    pub fn path(&self) -> String {
        format!("/v1/webhooks/{}", self.json["id"].text())
    }

    /// The `seq` after which it began.
    pub fn start(&self) -> i64 {
        self.json["position"].as_i64().unwrap()
    }

    pub fn replay(&self, after: impl Into<Value>) -> Call {
        self.admin.post(&format!("{}/replay", self.path()), json!({"after": after.into()}))
    }

    /// Waits until its state meets `condition`, and returns that state.
    pub async fn until(&self, what: &str, condition: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, async || Some(self.admin.get(&self.path()).await.ok()).filter(&condition)).await
    }

    /// Waits until its position is the end of the log, and returns that position.
    pub async fn caught_up(&self) -> i64 {
        self.until("the webhook has caught up", |state| state["backlog"] == 0).await["position"]
            .as_i64()
            .unwrap()
    }

    pub async fn failing(&self) -> Value {
        self.until("the webhook fails", |state| state["failures"] != 0).await
    }

    /// Waits until it has caught up, and returns each `seq` from its start to the end of the log.
    pub async fn expected(&self) -> Vec<i64> {
        (self.start() + 1..=self.caught_up().await).collect()
    }
}
