//! One ask, from its request to its consume or its cancel.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use askd_core::api::{Ask, Code, Consume, ConsumeAtOnce, NewAsk};
use askd_core::model::binding::CALL;
use askd_core::model::{Decision, OutcomeStatus, Request, State};
use askd_core::present;
use tokio::time::{Instant, sleep_until, timeout};
use uuid::Uuid;

use super::{Agent, Approval, CLEANUP_TIMEOUT, NOT_RUN, Notice, Refusal};
use crate::client::{Client, Error, Retry};

/// The length of one long poll. It is well inside the client's timeout, and a typical proxy's.
const POLL_SECONDS: u32 = 20;
/// This prevents a tight loop if the server answers a long poll at once.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long the request is retried. It is short because a wrong address looks just like a restart.
const REQUEST_RETRY_TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) struct AskFlow {
    client: Client,
    id: Uuid,
    request: NewAsk,
    /// askd tells whoever repeats this token to run the action, so it is random and stays in memory.
    attempt: String,
    /// How many attempts at the request may have created the ask.
    attempts_delivered: AtomicU32,
    /// Whether the server has confirmed that the ask exists.
    is_created: bool,
}

impl AskFlow {
    pub(super) fn new(client: Client, request: NewAsk) -> Self {
        let id = request.id.unwrap_or_else(Uuid::now_v7);
        let mut request = NewAsk { id: Some(id), coalesce: None, consume: None, ..request };
        if request.binding.as_ref().is_none_or(|binding| binding.get(CALL).is_none()) {
            request = request.bind(CALL, id.to_string());
        }
        let attempt = Uuid::new_v4().to_string();
        Self { client, id, request, attempt, attempts_delivered: AtomicU32::new(0), is_created: false }
    }

    /// If this future is dropped, the ask stays as it is, and a later call takes it up again.
    pub(crate) async fn run(&mut self, mut notify: impl FnMut(Notice<'_>)) -> Result<Approval, Refusal> {
        let ttl =
            Duration::from_secs(self.request.ttl_seconds.unwrap_or(Request::DEFAULT_TTL_SECONDS).into());
        let retry = Retry::Until(Instant::now() + REQUEST_RETRY_TIMEOUT.min(ttl));
        let created = retry.run(|| self.send_request(), |error| notify(Notice::Retrying(error))).await;
        let (ask, receipt) = created.map_err(|error| self.refusal(error))?;
        self.is_created = true;
        if let Some(receipt) = receipt {
            return self.approval(ask, receipt, self.consume_body(), false).map_err(Refusal::Failed);
        }
        if ask.state == State::Pending {
            notify(Notice::Pending { id: self.id, url: &ask.url });
        }
        // The ask survives a restart of askd, so retrying is worthwhile for as long as it could be approved.
        self.consume(Retry::Until(Instant::now() + ttl), notify).await.map_err(|error| self.refusal(error))
    }

    async fn send_request(&self) -> Result<(Ask, Option<String>), Error> {
        let consume = Some(ConsumeAtOnce { attempt: Some(self.attempt.clone()) });
        // The attempt is counted first, because this future can be dropped while the request is on its way.
        self.attempts_delivered.fetch_add(1, Relaxed);
        match self.client.request_and_consume(&NewAsk { consume, ..self.request.clone() }).await {
            Ok((ask, _)) if ask.id != self.id => Err(Error::unexpected("it is about another ask")),
            Err(error) if !error.is_outcome_unknown() => {
                self.attempts_delivered.fetch_sub(1, Relaxed);
                Err(error)
            }
            result => result,
        }
    }

    fn consume_body(&self) -> Consume {
        Consume {
            action: self.request.action.clone(),
            binding: self.request.binding.clone(),
            attempt: Some(self.attempt.clone()),
        }
    }

    async fn consume(&self, retry: Retry, mut notify: impl FnMut(Notice<'_>)) -> Result<Approval, Error> {
        let mut consume = self.consume_body();
        let (mut wait, mut edited) = (POLL_SECONDS, false);
        loop {
            let (call, started) = (self.client.consume(self.id, &consume, wait), Instant::now());
            let error = match retry.run(|| call.send(), |error| notify(Notice::Retrying(error))).await {
                Ok(reply) => return self.approval(reply.ask, reply.receipt, consume, edited),
                Err(error) => error,
            };
            match error.problem().map(|problem| (problem.code, problem.pointer.as_deref())) {
                Some((Code::StillPending, _)) => sleep_until(started + MIN_POLL_INTERVAL).await,
                Some((Code::ActionEdited, _)) if self.request.is_editable() && !edited => {
                    let edit = self.ask_in(&error).and_then(|ask| ask.answer.as_ref()?.arguments.clone());
                    consume.action.arguments =
                        Some(edit.ok_or_else(|| Error::unexpected("it lacks the edit"))?);
                    edited = true;
                }
                // The server refuses a wait over its ASKD_MAX_WAIT_SECONDS, and does not publish that limit.
                Some((Code::InvalidField, Some("/wait"))) if wait > 0 => wait /= 2,
                _ => return Err(error),
            }
        }
    }

    /// Fails unless the reply shows this ask as approved and consumed for exactly what `sent` names.
    fn approval(&self, ask: Ask, receipt: String, sent: Consume, edited: bool) -> Result<Approval, Error> {
        let digest = sent.action.digest(sent.binding.as_ref()).ok();
        let is_consumed =
            ask.id == self.id && ask.state == State::Consumed && Some(ask.current().1) == digest;
        let answer = ask.answer.clone().filter(|answer| is_consumed && answer.decision == Decision::Approve);
        let answer = answer.ok_or_else(|| Error::unexpected("it does not show this action as consumed"))?;
        let by = if ask.votes.len() > 1 { present::names(&ask.voters()) } else { answer.by.clone() };
        Ok(Approval {
            id: self.id,
            arguments: sent.action.arguments.unwrap_or_default(),
            edited,
            by,
            answer,
            receipt,
        })
    }

    /// Cancels the ask. With `is_only_consumer`, a consume whose reply never arrived is reported as not run, so that the
    /// log does not suggest otherwise. If this fails, the ask stays until its deadline, and nobody consumes it.
    pub(crate) async fn withdraw(&self, is_only_consumer: bool) {
        let withdraw = async {
            if self.cancel_finds_it_consumed().await && is_only_consumer {
                let _ = Agent::new(self.client.clone())
                    .report(self.id, OutcomeStatus::Failed, Some(NOT_RUN))
                    .await;
            }
        };
        let _ = timeout(CLEANUP_TIMEOUT, withdraw).await;
    }

    /// Cancels the ask if it may exist, retrying without limit. Returns true if it had been consumed already.
    async fn cancel_finds_it_consumed(&self) -> bool {
        if self.attempts_delivered.load(Relaxed) == 0 {
            return false;
        }
        if !self.is_created {
            // The request may still be on its way, and would then arrive after the cancel. Repeating it prevents that,
            // and this copy has no `consume`.
            let _ = self.client.request(&self.request).retry(Retry::Forever).send().await;
        }
        let cancelled = self.client.cancel(self.id).retry(Retry::Forever).send().await;
        cancelled
            .is_err_and(|error| error.problem().is_some_and(|problem| problem.code == Code::AlreadyConsumed))
    }

    fn ask_in<'e>(&self, error: &'e Error) -> Option<&'e Ask> {
        error.problem()?.ask.as_deref().filter(|ask| ask.id == self.id)
    }

    fn refusal(&self, error: Error) -> Refusal {
        match (error.problem().map(|problem| problem.code), self.ask_in(&error)) {
            (Some(Code::Denied), Some(Ask { answer: Some(answer), .. })) => {
                Refusal::Denied { by: answer.by.clone(), reason: answer.reason.clone() }
            }
            (Some(Code::Expired), Some(Ask { cause: Some(cause), .. })) => Refusal::Expired(*cause),
            _ if error.is_retryable() => Refusal::Unreachable(error),
            _ => Refusal::Failed(error),
        }
    }
}
