//! Errors, as RFC 9457 problem details.

use askd_core::api::AskView;
use askd_core::json::{self, SyntaxError};
use askd_core::model::ask::FullAsk;
use askd_core::model::fields::Invalid;
use askd_core::model::limits::MAX_GRANTED;
use askd_core::model::principal::Right;
use askd_core::model::word::{Word, words};
use askd_core::rules::{Done, Refusal, Verdict};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::store::StoreError;

pub(super) const CONTENT_TYPE: &str = "application/problem+json";

words! {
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
    pub(crate) fn status(self) -> StatusCode {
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

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    code: Code,
    detail: String,
    pointer: Option<String>,
    ask: Option<Box<FullAsk>>,
}

/// An error, as RFC 9457 problem details.
#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub(super) struct ProblemView<'a> {
    r#type: &'a str,
    title: &'a str,
    status: u16,
    code: Code,
    /// What happened and what to do, for a person.
    detail: &'a str,
    /// The field at fault (RFC 6901). A query or path parameter is named as if it were a field.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pointer: Option<&'a str>,
    /// On a 409 about an ask: that ask, as it is now.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    ask: Option<AskView<'a>>,
}

impl Problem {
    pub(crate) fn new(code: Code, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), pointer: None, ask: None }
    }

    pub(crate) fn code(&self) -> Code {
        self.code
    }

    pub(crate) fn detail(&self) -> &str {
        &self.detail
    }

    pub(super) fn at(self, pointer: impl Into<String>) -> Self {
        Self { pointer: Some(pointer.into()), ..self }
    }

    /// The cause goes to the log, not to the caller.
    pub(super) fn internal(cause: &str) -> Self {
        tracing::error!(cause, "a request failed");
        Self::new(Code::Internal, "askd failed. Its log has the cause, under this response's x-request-id.")
    }

    pub(super) fn forbidden(right: Right) -> Self {
        let roles: Vec<_> = right.roles().iter().map(|role| role.as_str()).collect();
        Self::new(
            Code::Forbidden,
            format!("This key's role may not do that. Use a key of: {}.", roles.join(", ")),
        )
    }

    /// What the command did and the asks that it names, or its refusal.
    pub(super) fn check(mut verdict: Verdict<FullAsk>) -> Result<(Done, Vec<FullAsk>), Self> {
        match verdict.result {
            Ok(done) => Ok((done, verdict.asks)),
            Err(refusal) => {
                let problem = Self::from(refusal);
                let is_about_ask = problem.code.status() == StatusCode::CONFLICT;
                Err(Self { ask: verdict.asks.pop().filter(|_| is_about_ask).map(Box::new), ..problem })
            }
        }
    }

    /// [`Problem::check`], for a command about one ask.
    pub(super) fn check_one(verdict: Verdict<FullAsk>) -> Result<(Done, FullAsk), Self> {
        let (done, mut asks) = Self::check(verdict)?;
        Ok((done, asks.pop().ok_or_else(|| Self::internal("a command gave no ask"))?))
    }

    pub(super) fn view(&self) -> ProblemView<'_> {
        let status = self.code.status();
        ProblemView {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code: self.code,
            detail: &self.detail,
            pointer: self.pointer.as_deref(),
            ask: self.ask.as_deref().map(AskView::from),
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let (code, detail) = match refusal {
            Refusal::Forbidden(right) => return Self::forbidden(right),
            Refusal::Invalid(invalid) => return invalid.into(),
            Refusal::TooManyPending(limit) => {
                let detail = format!(
                    "This agent has reached the limit of {limit} pending asks (ASKD_MAX_PENDING). Cancel some, or wait \
                     for answers."
                );
                return Self::new(Code::TooMany, detail);
            }
            Refusal::TooManyGranted => {
                let detail = format!(
                    "This agent has reached the limit of {MAX_GRANTED} unconsumed approvals from grants. Consume or \
                     cancel some."
                );
                return Self::new(Code::TooMany, detail);
            }
            Refusal::NotInGroup(groups) => {
                let detail = format!("This ask is for members of these groups: {}.", groups.join(", "));
                return Self::new(Code::Forbidden, detail);
            }
            Refusal::DeniedByPolicy(reason) => {
                let detail = format!("The edit was not accepted, and the ask is as it was. {reason}");
                return Self::new(Code::DeniedByPolicy, detail);
            }
            Refusal::Suspended => {
                (Code::Suspended, "This principal has been suspended. Do not try again until it is resumed.")
            }
            Refusal::NoAccess => (
                Code::Unauthenticated,
                "This key is unknown, expired or revoked. Ask an admin for a new one.",
            ),
            Refusal::IsRoot => {
                (Code::Conflict, "The root key cannot be suspended. Use `askd root-key reset`.")
            }
            Refusal::TooManyBulk => (
                Code::TooMany,
                "Too many revokes by filter are under way. Nothing was done; try again shortly.",
            ),
            Refusal::IsRequester => (
                Code::Forbidden,
                "This ask was made for you (`binding.user`), so someone else must answer it.",
            ),
            Refusal::StalePolicy => {
                (Code::Unavailable, "The policy changed meanwhile. Nothing was done; try again.")
            }
            Refusal::NotFound => {
                (Code::NotFound, "Nothing with this id is visible to this key. Check the id and the key.")
            }
            Refusal::OutsideFilter => (
                Code::Forbidden,
                "That reaches beyond this key's `only` filter. Keep each of its entries in the binding.",
            ),
            Refusal::IdConflict => {
                (Code::IdConflict, "This id belongs to a different request. Use a new id.")
            }
            Refusal::AlreadyDecided => {
                (Code::AlreadyDecided, "This ask already has another answer. See `ask.answer`.")
            }
            Refusal::StillPending => {
                (Code::StillPending, "Nobody has answered yet. Do not run the action; wait for an answer.")
            }
            Refusal::Denied => {
                (Code::Denied, "This ask was denied. Do not run the action; `ask.answer` says why.")
            }
            Refusal::Expired => {
                (Code::Expired, "This ask has expired, for the reason in `ask.cause`. Ask again if need be.")
            }
            Refusal::AlreadyConsumed => (
                Code::AlreadyConsumed,
                "This approval has been used. Do not run the action again; make a new ask.",
            ),
            Refusal::DigestMismatch => (
                Code::DigestMismatch,
                "That is not the action and binding of this ask. Compare it with `ask`. After an edit, an approval \
                 must carry the digest in `ask.proposed`.",
            ),
            Refusal::ActionEdited => (
                Code::ActionEdited,
                "The approval is for edited arguments. Consume and run `ask.answer.arguments`.",
            ),
            Refusal::NotConsumed => {
                (Code::Conflict, "This ask has not been consumed. Consume it before running it.")
            }
            Refusal::AlreadyReported => {
                (Code::Conflict, "This ask already has another outcome. See `ask.outcome`.")
            }
            Refusal::Erased => (Code::Conflict, "This ask's text has been erased, so it takes no outcome."),
        };
        Self::new(code, detail)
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

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Unavailable(cause) => {
                tracing::warn!(cause, "the database is unavailable");
                Self::unavailable()
            }
            StoreError::NotReady(cause) => {
                tracing::warn!(cause, "this replica is not ready");
                Self::new(Code::Unavailable, cause)
            }
            StoreError::Refused(refusal) => refusal.into(),
            StoreError::Busy => Self::new(
                Code::TooMany,
                "Too many changes are waiting to be written (ASKD_MAX_QUEUE). Nothing was done; try again shortly.",
            ),
            StoreError::Failed(cause) => Self::internal(&cause),
        }
    }
}

impl Problem {
    pub(super) fn unavailable() -> Self {
        let detail =
            "The database is unavailable, and the outcome is unknown. Retry with the same `id` or `attempt`.";
        Self::new(Code::Unavailable, detail)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = super::respond(self.code.status(), CONTENT_TYPE, json::to_bytes(&self.view()));
        let extra = match self.code {
            Code::TooMany | Code::Unavailable => Some((header::RETRY_AFTER, "1")),
            Code::Unauthenticated => Some((header::WWW_AUTHENTICATE, "Bearer")),
            // The rest of the body is still on its way, or never will be.
            Code::Timeout | Code::TooLarge => Some((header::CONNECTION, "close")),
            _ => None,
        };
        response.headers_mut().extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        // For the inbox, which shows it as a page.
        response.extensions_mut().insert(self);
        response
    }
}
