//! Running askd and its embedded PostgreSQL, and the few API calls that these tests make.

use std::process::Command;

use askd_testkit::{Ask, Client, Duration, Instant, Process, Server, Settings, json, poll, ps};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// This is longer than the testkit's, because several `initdb`s may be sharing two cores and one disk.
const TIMEOUT: Duration = Duration::from_secs(120);

pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let held = poll(TIMEOUT, async || condition().await.then_some(())).await;
    assert!(held.is_some(), "gave up waiting until {what}");
}

/// When it is dropped it gets SIGTERM, so that askd stops its database.
pub fn spawn(command: &mut Command) -> Process {
    Process::spawn_group(command).with_timeout(TIMEOUT).with_stop_signal(Signal::SIGTERM)
}

pub async fn serve(command: &mut Command) -> Server {
    Server::from_process(spawn(command), &Settings::default()).await
}

/// Runs a command that must succeed, and returns its standard output.
pub async fn succeeds(command: &mut Command) -> String {
    let output = spawn(command).finish().await;
    output.success();
    output.stdout
}

/// Runs a command that must fail with nothing on standard output, and returns its standard error.
pub async fn fails(command: &mut Command) -> String {
    let mut process = spawn(command);
    eventually("it fails", async || !process.is_running() || !process.stdout().is_empty()).await;
    assert_eq!(process.stdout(), "");
    let output = process.finish().await;
    assert_eq!((output.status.code(), output.stdout.as_str()), (Some(1), ""), "{}", output.stderr);
    output.stderr
}

/// Sends SIGTERM, and asserts that askd exits with 0 within five seconds.
pub async fn terminate(askd: &mut Process) {
    let began = Instant::now();
    askd.stop(Signal::SIGTERM).await.success();
    assert!(began.elapsed() < Duration::from_secs(5), "it took {:?}", began.elapsed());
}

/// Sends SIGKILL to askd alone, which leaves its database running.
pub async fn kill_9(askd: &mut Process) {
    askd.signal(Signal::SIGKILL);
    askd.wait().await;
}

/// The descendants of a process that a test is about to stop. They are killed if the test fails.
pub struct Descendants(pub Vec<Pid>);

impl Descendants {
    pub fn of(process: &Process) -> Self {
        Self(ps::descendants(process.pid()))
    }

    pub async fn until_gone(&self) {
        eventually("PostgreSQL is gone", async || ps::living(&self.0).is_empty()).await;
    }
}

impl Drop for Descendants {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for pid in ps::living(&self.0) {
                let _ = kill(pid, Signal::SIGKILL);
            }
        }
    }
}

/// The status of a call that only an admin may make.
pub async fn admin_status(client: &Client) -> u16 {
    client.get("/v1/keys").await.status
}

pub async fn new_agent(root: &Client) -> Client {
    root.create_key(json!({"name": "builder", "role": "agent"})).await
}

pub async fn store_an_ask(root: &Client) -> Ask {
    new_agent(root).await.ask(json!({"action": {"name": "deploy"}})).await
}

/// Asserts that the server has the ask unchanged, apart from the port in its `url`.
pub async fn assert_holds(reader: &Client, ask: &Ask) {
    let mut expected = ask.json.clone();
    expected["url"] = format!("{}/asks/{}", reader.url(), ask.id).into();
    assert_eq!(reader.read(ask).await, expected);
}
