//! Running the real binary.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::chain::check_chain;
use crate::client::Client;
use crate::process::{Output, Process};
use crate::sandbox::Sandbox;
use crate::wait::eventually;

pub const ROOT_KEY: &str = "test-root-key-0123456789abcdefghijklmnop";
/// Nothing is at this address. It makes an ask the same on every replica, and after a restart on another port.
pub const PUBLIC_URL: &str = "http://askd.test";

/// The path of the binary under test: `ASKD_BIN`, or else the one that Cargo built.
pub fn askd_binary() -> PathBuf {
    let mut paths = ["ASKD_BIN", "CARGO_BIN_EXE_askd"].into_iter().filter_map(std::env::var_os);
    let path = paths.find(|path| !path.is_empty()).expect("run this through cargo, or set ASKD_BIN");
    std::path::absolute(path).unwrap()
}

/// The whole environment of an `askd` process.
#[derive(Clone, Default)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    pub fn new(database_url: &str) -> Self {
        Self::default().with(&[
            ("DATABASE_URL", database_url),
            ("ASKD_LISTEN", "127.0.0.1:0"),
            ("ASKD_ROOT_KEY", ROOT_KEY),
            ("ASKD_PUBLIC_URL", PUBLIC_URL),
        ])
    }

    /// The environment of a command that calls the server at `url`.
    pub fn for_client(url: &str, key: &str) -> Self {
        Self::default().with(&[("ASKD_URL", url), ("ASKD_KEY", key)])
    }

    pub fn with(&self, changes: &[(&str, &str)]) -> Self {
        let mut settings = self.clone();
        settings.0.extend(changes.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
        settings
    }

    pub fn without(&self, name: &str) -> Self {
        let mut settings = self.clone();
        settings.0.remove(name);
        settings
    }

    /// The command `askd ARGUMENTS`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Sandbox::command(askd_binary());
        command.envs(&self.0).args(arguments);
        command
    }

    /// Starts `askd ARGUMENTS`.
    pub fn spawn(&self, arguments: &[&str]) -> Process {
        Process::spawn(&mut self.command(arguments))
    }

    /// Runs `askd ARGUMENTS` to its end.
    pub async fn run(&self, arguments: &[&str]) -> Output {
        self.spawn(arguments).finish().await
    }

    /// Starts `askd serve` and waits until it listens.
    pub async fn serve(&self) -> Server {
        Server::from_process(self.spawn(&["serve"]), self).await
    }
}

/// One replica.
pub struct Server {
    pub process: Process,
    /// [`Self::restart`] starts it with these settings.
    pub settings: Settings,
    anonymous: Client,
}

impl Server {
    pub async fn from_process(mut process: Process, settings: &Settings) -> Self {
        let anonymous = Client::new(&listening_url(&mut process).await);
        Self { process, settings: settings.clone(), anonymous }
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> String {
        self.anonymous.url()
    }

    pub fn port(&self) -> u16 {
        self.url().rsplit(':').next().unwrap().parse().unwrap()
    }

    pub fn anonymous(&self) -> Client {
        self.anonymous.clone()
    }

    pub fn with_key(&self, secret: &str) -> Client {
        self.anonymous().with_key(secret)
    }

    pub fn root(&self) -> Client {
        self.with_key(ROOT_KEY)
    }

    /// The root key, if this start generated and printed one.
    pub fn printed_key(&self) -> Option<String> {
        self.process.line_after("Root key: ")
    }

    #[track_caller]
    pub fn printed_root(&self) -> Client {
        self.with_key(&self.printed_key().expect("a first start prints the root key"))
    }

    /// Has the root key send `POST /v1/keys`, and returns a client that holds the new key.
    pub async fn key(&self, request: Value) -> Client {
        self.root().create_key(request).await
    }

    pub async fn agent(&self, name: &str) -> Client {
        self.key(json!({"name": name, "role": "agent"})).await
    }

    pub async fn operator(&self, name: &str) -> Client {
        self.key(json!({"name": name, "role": "operator"})).await
    }

    /// The agent `bot` and the operator `ops`.
    pub async fn pair(&self) -> (Client, Client) {
        (self.agent("bot").await, self.operator("ops").await)
    }

    /// A principal named after its role.
    pub async fn member(&self, workspace: &str, role: &str) -> Client {
        self.key(json!({"name": role, "role": role, "workspace": workspace})).await
    }

    /// The whole log of the default workspace, with its chain checked.
    pub async fn events(&self) -> Vec<Value> {
        let events = self.root().pages("/v1/events?limit=1000").await.concat();
        check_chain(&events).unwrap();
        events
    }

    /// The types of one ask's events, in order.
    pub async fn history(&self, ask_id: &str) -> Vec<String> {
        let events = self.root().pages(&format!("/v1/events?ask={ask_id}")).await.concat();
        events.iter().map(|event| event["type"].as_str().unwrap().to_owned()).collect()
    }

    /// A client with no key for `ASKD_METRICS_LISTEN`, if that is set.
    pub fn metrics_address(&self) -> Option<Client> {
        Some(Client::new(self.process.line_after("The metrics are at ")?.strip_suffix("/metrics")?))
    }

    /// The value of one series, spelt as in `/metrics`.
    pub async fn metric(&self, series: &str) -> Option<f64> {
        let scraper = self.metrics_address().unwrap_or_else(|| self.root());
        let text = scraper.get("/metrics").await.expect(200).text;
        text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    /// With `askd_waiters` or `askd_watchers`, this is how a test knows that a request has arrived or left.
    pub async fn until_metric(&self, series: &str, value: u32) {
        let what = format!("{series} is {value}");
        eventually(&what, async || self.metric(series).await == Some(value.into())).await;
    }

    /// Sends SIGTERM and waits for the end.
    pub async fn terminate(&mut self) -> Output {
        self.process.stop(Signal::SIGTERM).await
    }

    /// Kills it with SIGKILL, if it still runs, and starts it again. Clients follow it to its new port.
    pub async fn restart(&mut self) {
        self.process.stop(Signal::SIGKILL).await;
        self.process = self.settings.spawn(&["serve"]);
        self.anonymous.endpoint.move_to(listening_url(&mut self.process).await);
    }
}

async fn listening_url(process: &mut Process) -> String {
    process.wait_for("askd listens", async |it| it.line_after("askd is listening on ")).await
}

impl Client {
    /// The same key on another replica.
    pub fn on(&self, server: &Server) -> Self {
        Self { endpoint: server.anonymous.endpoint.clone(), ..self.clone() }
    }
}
