//! A problem as an HTTP response.

use askd_core::api::{Code, Problem};
use askd_core::json;
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};

use super::respond;

pub(crate) struct ErrorReply(pub(crate) Problem);

impl<E: Into<Problem>> From<E> for ErrorReply {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ErrorReply {
    fn into_response(self) -> Response {
        let Self(problem) = self;
        let mut response = respond(problem.code.status(), Problem::CONTENT_TYPE, json::to_bytes(&problem));
        let extra = match problem.code {
            Code::TooMany | Code::Unavailable => Some((header::RETRY_AFTER, "1")),
            Code::Unauthenticated => Some((header::WWW_AUTHENTICATE, "Bearer")),
            // Close the connection, because the rest of the body is still arriving or will never arrive.
            Code::Timeout | Code::TooLarge => Some((header::CONNECTION, "close")),
            _ => None,
        };
        response.headers_mut().extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        // The inbox finds the problem in the extensions, and shows it as a page.
        response.extensions_mut().insert(problem);
        response
    }
}
