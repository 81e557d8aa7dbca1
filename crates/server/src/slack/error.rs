//! Why a call to Slack failed, and whether to send it again. No error holds a URL or a body: the socket's URL has a
//! ticket in it.

use std::time::Duration;

/// The error codes that are about the token, the workspace or the load. Any other message would get them too.
const APP_ERRORS: &[&str] = &[
    "accesslimited",
    "account_inactive",
    "deprecated_endpoint",
    "enterprise_is_restricted",
    "invalid_auth",
    "message_limit_exceeded",
    "method_deprecated",
    "missing_scope",
    "not_allowed_token_type",
    "not_authed",
    "org_login_required",
    "rate_limited",
    "ratelimited",
    "request_timeout",
    "service_unavailable",
    "team_access_not_granted",
    "team_added_to_org",
    "token_expired",
    "token_revoked",
    "two_factor_setup_required",
];
/// The error codes that any other message in the same channel would get too.
const CHANNEL_ERRORS: &[&str] = &[
    "access_denied",
    "app_access_restricted",
    "channel_not_found",
    "ekm_access_denied",
    "external_channel_migrating",
    "is_archived",
    "no_permission",
    "not_in_channel",
    "restricted_action",
    "restricted_action_read_only_channel",
    "restricted_action_thread_only_channel",
    "team_not_found",
];
/// The error codes for a failure in Slack itself. They are mostly temporary, but a particular message can cause one
/// every time.
const SERVER_ERRORS: &[&str] =
    &["500 Internal Server Error", "fatal_error", "internal_error", "unknown_error", "update_failed"];

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("Slack's rate limit asks for a wait of {} s", .0.as_secs())]
    RateLimited(Duration),
    /// Slack refused the call, with this error code.
    #[error("Slack answered {code} to {method}")]
    Refused { method: &'static str, code: String },
    #[error("{0}")]
    Transport(String),
}

impl Error {
    pub(super) fn retry_after(&self) -> Option<Duration> {
        if let Self::RateLimited(wait) = self { Some(*wait) } else { None }
    }

    /// Whether sending the same again cannot help.
    pub(super) fn is_permanent(&self) -> bool {
        matches!(self, Self::Refused { .. })
            && ![APP_ERRORS, CHANNEL_ERRORS, SERVER_ERRORS].iter().any(|codes| self.is_among(codes))
    }

    pub(super) fn is_about_channel(&self) -> bool {
        self.is_among(CHANNEL_ERRORS)
    }

    pub(super) fn is_server_error(&self) -> bool {
        self.is_among(SERVER_ERRORS)
    }

    fn is_among(&self, codes: &[&str]) -> bool {
        matches!(self, Self::Refused { code, .. } if codes.contains(&code.as_str()))
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        Self::Transport(format!("cannot reach Slack: {}", crate::outbound::root_cause(error)))
    }
}
