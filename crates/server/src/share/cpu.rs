//! Keeps large computations from delaying other requests.

use std::thread::available_parallelism;

use super::account::Account;
use super::semaphore::FairSemaphore;

/// Work on up to this much JSON runs immediately, on the async worker.
const SMALL_BYTES: usize = 16 << 10;
/// Work on more than this is large.
const MEDIUM_BYTES: usize = 128 << 10;
/// The most jobs of each size that run at once. Parsed JSON takes many times the memory of its text, so this also bounds
/// memory.
const JOBS: usize = 2;

#[derive(Clone)]
pub(crate) struct CpuLimiter {
    medium: FairSemaphore,
    large: FairSemaphore,
}

impl CpuLimiter {
    pub(crate) fn new() -> Self {
        // A large job keeps its core for a long time, so one core is left for everything else.
        let spare_cores = available_parallelism().map_or(0, |cores| cores.get() - 1);
        Self { medium: FairSemaphore::new(JOBS), large: FairSemaphore::new(spare_cores.clamp(1, JOBS)) }
    }

    /// Runs work that is proportional to `bytes` of JSON.
    pub(crate) async fn run<T>(&self, bytes: usize, work: impl FnOnce() -> T) -> T {
        if bytes <= SMALL_BYTES {
            work()
        } else if bytes <= MEDIUM_BYTES {
            run_in_turn(&self.medium, work).await
        } else {
            self.run_large(work).await
        }
    }

    /// Waits for a turn, and runs the work where it blocks no other task.
    pub(crate) async fn run_large<T>(&self, work: impl FnOnce() -> T) -> T {
        run_in_turn(&self.large, work).await
    }
}

async fn run_in_turn<T>(jobs: &FairSemaphore, work: impl FnOnce() -> T) -> T {
    let _permit = Box::pin(jobs.acquire(Account::tenant(), 1)).await;
    tokio::task::block_in_place(work)
}
