//! Stopping in order when told to, so that no embedded database is left running.

use std::io::IsTerminal as _;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Cancelled by SIGTERM, by Ctrl-C, or by the terminal closing.
pub fn cancel_on_stop() -> std::io::Result<CancellationToken> {
    // Under nohup there is no terminal, and a handler would undo its ignoring of the hang-up.
    let hang_up = std::io::stderr().is_terminal().then(SignalKind::hangup);
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()].into_iter().chain(hang_up) {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}
