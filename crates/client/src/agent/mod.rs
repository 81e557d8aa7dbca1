//! The agent's side of an ask: request, wait, consume and report. Every failure ends in a refusal.

mod flow;

use std::time::Duration;

use askd_core::api::{Answer, NewAsk, NewOutcome};
use askd_core::json::{self, JsonText};
use askd_core::model::{Cause, OutcomeStatus};
use askd_core::present;
pub(crate) use flow::AskFlow;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use uuid::Uuid;

use crate::client::{Client, Error, Retry};

/// How long a cancel or a report is retried. It is short because someone is waiting for the command to end.
pub(crate) const CLEANUP_TIMEOUT: Duration = Duration::from_secs(5);
/// The outcome's note for an approval that was consumed too late to be used.
pub(crate) const NOT_RUN: &str = "Not run: the agent had stopped waiting.";

/// Asks for approvals with an agent's key. It is cheap to clone.
#[derive(Clone)]
pub struct Agent {
    pub(crate) client: Client,
}

/// A consumed approval, which permits running the action once with these arguments.
#[derive(Debug)]
pub struct Approval {
    /// The ask's id.
    pub id: Uuid,
    /// The arguments to run. If `edited` is true, they are the approver's and not the agent's.
    pub arguments: JsonText,
    pub edited: bool,
    /// The names of all who approved, or `policy:RULE`.
    pub by: String,
    pub answer: Answer,
    /// Signed proof of the consume, for the service that carries out the action.
    pub receipt: String,
}

impl Approval {
    /// Reads the arguments to run into your own type. This can fail after an edit, which may be any JSON object.
    pub fn parse_arguments<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        json::from_bytes(self.arguments.as_str().as_bytes())
    }
}

/// Why the action must not run. A message quotes other people's text, so pass it through [`present::visible`] before
/// you print it to a terminal.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{}", present::denial(.by, .reason.as_deref()))]
    Denied { by: String, reason: Option<String> },
    #[error("{}", present::expiry_reason(*.0))]
    Expired(Cause),
    /// The caller's `give_up` future completed.
    #[error("the agent stopped waiting for an answer")]
    GaveUp,
    /// askd was down or busy for too long.
    #[error("askd is unreachable: {0}")]
    Unreachable(Error),
    /// askd refused the request, or something other than askd answered.
    #[error("could not ask for approval: {0}")]
    Failed(Error),
}

/// What happens while the caller waits.
pub enum Notice<'a> {
    /// The ask is waiting for a person, who can answer it at `url`.
    Pending { id: Uuid, url: &'a str },
    /// A call failed and will be retried. This is given once at the start of each outage.
    Retrying(&'a Error),
}

impl Agent {
    pub fn new(client: Client) -> Self {
        Self { client }
    }

    /// Requests approval, waits for the answer and consumes the approval.
    ///
    /// If the request has no `id`, it gets a new one. `binding.call` defaults to the id. `coalesce` is ignored, because
    /// each call needs an approval of its own.
    pub async fn ask(&self, request: NewAsk) -> Result<Approval, Refusal> {
        self.ask_with(request, std::future::pending(), |_| {}).await
    }

    /// Does the same as [`Self::ask`], and tells `notify` what happens meanwhile. If `give_up` completes first, the ask
    /// is cancelled. Merely dropping the future leaves the ask pending until its deadline.
    pub async fn ask_with(
        &self,
        request: NewAsk,
        give_up: impl Future<Output = ()>,
        notify: impl FnMut(Notice<'_>),
    ) -> Result<Approval, Refusal> {
        // If the caller chose the id, another process may be using it too.
        let is_only_consumer = request.id.is_none();
        let mut flow = self.prepare(request);
        let result = tokio::select! {
            biased;
            () = give_up => Err(Refusal::GaveUp),
            result = flow.run(notify) => result,
        };
        if let Err(refusal @ (Refusal::GaveUp | Refusal::Unreachable(_) | Refusal::Failed(_))) = &result {
            flow.withdraw(is_only_consumer && !matches!(refusal, Refusal::Failed(_))).await;
        }
        result
    }

    pub(crate) fn prepare(&self, request: NewAsk) -> AskFlow {
        AskFlow::new(self.client.clone(), request)
    }

    /// Records the outcome of an action whose approval was consumed. It retries for up to five seconds.
    pub async fn report(&self, id: Uuid, status: OutcomeStatus, note: Option<&str>) -> Result<(), Error> {
        let call = self.client.report(id, &NewOutcome { status, note: note.map(str::to_owned) });
        timeout(CLEANUP_TIMEOUT, call.retry(Retry::Forever).send())
            .await
            .map_err(|_| Error::Timeout)?
            .map(drop)
    }
}
