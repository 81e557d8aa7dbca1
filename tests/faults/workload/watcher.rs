//! A client of the stream, which records each frame and resumes wherever it can.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use askd_testkit::{SseBuffer, sse_field};
use parking_lot::Mutex;
use reqwest::{Method, Response};
use serde::Deserialize;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::OPERATORS;
use super::client::Client;
use super::wire::WireAsk;
use crate::history::{self, Frame, FrameKind, State, Tag, Watch};

/// Heartbeats come every second.
const READ_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Watcher {
    pub client: Client,
    /// It filters by this agent's `binding.owner`.
    pub agent: Option<String>,
    last_id: Mutex<Option<String>>,
    frames: Mutex<Vec<Frame>>,
    /// The `seq` of the last id, and 0 during a snapshot.
    pub position: AtomicU64,
    pub resolved: AtomicUsize,
    /// It has resumed, and has not had `ready` yet.
    is_resuming: AtomicBool,
    /// It has had a `resolved` while resuming.
    pub has_caught_up: AtomicBool,
}

/// To a client an id is opaque. The checker parses it, to compare each frame with its event.
fn seq_of(id: &str) -> Option<u64> {
    id.split_once('-')?.0.parse().ok()
}

impl Watcher {
    pub fn new(client: Client, agent: Option<String>) -> Self {
        let (last_id, frames, position, resolved, is_resuming, has_caught_up) = Default::default();
        Self { client, agent, last_id, frames, position, resolved, is_resuming, has_caught_up }
    }

    pub fn watch(&self) -> Watch {
        Watch { agent: self.agent.as_ref().map(Tag::of), frames: self.frames.lock().clone() }
    }

    /// Reconnects only when a connection fails.
    pub async fn stay_connected(&self) {
        loop {
            self.connect_and_read().await;
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// Hangs up at random, pauses, and sometimes forgets its position before it reconnects.
    pub async fn reconnect_at_random(&self) {
        let rng = &self.client.rng;
        loop {
            let _ = timeout(rng.millis(2_000), self.connect_and_read()).await;
            if rng.one_in(5) {
                *self.last_id.lock() = None;
            }
            sleep(rng.millis(300)).await;
        }
    }

    async fn connect_and_read(&self) {
        if let Some(response) = self.connect().await {
            self.read(response).await;
        }
    }

    async fn connect(&self) -> Option<Response> {
        let filter = self.agent.as_ref().map(|agent| format!("?binding.owner={agent}")).unwrap_or_default();
        let (mut request, _) = self.client.begin(OPERATORS[0], Method::GET, &format!("/v1/stream{filter}"));
        let last_id = self.last_id.lock().clone();
        if let Some(id) = &last_id {
            request = request.header("last-event-id", id);
        }
        let response = timeout(READ_TIMEOUT, request.send()).await.ok()?.ok()?;
        let resumes = last_id.is_some_and(|id| seq_of(&id).is_some());
        let kind = match response.status().as_u16() {
            200 => FrameKind::Connected { resumes },
            429 | 502..=504 => return None,
            status => FrameKind::Wrong(format!("the status {status}").into()),
        };
        self.is_resuming.store(resumes, Ordering::Relaxed);
        self.frames.lock().push(Frame { at: history::now(), seq: None, kind });
        Some(response)
    }

    /// Reads until the connection ends or falls silent. An incomplete frame is ignored.
    async fn read(&self, mut response: Response) {
        let (mut buffer, is_through_nginx) =
            (SseBuffer::default(), response.headers().contains_key("server"));
        while let Ok(Ok(Some(chunk))) = timeout(READ_TIMEOUT, response.chunk()).await {
            buffer.push(&chunk);
            while let Some(block) = buffer.next_frame() {
                self.take(block);
                self.client.net.frames_through_nginx.fetch_add(is_through_nginx.into(), Ordering::Relaxed);
            }
        }
    }

    fn take(&self, block: &str) {
        #[derive(Deserialize)]
        struct Data {
            id: Uuid,
            state: State,
        }
        let field = |name| sse_field(block, name);
        let (data, wrong) =
            (field("data").unwrap_or_default(), || FrameKind::Wrong(format!("{block:.400}").into()));
        let kind = match field("event") {
            Some("reset") => FrameKind::Reset,
            Some("ready") => {
                self.is_resuming.store(false, Ordering::Relaxed);
                FrameKind::Ready
            }
            Some("heartbeat") => FrameKind::Heartbeat,
            Some("pending") => {
                let ask = serde_json::from_str(data).ok().and_then(|ask: WireAsk| ask.compact());
                ask.filter(|it| it.state == State::Pending)
                    .map_or_else(wrong, |it| FrameKind::Pending(it.id, it.tally))
            }
            Some("resolved") => {
                self.resolved.fetch_add(1, Ordering::Relaxed);
                self.has_caught_up.fetch_or(self.is_resuming.load(Ordering::Relaxed), Ordering::Relaxed);
                let resolved = |Data { id, state }| FrameKind::Resolved(Tag::of_id(id), state);
                serde_json::from_str(data).map_or_else(|_| wrong(), resolved)
            }
            _ => wrong(),
        };
        let id = field("id");
        self.frames.lock().push(Frame { at: history::now(), seq: id.and_then(seq_of), kind });
        if let Some(id) = id {
            self.position.store(seq_of(id).unwrap_or(0), Ordering::Relaxed);
            *self.last_id.lock() = Some(id.to_owned());
        }
    }
}
