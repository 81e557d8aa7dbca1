//! The real binary, running on a database of its own.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use nix::sys::signal::Signal;

use super::client::Endpoint;
use super::{Client, Database, Output, Process, Proxy, Sandbox, Value, check_chain, eventually, json};

pub const ROOT_KEY: &str = "test-root-key-0123456789abcdefghijklmnop";
/// Nothing is there. It makes an ask the same on every replica, and after a restart on another port.
pub const PUBLIC_URL: &str = "http://askd.test";

/// The whole environment of an `askd` process.
#[derive(Clone)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    pub fn new(database_url: &str) -> Self {
        Self(BTreeMap::new()).with(&[
            ("DATABASE_URL", database_url),
            ("ASKD_LISTEN", "127.0.0.1:0"),
            ("ASKD_ROOT_KEY", ROOT_KEY),
            ("ASKD_PUBLIC_URL", PUBLIC_URL),
        ])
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

    /// Starts `askd ARGUMENTS`.
    pub fn spawn(&self, arguments: &[&str]) -> Process {
        Process::spawn(Sandbox::command(env!("CARGO_BIN_EXE_askd")).envs(&self.0).args(arguments))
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
    /// What [`Self::restart`] starts it with.
    pub settings: Settings,
    pub(super) endpoint: Endpoint,
}

impl Server {
    pub async fn from_process(mut process: Process, settings: &Settings) -> Self {
        let endpoint = Endpoint::new(&listening_url(&mut process).await);
        Self { process, settings: settings.clone(), endpoint }
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> String {
        self.endpoint.url()
    }

    pub fn anonymous(&self) -> Client {
        Client::new(self.endpoint.clone())
    }

    pub fn with_key(&self, secret: &str) -> Client {
        self.anonymous().with_key(secret)
    }

    pub fn root(&self) -> Client {
        self.with_key(ROOT_KEY)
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
        let stdout = self.process.stdout();
        let url = stdout
            .lines()
            .find_map(|line| line.strip_prefix("The metrics are at ")?.strip_suffix("/metrics"))?;
        Some(Client::new(Endpoint::new(url)))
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
        self.process.signal(Signal::SIGTERM);
        self.process.finish().await
    }

    /// `kill -9`, if it still runs, and a new start. Clients follow it to its new port.
    pub async fn restart(&mut self) {
        self.process.signal(Signal::SIGKILL);
        self.process.finish().await;
        self.process = self.settings.spawn(&["serve"]);
        self.endpoint.move_to(listening_url(&mut self.process).await);
    }
}

async fn listening_url(process: &mut Process) -> String {
    let mut url = None;
    eventually("askd listens", async || {
        assert!(process.is_running(), "askd stopped: {:#?}", process.finish().await);
        let stdout = process.stdout();
        url = stdout.lines().find_map(|line| Some(line.strip_prefix("askd is listening on ")?.to_owned()));
        url.is_some()
    })
    .await;
    url.unwrap()
}

/// A fresh database and its first replica, whose methods it has.
pub struct TestApp {
    server: Server,
    pub db: Database,
}

impl TestApp {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(settings: &[(&str, &str)]) -> Self {
        let db = Database::create().await;
        Self { server: Settings::new(&db.url()).with(settings).serve().await, db }
    }

    /// The first replica reaches the database through the proxy. Later ones go straight to it.
    pub async fn behind_proxy(settings: &[(&str, &str)]) -> (Self, Proxy) {
        let (db, proxy) = (Database::create().await, Proxy::start().await);
        let server = Settings::new(&db.url_with(proxy.port, "sslmode=disable")).with(settings).serve().await;
        (Self { server, db }, proxy)
    }

    /// Another replica with the same settings.
    pub async fn replica(&self) -> Server {
        self.settings.with(&[("DATABASE_URL", &self.db.url())]).serve().await
    }

    /// Runs another `askd` command with the server's settings.
    pub async fn run(&self, arguments: &[&str]) -> Output {
        self.settings.run(arguments).await
    }
}

impl Deref for TestApp {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl DerefMut for TestApp {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.server
    }
}
