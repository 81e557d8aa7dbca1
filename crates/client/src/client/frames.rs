//! Reading Server-Sent Events, as askd writes them.

use std::time::Duration;

use anyhow::{Context as _, Result};
use askd_core::api::HEARTBEAT_HEADER;
use bytes::BytesMut;
use reqwest::Response;
use tokio::time::{Instant, timeout_at};

use super::{Failure, MAX_BODY_BYTES, NOT_ASKD};

/// A stream that misses this many is taken to be broken.
const MISSED_HEARTBEATS: u32 = 4;
/// Assumed if the response does not say.
const DEFAULT_HEARTBEAT_SECONDS: u32 = 15;

#[derive(Debug, Default)]
pub struct Frame {
    pub event: String,
    pub id: Option<String>,
    pub data: String,
}

pub struct Frames {
    response: Response,
    unread: BytesMut,
    /// How much of `unread` is known to hold no end of a line.
    searched: usize,
    partial: Frame,
    heard_at: Instant,
    max_silence: Duration,
}

impl Frames {
    pub(super) fn new(response: Response) -> Self {
        let (unread, partial) = Default::default();
        let announced =
            response.headers().get(HEARTBEAT_HEADER).and_then(|it| it.to_str().ok()?.parse().ok());
        let seconds = announced.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_HEARTBEAT_SECONDS);
        let max_silence = Duration::from_secs(seconds.into()) * MISSED_HEARTBEATS;
        Self { response, unread, searched: 0, partial, heard_at: Instant::now(), max_silence }
    }

    /// `None` once the server has closed the stream. Dropping this future loses nothing.
    pub async fn next(&mut self) -> Result<Option<Frame>> {
        loop {
            while let Some(at) = self.unread[self.searched..].iter().position(|byte| *byte == b'\n') {
                let line = self.unread.split_to(std::mem::take(&mut self.searched) + at + 1);
                let line = str::from_utf8(&line).context(NOT_ASKD)?.trim_end_matches(['\r', '\n']);
                if let Some(frame) = self.take_line(line) {
                    return Ok(Some(frame));
                }
            }
            self.searched = self.unread.len();
            if self.unread.len() + self.partial.data.len() > MAX_BODY_BYTES {
                return Err(Failure::TooLarge.into());
            }
            let chunk = timeout_at(self.heard_at + self.max_silence, self.response.chunk()).await;
            let Some(chunk) = chunk.map_err(|_| Failure::Silent)?.map_err(Failure::from)? else {
                return Ok(None);
            };
            self.unread.extend_from_slice(&chunk);
            self.heard_at = Instant::now();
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
