//! The stream of pending asks.

use std::sync::Arc;
use std::time::Duration;

use askd_core::model::Filter;
use bytes::Bytes;
use tokio::sync::mpsc;
use tracing::Instrument as _;

use super::{Service, Session};
use crate::feed::Watcher;
use crate::share::Account;

/// How many chunks can wait between a stream and its connection. A client that stops reading stalls only its own
/// stream.
const CHUNKS_AHEAD: usize = 2;

impl Service {
    /// Server-Sent Events of the asks that the session sees. They end with the session, or when the server stops.
    pub(crate) fn watch(
        &self,
        session: Arc<Session>,
        filter: Filter,
        last_id: Option<&str>,
    ) -> mpsc::Receiver<Bytes> {
        let (caller, shutdown) = (&session.caller, self.shutdown.clone());
        let (client, chunks) = mpsc::channel(CHUNKS_AHEAD);
        let watcher =
            Watcher::new(self.feed.clone(), caller.workspace, caller.narrow(filter), last_id, client.clone());
        let stream = async move {
            tokio::select! {
                biased;
                () = session.until_outdated() => {}
                () = shutdown.cancelled() => {}
                () = client.closed() => {}
                _ = watcher.run() => {}
            }
        };
        tokio::spawn(Account::with(|account| account.for_stream()).scope(stream).in_current_span());
        chunks
    }

    /// The time between a stream's heartbeats.
    pub(crate) fn heartbeat(&self) -> Duration {
        self.feed.heartbeat()
    }
}
