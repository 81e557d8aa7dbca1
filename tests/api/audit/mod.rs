//! `askd audit`, run as its user would.

mod docs;
mod export;
mod failures;
mod mock;
mod offline;
mod table;
mod terminal;

use std::process::Command;

use askd_testkit::*;

use crate::fixtures::*;

/// Someone with the server's address, a key, and a copy of the public keys.
pub struct Auditor {
    url: String,
    key: String,
    /// The path of a saved JWKS.
    jwks: String,
}

impl Auditor {
    /// Uses the root key, so that the log gains no event.
    pub async fn of(server: &Server) -> Self {
        Self { url: server.url(), key: ROOT_KEY.into(), jwks: Sandbox::file(server.jwks().await.to_string()) }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        Settings::for_client(&self.url, &self.key).command(&[&["audit"], arguments].concat())
    }

    async fn run(&self, arguments: &[&str]) -> Output {
        Process::spawn(&mut self.command(arguments)).finish().await
    }

    /// The lines of an export. Each event's index is its seq.
    pub async fn export(&self) -> Vec<String> {
        self.run(&["export"]).await.success().lines().map(str::to_owned).collect()
    }

    /// Returns the file's path.
    pub async fn save_checkpoint(&self) -> String {
        Sandbox::file(self.run(&["checkpoint"]).await.success())
    }

    async fn verify(&self, arguments: &[&str]) -> Report {
        Report(self.run(&[&["verify"], arguments].concat()).await)
    }

    pub async fn verify_lines(&self, lines: &[String], more: &[&str]) -> Report {
        self.verify(&[&[&*save(lines), "--public-key", &self.jwks], more].concat()).await
    }
}

/// The output of an audit command. Every assertion on it also rejects control characters and progress lines.
pub struct Report(Output);

impl Report {
    #[track_caller]
    fn ends(&self, code: i32) -> &Output {
        let Self(output) = self;
        assert_eq!(output.status.code(), Some(code), "{output:#?}");
        let text = format!("{}{}", output.stdout, output.stderr);
        assert!(!text.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'), "{output:#?}");
        output
    }

    #[track_caller]
    pub fn intact(&self, events: usize) {
        let output = self.ends(0);
        assert!(output.stdout.starts_with(&format!("INTACT: {events} events of ")), "{output:#?}");
        assert_eq!(output.stderr, "");
    }

    /// `rest` is what follows "TAMPERED" on the first line.
    #[track_caller]
    fn tampered(&self, rest: &str) {
        let output = self.ends(3);
        assert_eq!(output.stdout.lines().next(), Some(&*format!("TAMPERED{rest}")), "{output:#?}");
    }

    #[track_caller]
    fn failed(&self, cause: &str) {
        let output = self.ends(1);
        output.failure(cause);
        assert!(!output.stdout.contains("INTACT") && !output.stdout.contains("TAMPERED"), "{output:#?}");
    }
}

fn save(lines: &[String]) -> String {
    Sandbox::file(lines.join("\n") + "\n")
}

/// A server whose log has 12 events: three keys, then three asks that are requested, approved and consumed.
async fn with_log() -> (TestApp, Auditor) {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for command in ["a", "b", "c"] {
        agent.ask_in("consumed", &operator, shell(command)).await;
    }
    let auditor = Auditor::of(&app).await;
    (app, auditor)
}

fn hex_of(event: &Value) -> &str {
    &event["hash"].text()["sha256:".len()..]
}

fn parsed(line: &str) -> Value {
    serde_json::from_str(line).unwrap()
}
