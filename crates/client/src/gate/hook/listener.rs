//! Notices that the host no longer needs the hook's decision.

use std::os::fd::AsFd as _;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde_json::Value;

use super::Host;

const STATUS_INTERVAL: Duration = Duration::from_millis(100);

/// Completes when nobody can read the decision any more.
pub(super) async fn output_closed() {
    let is_closed = |wait: PollTimeout| {
        poll(&mut [PollFd::new(std::io::stdout().as_fd(), PollFlags::empty())], wait)
            .is_ok_and(|ready| ready > 0)
    };
    while !is_closed(PollTimeout::ZERO) {
        let _ = tokio::task::spawn_blocking(move || is_closed(PollTimeout::NONE)).await;
    }
}

/// Completes when Claude Code's own prompt has opened and closed. After a yes at the keyboard it tells the hook nothing,
/// but it keeps each session's status in a file.
pub(super) async fn prompt_closed(session: &str) {
    let is_waiting = || {
        let files = Host::ClaudeCode.settings_folder(None).ok()?.join("sessions").read_dir().ok()?;
        let mut all = files
            .filter_map(|file| serde_json::from_slice::<Value>(&std::fs::read(file.ok()?.path()).ok()?).ok());
        Some(all.find(|it| it["sessionId"] == session)?["status"] == "waiting")
    };
    for expected in [true, false] {
        while is_waiting() != Some(expected) {
            tokio::time::sleep(STATUS_INTERVAL).await;
        }
    }
}
