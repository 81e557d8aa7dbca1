//! A mock endpoint that records the webhooks that it receives.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::wait::eventually;

/// The setting that lets askd reach a [`Receiver`].
pub const ALLOW_LOOPBACK: (&str, &str) = ("ASKD_WEBHOOK_ALLOW", "127.0.0.1/32");

#[derive(Clone, Debug)]
pub struct Delivery {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Value,
    pub at: Instant,
}

impl Delivery {
    pub fn seq(&self) -> i64 {
        self.body["data"]["seq"].as_i64().unwrap()
    }
}

struct Shared {
    deliveries: Mutex<Vec<Delivery>>,
    reply: Mutex<(StatusCode, HeaderMap)>,
    /// How many requests it answers. Later ones wait.
    quota: watch::Sender<usize>,
}

pub struct Receiver {
    pub url: String,
    pub port: u16,
    shared: Arc<Shared>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Receiver {
    /// It answers 200 to everything.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let quota = watch::Sender::new(usize::MAX);
        let shared = Arc::new(Shared { deliveries: Mutex::default(), reply: Mutex::default(), quota });
        let server = axum::serve(listener, Router::new().fallback(receive).with_state(shared.clone()));
        let _server = AbortOnDropHandle::new(tokio::spawn(server.into_future()));
        Self { url: format!("http://127.0.0.1:{port}/hook"), port, shared, _server }
    }

    pub fn answer(&self, status: u16, headers: &[(&str, &str)]) {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        *self.shared.reply.lock() = (status.try_into().unwrap(), headers.collect());
    }

    /// Leaves every request after the first `count` unanswered, until this is called with a higher one.
    pub fn hang_after(&self, count: usize) {
        self.shared.quota.send_replace(count);
    }

    /// Every request so far, however it was answered.
    pub fn deliveries(&self) -> Vec<Delivery> {
        self.shared.deliveries.lock().clone()
    }

    pub fn seqs(&self) -> Vec<i64> {
        self.shared.deliveries.lock().iter().map(Delivery::seq).collect()
    }

    pub async fn until(&self, count: usize) -> Vec<Delivery> {
        eventually(&format!("{count} deliveries have come"), async || {
            self.shared.deliveries.lock().len() >= count
        })
        .await;
        self.deliveries()
    }
}

async fn receive(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> impl IntoResponse {
    let reply = shared.reply.lock().clone();
    let count = {
        let mut deliveries = shared.deliveries.lock();
        let body = serde_json::from_str(&body).unwrap_or_default();
        deliveries.push(Delivery { uri, headers, body, at: Instant::now() });
        deliveries.len()
    };
    let _ = shared.quota.subscribe().wait_for(|quota| count <= *quota).await;
    reply
}
