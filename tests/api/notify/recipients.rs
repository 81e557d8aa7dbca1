//! A real SMTP server and a push service, which tests/notifications/receiver.py runs.

use std::process::Command;
use std::sync::LazyLock;

use askd_testkit::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/notifications");

static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let mut venv = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/venv"));
    format!("{}/bin/python", run_blocking(venv.arg(format!("{FOLDER}/requirements.txt"))).unwrap().trim())
});

pub struct Recipients {
    process: Process,
    addresses: Value,
}

impl Recipients {
    pub async fn start() -> Self {
        let mut process = Process::spawn(Sandbox::command(&*PYTHON).arg(format!("{FOLDER}/receiver.py")));
        let addresses = process
            .wait_for("it listens", async |it| serde_json::from_str(it.stdout().lines().next()?).ok())
            .await;
        Self { process, addresses }
    }

    pub fn settings(&self) -> [(&str, &str); 3] {
        [
            ALLOW_LOOPBACK,
            ("ASKD_SMTP_URL", self.addresses["smtp_url"].text()),
            ("ASKD_MAIL_FROM", "askd <askd@example.com>"),
        ]
    }

    /// The body that adds a device, whose push service answers with `status`.
    pub fn device(&self, name: &str, status: u16) -> Value {
        json!({"endpoint": format!("{}/{status}/{name}", self.addresses["push_url"].text()),
            "keys": self.addresses["keys"]})
    }

    /// What has been sent so far to a device, or to the address with this local part.
    pub fn messages(&self, channel: &str, to: &str) -> Vec<Value> {
        let all = self.process.stdout();
        let messages = all.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        messages.filter(|message| message["channel"] == channel && message["to"] == to).collect()
    }

    /// Waits until every subscription has been offered every event so far, and [`Self::messages`] has what was sent.
    pub async fn until_notified(&self, app: &TestApp) {
        let head: i64 = app.db.scalar("SELECT head_seq FROM workspaces WHERE name = 'default'").await;
        let behind = format!("cursors WHERE sink IN ('email', 'push') AND seq < {head}");
        poll(2 * WAIT_TIMEOUT, async || (app.db.count(&behind).await == 0).then_some(()))
            .await
            .expect("the cursors catch up");
        let mark = new_id();
        Client::new(self.addresses["push_url"].text()).get(&format!("/{mark}")).await.expect(204);
        self.until("mark", &mark, &mark).await;
    }

    /// All the messages, once one holds `words`.
    pub async fn until(&self, channel: &str, to: &str, words: &str) -> Vec<Value> {
        // A person who has just had several messages waits half a minute for the next.
        let has_words = |all: &Vec<Value>| all.iter().any(|message| message.to_string().contains(words));
        let found = poll(2 * WAIT_TIMEOUT, async || Some(self.messages(channel, to)).filter(has_words)).await;
        found.unwrap_or_else(|| {
            panic!("no {channel} to {to} has {words:?}: {}{}", self.process.stdout(), self.process.stderr())
        })
    }
}
