//! Gives each request an [`Account`], and charges its response to that.

use askd_core::api::Problem;
use axum::body::{Body, HttpBody as _, to_bytes};
use axum::http::header;
use axum::response::{IntoResponse as _, Response};
use bytes::Bytes;

use super::ErrorReply;
use crate::share::{self, Account, Memory, OverShare, SMALL_REPLY_BYTES};

/// Takes out a response's body if it is large and whole. A stream charges for its own chunks, and an asset takes no
/// memory.
async fn take_large_body(response: &mut Response) -> Option<Bytes> {
    response.body().size_hint().exact().filter(|bytes| *bytes > SMALL_REPLY_BYTES as u64)?;
    let bytes = to_bytes(std::mem::take(response.body_mut()), usize::MAX).await.ok()?;
    if bytes.is_unique() {
        return Some(bytes);
    }
    *response.body_mut() = Body::from(bytes);
    None
}

/// This must be outside every layer, because a layer could copy the body and drop the charged one.
pub(super) fn with_account<E>(
    memory: Memory,
    responding: impl Future<Output = Result<Response, E>>,
) -> impl Future<Output = Result<Response, E>> {
    Account::new(memory).scope(async {
        let mut response = responding.await?;
        if let Some(bytes) = take_large_body(&mut response).await {
            *response.body_mut() = Body::from(share::charge(bytes));
        }
        Ok(response)
    })
}

/// Replaces the response to a read with a 429 if its caller has no room for it. This bounds the responses whose size
/// is not known until they are made.
pub(super) async fn refuse_beyond_share(is_read: bool, mut response: Response) -> Response {
    let Some(bytes) = (if is_read { take_large_body(&mut response).await } else { None }) else {
        return response;
    };
    if bytes.len() <= share::reply_room() {
        return response.map(|_| Body::from(bytes));
    }
    let mut refusal = ErrorReply(Problem::from(OverShare)).into_response();
    let for_browsers = response
        .headers()
        .iter()
        .filter(|(name, _)| name.as_str().starts_with("access-control-") || *name == header::VARY);
    refusal.headers_mut().extend(for_browsers.map(|(name, value)| (name.clone(), value.clone())));
    refusal
}
