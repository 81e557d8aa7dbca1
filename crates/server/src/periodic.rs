//! Helpers for background work that repeats, and that carries on after a failure.

use std::fmt::Display;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

/// When to run next. A sooner time compares as less.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Again {
    /// There is more to do.
    AtOnce,
    /// Something is due by then, so the backoff must not go past it.
    Within(Duration),
    /// There is nothing to do for now.
    Later,
}

impl Again {
    /// Run again after the shortest pause.
    pub(crate) const SOON: Self = Self::Within(Duration::ZERO);

    pub(crate) fn when(more: bool) -> Self {
        if more { Self::AtOnce } else { Self::Later }
    }
}

/// The pauses of a polling loop. They double from `shortest` to `longest` while nothing happens, and a hint of new
/// work starts them over. Hints can be lost, so any bound that the loop promises must hold at `longest`.
pub(crate) struct Backoff {
    shortest: Duration,
    longest: Duration,
    next: Duration,
    hints: Option<watch::Receiver<()>>,
}

impl Backoff {
    pub(crate) fn new(shortest: Duration, longest: Duration, hints: watch::Receiver<()>) -> Self {
        Self { longest: longest.max(shortest), hints: Some(hints), ..shortest.into() }
    }

    /// Waits out the next pause, or until a hint.
    pub(crate) async fn wait(&mut self, again: Again) {
        let pause = match again {
            Again::AtOnce => {
                self.next = self.shortest;
                return;
            }
            Again::Within(limit) => limit.clamp(self.shortest, self.next),
            Again::Later => self.next,
        };
        let hint = async {
            match &mut self.hints {
                Some(hints) if hints.has_changed().is_ok() => _ = hints.changed().await,
                _ => std::future::pending().await,
            }
        };
        self.next = match timeout(pause, hint).await {
            Ok(()) => self.shortest,
            Err(_) => (pause * 2).min(self.longest),
        };
    }
}

/// A backoff that always pauses for the same period.
impl From<Duration> for Backoff {
    fn from(period: Duration) -> Self {
        Self { shortest: period, longest: period, next: period, hints: None }
    }
}

/// Runs `work` for ever. However many hints come, it waits at least the shortest pause before each run.
pub(crate) async fn repeat<E: Display, F>(
    what: &'static str,
    pauses: impl Into<Backoff>,
    work: impl Fn() -> F,
) where
    F: Future<Output = Result<Again, E>>,
{
    let (mut failure_log, mut backoff, mut again) = (FailureLog::new(what), pauses.into(), Again::SOON);
    loop {
        let least = if again == Again::AtOnce { Duration::ZERO } else { backoff.shortest };
        tokio::join!(sleep(least), backoff.wait(again));
        again = failure_log.record(work().await).unwrap_or(Again::SOON);
    }
}

/// Logs when something starts to fail and when it recovers, but not each attempt in between.
pub(crate) struct FailureLog {
    what: &'static str,
    failing: bool,
}

impl FailureLog {
    pub(crate) fn new(what: &'static str) -> Self {
        Self { what, failing: false }
    }

    pub(crate) fn record<T, E: Display>(&mut self, result: Result<T, E>) -> Option<T> {
        match (&result, std::mem::replace(&mut self.failing, result.is_err())) {
            (Err(error), false) => tracing::warn!(%error, "{} failed; trying again", self.what),
            (Ok(_), true) => tracing::info!("{} works again", self.what),
            _ => {}
        }
        result.ok()
    }
}
