//! Child processes that cannot outlive the value that holds them.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tokio::io::AsyncRead;
use tokio::process::{Child, Command};

use super::log::Tail;

/// How long a dropped child gets to act on each signal. The drop blocks its thread meanwhile.
const DROP_TIMEOUT: Duration = Duration::from_millis(700);

/// Builds a command whose child gets its own process group. Ctrl-C then reaches only askd, which stops the child in
/// order.
pub(super) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Lists the files with this name in the folders of `PATH`.
pub(super) fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    // Skip the relative entries of `PATH`, which would run whatever is in the current folder.
    folders
        .into_iter()
        .map(move |folder| folder.join(program))
        .filter(|path| path.is_absolute() && path.is_file())
}

/// Runs a program to its end and returns the last lines of its standard output.
pub(super) async fn run(command: Command, limit: Duration) -> Result<String> {
    let mut process = Process::spawn(command, Signal::SIGTERM)?;
    let mut stdout = Tail::follow(process.child.stdout.take(), None);
    let mut stderr = Tail::follow(process.stderr(), None);
    let status = tokio::time::timeout(limit, process.wait())
        .await
        .map_err(|_| anyhow!("it did not finish within {limit:?}"))??;
    ensure!(status.success(), "it ended with {status}\n{}", stderr.finish().await);
    Ok(stdout.finish().await)
}

pub(super) struct Process {
    child: Child,
    /// The signal on which the program ends at once but still cleans up.
    abort: Signal,
}

impl Process {
    /// Starts the child. It consumes the command, so that askd keeps no copy of a descriptor that was meant for the
    /// child.
    pub(super) fn spawn(mut command: Command, abort: Signal) -> Result<Self> {
        let child = command
            .spawn()
            .with_context(|| format!("cannot run {}", command.as_std().get_program().display()))?;
        Ok(Self { child, abort })
    }

    pub(super) fn stderr(&mut self) -> Option<impl AsyncRead + Unpin + Send + use<>> {
        self.child.stderr.take()
    }

    pub(super) async fn wait(&mut self) -> Result<ExitStatus> {
        self.child.wait().await.context("cannot wait for a child process")
    }

    pub(super) fn signal(&self, signal: Signal) {
        if let Some(pid) = self.pid() {
            send(pid, signal);
        }
    }

    /// Returns `None` once the child is reaped, because its id may then belong to another process.
    fn pid(&self) -> Option<Pid> {
        self.child.id().and_then(|id| i32::try_from(id).ok()).map(Pid::from_raw)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let Some(group) = self.pid() else { return };
        for signal in [self.abort, Signal::SIGKILL] {
            self.signal(signal);
            let since = Instant::now();
            while since.elapsed() < DROP_TIMEOUT {
                // Killing the group is safe, because a group's id is not reused while it has a member.
                if !matches!(self.child.try_wait(), Ok(None)) {
                    let _ = killpg(group, Signal::SIGKILL);
                    return;
                }
                std::thread::sleep(Duration::from_millis(5));
            }
        }
    }
}

/// Signals the group that `leader` leads. Failure means that they are gone already.
pub(super) fn send(leader: Pid, signal: Signal) {
    if signal == Signal::SIGKILL {
        // PostgreSQL's children each lead a group, and a killed postmaster cannot pass the signal on.
        for child in children(leader) {
            let _ = kill(child, signal);
        }
    }
    let _ = killpg(leader, signal);
}

/// What Linux's `/proc` says of a process.
pub(super) struct Stat {
    pub name: String,
    pub zombie: bool,
    parent: Pid,
}

impl Stat {
    pub(super) fn read(pid: Pid) -> Option<Self> {
        let bytes = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let mut fields = rest.split_whitespace();
        let zombie = fields.next()? == "Z";
        Some(Self { name: name.into(), zombie, parent: Pid::from_raw(fields.next()?.parse().ok()?) })
    }
}

/// Lists a process's children. Without `/proc` the list is empty, and PostgreSQL's children end when they notice that
/// their parent has.
fn children(parent: Pid) -> impl Iterator<Item = Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid::from_raw))
        .filter(move |pid| Stat::read(*pid).is_some_and(|stat| stat.parent == parent))
}
