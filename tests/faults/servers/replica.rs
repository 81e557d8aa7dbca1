//! One `askd serve`, with a proxy of its own to the database. It keeps its port when it restarts.

use std::os::unix::process::ExitStatusExt;

use askd_testkit::{Port, Proxy, Server, Settings, eventually, ps};
use nix::sys::signal::Signal;

pub struct Replica {
    pub server: Server,
    /// Its `application_name`.
    pub name: String,
    pub proxy: Proxy,
    pub port: Port,
    settings: Settings,
    earlier_logs: String,
}

impl Replica {
    pub async fn start(number: usize, database: u16, password: &str) -> Self {
        let (name, proxy, port) = (format!("askd-{number}"), Proxy::to(database).await, Port::reserve());
        let database_url = format!(
            "postgres://askd:{password}@127.0.0.1:{}/askd?sslmode=disable&application_name={name}",
            proxy.port
        );
        let settings = Settings::new(&database_url).with(&[
            ("ASKD_LISTEN", &format!("127.0.0.1:{}", port.number)),
            ("ASKD_LOG", "warn,askd_server::store=info"),
            ("ASKD_HEARTBEAT_SECONDS", "1"),
        ]);
        Self { server: settings.serve().await, name, proxy, port, settings, earlier_logs: String::new() }
    }

    /// Kills it with SIGKILL, and asserts that it was running until now.
    pub async fn kill(&mut self) {
        let output = self.server.process.stop(Signal::SIGKILL).await;
        assert_eq!(
            output.status.signal(),
            Some(Signal::SIGKILL as i32),
            "{} had stopped: {output:?}",
            self.name
        );
    }

    /// Starts it after [`Self::kill`], with these extra settings.
    pub async fn start_again(&mut self, settings: &[(&str, &str)]) {
        self.earlier_logs = self.log();
        self.server = self.settings.with(settings).serve().await;
    }

    pub async fn restart(&mut self, settings: &[(&str, &str)]) {
        self.kill().await;
        self.start_again(settings).await;
    }

    pub fn freeze(&mut self) {
        self.server.process.signal(Signal::SIGSTOP);
    }

    pub async fn until_frozen(&self) {
        eventually("the replica stops", async || self.ps().is_stopped).await;
    }

    pub fn thaw(&mut self) {
        self.server.process.signal(Signal::SIGCONT);
    }

    pub fn resident_mb(&self) -> f64 {
        self.ps().resident_mb
    }

    pub fn has_found_a_pooler(&self) -> bool {
        self.server.process.stderr().contains("transaction-mode pooler")
    }

    /// Its log over all its starts.
    pub fn log(&self) -> String {
        self.earlier_logs.clone() + &self.server.process.stderr()
    }

    fn ps(&self) -> ps::Entry {
        ps::find(self.server.process.pid()).expect("the replica runs")
    }
}
