//! Errors, as RFC 9457 problem details.

use http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ask::Ask;
use crate::json::SyntaxError;
use crate::model::fields::Invalid;
use crate::model::string_enum::string_enum;

string_enum! {
    /// What went wrong. Programs should go by this, not by `detail`.
    Code {
        InvalidJson = "invalid_json",
        UnknownField = "unknown_field",
        InvalidField = "invalid_field",
        Unauthenticated = "unauthenticated",
        Forbidden = "forbidden",
        Suspended = "suspended",
        NotFound = "not_found",
        MethodNotAllowed = "method_not_allowed",
        Timeout = "timeout",
        IdConflict = "id_conflict",
        AlreadyDecided = "already_decided",
        StillPending = "still_pending",
        Denied = "denied",
        Expired = "expired",
        AlreadyConsumed = "already_consumed",
        DigestMismatch = "digest_mismatch",
        ActionEdited = "action_edited",
        DeniedByPolicy = "denied_by_policy",
        Conflict = "conflict",
        TooLarge = "too_large",
        TooMany = "too_many",
        Internal = "internal",
        Unavailable = "unavailable",
    }
}

impl Code {
    pub fn status(self) -> StatusCode {
        match self {
            Self::InvalidJson | Self::UnknownField | Self::InvalidField => StatusCode::BAD_REQUEST,
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::Forbidden | Self::Suspended => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::IdConflict
            | Self::AlreadyDecided
            | Self::StillPending
            | Self::Denied
            | Self::Expired
            | Self::AlreadyConsumed
            | Self::DigestMismatch
            | Self::ActionEdited
            | Self::DeniedByPolicy
            | Self::Conflict => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooMany => StatusCode::TOO_MANY_REQUESTS,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

/// An error, as RFC 9457 problem details.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub r#type: String,
    pub title: String,
    pub status: u16,
    pub code: Code,
    /// What happened and what to do, for a person.
    pub detail: String,
    /// The field at fault (RFC 6901). A query or path parameter is named as if it were a field.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub pointer: Option<String>,
    /// On a 409 about an ask: that ask, as it is now.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub ask: Option<Box<Ask>>,
}

impl Problem {
    pub const CONTENT_TYPE: &str = "application/problem+json";

    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self {
            r#type: "about:blank".to_owned(),
            title: code.status().canonical_reason().unwrap_or_default().to_owned(),
            status: code.status().as_u16(),
            code,
            detail: detail.into(),
            pointer: None,
            ask: None,
        }
    }

    /// Names the field at fault.
    pub fn at(self, pointer: impl Into<String>) -> Self {
        Self { pointer: Some(pointer.into()), ..self }
    }

    pub fn database_unavailable() -> Self {
        let detail =
            "The database is unavailable, and the outcome is unknown. Retry with the same `id` or `attempt`.";
        Self::new(Code::Unavailable, detail)
    }
}

impl From<Invalid> for Problem {
    fn from(Invalid { pointer, detail, unknown }: Invalid) -> Self {
        Self::new(if unknown { Code::UnknownField } else { Code::InvalidField }, detail).at(pointer)
    }
}

impl From<SyntaxError> for Problem {
    fn from(error: SyntaxError) -> Self {
        let detail = format!("The body is not JSON that askd accepts: {error}.");
        Self {
            pointer: Some(error.pointer).filter(|pointer| !pointer.is_empty()),
            ..Self::new(Code::InvalidJson, detail)
        }
    }
}
