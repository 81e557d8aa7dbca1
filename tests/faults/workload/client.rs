//! Sending requests as a correct client would, and recording each try.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use askd_testkit::{Random, RawResponse, http_client};
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder};
use tokio::sync::RwLock;
use tokio::time::{sleep, timeout};

use super::request::{self, Request};
use super::wire;
use crate::history::{self, Conflict, Op, Reply};

/// This covers a wait of one second, plus the five within which askd must answer.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(6);
/// No fault lasts this long.
const RETRY_TIMEOUT: Duration = Duration::from_secs(240);

/// The addresses of the service, and the HTTP client that reaches them.
pub struct Network {
    http: reqwest::Client,
    replicas: Vec<u16>,
    /// nginx's port, or 0 without it.
    pub nginx_port: AtomicU16,
    /// The replica that every client uses instead of a random one.
    pub pinned: Mutex<Option<usize>>,
    pub responses_through_nginx: AtomicUsize,
    pub frames_through_nginx: AtomicUsize,
}

impl Network {
    pub fn new(replicas: Vec<u16>) -> Self {
        Self {
            http: http_client(Duration::from_secs(1)),
            replicas,
            nginx_port: AtomicU16::new(0),
            pinned: Mutex::default(),
            responses_through_nginx: AtomicUsize::new(0),
            frames_through_nginx: AtomicUsize::new(0),
        }
    }
}

pub struct Workspace {
    pub name: String,
    /// Secrets by their keys' names.
    pub keys: HashMap<String, String>,
    pub ops: Mutex<Vec<Op>>,
    /// Clients hold a read lock while they replace the policy. A fault takes the write lock to keep the policy as it
    /// is.
    pub policy_lock: RwLock<()>,
}

pub struct Client {
    pub net: Arc<Network>,
    pub workspace: Arc<Workspace>,
    /// If this is `None`, each try goes to nginx or to any replica, and the client hangs up on a few.
    pub replica: Option<usize>,
    pub rng: Random,
}

impl Client {
    /// A request, and the replica that it goes to unless nginx chooses.
    pub fn begin(&self, who: &str, method: Method, path: &str) -> (RequestBuilder, Option<u8>) {
        let (nginx_port, replicas) = (self.net.nginx_port.load(Ordering::Relaxed), &self.net.replicas);
        let replica = self.replica.or(*self.net.pinned.lock());
        let replica = replica.or_else(|| (nginx_port == 0).then(|| self.rng.below(replicas.len())));
        let url =
            format!("http://127.0.0.1:{}{path}", replica.map_or(nginx_port, |replica| replicas[replica]));
        (
            self.net.http.request(method, url).bearer_auth(&self.workspace.keys[who]),
            replica.map(|it| it as u8),
        )
    }

    pub async fn send(&self, request: &Request) -> Op {
        let (builder, replica) = self.begin(&request.who, request.method.clone(), &request.path);
        let hangs_up = self.replica.is_none() && self.rng.one_in(40);
        let exchange = async {
            let response = builder.body(request.body.clone()).send().await.ok()?;
            let (status, has_retry_after) =
                (response.status(), response.headers().contains_key("retry-after"));
            if status.is_success() && response.headers().get("server").is_some() {
                self.net.responses_through_nginx.fetch_add(1, Ordering::Relaxed);
            }
            Some((status.as_u16(), has_retry_after, response.text().await.ok()?))
        };
        let sent = history::now();
        let got = timeout(if hangs_up { self.rng.millis(20) } else { RESPONSE_TIMEOUT }, exchange).await;
        let got = got.ok().flatten();
        let response = got.as_ref().map(|&(status, has_retry_after, ref body)| RawResponse {
            status,
            has_retry_after,
            body,
        });
        let op = wire::record(request.call.clone(), replica, sent, response);
        // A carried consume is an operation of its own, if it took place or may have.
        let carried = request.carried.clone().filter(|_| op.is_unknown() || !op.receipts.is_empty());
        self.workspace.ops.lock().extend(match carried {
            Some(call) => vec![Op { receipts: Box::default(), ..op.clone() }, Op { call, ..op.clone() }],
            None => vec![op.clone()],
        });
        op
    }

    /// Sends the same bytes until the outcome is known. It retries sooner than `Retry-After` says, so that more
    /// requests hit a fault.
    pub async fn retry(&self, request: &Request) -> Op {
        self.repeat(request, Op::needs_retry).await
    }

    /// Repeats a consume with the same `attempt` until it has won or can no longer win.
    pub async fn retry_while_pending(&self, request: &Request) -> Op {
        self.repeat(request, |op| op.needs_retry() || op.reply == Reply::Conflict(Conflict::StillPending))
            .await
    }

    pub async fn apply_policy(&self, variant: usize) -> Op {
        let _policy_lock = self.workspace.policy_lock.read().await;
        self.retry(&request::apply_policy(variant)).await
    }

    async fn repeat(&self, request: &Request, again: fn(&Op) -> bool) -> Op {
        let began = Instant::now();
        loop {
            let op = self.send(request).await;
            if !again(&op) {
                return op;
            }
            assert!(began.elapsed() < RETRY_TIMEOUT, "a client gave up on {op:?}");
            sleep((began.elapsed() / 4).min(Duration::from_millis(200)) + self.rng.millis(30)).await;
        }
    }
}
