//! Keeps large computations from delaying other requests.

use tokio::sync::Semaphore;

/// Work on up to this much JSON runs immediately, on the async worker.
const SMALL_BYTES: usize = 16 << 10;
/// How many large jobs run at once. Parsed JSON takes many times the memory of its text, so this also bounds memory.
const LARGE_JOBS: usize = 2;

pub(crate) struct CpuLimiter(Semaphore);

impl CpuLimiter {
    pub(super) fn new() -> Self {
        Self(Semaphore::new(LARGE_JOBS))
    }

    /// Runs work that is proportional to `bytes` of JSON.
    pub(crate) async fn run<T>(&self, bytes: usize, work: impl FnOnce() -> T) -> T {
        if bytes <= SMALL_BYTES { work() } else { self.run_large(work).await }
    }

    /// Waits for a permit, and runs the work where it blocks no other task.
    pub(crate) async fn run_large<T>(&self, work: impl FnOnce() -> T) -> T {
        let _permit = self.0.acquire().await;
        tokio::task::block_in_place(work)
    }
}
