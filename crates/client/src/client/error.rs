//! The ways in which a call can fail.

use std::time::Duration;

use askd_core::api::Problem;
use askd_core::json;
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};
use serde::Deserialize;

use super::MAX_BODY_BYTES;

/// The most of a server's own text that a message quotes.
const MAX_QUOTED_CHARS: usize = 500;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A message can quote the server, so pass it through [`askd_core::present::visible`] before you
/// print it to a terminal.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server's address or the key is malformed or missing.
    #[error("{0}")]
    Config(&'static str),
    #[error("cannot set up TLS; install this system's CA certificates: {}", with_causes(.0))]
    Tls(reqwest::Error),
    /// askd, or a proxy in front of it, answered with a status other than 2xx.
    #[error("{message}")]
    Refused {
        status: StatusCode,
        /// This is `None` if the body is not a problem, or has a code that this client does not know.
        problem: Option<Box<Problem>>,
        retry_after: Option<Duration>,
        message: String,
    },
    /// No connection was made, so the request was not sent.
    #[error(
        "cannot connect; check that askd is running, and that --url or ASKD_URL is its address: {}",
        with_causes(.0)
    )]
    Unreachable(reqwest::Error),
    /// The request may or may not have reached the server.
    #[error("the connection failed: {}", with_causes(.0))]
    Interrupted(reqwest::Error),
    #[error("the server did not answer in time")]
    Timeout,
    #[error("the response is over the limit of {MAX_BODY_BYTES} bytes")]
    TooLarge,
    /// The status was 2xx, but the body is not what the route returns.
    #[error(
        "the reply is not askd's, or is too new for this client ({0}); check that --url or ASKD_URL is askd's address"
    )]
    UnexpectedReply(String),
}

/// The parts of a problem that can be shown whatever its code is.
#[derive(Deserialize)]
struct ProblemText {
    code: String,
    detail: String,
}

impl Error {
    /// askd's own account of why it refused the request.
    pub fn problem(&self) -> Option<&Problem> {
        if let Self::Refused { problem, .. } = self { problem.as_deref() } else { None }
    }

    pub fn status(&self) -> Option<StatusCode> {
        if let Self::Refused { status, .. } = self { Some(*status) } else { None }
    }

    /// Whether another attempt could succeed.
    pub fn is_retryable(&self) -> bool {
        match self {
            Self::Refused { status, .. } => matches!(status.as_u16(), 408 | 429 | 500 | 502..=599),
            Self::Unreachable(_) | Self::Interrupted(_) | Self::Timeout => true,
            Self::Config(_) | Self::Tls(_) | Self::TooLarge | Self::UnexpectedReply(_) => false,
        }
    }

    /// Whether the server may have carried out the request despite the error.
    pub fn is_outcome_unknown(&self) -> bool {
        match self {
            Self::Refused { status, .. } => status.is_server_error(),
            Self::Interrupted(_) | Self::Timeout | Self::TooLarge | Self::UnexpectedReply(_) => true,
            Self::Config(_) | Self::Tls(_) | Self::Unreachable(_) => false,
        }
    }

    pub(crate) fn unexpected(why: impl ToString) -> Self {
        Self::UnexpectedReply(why.to_string().chars().take(MAX_QUOTED_CHARS).collect())
    }

    pub(super) fn refused(response: &Response, body: &[u8]) -> Self {
        let status = response.status();
        let explanation = match json::from_bytes(body) {
            Ok(ProblemText { code, detail }) => {
                format!(" ({code}): {detail}").chars().take(MAX_QUOTED_CHARS).collect()
            }
            Err(_) if status.is_redirection() => {
                "; redirects are not followed, so give the final address".to_owned()
            }
            Err(_) => ", but the error is not askd's; check the address and any proxy".to_owned(),
        };
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Self::Refused {
            status,
            problem: json::from_bytes(body).ok(),
            retry_after: seconds.map(Duration::from_secs),
            message: format!("{} answered {status}{explanation}", response.url()),
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() { Self::Unreachable(error) } else { Self::Interrupted(error) }
    }
}

fn with_causes(error: &reqwest::Error) -> String {
    anyhow::Chain::new(error).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
