//! The program behind a gate. To whoever started the gate, the two should look like one process.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{ExitCode, ExitStatus};

use anyhow::{Context as _, Result, anyhow};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid, getpgrp, getpid, getsid};
use tokio::process::{Child, Command};

use super::signals::{Received, Signals, exit_by_signal};
use crate::client::KEY_VARIABLE;

/// A command line and its directory, as text that a person can be shown exactly.
pub(super) struct Program {
    /// This is never empty.
    pub(super) argv: Vec<String>,
    pub(super) cwd: String,
}

impl Program {
    pub(super) fn in_current_dir(argv: Vec<OsString>) -> Result<Self> {
        let text = |what: &str, text: OsString| {
            text.into_string()
                .map_err(|it| anyhow!("{what} {it:?} is not UTF-8, so it cannot be shown exactly"))
        };
        let cwd = std::env::current_dir().context("cannot read the current directory")?;
        Ok(Self {
            argv: argv.into_iter().map(|word| text("the argument", word)).collect::<Result<_>>()?,
            cwd: text("the directory", cwd.into())?,
        })
    }

    pub(super) fn name(&self) -> &str {
        self.argv.first().map_or("", String::as_str)
    }

    /// Whether it is certain that the program does not exist.
    pub(super) fn is_missing(&self) -> bool {
        if self.name().contains('/') {
            return matches!(std::fs::exists(self.name()), Ok(false));
        }
        let path = std::env::var_os("PATH");
        path.is_some_and(|path| {
            std::env::split_paths(&path).all(|folder| !folder.join(self.name()).is_file())
        })
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(self.name());
        command.args(self.argv.iter().skip(1)).current_dir(&self.cwd).env_remove(KEY_VARIABLE);
        command
    }
}

/// Waits for `child` to end, and forwards each signal that it did not also receive directly.
pub(super) async fn supervise(
    child: &mut Child,
    signals: &mut Signals,
    mut on_signal: impl FnMut(Signal),
) -> io::Result<ExitStatus> {
    loop {
        let received = tokio::select! {
            status = child.wait() => return status,
            received = signals.next() => received,
        };
        on_signal(received.signal);
        let pid = child.id().map(|id| Pid::from_raw(id.cast_signed()));
        if let Some(pid) = pid.filter(|pid| !has_reached(received, *pid)) {
            let _ = kill(pid, received.signal);
        }
    }
}

/// Whether the child sent the signal or received it too. A terminal signals its whole foreground group, but sends a
/// hang-up only to the session's leader.
fn has_reached(received: Received, child: Pid) -> bool {
    match received.sender {
        Some(sender) => sender == child,
        None if received.signal == Signal::SIGHUP && getsid(None) == Ok(getpid()) => false,
        None => getpgid(Some(child)) == Ok(getpgrp()),
    }
}

/// Exits with the child's exit code, or by the signal that killed it.
pub(super) fn exit_like(status: ExitStatus) -> ExitCode {
    match status.signal() {
        Some(signal) => exit_by_signal(signal),
        None => {
            status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
        }
    }
}
