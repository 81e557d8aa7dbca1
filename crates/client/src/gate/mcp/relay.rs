//! Relaying messages in both directions, and holding each call until it is approved.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use askd_core::api::NewAsk;
use askd_core::json::excerpt;
use askd_core::model::{Binding, Digest, OutcomeStatus};
use askd_core::present::visible;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use super::calls::Calls;
use super::lines::{LineReceiver, LineSender, MAX_LINE_BYTES, TooLong};
use super::message::{self, Call, ID_IN_USE, Key, Message, Rejected};
use crate::agent::{NOT_RUN, Refusal};
use crate::gate::{Config, describe, log};

const MAX_HELD: usize = 256;
/// A held call takes one of the [`MAX_HELD`] permits for each block of this size in its line.
const BYTES_PER_PERMIT: usize = 256 << 10;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// What the relays of one client share.
pub(in crate::gate) struct Shared {
    permits: Arc<Semaphore>,
    calls: Mutex<Calls>,
}

impl Default for Shared {
    fn default() -> Self {
        Self { permits: Arc::new(Semaphore::new(MAX_HELD)), calls: Mutex::default() }
    }
}

pub(in crate::gate) struct Relay {
    config: Config,
    binding: Binding,
    pass: Vec<String>,
    client: LineSender,
    is_editable: bool,
    shared: Arc<Shared>,
    /// The ids of requests are compared only within one scope.
    scope: Digest,
    /// This is cancelled when no further call may reach the server.
    pub(in crate::gate) closing: CancellationToken,
    /// The tasks that hold calls and that report outcomes.
    pub(super) tasks: TaskTracker,
}

impl Relay {
    pub(in crate::gate) fn new(
        config: Config,
        binding: Binding,
        pass: Vec<String>,
        client: LineSender,
        is_editable: bool,
    ) -> Self {
        let (shared, closing, tasks) = Default::default();
        Self { config, binding, pass, client, is_editable, shared, scope: Digest::of(&[]), closing, tasks }
    }

    /// Makes this one of several relays for a client.
    pub(in crate::gate) fn sharing(
        self,
        shared: Arc<Shared>,
        scope: Digest,
        closing: CancellationToken,
        tasks: TaskTracker,
    ) -> Self {
        Self { shared, scope, closing, tasks, ..self }
    }

    fn key(&self, id: Key) -> Key {
        id.within(self.scope)
    }

    /// The server's input closes once this has returned and no call is held.
    pub(super) async fn relay_to_server(self: Arc<Self>, mut lines: LineReceiver, server: LineSender) {
        let relay = async {
            while let Some(line) = lines.recv().await {
                self.handle_line(line, &server).await;
            }
        };
        tokio::select! {
            () = relay => {}
            () = self.client.closed() => {}
            () = self.closing.cancelled() => {}
        }
        self.closing.cancel();
    }

    pub(super) async fn relay_to_client(self: Arc<Self>, mut lines: LineReceiver) {
        while let Some(line) = lines.recv().await {
            match line {
                Ok(line) => send(&self.client, self.observe(&line).unwrap_or(line)).await,
                Err(TooLong) => log(format!(
                    "dropped a message from the server, because it is over {MAX_LINE_BYTES} bytes"
                )),
            }
        }
        self.closing.cancel();
    }

    /// Returns whether the line is a call that is now held.
    pub(in crate::gate) async fn handle_line(
        self: &Arc<Self>,
        line: Result<Vec<u8>, TooLong>,
        server: &LineSender,
    ) -> bool {
        let (message, size) = match line {
            Ok(line) if line.trim_ascii().is_empty() => return false,
            Ok(line) => (Message::read(&line), line.len()),
            Err(TooLong) => (Err(Rejected::too_long()), 0),
        };
        match message {
            Ok(Message::Other { id, line }) => {
                self.pass_through(id.map(|id| self.key(id)), line, server).await
            }
            Ok(Message::Cancel { request, line }) => {
                let was_held = self
                    .shared
                    .calls
                    .lock()
                    .held
                    .get(&self.key(request))
                    .map(CancellationToken::cancel)
                    .is_some();
                if !was_held {
                    send(server, line).await;
                }
            }
            Ok(Message::Call(call)) if self.pass.contains(&call.tool) => {
                self.pass_through(Some(self.key(call.key())), call.to_line(None), server).await
            }
            Ok(Message::Call(call)) if self.shared.calls.lock().is_in_use(self.key(call.key())) => {
                send(&self.client, call.refusal(ID_IN_USE)).await
            }
            Ok(Message::Call(call)) if call.is_retry() => {
                let line = self.shared.calls.lock().forwarded.resume(self.scope, &call);
                match line {
                    Some(line) => send(server, line).await,
                    None => {
                        send(
                            &self.client,
                            call.refusal("it continues no approved call; make a new call instead"),
                        )
                        .await
                    }
                }
            }
            Ok(Message::Call(call)) => match self.admit(call, size, server) {
                Ok(()) => return true,
                Err(refusal) => send(&self.client, refusal).await,
            },
            Err(rejected) => self.reject(rejected).await,
        }
        false
    }

    async fn pass_through(&self, id: Option<Key>, line: Vec<u8>, server: &LineSender) {
        if id.is_none_or(|id| self.shared.calls.lock().pass(id)) {
            send(server, line).await;
        } else {
            self.reject(Rejected::id_in_use(&line)).await;
        }
    }

    async fn reject(&self, rejected: Rejected) {
        log(format!("dropped a message from the client: {}", rejected.why));
        if let Some(reply) = rejected.reply() {
            send(&self.client, reply).await;
        }
    }

    /// Starts holding `call`, or returns the response that refuses it.
    fn admit(self: &Arc<Self>, call: Call, size: usize, server: &LineSender) -> Result<(), Vec<u8>> {
        if let Some(name) = call.ambiguous_argument() {
            return Err(call.refusal(format!("it has the argument {name} twice, in different letter cases")));
        }
        let permits = u32::try_from(size.div_ceil(BYTES_PER_PERMIT)).unwrap_or(u32::MAX);
        let Ok(permits) = self.shared.permits.clone().try_acquire_many_owned(permits) else {
            return Err(call.refusal("too many calls are waiting for approval"));
        };
        let cancel = self.closing.child_token();
        self.shared.calls.lock().held.insert(self.key(call.key()), cancel.clone());
        let (relay, server) = (self.clone(), server.clone());
        self.tasks.spawn(async move {
            relay.hold(&call, &cancel, &server).await;
            drop(permits);
        });
        Ok(())
    }

    async fn hold(&self, call: &Call, cancel: &CancellationToken, server: &LineSender) {
        let request = NewAsk::new(&call.tool, call.arguments.to_text());
        let request = self.config.apply(NewAsk {
            editable: Some(self.is_editable),
            binding: Some(self.binding.clone()),
            ..request
        });
        let (status, updates) = watch::channel(String::from("waiting for approval"));
        let asking = self.config.agent.ask_with(request, cancel.cancelled(), |notice| {
            log(format!("the call to {}: {}", excerpt(&call.tool), describe(&notice)));
            status.send_replace(visible(&describe(&notice)));
        });
        let mut progress_sent = 0;
        let result = tokio::select! {
            result = asking => result,
            never = self.send_progress(call, cancel, updates, &mut progress_sent) => match never {},
        };

        let approval = match result {
            Ok(approval) => approval,
            Err(refusal) => {
                self.shared.calls.lock().held.remove(&self.key(call.key()));
                // A cancelled request gets no response.
                if !matches!(refusal, Refusal::GaveUp) || self.closing.is_cancelled() {
                    send(&self.client, call.refusal(refusal)).await;
                }
                return;
            }
        };
        let line = call.to_line(Some(&approval.arguments.to_json()));
        let slot = cancel.run_until_cancelled(server.reserve()).await;
        let mut calls = self.shared.calls.lock();
        calls.held.remove(&self.key(call.key()));
        match slot {
            Some(Ok(slot)) if !cancel.is_cancelled() => {
                calls.forwarded.add(self.scope, call, approval, progress_sent);
                slot.send(line);
            }
            _ => self.report(approval.id, OutcomeStatus::Failed, Some(NOT_RUN)),
        }
    }

    /// Tells the client what the call is waiting for, which also keeps many clients from timing out.
    async fn send_progress(
        &self,
        call: &Call,
        cancel: &CancellationToken,
        mut updates: watch::Receiver<String>,
        sent: &mut u32,
    ) -> Infallible {
        while let Some(token) = call.progress_token() {
            let _ = tokio::time::timeout(PROGRESS_INTERVAL, updates.changed()).await;
            if cancel.is_cancelled() {
                break;
            }
            let line = message::progress(token, *sent, &updates.borrow_and_update());
            send(&self.client, line).await;
            *sent += 1;
        }
        std::future::pending().await
    }

    /// Records what a line from the server says about an approved call. It may return a line to send instead.
    pub(in crate::gate) fn observe(&self, line: &[u8]) -> Option<Vec<u8>> {
        let (answered, mut calls) =
            (message::answered_by(line).map(|id| self.key(id)), self.shared.calls.lock());
        let Some(id) = answered else { return calls.forwarded.shift_progress(self.scope, line) };
        calls.forget_passed(id);
        if let Some((ask, status)) = calls.forwarded.finish(id, line) {
            self.report(ask, status, None);
        }
        None
    }

    fn report(&self, ask: Uuid, status: OutcomeStatus, note: Option<&'static str>) {
        let agent = self.config.agent.clone();
        self.tasks.spawn(async move {
            if let Err(error) = agent.report(ask, status, note).await {
                log(format!("could not report the outcome of ask {ask}: {error}"));
            }
        });
    }
}

/// A closed pipe is noticed elsewhere, and ends the gate.
async fn send(pipe: &LineSender, line: Vec<u8>) {
    let _ = pipe.send(line).await;
}
