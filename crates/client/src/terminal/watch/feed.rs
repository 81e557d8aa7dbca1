//! Following the stream, and resuming it after a disconnection.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, anyhow};
use askd_core::api::Me;
use askd_core::model::{Filter, Role};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::client::{self, Client, Frame, Retry, Stream};
use crate::terminal::viewer::{Viewer, Whose};

/// If this queue stays full, the server eventually drops the stream, which is then resumed. It is short, because
/// a frame can have megabytes.
const MAX_QUEUED_FRAMES: usize = 1;
const RECONNECT_DELAY: Duration = Duration::from_millis(250);

pub(super) enum FeedEvent {
    Frame(Frame),
    /// The feed is out of date until the next `ready` frame.
    Disconnected,
    /// The person's role, groups or names have changed. A `reset` frame and all of the pending asks follow.
    Changed(Box<Viewer>),
}

pub(super) struct Feed {
    events: mpsc::Receiver<Result<FeedEvent>>,
    _task: AbortOnDropHandle<()>,
}

impl Feed {
    /// Fails if the first attempt fails, so that a wrong address or key does not look like an outage.
    pub(super) async fn open(client: &Client, filter: &Filter, whose: Whose) -> Result<(Self, Viewer)> {
        let (stream, me) = connect(client, filter, None).await?;
        let (sender, events) = mpsc::channel(MAX_QUEUED_FRAMES);
        let follower = Follower { client: client.clone(), filter: filter.clone(), whose, sender };
        let viewer = Viewer::new(me.clone(), whose);
        let task = tokio::spawn(async move {
            let Err(error) = follower.follow(stream, me).await;
            let _ = follower.sender.send(Err(error)).await;
        });
        Ok((Self { events, _task: AbortOnDropHandle::new(task) }, viewer))
    }

    /// Returns only errors that a retry cannot fix, such as a revoked key.
    pub(super) async fn next(&mut self) -> Result<FeedEvent> {
        self.events.recv().await.unwrap_or_else(|| Err(anyhow!("the stream has ended")))
    }
}

struct Follower {
    client: Client,
    filter: Filter,
    whose: Whose,
    sender: mpsc::Sender<Result<FeedEvent>>,
}

impl Follower {
    async fn follow(&self, mut stream: Stream, mut me: Me) -> Result<Infallible> {
        let mut last_id = None;
        loop {
            match stream.next().await {
                Ok(Some(mut frame)) => {
                    last_id = frame.id.take().or(last_id);
                    self.send(FeedEvent::Frame(frame)).await?;
                }
                Err(error) if !error.is_retryable() => return Err(error.into()),
                Ok(None) | Err(_) => {
                    self.send(FeedEvent::Disconnected).await?;
                    stream = self.reconnect(&mut me, &mut last_id).await?;
                }
            }
        }
    }

    /// If the person has changed, the stream starts from the beginning, so that every ask is judged again.
    async fn reconnect(&self, me: &mut Me, last_id: &mut Option<String>) -> Result<Stream> {
        loop {
            tokio::time::sleep(RECONNECT_DELAY).await;
            let attempt = || connect(&self.client, &self.filter, last_id.as_deref());
            let (stream, current) = Retry::Forever.run(attempt, |_| {}).await?;
            if rights(&current) == rights(me) {
                return Ok(stream);
            }
            (*me, *last_id) = (current.clone(), None);
            self.send(FeedEvent::Changed(Box::new(Viewer::new(current, self.whose)))).await?;
        }
    }

    async fn send(&self, event: FeedEvent) -> Result<()> {
        self.sender.send(Ok(event)).await.map_err(|_| anyhow!("nobody is watching"))
    }
}

/// The person is read after the stream is open, because any later change to them ends the stream.
async fn connect(client: &Client, filter: &Filter, last_id: Option<&str>) -> client::Result<(Stream, Me)> {
    Ok((client.stream(filter, last_id).await?, client.me().send().await?))
}

/// What decides which asks a person can answer.
fn rights(Me { principal, .. }: &Me) -> (Role, &[String], &[String], &Option<String>) {
    (principal.role, &principal.groups, &principal.aliases, &principal.email)
}
