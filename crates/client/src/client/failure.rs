//! Why a request gave no 2xx body.

use std::time::Duration;

use askd_core::json::{Json, JsonText};
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};

use super::{MAX_BODY_BYTES, parse};

const MAX_SHOWN_CHARS: usize = 500;
const MAX_BACKOFF: Duration = Duration::from_secs(4);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60 * 60);

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("the server answered {status}{}", explain(*.status, .problem.as_ref()))]
    Refused { status: StatusCode, problem: Option<Problem>, retry_after: Option<Duration> },
    #[error("the response is over the limit of {MAX_BODY_BYTES} bytes")]
    TooLarge,
    #[error("no answer; check that askd is running, and that --url or ASKD_URL is its address")]
    Unreachable(#[source] reqwest::Error),
    #[error("the connection failed")]
    Interrupted(#[source] reqwest::Error),
    #[error("the server has gone silent")]
    Silent,
}

/// A refusal in askd's own words. Its text is as it was sent, and not safe to print.
#[derive(Debug)]
pub struct Problem {
    pub code: String,
    pub detail: String,
    pub pointer: Option<String>,
    /// On a 409 about an ask.
    pub ask: Option<JsonText>,
}

impl Problem {
    pub fn of(error: &anyhow::Error) -> Option<&Self> {
        match Failure::of(error)? {
            Failure::Refused { problem, .. } => problem.as_ref(),
            _ => None,
        }
    }

    fn read(body: &[u8]) -> Option<Self> {
        let problem = parse(body).ok()?;
        let text = |name| Some(problem.get(name)?.as_str()?.to_owned());
        let ask = problem.get("ask").map(Json::to_text);
        Some(Self { code: text("code")?, detail: text("detail")?, pointer: text("pointer"), ask })
    }
}

impl Failure {
    pub fn of(error: &anyhow::Error) -> Option<&Self> {
        error.downcast_ref()
    }

    pub(super) fn refused(response: &Response, body: &[u8]) -> Self {
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let retry_after = seconds.map(Duration::from_secs);
        Self::Refused { status: response.status(), problem: Problem::read(body), retry_after }
    }

    /// Whether another attempt could help.
    pub fn is_retryable(&self) -> bool {
        match self {
            Self::Refused { status, .. } => matches!(status.as_u16(), 408 | 429 | 500 | 502..=599),
            Self::TooLarge => false,
            Self::Unreachable(_) | Self::Interrupted(_) | Self::Silent => true,
        }
    }

    /// How long to wait before another attempt, after this many.
    pub fn pause(&self, retries: u32) -> Duration {
        match self {
            Self::Refused { retry_after: Some(asked), .. } => {
                (*asked).clamp(Duration::from_millis(50), MAX_RETRY_AFTER)
            }
            _ => Duration::from_millis(250 << retries.min(8)).min(MAX_BACKOFF),
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        if error.is_connect() { Self::Unreachable(error) } else { Self::Interrupted(error) }
    }
}

fn explain(status: StatusCode, problem: Option<&Problem>) -> String {
    match problem {
        Some(Problem { code, detail, .. }) => {
            format!(" ({code}): {detail}").chars().take(MAX_SHOWN_CHARS).collect()
        }
        None if status.is_redirection() => "; redirects are not followed, so give the final address".into(),
        None => ", and not in askd's words; check the address and any proxy".into(),
    }
}
