//! Keeps the PostgreSQL server running until askd stops it.

use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::lock::Lock;
use super::postmaster::{Launcher, Postmaster};

const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(5);
/// A server that has run this long is not failing in a loop, so its restart delay starts over.
const STABLE_AFTER: Duration = Duration::from_secs(30);
/// How long the server gets to stop if the supervisor is dropped without a call to `stop`.
const DEFAULT_STOP_TIMEOUT: Duration = Duration::from_millis(1500);

pub(super) struct Supervisor {
    stop: oneshot::Sender<Duration>,
    task: JoinHandle<()>,
}

/// Fields drop in order, so the folder stays locked until the server is gone.
struct Supervised {
    postmaster: Postmaster,
    launcher: Launcher,
    _lock: Lock,
}

impl Supervisor {
    pub(super) fn spawn(launcher: Launcher, postmaster: Postmaster, lock: Lock) -> Self {
        let (stop, stopped) = oneshot::channel();
        let mut supervised = Supervised { postmaster, launcher, _lock: lock };
        let task = tokio::spawn(async move {
            tokio::select! {
                biased;
                within = stopped => supervised.postmaster.stop(within.unwrap_or(DEFAULT_STOP_TIMEOUT)).await,
                () = supervised.keep_running() => {}
            }
        });
        Self { stop, task }
    }

    pub(super) async fn stop(self, within: Duration) {
        let _ = self.stop.send(within);
        let _ = tokio::time::timeout(within, self.task).await;
    }
}

impl Supervised {
    /// Restarts the server whenever it ends. It never gives up, because the cause, such as a full disk, may pass. Until
    /// then, requests get 503.
    async fn keep_running(&mut self) {
        let mut delay = FIRST_DELAY;
        loop {
            let since = Instant::now();
            let status = self.postmaster.ended().await;
            let log = self.postmaster.log_tail().await;
            tracing::error!(%status, ?log, "the embedded database ended; restarting it");
            if since.elapsed() > STABLE_AFTER {
                delay = FIRST_DELAY;
            }
            self.postmaster = loop {
                tokio::time::sleep(delay).await;
                delay = (delay * 2).min(LONGEST_DELAY);
                match self.launcher.spawn().await {
                    Ok(postmaster) => break postmaster,
                    Err(error) => tracing::error!("cannot restart the embedded database: {error:#}"),
                }
            };
        }
    }
}
