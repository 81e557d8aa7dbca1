//! The agent's side of an ask: request, wait, consume, report. Whatever goes wrong, the result is a refusal.

mod request;
mod retrying_call;

use std::fmt;
use std::time::Duration;

use anyhow::{Context as _, Result};
use askd_core::json::Json;
use askd_core::model::ask::OutcomeStatus;
use askd_core::model::string_enum::StringEnum as _;
pub use request::Request;
use retrying_call::RetryingCall;
use tokio::time::timeout;
use uuid::Uuid;

use crate::client::{Client, Failure, Problem};

/// How long a cancel or a report is tried for. Someone is waiting for the command to end.
pub const PARTING: Duration = Duration::from_secs(5);
pub const NOT_RUN: &str = "Not run: the agent had stopped waiting.";

#[derive(Clone)]
pub struct Agent {
    client: Client,
}

/// A consumed approval: leave to run the action once, with these arguments.
pub struct Approval {
    pub id: Uuid,
    pub arguments: Json<'static>,
    pub edited: bool,
    /// All who approved, or `policy:RULE`.
    pub by: String,
    /// The ask's `answer`, as the API gives it.
    pub answer: Json<'static>,
}

/// Why the action must not run. It displays other people's text as it is, which is not safe for a terminal.
pub enum Refusal {
    Denied {
        by: String,
        reason: Option<String>,
    },
    Expired {
        cause: String,
    },
    GaveUp,
    /// askd stayed away, or busy, for too long.
    Unreachable(anyhow::Error),
    /// askd refused the request, or something else answered.
    Failed(anyhow::Error),
}

/// What happens while the caller waits.
pub enum Notice<'a> {
    /// It is waiting for a person.
    Pending { id: Uuid, url: Option<&'a str> },
    /// Given once at the start of each outage.
    Retrying(&'a anyhow::Error),
}

impl Agent {
    pub fn new(client: Client) -> Self {
        Self { client }
    }

    /// Requests, waits and consumes. When `give_up` completes it cancels the ask, which dropping it does not.
    pub async fn ask(
        &self,
        request: &Request,
        give_up: impl Future<Output = ()>,
        notify: impl FnMut(Notice<'_>),
    ) -> Result<Approval, Refusal> {
        let mut errand = RetryingCall::new(&self.client, request, notify);
        let result = tokio::select! {
            biased;
            () = give_up => Err(Refusal::GaveUp),
            result = errand.run() => result,
        };
        if let Err(refusal @ (Refusal::GaveUp | Refusal::Unreachable(_) | Refusal::Failed(_))) = &result {
            // If this fails, the ask waits out its deadline, and nobody consumes it.
            let _ = timeout(PARTING, self.withdraw(&errand, refusal)).await;
        }
        result
    }

    async fn withdraw(
        &self,
        errand: &RetryingCall<'_, impl FnMut(Notice<'_>)>,
        refusal: &Refusal,
    ) -> Result<()> {
        let Err(error) = errand.cancel().await else { return Ok(()) };
        // The consume whose reply was still awaited won, and the log should not suggest that the action ran.
        let consumed = Problem::of(&error).is_some_and(|problem| problem.code == "already_consumed");
        if consumed && !matches!(refusal, Refusal::Failed(_)) {
            return self.report(errand.id(), OutcomeStatus::Failed, Some(NOT_RUN)).await;
        }
        Err(error)
    }

    /// Records how a consumed action went.
    pub async fn report(&self, id: Uuid, status: OutcomeStatus, note: Option<&str>) -> Result<()> {
        let body =
            Json::object([("status", Json::string(status.as_str())), ("note", Json::string_or_null(note))]);
        let path = format!("/v1/asks/{id}/outcome");
        timeout(PARTING, insist(&self.client, &path, &body)).await.context("askd did not answer")?
    }
}

/// Posts until askd itself has accepted or refused.
async fn insist(client: &Client, path: &str, body: &Json<'_>) -> Result<()> {
    let mut retries = 0;
    loop {
        let Err(error) = client.post(path, body).await else { return Ok(()) };
        let Some(failure) = Failure::of(&error).filter(|it| it.is_retryable()) else { return Err(error) };
        tokio::time::sleep(failure.pause(retries)).await;
        retries += 1;
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Denied { by, reason: Some(reason) } => write!(f, "denied by {by}: {reason}"),
            Self::Denied { by, reason: None } => write!(f, "denied by {by}"),
            Self::Expired { cause } => match cause.as_str() {
                "deadline" => f.write_str("the ask expired at its deadline"),
                "cancelled" | "revoked" => write!(f, "the ask was {cause}"),
                "restored" => f.write_str("the ask expired when askd's database was restored"),
                "suspended" => f.write_str("the ask was ended by a suspension"),
                _ => write!(f, "the ask expired ({cause})"),
            },
            Self::GaveUp => f.write_str("stopped waiting for an answer"),
            Self::Unreachable(error) => write!(f, "askd is unreachable: {error:#}"),
            Self::Failed(error) => write!(f, "could not ask: {error:#}"),
        }
    }
}
