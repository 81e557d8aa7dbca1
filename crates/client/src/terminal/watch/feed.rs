//! Following the stream, and picking it up where it broke off.

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::client::{Client, Failure, Frame, Frames};

/// When it is full the server drops the stream in the end, and it is resumed.
const FRAMES_WAITING: usize = 16;
const PAUSE_AFTER_CLOSE: Duration = Duration::from_millis(250);

pub(super) enum News {
    Frame(Frame),
    /// Until the next `ready`.
    Disconnected,
}

pub(super) struct Feed {
    news: mpsc::Receiver<Result<News>>,
    _task: AbortOnDropHandle<()>,
}

impl Feed {
    /// Fails if the first attempt does: a wrong address or key should not look like an outage.
    pub(super) async fn open(client: &Client, query: &str) -> Result<Self> {
        let path = format!("/v1/stream?{query}").trim_end_matches(['?', '&']).to_owned();
        let frames = client.stream(&path, None).await?;
        let ((sender, news), client) = (mpsc::channel(FRAMES_WAITING), client.clone());
        let task = tokio::spawn(async move {
            let Err(error) = follow(&client, &path, frames, &sender).await;
            let _ = sender.send(Err(error)).await;
        });
        Ok(Self { news, _task: AbortOnDropHandle::new(task) })
    }

    /// An error is one that another attempt cannot mend, such as a revoked key.
    pub(super) async fn next(&mut self) -> Result<News> {
        self.news.recv().await.unwrap_or_else(|| Err(anyhow!("the stream has ended")))
    }
}

async fn follow(
    client: &Client,
    path: &str,
    mut frames: Frames,
    sender: &mpsc::Sender<Result<News>>,
) -> Result<std::convert::Infallible> {
    let tell = async |news| sender.send(Ok(news)).await.map_err(|_| anyhow!("nobody is watching"));
    let mut last_id = None;
    loop {
        let mut pause = loop {
            match frames.next().await {
                Ok(Some(mut frame)) => {
                    last_id = frame.id.take().or(last_id);
                    tell(News::Frame(frame)).await?;
                }
                Ok(None) => break PAUSE_AFTER_CLOSE,
                Err(error) => break pause_after(error, 0)?,
            }
        };
        tell(News::Disconnected).await?;
        let mut retries = 0;
        frames = loop {
            tokio::time::sleep(pause).await;
            retries += 1;
            match client.stream(path, last_id.as_deref()).await {
                Ok(frames) => break frames,
                Err(error) => pause = pause_after(error, retries)?,
            }
        };
    }
}

fn pause_after(error: anyhow::Error, retries: u32) -> Result<Duration> {
    Failure::of(&error)
        .filter(|failure| failure.is_retryable())
        .map(|failure| failure.pause(retries))
        .ok_or(error)
}
