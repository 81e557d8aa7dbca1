//! Carrying messages both ways, and holding each call until it is approved.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use askd_core::json::excerpt;
use askd_core::model::ask::OutcomeStatus;
use askd_core::present::visible;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use super::calls::Calls;
use super::lines::{Inlet, MAX_LINE_BYTES, Outlet, TooLong};
use super::message::{self, Call, ID_IN_USE, Key, Message, Rejected};
use crate::agent::{NOT_RUN, Refusal, Request};
use crate::gate::{Terms, describe, tell};

const MAX_HELD: usize = 256;
/// A held call takes one of the places for each this many bytes of its line.
const BYTES_PER_PLACE: usize = 256 << 10;
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

pub(super) struct Relay {
    terms: Terms,
    binding: Vec<(String, String)>,
    pass: Vec<String>,
    client: Outlet,
    places: Arc<Semaphore>,
    calls: Mutex<Calls>,
    /// Cancelled when no further call may reach the server.
    pub(super) closing: CancellationToken,
    /// Held calls, and reports of outcomes.
    pub(super) tasks: TaskTracker,
}

impl Relay {
    pub(super) fn new(
        terms: Terms,
        binding: Vec<(String, String)>,
        pass: Vec<String>,
        client: Outlet,
    ) -> Self {
        let (calls, closing, tasks) = Default::default();
        Self {
            terms,
            binding,
            pass,
            client,
            places: Arc::new(Semaphore::new(MAX_HELD)),
            calls,
            closing,
            tasks,
        }
    }

    /// The server's input closes once this has returned and no call is held.
    pub(super) async fn carry_to_server(self: Arc<Self>, mut lines: Inlet, server: Outlet) {
        let carry = async {
            while let Some(line) = lines.recv().await {
                self.take(line, &server).await;
            }
        };
        tokio::select! {
            () = carry => {}
            () = self.client.closed() => {}
            () = self.closing.cancelled() => {}
        }
        self.closing.cancel();
    }

    pub(super) async fn carry_to_client(self: Arc<Self>, mut lines: Inlet) {
        while let Some(line) = lines.recv().await {
            match line {
                Ok(line) => send(&self.client, self.observe(&line).unwrap_or(line)).await,
                Err(TooLong) => {
                    tell(format!("dropped a message of the server's: it is over {MAX_LINE_BYTES} bytes"))
                }
            }
        }
        self.closing.cancel();
    }

    async fn take(self: &Arc<Self>, line: Result<Vec<u8>, TooLong>, server: &Outlet) {
        let (message, size) = match line {
            Ok(line) if line.trim_ascii().is_empty() => return,
            Ok(line) => (Message::read(&line), line.len()),
            Err(TooLong) => (Err(Rejected::too_long()), 0),
        };
        match message {
            Ok(Message::Other { id, line }) => self.let_pass(id, line, server).await,
            Ok(Message::Cancel { request, line }) => {
                let was_held = self.calls.lock().held.get(&request).map(CancellationToken::cancel).is_some();
                if !was_held {
                    send(server, line).await;
                }
            }
            Ok(Message::Call(call)) if self.pass.contains(&call.tool) => {
                self.let_pass(Some(call.key()), call.to_line(None), server).await
            }
            Ok(Message::Call(call)) if self.calls.lock().is_in_use(call.key()) => {
                send(&self.client, call.refusal(ID_IN_USE)).await
            }
            Ok(Message::Call(call)) if call.is_retry() => {
                let line = self.calls.lock().forwarded.resume(&call);
                match line {
                    Some(line) => send(server, line).await,
                    None => {
                        send(&self.client, call.refusal("it continues no approved call; start anew")).await
                    }
                }
            }
            Ok(Message::Call(call)) => {
                if let Err(refusal) = self.admit(call, size, server) {
                    send(&self.client, refusal).await;
                }
            }
            Err(rejected) => self.reject(rejected).await,
        }
    }

    async fn let_pass(&self, id: Option<Key>, line: Vec<u8>, server: &Outlet) {
        if id.is_none_or(|id| self.calls.lock().pass(id)) {
            send(server, line).await;
        } else {
            self.reject(Rejected::id_in_use(&line)).await;
        }
    }

    async fn reject(&self, rejected: Rejected) {
        tell(format!("dropped a message of the client's: {}", rejected.why));
        if let Some(reply) = rejected.reply() {
            send(&self.client, reply).await;
        }
    }

    /// Starts holding `call`, or gives the response that refuses it.
    fn admit(self: &Arc<Self>, call: Call, size: usize, server: &Outlet) -> Result<(), Vec<u8>> {
        if let Some(name) = call.ambiguous_argument() {
            return Err(call.refusal(format!("it has the argument {name} twice, in different letter cases")));
        }
        let places = u32::try_from(size.div_ceil(BYTES_PER_PLACE)).unwrap_or(u32::MAX);
        let Ok(places) = self.places.clone().try_acquire_many_owned(places) else {
            return Err(call.refusal("too many calls are waiting for approval"));
        };
        let cancel = self.closing.child_token();
        self.calls.lock().held.insert(call.key(), cancel.clone());
        let (relay, server) = (self.clone(), server.clone());
        self.tasks.spawn(async move {
            relay.hold(&call, &cancel, &server).await;
            drop(places);
        });
        Ok(())
    }

    async fn hold(&self, call: &Call, cancel: &CancellationToken, server: &Outlet) {
        let request = Request::new(&call.tool, call.arguments.clone());
        let request = self.terms.apply(Request { editable: true, binding: self.binding.clone(), ..request });
        let (status, news) = watch::channel(String::from("waiting for approval"));
        let asking = self.terms.agent.ask(&request, cancel.cancelled(), |notice| {
            tell(format!("the call to {}: {}", excerpt(&call.tool), describe(&notice)));
            status.send_replace(visible(&describe(&notice)));
        });
        let mut progress_sent = 0;
        let result = tokio::select! {
            result = asking => result,
            never = self.send_progress(call, cancel, news, &mut progress_sent) => match never {},
        };

        let approval = match result {
            Ok(approval) => approval,
            Err(refusal) => {
                self.calls.lock().held.remove(&call.key());
                // A cancelled request gets no response.
                if !matches!(refusal, Refusal::GaveUp) || self.closing.is_cancelled() {
                    send(&self.client, call.refusal(refusal)).await;
                }
                return;
            }
        };
        let line = call.to_line(Some(&approval.arguments));
        let room = cancel.run_until_cancelled(server.reserve()).await;
        let mut calls = self.calls.lock();
        calls.held.remove(&call.key());
        match room {
            Some(Ok(room)) if !cancel.is_cancelled() => {
                calls.forwarded.add(call, approval, progress_sent);
                room.send(line);
            }
            _ => self.report(approval.id, OutcomeStatus::Failed, Some(NOT_RUN)),
        }
    }

    /// Tells the client what the call is waiting for, which also keeps many clients from timing out.
    async fn send_progress(
        &self,
        call: &Call,
        cancel: &CancellationToken,
        mut news: watch::Receiver<String>,
        sent: &mut u32,
    ) -> Infallible {
        while let Some(token) = call.progress_token() {
            let _ = tokio::time::timeout(PROGRESS_EVERY, news.changed()).await;
            if cancel.is_cancelled() {
                break;
            }
            let line = message::progress(token, *sent, &news.borrow_and_update());
            send(&self.client, line).await;
            *sent += 1;
        }
        std::future::pending().await
    }

    /// Notes what a line of the server's says of an approved call, and gives a line to send instead of it.
    fn observe(&self, line: &[u8]) -> Option<Vec<u8>> {
        let (answered, mut calls) = (message::answered_by(line), self.calls.lock());
        let Some(id) = answered else { return calls.forwarded.shift_progress(line) };
        calls.forget_passed(id);
        if let Some((ask, status)) = calls.forwarded.settle(id, line) {
            self.report(ask, status, None);
        }
        None
    }

    fn report(&self, ask: Uuid, status: OutcomeStatus, note: Option<&'static str>) {
        let agent = self.terms.agent.clone();
        self.tasks.spawn(async move {
            if let Err(error) = agent.report(ask, status, note).await {
                tell(format!("could not report the outcome of ask {ask}: {error:#}"));
            }
        });
    }
}

/// A closed pipe is noticed elsewhere, and ends the gate.
async fn send(outlet: &Outlet, line: Vec<u8>) {
    let _ = outlet.send(line).await;
}
