//! One request from its ask to its reply. An exchange outlives its client's connection, so that a retry can take it up.
//!
//! An approval is consumed only while a client is waiting, and the request is then sent once, whatever that client does.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, ready};
use std::time::Duration;

use askd_core::api::NewAsk;
use askd_core::json::excerpt;
use askd_core::model::{Digest, OutcomeStatus, Request};
use axum::body::Body;
use axum::http::header::CONTENT_LENGTH;
use axum::http::{Response, StatusCode};
use futures_util::StreamExt as _;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::failure::Failure;
use super::request::Outgoing;
use super::{Context, MAX_HELD_BYTES, Received};
use crate::agent::{Agent, AskFlow, Notice};
use crate::gate::{describe, log};

/// How long a reply waits for the retry of a client that has gone.
const REPLY_TTL: Duration = Duration::from_secs(120);
/// How long an exchange outlives its ask, so that it is askd that says "expired".
const MARGIN: Duration = Duration::from_secs(10);

type Reply = Result<Response<Body>, Failure>;

#[derive(Default)]
pub(super) struct Exchanges(Mutex<Vec<Arc<Exchange>>>);

struct Exchange {
    agent: String,
    /// The digest of what is shown and sent.
    digest: Digest,
    held_bytes: usize,
    /// Each connected client holds a clone.
    clients: Arc<()>,
    is_waiting_for_person: AtomicBool,
    /// The client that holds this lock moves the exchange on.
    stage: tokio::sync::Mutex<Stage>,
    /// This is cancelled when no further client may join.
    ended: CancellationToken,
}

enum Stage {
    Asking(Box<AskFlow>),
    Sent(oneshot::Receiver<Reply>),
    Delivered,
}

impl Exchanges {
    pub(super) async fn handle(self: &Arc<Self>, context: &Context, received: Received) -> Reply {
        let Received { config, agent, request, share } = received;
        let outgoing = Outgoing::new(request, &context.upstream)
            .map_err(|why| Failure::new(StatusCode::BAD_REQUEST, why))?;
        let ask = config.apply(NewAsk::new("http", outgoing.arguments.clone()));
        let digest = Digest::of(&[outgoing.arguments.to_json().canonical().as_bytes()]);

        let (exchange, client, has_joined) = {
            let mut all = self.0.lock();
            let own = || all.iter().filter(|it| it.agent == agent);
            // Two requests that a rule allows are two actions, as long as both of their clients are connected.
            let is_retry = |it: &&Arc<Exchange>| {
                let is_open = it.is_waiting_for_person.load(Relaxed) || !it.has_client();
                it.digest == digest && is_open && !it.ended.is_cancelled()
            };
            let joined = own().find(is_retry);
            let has_joined = joined.is_some();
            let exchange = match joined {
                Some(exchange) => exchange.clone(),
                None if own().map(|it| it.held_bytes).sum::<usize>() >= MAX_HELD_BYTES / 4 => {
                    return Err(Failure::busy());
                }
                None => {
                    let ttl =
                        Duration::from_secs(ask.ttl_seconds.unwrap_or(Request::DEFAULT_TTL_SECONDS).into());
                    let stage = Stage::Asking(Box::new(config.agent.prepare(ask))).into();
                    let (clients, is_waiting_for_person) = Default::default();
                    let ended = context.closing.child_token();
                    let exchange = Arc::new(Exchange {
                        agent,
                        digest,
                        held_bytes: share.num_permits(),
                        clients,
                        is_waiting_for_person,
                        stage,
                        ended,
                    });
                    let removal = self.clone().remove_after(exchange.clone(), ttl + MARGIN);
                    context.tasks.spawn(async move { (removal.await, drop(share)) });
                    all.push(exchange.clone());
                    exchange
                }
            };
            let client = exchange.clients.clone();
            (exchange, client, has_joined)
        };
        if has_joined {
            log(format!("a request of {} has joined an identical one", exchange.agent));
        }
        let is_safe_to_repeat = outgoing.method.is_safe();
        let reply = exchange.advance(context, config.agent, outgoing).await?;
        Ok(end_after_delivery(reply, is_safe_to_repeat, exchange.ended.clone(), client))
    }

    async fn remove_after(self: Arc<Self>, exchange: Arc<Exchange>, ttl: Duration) {
        let _ = tokio::time::timeout(ttl, exchange.ended.cancelled()).await;
        if let Stage::Asking(flow) = &*exchange.stage.lock().await {
            exchange.ended.cancel();
            flow.withdraw(true).await;
        }
        exchange.ended.cancelled().await;
        self.0.lock().retain(|it| !Arc::ptr_eq(it, &exchange));
    }
}

impl Exchange {
    fn has_client(&self) -> bool {
        Arc::strong_count(&self.clients) > 1
    }

    async fn advance(self: &Arc<Self>, context: &Context, agent: Agent, outgoing: Outgoing) -> Reply {
        let mut stage = self.stage.lock().await;
        if let Stage::Asking(flow) = &mut *stage {
            let asking = flow.run(|notice| {
                self.is_waiting_for_person.fetch_or(matches!(notice, Notice::Pending { .. }), Relaxed);
                log(format!(
                    "{} {} of {}: {}",
                    outgoing.method,
                    excerpt(outgoing.url.path()),
                    self.agent,
                    describe(&notice)
                ));
            });
            let stopping = || Failure::new(StatusCode::SERVICE_UNAVAILABLE, "the gateway is stopping");
            let approval = context
                .closing
                .run_until_cancelled(asking)
                .await
                .ok_or_else(stopping)?
                .map_err(Failure::from);
            let approval = approval.inspect_err(|failure| {
                if !failure.is_retryable() {
                    self.ended.cancel();
                }
            })?;
            self.is_waiting_for_person.store(false, Relaxed);
            let (sender, receiver) = oneshot::channel();
            context.tasks.spawn(send(context.clone(), agent, approval.id, outgoing, sender, self.clone()));
            *stage = Stage::Sent(receiver);
        }
        let taken = || Failure {
            status: StatusCode::CONFLICT,
            message: "askd sent this request once, and its reply went to another connection.".to_owned(),
        };
        let Stage::Sent(receiver) = &mut *stage else { return Err(taken()) };
        let reply = receiver.await;
        *stage = Stage::Delivered;
        reply.unwrap_or_else(|_| Err(taken())).inspect_err(|_| self.ended.cancel())
    }
}

/// Ends the exchange once its client has been given the whole reply. If the client leaves earlier, its retry is refused.
fn end_after_delivery(
    reply: Response<Body>,
    is_safe_to_repeat: bool,
    ended: CancellationToken,
    client: Arc<()>,
) -> Response<Body> {
    let length = reply.headers().get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    let mut unsent: usize = length.unwrap_or(usize::MAX);
    if is_safe_to_repeat
        || unsent == 0
        || matches!(reply.status(), StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED)
    {
        ended.cancel();
        return reply;
    }
    reply.map(|body| {
        let mut chunks = body.into_data_stream();
        Body::from_stream(futures_util::stream::poll_fn(move |context| {
            let _connected = &client;
            let next = ready!(chunks.poll_next_unpin(context));
            unsent = unsent.saturating_sub(
                next.as_ref().map_or(unsent, |chunk| chunk.as_ref().map_or(0, |it| it.len())),
            );
            if unsent == 0 {
                ended.cancel();
            }
            Poll::Ready(next)
        }))
    })
}

async fn send(
    context: Context,
    agent: Agent,
    ask: Uuid,
    outgoing: Outgoing,
    client: oneshot::Sender<Reply>,
    exchange: Arc<Exchange>,
) {
    let Outgoing { method, url, headers, body, .. } = outgoing;
    let reply = context.upstream.send(method, url, headers, body).await;
    let (has_failed, note) = match &reply {
        Ok(response) => {
            (response.status().as_u16() >= 400, format!("The upstream answered {}.", response.status()))
        }
        Err(failure) => (true, failure.message.clone()),
    };
    let _ = client.send(reply);
    let status = if has_failed { OutcomeStatus::Failed } else { OutcomeStatus::Succeeded };
    if let Err(error) = agent.report(ask, status, Some(&note)).await {
        log(format!("could not report the outcome of ask {ask}: {error}"));
    }
    while tokio::time::timeout(REPLY_TTL, exchange.ended.cancelled()).await.is_err() && exchange.has_client()
    {
    }
    exchange.ended.cancel();
}
