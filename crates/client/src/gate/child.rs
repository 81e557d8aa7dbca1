//! The program behind a gate. To whoever started the gate, the two should look like one process.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{ExitCode, ExitStatus};

use anyhow::{Context as _, Result, anyhow};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid, getpgrp, getpid, getsid};
use tokio::process::{Child, Command};

use super::signals::{Caught, Signals, die_of};
use crate::client::KEY_VARIABLE;

/// A command line and its directory, as text that a person can be shown exactly.
pub(super) struct Program {
    /// Not empty.
    pub(super) argv: Vec<String>,
    pub(super) cwd: String,
}

impl Program {
    pub(super) fn here(argv: Vec<OsString>) -> Result<Self> {
        let text = |what: &str, text: OsString| {
            text.into_string()
                .map_err(|it| anyhow!("{what} {it:?} is not UTF-8, so it cannot be shown exactly"))
        };
        let cwd = std::env::current_dir().context("cannot tell the current directory")?;
        Ok(Self {
            argv: argv.into_iter().map(|word| text("the argument", word)).collect::<Result<_>>()?,
            cwd: text("the directory", cwd.into())?,
        })
    }

    pub(super) fn name(&self) -> &str {
        self.argv.first().map_or("", String::as_str)
    }

    /// Whether there is certainly no such program.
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

/// Waits for `child` to end, and passes on each signal that it did not get by itself.
pub(super) async fn supervise(
    child: &mut Child,
    signals: &mut Signals,
    mut on_signal: impl FnMut(Signal),
) -> io::Result<ExitStatus> {
    loop {
        let caught = tokio::select! {
            status = child.wait() => return status,
            caught = signals.next() => caught,
        };
        on_signal(caught.signal);
        let pid = child.id().map(|id| Pid::from_raw(id.cast_signed()));
        if let Some(pid) = pid.filter(|pid| !has_reached(caught, *pid)) {
            let _ = kill(pid, caught.signal);
        }
    }
}

/// A terminal signals its whole foreground group, but tells only the session's leader of a hang-up.
fn has_reached(caught: Caught, child: Pid) -> bool {
    match caught.sender {
        Some(sender) => sender == child,
        None if caught.signal == Signal::SIGHUP && getsid(None) == Ok(getpid()) => false,
        None => getpgid(Some(child)) == Ok(getpgrp()),
    }
}

/// Ends this process in the way that the child ended.
pub(super) fn end_like(status: ExitStatus) -> ExitCode {
    match status.signal() {
        Some(signal) => die_of(signal),
        None => {
            status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
        }
    }
}
