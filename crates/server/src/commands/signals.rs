//! Turns signals into an orderly shutdown, so that no embedded database is left running.

use std::io::IsTerminal as _;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Returns a token that is cancelled by SIGTERM, by Ctrl-C, or when the terminal closes.
pub fn cancel_on_stop() -> std::io::Result<CancellationToken> {
    // Handle SIGHUP only if there is a terminal. Under nohup the signal is ignored, and a handler would undo that.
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
