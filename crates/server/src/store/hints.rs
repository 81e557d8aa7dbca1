//! Hints that the log has grown. They only cut latency: whatever waits for one polls as well.

use std::time::Duration;

use anyhow::Context as _;
use sqlx::postgres::{PgListener, PgPoolOptions};
use tokio::time::{sleep, timeout};

use super::Store;
use crate::periodic::Backoff;

const CHANNEL: &str = "askd";
/// After this much silence the connection is tested, since a dead one is silent too.
const PING_AFTER_IDLE: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(4);
/// The longest pause between reads of the log. It ensures that streams and waits learn of a change within a second,
/// even with no hint.
const LONGEST_LOG_PAUSE: Duration = Duration::from_millis(800);

impl Store {
    /// The pauses for a loop that polls the database. Each hint starts them over.
    pub(crate) fn backoff(&self, shortest: Duration, longest: Duration) -> Backoff {
        Backoff::new(shortest, longest, self.hints.subscribe())
    }

    /// The pauses for following the log. Behind a pooler, only polling finds other replicas' commits.
    pub(crate) fn log_backoff(&self) -> Backoff {
        let shortest = Duration::from_millis(if self.database.pooled { 50 } else { 250 });
        self.backoff(shortest, LONGEST_LOG_PAUSE)
    }

    /// Tells the polling loops that there may be new work.
    pub(crate) fn give_hint(&self) {
        self.hints.send_replace(());
    }

    /// Turns PostgreSQL's notifications into hints, and never returns. Behind a pooler there is nothing to listen to.
    pub(super) async fn listen_for_hints(&self) {
        if self.database.pooled {
            return std::future::pending().await;
        }
        loop {
            if let Err(error) = self.listen_until_lost().await {
                tracing::debug!(%error, "not listening for notifications");
            }
            sleep(Duration::from_millis(500)).await;
        }
    }

    async fn listen_until_lost(&self) -> anyhow::Result<()> {
        let pool = PgPoolOptions::new().max_connections(1).acquire_timeout(TIMEOUT);
        let mut listener =
            PgListener::connect_with(&pool.connect_lazy_with(self.database.options.clone())).await?;
        listener.eager_reconnect(false);
        timeout(TIMEOUT, listener.listen(CHANNEL)).await??;
        self.give_hint();
        loop {
            match timeout(PING_AFTER_IDLE, listener.try_recv()).await {
                Ok(received) => {
                    received?.context("the connection was lost")?;
                    self.give_hint();
                }
                Err(_) => _ = timeout(TIMEOUT, sqlx::raw_sql("SELECT").execute(&mut listener)).await??,
            }
        }
    }
}
