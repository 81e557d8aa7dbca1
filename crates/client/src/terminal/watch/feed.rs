//! Following the stream, and resuming it after a disconnection.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, anyhow};
use askd_core::model::Filter;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::client::{Client, Frame, Retry, Stream};

/// If this queue stays full, the server eventually drops the stream, which is then resumed.
const MAX_QUEUED_FRAMES: usize = 16;
const RECONNECT_DELAY: Duration = Duration::from_millis(250);

pub(super) enum FeedEvent {
    Frame(Frame),
    /// The feed is out of date until the next `ready` frame.
    Disconnected,
}

pub(super) struct Feed {
    events: mpsc::Receiver<Result<FeedEvent>>,
    _task: AbortOnDropHandle<()>,
}

impl Feed {
    /// Fails if the first attempt fails, so that a wrong address or key does not look like an outage.
    pub(super) async fn open(client: &Client, filter: &Filter) -> Result<Self> {
        let stream = client.stream(filter, None).await?;
        let ((sender, events), client, filter) =
            (mpsc::channel(MAX_QUEUED_FRAMES), client.clone(), filter.clone());
        let task = tokio::spawn(async move {
            let Err(error) = follow(&client, &filter, stream, &sender).await;
            let _ = sender.send(Err(error)).await;
        });
        Ok(Self { events, _task: AbortOnDropHandle::new(task) })
    }

    /// Returns only errors that a retry cannot fix, such as a revoked key.
    pub(super) async fn next(&mut self) -> Result<FeedEvent> {
        self.events.recv().await.unwrap_or_else(|| Err(anyhow!("the stream has ended")))
    }
}

async fn follow(
    client: &Client,
    filter: &Filter,
    mut stream: Stream,
    sender: &mpsc::Sender<Result<FeedEvent>>,
) -> Result<Infallible> {
    let send = async |event| sender.send(Ok(event)).await.map_err(|_| anyhow!("nobody is watching"));
    let mut last_id = None;
    loop {
        match stream.next().await {
            Ok(Some(mut frame)) => {
                last_id = frame.id.take().or(last_id);
                send(FeedEvent::Frame(frame)).await?;
            }
            Err(error) if !error.is_retryable() => return Err(error.into()),
            Ok(None) | Err(_) => {
                send(FeedEvent::Disconnected).await?;
                tokio::time::sleep(RECONNECT_DELAY).await;
                stream = Retry::Forever.run(|| client.stream(filter, last_id.as_deref()), |_| {}).await?;
            }
        }
    }
}
