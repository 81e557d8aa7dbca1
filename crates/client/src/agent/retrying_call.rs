//! One ask, from its request to its consume or its cancel.

use std::time::Duration;

use anyhow::anyhow;
use askd_core::json::Json;
use askd_core::model::request;
use askd_core::present;
use bytes::Bytes;
use tokio::time::{Instant, sleep, sleep_until};
use uuid::Uuid;

use super::request::Call;
use super::{Approval, Notice, Refusal, Request, insist};
use crate::client::{self, Client, Failure, Problem};

/// Well inside the client's time limit, and a proxy's.
const ROUND_SECONDS: u32 = 20;
/// Keeps a server that will not wait from being asked in a tight loop.
const SHORTEST_ROUND: Duration = Duration::from_millis(250);
/// For the request. It is short because a wrong address looks just like a restart.
const FIRST_PATIENCE: Duration = Duration::from_secs(15);

pub(super) struct RetryingCall<'a, N> {
    client: &'a Client,
    call: Call<'a>,
    notify: N,
    known: Known,
}

/// What is known of the ask's existence.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Absent,
    /// A request went out, and its reply did not come back.
    Possible,
    Present,
}

impl<'a, N: FnMut(Notice<'_>)> RetryingCall<'a, N> {
    pub(super) fn new(client: &'a Client, request: &'a Request, notify: N) -> Self {
        Self { client, call: Call::new(request), notify, known: Known::Absent }
    }

    pub(super) fn id(&self) -> Uuid {
        self.call.id
    }

    pub(super) async fn run(&mut self) -> Result<Approval, Refusal> {
        let ttl = self.call.request.ttl_seconds.unwrap_or(request::Request::DEFAULT_TTL_SECONDS);
        let ttl = Duration::from_secs(ttl.into());
        let request = self.call.request_body().into_owned();
        let reply = self.post("/v1/asks", &request, Instant::now() + FIRST_PATIENCE.min(ttl)).await;
        let reply = reply.map_err(|error| self.refusal(error))?;
        let ask = client::parse(&reply).ok().filter(|ask| self.call.is_about(ask)).ok_or_else(not_askd)?;
        self.known = Known::Present;
        if text(&ask, "state") == Some("pending") {
            (self.notify)(Notice::Pending { id: self.call.id, url: text(&ask, "url") });
        }
        // The ask outlives a restart, so it is worth waiting for askd as long as it could be approved.
        self.consume(Instant::now() + ttl).await
    }

    async fn consume(&mut self, deadline: Instant) -> Result<Approval, Refusal> {
        // Whoever repeats it is told to run the action, so it is random and never leaves memory.
        let attempt = Uuid::new_v4();
        let (mut wait, mut edited) = (ROUND_SECONDS, false);
        loop {
            let path = format!("/v1/asks/{}/consume?wait={wait}", self.call.id);
            let (body, started) = (self.call.consume_body(attempt).into_owned(), Instant::now());
            let error = match self.post(&path, &body, deadline).await {
                Ok(reply) => return self.approval(&reply, edited).ok_or_else(not_askd),
                Err(error) => error,
            };
            let Some(problem) = Problem::of(&error) else { return Err(self.refusal(error)) };
            match problem.code.as_str() {
                "still_pending" => sleep_until(started + SHORTEST_ROUND).await,
                "action_edited" if self.call.request.editable && !edited => {
                    self.call.action.arguments = self.edit_in(problem).ok_or_else(not_askd)?;
                    edited = true;
                }
                // The server's limit on waits has been set lower.
                "invalid_field" if wait > 0 && problem.pointer.as_deref() == Some("/wait") => wait /= 2,
                _ => return Err(self.refusal(error)),
            }
        }
    }

    /// Posts until askd has accepted or refused, or is still away at `deadline`.
    async fn post(&mut self, path: &str, body: &Json<'_>, deadline: Instant) -> anyhow::Result<Bytes> {
        let mut retries = 0;
        loop {
            let before = self.known;
            if before == Known::Absent {
                self.known = Known::Possible;
            }
            let error = match self.client.post(path, body).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let Some(failure) = Failure::of(&error) else { return Err(error) };
            match failure {
                Failure::Unreachable(_) => self.known = before,
                Failure::Refused { status, .. } if !status.is_server_error() => self.known = before,
                _ => {}
            }
            let pause = failure.pause(retries);
            if !failure.is_retryable() || Instant::now() + pause > deadline {
                return Err(error);
            }
            if retries == 0 {
                (self.notify)(Notice::Retrying(&error));
            }
            sleep(pause).await;
            retries += 1;
        }
    }

    pub(super) async fn cancel(&self) -> anyhow::Result<()> {
        match self.known {
            Known::Absent => return Ok(()),
            // The request may still be on its way, and would arrive after the cancel. A repeat settles it.
            Known::Possible => drop(insist(self.client, "/v1/asks", &self.call.request_body()).await),
            Known::Present => {}
        }
        insist(self.client, &format!("/v1/asks/{}/cancel", self.call.id), &Json::object([])).await
    }

    fn approval(&self, reply: &[u8], edited: bool) -> Option<Approval> {
        let reply = client::parse(reply).ok()?;
        let ask = reply.get("ask").filter(|ask| self.call.is_consumed_in(ask))?;
        let answer = ask.get("answer")?;
        let votes = ask.get("votes").and_then(Json::as_array).unwrap_or_default();
        let voters: Vec<_> = votes.iter().filter_map(|vote| text(vote, "by")).collect();
        Some(Approval {
            id: self.call.id,
            arguments: self.call.action.arguments.clone(),
            edited,
            by: if voters.len() > 1 { present::names(&voters) } else { text(answer, "by")?.to_owned() },
            answer: answer.clone().into_owned(),
        })
    }

    fn edit_in(&self, problem: &Problem) -> Option<Json<'static>> {
        Some(self.ask_in(problem)?.get("answer")?.get("arguments")?.clone().into_owned())
    }

    fn ask_in<'p>(&self, problem: &'p Problem) -> Option<Json<'p>> {
        client::parse(problem.ask.as_ref()?.as_str().as_bytes()).ok().filter(|ask| self.call.is_about(ask))
    }

    fn refusal(&self, error: anyhow::Error) -> Refusal {
        let ended = |problem: &Problem| {
            let ask = self.ask_in(problem)?;
            let answer = |field| Some(text(ask.get("answer")?, field)?.to_owned());
            match problem.code.as_str() {
                "denied" => Some(Refusal::Denied { by: answer("by")?, reason: answer("reason") }),
                "expired" => Some(Refusal::Expired { cause: text(&ask, "cause")?.to_owned() }),
                _ => None,
            }
        };
        match Problem::of(&error).and_then(ended) {
            Some(refusal) => refusal,
            None if Failure::of(&error).is_some_and(Failure::is_retryable) => Refusal::Unreachable(error),
            None => Refusal::Failed(error),
        }
    }
}

fn text<'a>(object: &'a Json<'_>, field: &str) -> Option<&'a str> {
    object.get(field)?.as_str()
}

fn not_askd() -> Refusal {
    Refusal::Failed(anyhow!(client::NOT_ASKD))
}
