//! Reading the stream of pending asks, which the server sends as Server-Sent Events.

use std::time::Duration;

use askd_core::api::{Ask, HEARTBEAT_HEADER, Resolved};
use askd_core::json::JsonText;
use bytes::BytesMut;
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Response};
use tokio::time::{Instant, timeout, timeout_at};

use super::MAX_BODY_BYTES;
use super::call::{REQUEST_TIMEOUT, parse, send};
use super::error::{Error, Result};

/// A stream that misses this many heartbeats counts as broken.
const MAX_MISSED_HEARTBEATS: u32 = 4;
/// The interval that is assumed if the response does not announce one.
const DEFAULT_HEARTBEAT_SECONDS: u32 = 15;

/// One Server-Sent Event, as the server wrote it.
#[derive(Debug, Default)]
pub struct Frame {
    pub event: String,
    pub id: Option<String>,
    pub data: String,
}

/// What a frame means. docs/reference/stream.md says what to do with each.
#[derive(Debug)]
pub enum StreamEvent {
    Reset,
    Pending(Box<Ask>),
    Resolved(Box<Resolved>),
    Ready,
    /// A heartbeat, or a frame that a newer server has added.
    Other,
}

impl Frame {
    pub fn parse(&self) -> Result<StreamEvent> {
        Ok(match self.event.as_str() {
            "reset" => StreamEvent::Reset,
            "pending" => StreamEvent::Pending(parse(self.data.as_bytes())?),
            "resolved" => StreamEvent::Resolved(parse(self.data.as_bytes())?),
            "ready" => StreamEvent::Ready,
            _ => StreamEvent::Other,
        })
    }

    /// The frame's data, including the fields that this client does not know.
    pub fn json(&self) -> Result<JsonText> {
        parse(self.data.as_bytes())
    }

    pub fn is_heartbeat(&self) -> bool {
        self.event == "heartbeat"
    }
}

pub struct Stream {
    response: Response,
    unread: BytesMut,
    /// How many bytes at the start of `unread` are known to have no line feed.
    searched: usize,
    partial: Frame,
    last_read_at: Instant,
    idle_timeout: Duration,
}

impl Stream {
    pub(super) async fn open(mut request: RequestBuilder, last_id: Option<&str>) -> Result<Self> {
        if let Some(id) = last_id {
            request = request.header("last-event-id", id);
        }
        let response = timeout(REQUEST_TIMEOUT, send(request)).await.map_err(|_| Error::Timeout)??;
        let header = |name: &str| response.headers().get(name)?.to_str().ok();
        if !header(CONTENT_TYPE.as_str()).is_some_and(|kind| kind.starts_with("text/event-stream")) {
            return Err(Error::unexpected("it is not an event stream"));
        }
        let announced = header(HEARTBEAT_HEADER).and_then(|seconds| seconds.parse().ok());
        let seconds = announced.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_HEARTBEAT_SECONDS);
        let idle_timeout = Duration::from_secs(seconds.into()) * MAX_MISSED_HEARTBEATS;
        let (unread, partial) = Default::default();
        Ok(Self { response, unread, searched: 0, partial, last_read_at: Instant::now(), idle_timeout })
    }

    /// Returns `None` once the server has closed the stream. Dropping this future loses no frame.
    pub async fn next(&mut self) -> Result<Option<Frame>> {
        loop {
            while let Some(at) = self.unread[self.searched..].iter().position(|byte| *byte == b'\n') {
                let line = self.unread.split_to(std::mem::take(&mut self.searched) + at + 1);
                let line = str::from_utf8(&line).map_err(Error::unexpected)?.trim_end_matches(['\r', '\n']);
                if let Some(frame) = self.take_line(line) {
                    return Ok(Some(frame));
                }
            }
            self.searched = self.unread.len();
            if self.unread.len() + self.partial.data.len() > MAX_BODY_BYTES {
                return Err(Error::TooLarge);
            }
            let chunk = timeout_at(self.last_read_at + self.idle_timeout, self.response.chunk()).await;
            let Some(chunk) = chunk.map_err(|_| Error::Timeout)?? else { return Ok(None) };
            self.unread.extend_from_slice(&chunk);
            self.last_read_at = Instant::now();
        }
    }

    fn take_line(&mut self, line: &str) -> Option<Frame> {
        if line.is_empty() {
            return Some(std::mem::take(&mut self.partial)).filter(|frame| !frame.data.is_empty());
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => self.partial.event = value.to_owned(),
            "id" => self.partial.id = Some(value.to_owned()),
            "data" if self.partial.data.is_empty() => self.partial.data = value.to_owned(),
            "data" => self.partial.data.extend(["\n", value]),
            _ => {}
        }
        None
    }
}
