//! Waiting for a condition.

use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::time::sleep;

use crate::reply::ValueExt;

/// How long to wait for something that must happen. Only a failing test waits this long, so it can be generous.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(30);

/// Calls `check` until it returns a value. Returns `None` if `timeout` passes first.
pub async fn poll<T>(timeout: Duration, mut check: impl AsyncFnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + timeout;
    loop {
        let found = check().await;
        if found.is_some() || Instant::now() >= deadline {
            return found;
        }
        sleep(Duration::from_millis(20)).await;
    }
}

/// Waits until `check` returns a value.
pub async fn wait_for<T>(what: &str, check: impl AsyncFnMut() -> Option<T>) -> T {
    poll(WAIT_TIMEOUT, check).await.unwrap_or_else(|| panic!("gave up waiting until {what}"))
}

/// Waits until `condition` holds.
pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    wait_for(what, async || condition().await.then_some(())).await;
}

/// Fails unless `work` ends within a deadline that the API promises.
pub async fn within<T>(seconds: f64, what: &str, work: impl IntoFuture<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs_f64(seconds), work)
        .await
        .unwrap_or_else(|_| panic!("{what} took more than {seconds} s"))
}

/// Sleeps until just after a time that the server gave. The test database shares this machine's clock.
pub async fn sleep_past(time: &Value) {
    let left = time.time() - time::OffsetDateTime::now_utc();
    sleep(Duration::try_from(left).unwrap_or_default() + Duration::from_millis(20)).await;
}
