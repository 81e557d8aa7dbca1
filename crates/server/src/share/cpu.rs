//! Keeps large computations from delaying other requests.

use super::account::Account;
use super::semaphore::FairSemaphore;

/// Work on up to this much JSON runs immediately, on the async worker.
const SMALL_BYTES: usize = 16 << 10;
/// Work on more than this is large.
const MEDIUM_BYTES: usize = 128 << 10;
/// How many jobs of each size run at once. Parsed JSON takes many times the memory of its text, so this also bounds
/// memory.
const JOBS: usize = 2;

#[derive(Clone)]
pub(crate) struct CpuLimiter {
    medium: FairSemaphore,
    large: FairSemaphore,
}

impl CpuLimiter {
    pub(crate) fn new() -> Self {
        Self { medium: FairSemaphore::new(JOBS), large: FairSemaphore::new(JOBS) }
    }

    /// Runs work that is proportional to `bytes` of JSON.
    pub(crate) async fn run<T: Send>(&self, bytes: usize, work: impl FnOnce() -> T + Send) -> T {
        if bytes <= SMALL_BYTES {
            work()
        } else if bytes <= MEDIUM_BYTES {
            let _permit = Box::pin(self.medium.acquire(Account::tenant(), 1)).await;
            tokio::task::block_in_place(work)
        } else {
            self.run_large(work).await
        }
    }

    /// Waits for a turn, and runs the work on a thread that gives way to all others.
    pub(crate) async fn run_large<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let _permit = Box::pin(self.large.acquire(Account::tenant(), 1)).await;
        let in_background = || {
            // Only Linux has a priority for each thread.
            #[cfg(target_os = "linux")]
            let _ = rustix::process::nice(std::env::var("NICE").map_or(0, |it| it.parse().unwrap()));
            work()
        };
        let ended =
            tokio::task::block_in_place(|| std::thread::scope(|scope| scope.spawn(in_background).join()));
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
