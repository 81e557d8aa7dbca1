//! Catching the signals that would end a gate, and finding out who sent them.

use std::process::ExitCode;

use anyhow::{Context as _, Result};
use nix::sys::signal::Signal::{self, SIGALRM, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use nix::unistd::Pid;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use tokio::sync::mpsc;

const CAUGHT: [Signal; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

#[derive(Clone, Copy)]
pub(super) struct Received {
    pub(super) signal: Signal,
    /// This is `None` if the signal came from the terminal.
    pub(super) sender: Option<Pid>,
}

pub(super) struct Signals(mpsc::Receiver<Received>);

impl Signals {
    /// A signal that is being ignored, as under nohup, stays ignored, so that a child inherits that.
    pub(super) fn catch() -> Result<Self> {
        let ignored = ignored().unwrap_or(0);
        let wanted =
            CAUGHT.map(|it| it as i32).into_iter().filter(|number| ignored & (1 << (number - 1)) == 0);
        let mut signals = SignalsInfo::<WithOrigin>::new(wanted).context("cannot catch signals")?;
        let (sender, receiver) = mpsc::channel(CAUGHT.len());
        let relay = move || {
            for origin in &mut signals {
                let Ok(signal) = Signal::try_from(origin.signal) else { continue };
                let received = Received { signal, sender: origin.process.map(|it| Pid::from_raw(it.pid)) };
                let _ = sender.blocking_send(received);
            }
        };
        std::thread::Builder::new().spawn(relay).context("cannot catch signals")?;
        Ok(Self(receiver))
    }

    pub(super) async fn next(&mut self) -> Received {
        match self.0.recv().await {
            Some(received) => received,
            None => std::future::pending().await,
        }
    }

    pub(super) fn try_next(&mut self) -> Option<Received> {
        self.0.try_recv().ok()
    }
}

/// The mask of the signals that this process ignores. Only on Linux can it be read without `unsafe`.
fn ignored() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()
}

/// Ends this process as `signal` would have, because a shell stops its script only if the child was killed by Ctrl-C.
/// Other signals become the exit code that a shell uses for them, because a core dump of askd would only leak its key.
pub(super) fn exit_by_signal(signal: i32) -> ExitCode {
    // A container's first process cannot kill itself.
    if matches!(Signal::try_from(signal), Ok(SIGHUP | SIGINT | SIGTERM | SIGKILL)) && std::process::id() != 1
    {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    ExitCode::from(u8::try_from(128 + signal).unwrap_or(u8::MAX))
}
