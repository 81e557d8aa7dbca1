//! The one retry policy: exponential backoff, or the server's `Retry-After` if it sends one.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable as _};
use reqwest::StatusCode;
use tokio::time::Instant;

use super::error::{Error, Result};

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(Duration::from_secs(4))
    .without_max_times();
const MIN_RETRY_AFTER: Duration = Duration::from_millis(50);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60 * 60);
const BRIEF_RETRIES: usize = 5;
const MAX_BRIEF_DELAY: Duration = Duration::from_secs(10);

/// How long a call is repeated while its error [is retryable](Error::is_retryable).
#[derive(Clone, Copy, Debug)]
pub enum Retry {
    Never,
    /// Retries five times, for a person who is waiting. A failure to connect and a 500 are not retried, because a
    /// wrong address or a damaged row would only fail again.
    Briefly,
    /// Starts no attempt after this time.
    Until(Instant),
    Forever,
}

impl Retry {
    /// Repeats `attempt`, and calls `on_outage` once, before the first retry.
    pub(crate) async fn run<T, F: Future<Output = Result<T>>>(
        self,
        attempt: impl FnMut() -> F,
        on_outage: impl FnOnce(&Error),
    ) -> Result<T> {
        let backoff = if let Self::Briefly = self { BACKOFF.with_max_times(BRIEF_RETRIES) } else { BACKOFF };
        let mut on_outage = Some(on_outage);
        attempt
            .retry(backoff)
            .when(Error::is_retryable)
            .adjust(|error, backoff| self.delay(error, backoff?))
            .notify(|error, _| on_outage.take().map_or((), |notify| notify(error)))
            .await
    }

    /// The time until the next attempt, or `None` to give up.
    fn delay(self, error: &Error, backoff: Duration) -> Option<Duration> {
        let delay = match error {
            Error::Refused { retry_after: Some(asked), .. } => {
                (*asked).clamp(MIN_RETRY_AFTER, MAX_RETRY_AFTER)
            }
            _ => backoff,
        };
        match (self, error) {
            (Self::Never, _)
            | (
                Self::Briefly,
                Error::Unreachable(_) | Error::Refused { status: StatusCode::INTERNAL_SERVER_ERROR, .. },
            ) => None,
            (Self::Briefly, _) => Some(delay.min(MAX_BRIEF_DELAY)),
            (Self::Until(deadline), _) => (Instant::now() + delay <= deadline).then_some(delay),
            (Self::Forever, _) => Some(delay),
        }
    }
}
