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
use tokio::time::timeout;

use super::auth::SignedIn;
use super::params::Params;
use super::{App, ErrorReply, Reply};
use crate::share::{self, SMALL_BODY_BYTES};

/// Reserves memory for the whole body before it reads any. A caller who is over their share is then held back by TCP,
/// and no two half-read bodies wait for each other.
async fn receive(body: Body, max_bytes: usize, time: Duration) -> Result<Vec<u8>, Problem> {
    let too_large = || {
        let detail =
            format!("The body is over the limit of {max_bytes} bytes (ASKD_MAX_BODY_BYTES). Send less.");
        Problem::new(Code::TooLarge, detail)
    };
    let announced = body.size_hint().exact().map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
    if announced > Some(max_bytes) {
        return Err(too_large());
    }
    share::reserve_request(announced.unwrap_or(0)).await?;
    let read = async {
        let (mut bytes, mut chunks) = (Vec::with_capacity(announced.unwrap_or(0)), body.into_data_stream());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk
                .map_err(|_| Problem::new(Code::InvalidJson, "The body was cut short. Send it again."))?;
            let length = bytes.len() + chunk.len();
            if length > max_bytes {
                return Err(too_large());
            }
            // A body of unknown length counts as the largest, once it is no longer small.
            if announced.is_none() && (bytes.len()..length).contains(&SMALL_BODY_BYTES) {
                share::reserve_request(max_bytes).await?;
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    };
    timeout(time, read).await.map_err(|_| {
        let seconds = time.as_secs();
        let detail = format!(
            "The body took longer than the limit of {seconds} s (ASKD_BODY_TIMEOUT_SECONDS). Send it again."
        );
        Problem::new(Code::Timeout, detail)
    })?
}

/// A JSON body. An empty body counts as `{}`.
///
/// `DEEPER` is how many levels deeper this body nests an action's arguments than a request for an ask does. The limit
/// on nesting moves by as much, so that whatever can be approved can also be consumed.
pub(crate) struct JsonBody<T, const DEEPER: isize = 0>(pub(crate) T);

impl<T: RequestBody, const DEEPER: isize> FromRequest<App> for JsonBody<T, DEEPER> {
    type Rejection = ErrorReply;

    async fn from_request(request: Request, App { service, body_timeout }: &App) -> Reply<Self> {
        let (parts, body) = request.into_parts();
        let bytes = receive(body, service.limits.body_bytes, *body_timeout).await?;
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
pub(crate) struct Form<const MAX_BYTES: usize = SMALL_BODY_BYTES>(pub(crate) Params);

impl<const MAX_BYTES: usize> FromRequest<App> for Form<MAX_BYTES> {
    type Rejection = ErrorReply;

    async fn from_request(request: Request, app: &App) -> Reply<Self> {
        let (parts, body) = request.into_parts();
        let bytes =
            receive(body, MAX_BYTES, app.body_timeout).await.map_err(|problem| match problem.code {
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
