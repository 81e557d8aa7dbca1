//! Reading a request's body within bounds of size, time and memory. The content type is not looked at.

use std::time::Duration;

use askd_core::json::{self, Json};
use askd_core::model::fields::{Field, Invalid, Read};
use axum::body::{Body, HttpBody as _};
use futures_util::StreamExt as _;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::App;
use super::auth::key_has_ended;
use super::params::Params;
use super::problem::{Code, Problem};
use crate::auth::Session;

/// A body up to this size is parsed on the spot, and the cap on connections is bound enough.
const SMALL_BYTES: usize = 16 << 10;
/// How many bodies of the greatest size may be in memory at once.
const LARGE_BODIES: usize = 32;
/// A parsed body can take many times its size.
const LARGE_PARSES: usize = 2;

/// A body, and the room that it takes.
type Received<'a> = (Vec<u8>, Option<SemaphorePermit<'a>>);

/// The room that all bodies share.
pub(crate) struct Bodies {
    kibibytes: Semaphore,
    parses: Semaphore,
    patience: Duration,
}

impl Bodies {
    pub(crate) fn new(max_bytes: usize, patience: Duration) -> Self {
        let kibibytes = Semaphore::new(LARGE_BODIES * max_bytes.div_ceil(1024));
        Self { kibibytes, parses: Semaphore::new(LARGE_PARSES), patience }
    }

    /// Runs work on this many bytes of JSON. Large work takes turns, and keeps out of other requests' way.
    pub(crate) async fn parse<T>(&self, bytes: usize, work: impl FnOnce() -> T) -> T {
        if bytes <= SMALL_BYTES {
            return work();
        }
        self.work_aside(work).await
    }

    /// Runs work that may be large.
    pub(crate) async fn work_aside<T>(&self, work: impl FnOnce() -> T) -> T {
        let _turn = self.parses.acquire().await;
        tokio::task::block_in_place(work)
    }

    async fn receive_in_time(&self, body: Body, max_bytes: usize) -> Result<Received<'_>, Problem> {
        timeout(self.patience, self.receive(body, max_bytes)).await.map_err(|_| {
            let seconds = self.patience.as_secs();
            let detail = format!(
                "The body took over the limit of {seconds} s (ASKD_BODY_TIMEOUT_SECONDS). Send it again."
            );
            Problem::new(Code::Timeout, detail)
        })?
    }

    async fn receive(&self, body: Body, max_bytes: usize) -> Result<Received<'_>, Problem> {
        let too_large = || {
            let detail =
                format!("The body is over the limit of {max_bytes} bytes (ASKD_MAX_BODY_BYTES). Send less.");
            Problem::new(Code::TooLarge, detail)
        };
        if body.size_hint().lower() > max_bytes as u64 {
            return Err(too_large());
        }
        let (mut bytes, mut room) = (Vec::new(), None::<SemaphorePermit<'_>>);
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk
                .map_err(|_| Problem::new(Code::InvalidJson, "The body was cut short. Send it again."))?;
            let length = bytes.len() + chunk.len();
            if length > max_bytes {
                return Err(too_large());
            }
            if length > SMALL_BYTES {
                // Room is taken as bytes arrive, so announcing a large body reserves nothing.
                let lacking = length.div_ceil(1024) - room.as_ref().map_or(0, SemaphorePermit::num_permits);
                let mut more = self.kibibytes.try_acquire_many(lacking as u32).map_err(|_| {
                    Problem::new(
                        Code::TooMany,
                        "Too many large bodies are arriving at once. Try again shortly.",
                    )
                })?;
                room.take().into_iter().for_each(|held| more.merge(held));
                room = Some(more);
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, room))
    }
}

impl App {
    /// Receives a JSON body, and gives it to `read`. An empty one is `{}`.
    pub(crate) async fn read_body<T>(
        &self,
        session: &Session,
        body: Body,
        read: impl FnOnce(Field<'_>) -> Read<T>,
    ) -> Result<T, Problem> {
        self.read_nested_body(session, body, 0, read).await
    }

    /// For a body whose arguments lie `deeper` levels further in than a request's. Moving the nesting limit by as
    /// much means that whatever can be approved can be consumed.
    pub(crate) async fn read_nested_body<T>(
        &self,
        session: &Session,
        body: Body,
        deeper: isize,
        read: impl FnOnce(Field<'_>) -> Read<T>,
    ) -> Result<T, Problem> {
        let (bytes, _room) = self.bodies.receive_in_time(body, self.limits.body_bytes).await?;
        let parse = || -> Result<T, Problem> {
            let is_empty =
                bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii().is_empty();
            let nesting = self.limits.nesting.saturating_add_signed(deeper);
            let json = if is_empty { Json::object([]) } else { json::parse_bytes(&bytes, nesting)? };
            Ok(read(Field::new(json, ""))?)
        };
        let parsed = self.bodies.parse(bytes.len(), parse).await;
        // The caller chooses how long its body takes, and must not outlast its key that way.
        if session.ended.is_cancelled() { Err(key_has_ended()) } else { parsed }
    }

    /// Receives a browser's form. Anyone can send one, so it gets none of the room for large bodies.
    pub(crate) async fn read_form(&self, body: Body) -> Result<Params, Problem> {
        let received = self.bodies.receive_in_time(body, SMALL_BYTES).await;
        let (bytes, _) = received.map_err(|problem| match problem.code() {
            Code::TooLarge => {
                Problem::new(Code::TooLarge, format!("A form holds at most {SMALL_BYTES} bytes."))
            }
            _ => problem,
        })?;
        let text = str::from_utf8(&bytes).map_err(|_| Invalid::at("", "must be a form, in UTF-8"))?;
        Ok(Params::parse(text)?)
    }

    /// For a route that takes nothing, and refuses a field that it would otherwise ignore.
    pub(super) async fn read_no_body(&self, session: &Session, body: Body) -> Result<(), Problem> {
        self.read_body(session, body, |body| body.object(&[]).map(drop)).await
    }
}
