//! What each test starts from: a server, an agent, an operator, and the environment in which each runs `askd`.

use askd_testkit::*;

use crate::pty::Pty;

/// An ask's id as lists show it.
pub fn short(ask: &Ask) -> &str {
    &ask.id[28..]
}

pub fn first_word_of_row<'a>(table: &'a str, holding: &str) -> &'a str {
    let row = table.lines().find(|row| row.contains(holding));
    row.unwrap_or_else(|| panic!("no {holding:?} in\n{table}")).split(' ').next().unwrap()
}

/// An `EDITOR` that replaces the file's text.
pub fn editor_that_writes(text: &str) -> String {
    format!("/bin/cp {}", Sandbox::file(text))
}

/// Runs `askd ARGUMENTS` to its end, with this text on standard input.
pub async fn run_with_input(env: &Settings, arguments: &[&str], input: &str) -> Output {
    let input = std::fs::File::open(Sandbox::file(input)).unwrap();
    Process::spawn(env.command(arguments).stdin(input)).finish().await
}

pub fn questions() -> Value {
    json!({"kind": "question", "action": {"name": "ask_user", "arguments": {"questions": [
        {"header": "Region", "question": "Where?", "multi_select": true,
            "options": [{"label": "Europe"}, {"label": "Asia", "description": "Nearer"}]},
        {"header": "a=b", "question": "What is it called?", "allow_other": true},
    ]}}})
}

pub fn plan() -> Value {
    json!({"kind": "plan", "action": {"name": "review", "arguments": {"plan": "1. Drop", "modes": ["auto", "step"]}}})
}

pub struct Context {
    pub app: TestApp,
    /// The agent `bot`.
    pub agent: Client,
    /// The operator `ops`.
    pub operator: Client,
}

impl Context {
    pub async fn start() -> Self {
        let app = TestApp::start().await;
        let (agent, operator) = app.pair().await;
        Self { app, agent, operator }
    }

    /// An environment of just `ASKD_URL` and this client's key.
    pub fn env_of(&self, holder: &Client) -> Settings {
        Settings::for_client(&self.app.url(), &holder.secret)
    }

    /// Starts `askd ARGUMENTS` as the operator, in a terminal.
    pub fn at_terminal(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Pty {
        Pty::start(self.env_of(&self.operator).with(variables).command(arguments))
    }

    /// Runs `askd ARGUMENTS` as the operator.
    pub async fn askd(&self, arguments: &[&str]) -> Output {
        self.env_of(&self.operator).run(arguments).await
    }
}
