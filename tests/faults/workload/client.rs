//! Sending errands as a correct client would, and recording each try.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use askd_testkit::{Random, RawResponse, http_client};
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder};
use tokio::sync::RwLock;
use tokio::time::{sleep, timeout};

use super::errand::{self, Errand};
use super::wire;
use crate::history::{self, Conflict, Op, Reply};

/// A wait of one second, and the five within which askd must answer.
const RESPONSE_TIME: Duration = Duration::from_secs(6);
/// No fault lasts this long.
const GIVE_UP_AFTER: Duration = Duration::from_secs(240);

/// Where the service is.
pub struct Net {
    http: reqwest::Client,
    replicas: Vec<u16>,
    /// nginx's port, or 0 without it.
    pub front: AtomicU16,
    pub responses_through_front: AtomicUsize,
    pub frames_through_front: AtomicUsize,
}

impl Net {
    pub fn new(replicas: Vec<u16>) -> Self {
        Self {
            http: http_client(Duration::from_secs(1)),
            replicas,
            front: AtomicU16::new(0),
            responses_through_front: AtomicUsize::new(0),
            frames_through_front: AtomicUsize::new(0),
        }
    }
}

pub struct Workspace {
    pub name: String,
    /// Secrets by their keys' names.
    pub keys: HashMap<String, String>,
    pub ops: Mutex<Vec<Op>>,
    /// Shared by those who are replacing the policy. A fault takes it to keep the policy as it is.
    pub amending: RwLock<()>,
}

pub struct Client {
    pub net: Arc<Net>,
    pub workspace: Arc<Workspace>,
    /// Without one, each try goes to nginx or to any replica, and a few are hung up on.
    pub replica: Option<usize>,
    pub rng: Random,
}

impl Client {
    /// A request, and the replica that it goes to unless nginx chooses.
    pub fn begin(&self, who: &str, method: Method, path: &str) -> (RequestBuilder, Option<u8>) {
        let (front, replicas) = (self.net.front.load(Ordering::Relaxed), &self.net.replicas);
        let replica = self.replica.or_else(|| (front == 0).then(|| self.rng.below(replicas.len())));
        let url = format!("http://127.0.0.1:{}{path}", replica.map_or(front, |replica| replicas[replica]));
        (
            self.net.http.request(method, url).bearer_auth(&self.workspace.keys[who]),
            replica.map(|it| it as u8),
        )
    }

    pub async fn once(&self, errand: &Errand) -> Op {
        let (request, replica) = self.begin(&errand.who, errand.method.clone(), &errand.path);
        let hangs_up = self.replica.is_none() && self.rng.one_in(40);
        let exchange = async {
            let response = request.body(errand.body.clone()).send().await.ok()?;
            let (status, has_retry_after) =
                (response.status(), response.headers().contains_key("retry-after"));
            if status.is_success() && response.headers().get("server").is_some() {
                self.net.responses_through_front.fetch_add(1, Ordering::Relaxed);
            }
            Some((status.as_u16(), has_retry_after, response.text().await.ok()?))
        };
        let sent = history::now();
        let got = timeout(if hangs_up { self.rng.millis(20) } else { RESPONSE_TIME }, exchange).await;
        let got = got.ok().flatten();
        let response = got.as_ref().map(|&(status, has_retry_after, ref body)| RawResponse {
            status,
            has_retry_after,
            body,
        });
        let op = wire::record(errand.call.clone(), replica, sent, response);
        self.workspace.ops.lock().push(op.clone());
        op
    }

    /// Sends the same bytes until the outcome is known. It is quicker than `Retry-After`, to meet more of a fault.
    pub async fn insist(&self, errand: &Errand) -> Op {
        self.repeat(errand, Op::needs_retry).await
    }

    /// Keeps to a consume's attempt until it has won or never can.
    pub async fn see_through(&self, errand: &Errand) -> Op {
        self.repeat(errand, |op| op.needs_retry() || op.reply == Reply::Conflict(Conflict::StillPending))
            .await
    }

    pub async fn enact(&self, edition: usize) -> Op {
        let _amending = self.workspace.amending.read().await;
        self.insist(&errand::enact(edition)).await
    }

    async fn repeat(&self, errand: &Errand, again: fn(&Op) -> bool) -> Op {
        let began = Instant::now();
        loop {
            let op = self.once(errand).await;
            if !again(&op) {
                return op;
            }
            assert!(began.elapsed() < GIVE_UP_AFTER, "a client gave up on {op:?}");
            sleep((began.elapsed() / 4).min(Duration::from_millis(200)) + self.rng.millis(30)).await;
        }
    }
}
