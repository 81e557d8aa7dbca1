//! A reader of `/v1/stream`, and the map that a client builds from its frames.

use std::collections::BTreeMap;
use std::time::Instant;

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::client::{Call, Client};
use crate::reply::ValueExt;
use crate::sse::{SseBuffer, sse_fields};
use crate::wait::{WAIT_TIMEOUT, within};

#[derive(Clone, Debug)]
pub struct Frame {
    pub event: String,
    pub id: Option<String>,
    pub data: Value,
    /// The data as it came.
    pub text: String,
}

pub struct Stream {
    response: reqwest::Response,
    buffer: SseBuffer,
    /// Every frame read so far has been applied to it.
    pub view: View,
}

impl Call {
    /// Asserts a 200 and reads the response as Server-Sent Events.
    pub async fn stream(self) -> Stream {
        let response = self.open().await;
        let content_type = response.headers()["content-type"].to_str().unwrap();
        assert!(content_type.starts_with("text/event-stream"), "a stream of type {content_type}");
        Stream { response, buffer: SseBuffer::default(), view: View::default() }
    }
}

impl Stream {
    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    /// The next frame, heartbeats included, or `None` once the server has ended the stream.
    pub async fn frame(&mut self) -> Option<Frame> {
        loop {
            while !self.buffer.has_frame() {
                let chunk = within(WAIT_TIMEOUT.as_secs_f64(), "the next frame", self.response.chunk()).await;
                self.buffer.push(&chunk.ok()??);
            }
            if let Some(frame) = self.buffer.next_frame().and_then(parse) {
                self.view.apply(&frame);
                return Some(frame);
            }
        }
    }

    /// The next frame that is not a heartbeat.
    pub async fn next(&mut self) -> Frame {
        self.next_or_end().await.expect("the stream ended")
    }

    /// Asserts the type of the next frame that is not a heartbeat.
    pub async fn expect(&mut self, event: &str) -> Frame {
        let frame = self.next().await;
        assert_eq!(frame.event, event, "{frame:?}");
        frame
    }

    /// Asserts that the next frame that is not a heartbeat is this event, for this ask.
    pub async fn expect_for(&mut self, event: &str, ask_id: &str) -> Frame {
        let frame = self.expect(event).await;
        assert_eq!(frame.data["id"], ask_id, "{frame:?}");
        frame
    }

    /// The frames before the next `ready`.
    pub async fn until_ready(&mut self) -> Vec<Frame> {
        let mut frames = Vec::new();
        loop {
            match self.next().await {
                frame if frame.event == "ready" => return frames,
                frame => frames.push(frame),
            }
        }
    }

    /// The frames that come before the server ends the stream.
    pub async fn until_end(&mut self) -> Vec<Frame> {
        let mut frames = Vec::new();
        while let Some(frame) = self.next_or_end().await {
            frames.push(frame);
        }
        frames
    }

    async fn next_or_end(&mut self) -> Option<Frame> {
        let deadline = Instant::now() + WAIT_TIMEOUT;
        loop {
            let frame = self.frame().await?;
            if frame.event != "heartbeat" {
                return Some(frame);
            }
            assert!(Instant::now() < deadline, "nothing but heartbeats");
        }
    }
}

/// A block of only comments or `retry:` is not a frame.
fn parse(block: &str) -> Option<Frame> {
    assert!(!block.contains('\r'), "a browser would end a line at the CR in {block:?}");
    let field = |name| sse_fields(block, name).map(str::to_owned);
    let text = field("data").reduce(|all, line| format!("{all}\n{line}"))?;
    let data = serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error} in {block:?}"));
    Some(Frame {
        event: field("event").next_back().expect("a named event"),
        id: field("id").next_back(),
        data,
        text,
    })
}

/// What a client keeps between connections.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub pending: BTreeMap<String, Value>,
    pub last_id: Option<String>,
}

impl View {
    fn apply(&mut self, frame: &Frame) {
        match frame.event.as_str() {
            "reset" => self.pending.clear(),
            "pending" => drop(self.pending.insert(frame.data["id"].text().to_owned(), frame.data.clone())),
            "resolved" => drop(self.pending.remove(frame.data["id"].text())),
            "ready" | "heartbeat" => {}
            other => panic!("a frame of the unknown type {other}"),
        }
        self.last_id = frame.id.clone().or(self.last_id.take());
    }
}

impl Client {
    /// Opens the stream and reads up to `ready`.
    pub async fn watch(&self, query: &str) -> Stream {
        let mut stream = self.resume(query, &View::default()).await;
        stream.until_ready().await;
        stream
    }

    /// Connects as an `EventSource` that holds `view` would.
    pub async fn resume(&self, query: &str, view: &View) -> Stream {
        let mut call = self.get(&format!("/v1/stream?{query}"));
        if let Some(id) = &view.last_id {
            call = call.header("last-event-id", id);
        }
        Stream { view: view.clone(), ..call.stream().await }
    }

    /// The pending list, in the form of [`View::pending`].
    pub async fn pending(&self, query: &str) -> BTreeMap<String, Value> {
        let asks = self.list(format!("state=pending&limit=1000&{query}").trim_end_matches('&')).await;
        asks.into_iter().map(|ask| (ask["id"].text().to_owned(), ask)).collect()
    }
}
