//! Reading a request's body within bounds of size, time and memory. The content type is not looked at.

use std::time::Duration;

use askd_core::api::{Code, Problem, RequestBody};
use askd_core::json::{self, Json};
use askd_core::model::Refusal;
use askd_core::model::fields::{Field, Invalid};
use axum::body::{Body, HttpBody as _};
use axum::extract::{FromRequest, Request};
use axum::http::Extensions;
use futures_util::StreamExt as _;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::auth::SignedIn;
use super::params::Params;
use super::{App, ErrorReply, Reply};

/// A body up to this size takes no permit. The limit on connections bounds such bodies well enough.
const SMALL_BYTES: usize = 16 << 10;
/// How many bodies of the maximum size may be in memory at once.
const LARGE_BODIES: usize = 32;

/// A body, and the permit for its memory.
type Received<'a> = (Vec<u8>, Option<SemaphorePermit<'a>>);

/// The memory that all bodies share, and the time that each may take.
pub(super) struct BodyLimits {
    kibibytes: Semaphore,
    timeout: Duration,
}

impl BodyLimits {
    pub(super) fn new(max_bytes: usize, timeout: Duration) -> Self {
        Self { kibibytes: Semaphore::new(LARGE_BODIES * max_bytes.div_ceil(1024)), timeout }
    }

    async fn receive_in_time(&self, body: Body, max_bytes: usize) -> Result<Received<'_>, Problem> {
        timeout(self.timeout, self.receive(body, max_bytes)).await.map_err(|_| {
            let seconds = self.timeout.as_secs();
            let detail = format!(
                "The body took longer than the limit of {seconds} s (ASKD_BODY_TIMEOUT_SECONDS). Send it again."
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
        let (mut bytes, mut permit) = (Vec::new(), None::<SemaphorePermit<'_>>);
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk
                .map_err(|_| Problem::new(Code::InvalidJson, "The body was cut short. Send it again."))?;
            let length = bytes.len() + chunk.len();
            if length > max_bytes {
                return Err(too_large());
            }
            if length > SMALL_BYTES {
                // Permits are taken as bytes arrive, so announcing a large body reserves nothing.
                let lacking = length.div_ceil(1024) - permit.as_ref().map_or(0, SemaphorePermit::num_permits);
                let mut more = self.kibibytes.try_acquire_many(lacking as u32).map_err(|_| {
                    Problem::new(
                        Code::TooMany,
                        "Too many large bodies are arriving at once. Try again shortly.",
                    )
                })?;
                permit.take().into_iter().for_each(|held| more.merge(held));
                permit = Some(more);
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, permit))
    }
}

/// A JSON body. An empty body counts as `{}`.
///
/// `DEEPER` is how many levels deeper this body nests an action's arguments than a request for an ask does. The limit
/// on nesting moves by as much, so that whatever can be approved can also be consumed.
pub(crate) struct JsonBody<T, const DEEPER: isize = 0>(pub(crate) T);

impl<T: RequestBody, const DEEPER: isize> FromRequest<App> for JsonBody<T, DEEPER> {
    type Rejection = ErrorReply;

    async fn from_request(request: Request, App { service, bodies }: &App) -> Reply<Self> {
        let (parts, body) = request.into_parts();
        let (bytes, _permit) = bodies.receive_in_time(body, service.limits.body_bytes).await?;
        let parse = || -> Reply<T> {
            let is_empty =
                bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii().is_empty();
            let nesting = service.limits.nesting.saturating_add_signed(DEEPER);
            let json = if is_empty { Json::object([]) } else { json::parse_bytes(&bytes, nesting)? };
            Ok(T::read(Field::new(json, ""), &service.limits)?)
        };
        let parsed = service.cpu.run(bytes.len(), parse).await;
        check_session(&parts.extensions)?;
        parsed.map(Self)
    }
}

/// A browser's form. Anyone can send one, so by default it must be small.
pub(crate) struct Form<const MAX_BYTES: usize = SMALL_BYTES>(pub(crate) Params);

impl<const MAX_BYTES: usize> FromRequest<App> for Form<MAX_BYTES> {
    type Rejection = ErrorReply;

    async fn from_request(request: Request, app: &App) -> Reply<Self> {
        let (parts, body) = request.into_parts();
        let received = app.bodies.receive_in_time(body, MAX_BYTES).await;
        let (bytes, _) = received.map_err(|problem| match problem.code {
            Code::TooLarge => {
                Problem::new(Code::TooLarge, format!("A form holds at most {MAX_BYTES} bytes."))
            }
            _ => problem,
        })?;
        check_session(&parts.extensions)?;
        let text = str::from_utf8(&bytes).map_err(|_| Invalid::at("", "must be a form, in UTF-8"))?;
        Ok(Self(Params::parse(text)?))
    }
}

/// Refuses the request if its session has ended meanwhile. Otherwise a caller could keep using a revoked key by sending
/// the body slowly.
fn check_session(extensions: &Extensions) -> Result<(), Refusal> {
    match extensions.get::<SignedIn>() {
        Some(SignedIn(session)) if session.has_ended() => Err(Refusal::NoAccess),
        _ => Ok(()),
    }
}
