//! The replies that the gateway makes itself.

use std::fmt::Display;

use axum::body::Body;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, Response, StatusCode};

use crate::agent::Refusal;
use crate::client;
use crate::gate::refusal_for_model;

pub(super) struct Failure {
    pub(super) status: StatusCode,
    pub(super) message: String,
}

impl Failure {
    /// A request that was not sent upstream.
    pub(super) fn new(status: StatusCode, why: impl Display) -> Self {
        Self { status, message: refusal_for_model(why) }
    }

    pub(super) fn busy() -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "too many requests are waiting")
    }

    pub(super) fn is_retryable(&self) -> bool {
        matches!(self.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
    }

    /// The body has the shape in which the usual SDKs look for a message, and the headers are those that they obey.
    pub(super) fn into_response(self) -> Response<Body> {
        let body = serde_json::json!({"error": {"type": "askd_error", "message": self.message}});
        let mut response = Response::new(Body::from(body.to_string()));
        *response.status_mut() = self.status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if self.is_retryable() {
            headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
        } else {
            headers.insert("stripe-should-retry", HeaderValue::from_static("false"));
            headers.insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response
    }
}

impl From<client::Error> for Failure {
    fn from(error: client::Error) -> Self {
        let status = error.problem().and(error.status()).filter(StatusCode::is_client_error);
        Self::new(status.unwrap_or(StatusCode::SERVICE_UNAVAILABLE), error)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Denied { .. } | Refusal::Expired(_) => Self::new(StatusCode::FORBIDDEN, refusal),
            Refusal::Failed(error) => error.into(),
            Refusal::GaveUp | Refusal::Unreachable(_) => Self::new(StatusCode::SERVICE_UNAVAILABLE, refusal),
        }
    }
}
