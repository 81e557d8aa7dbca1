//! Logs the sign-ins that fail, and limits their rate.
//!
//! The limit is applied only after a sign-in has failed, so nobody can use it to lock out a person with a good key. All
//! callers share it: behind a proxy they have one address, and one counter takes no more memory under a flood.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use askd_core::present;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use governor::clock::Clock as _;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

const FAILURES_PER_MINUTE: NonZeroU32 = NonZeroU32::new(30).unwrap();

/// A handler puts this on the response to a sign-in that failed. It holds no secret.
#[derive(Clone)]
pub(super) struct FailedSignIn {
    pub(super) via: &'static str,
    pub(super) why: String,
    /// The person's subject at the single sign-on provider, if it is known.
    pub(super) subject: Option<String>,
}

pub(super) struct Limit {
    limiter: DefaultDirectRateLimiter,
    /// The number of failures over the limit since the last line in the log.
    unlogged: AtomicU64,
}

impl Limit {
    pub(super) fn new() -> Arc<Self> {
        let limiter = RateLimiter::direct(Quota::per_minute(FAILURES_PER_MINUTE));
        Arc::new(Self { limiter, unlogged: AtomicU64::new(0) })
    }
}

pub(super) async fn limit(State(limit): State<Arc<Limit>>, request: Request, next: Next) -> Response {
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip().to_string());
    let mut response = next.run(request).await;
    let Some(FailedSignIn { via, why, subject }) = response.extensions_mut().remove() else {
        return response;
    };
    match limit.limiter.check() {
        Ok(()) => {
            let subject = subject.map(|subject| present::visible(&subject).to_string());
            let unlogged = limit.unlogged.swap(0, Ordering::Relaxed);
            tracing::warn!(via, peer, subject, why = %present::visible(&why), unlogged, "a sign-in failed");
        }
        Err(over) => {
            if limit.unlogged.fetch_add(1, Ordering::Relaxed) == 0 {
                tracing::warn!(peer, "too many sign-ins are failing; those over the limit get 429");
            }
            let seconds = over.wait_time_from(limit.limiter.clock().now()).as_secs() + 1;
            *response.status_mut() = StatusCode::TOO_MANY_REQUESTS;
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
    }
    response
}
