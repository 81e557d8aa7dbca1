//! `askd gateway`, which holds a credential and uses it only for the requests that askd approves.
//!
//! The gateway has no key of its own. It asks with the key that each request brings.

mod exchange;
mod failure;
mod mask;
mod mcp;
mod request;
mod upstream;

use std::convert::Infallible;
use std::io::Write as _;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use askd_core::api::Principal;
use askd_core::model::{Role, Secret};
use axum::body::Body;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, Request, Response, StatusCode};
use exchange::Exchanges;
use failure::Failure;
use hyper::body::{Body as _, Incoming};
use hyper_util::rt::{TokioIo, TokioTimer};
use mcp::McpGateway;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use upstream::Upstream;

use super::signals::Signals;
use super::{Config, log};
use crate::agent::Agent;
use crate::client::TRACEPARENT;

const MAX_CONNECTIONS: usize = 900;
/// This leaves room in askd's default limit for the body in base64.
const MAX_BODY_BYTES: usize = 2 << 20;
/// The requests that the gateway holds share this many bytes. One agent's may take a quarter.
const MAX_HELD_BYTES: usize = 128 << 20;
/// Even a request without a body counts as this many bytes.
const MIN_SHARE_BYTES: usize = MAX_HELD_BYTES / 1024;
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(20);

/// A request whose agent is known, and whose body has been read.
struct Received {
    /// This has the agent's key.
    config: Config,
    agent: String,
    request: Request<bytes::Bytes>,
    /// The request's share of [`MAX_HELD_BYTES`].
    share: tokio::sync::OwnedSemaphorePermit,
}

/// What the handlers share.
#[derive(Clone)]
struct Context {
    upstream: Arc<Upstream>,
    /// This is cancelled when no further request may be sent upstream.
    closing: CancellationToken,
    tasks: TaskTracker,
}

struct Gateway {
    config: Config,
    workspace: String,
    context: Context,
    held_bytes: Arc<Semaphore>,
    exchanges: Arc<Exchanges>,
    mcp: Option<McpGateway>,
}

/// Serves until a signal comes. For an MCP server, `mcp` names the tools that need no approval.
pub async fn serve(
    address: SocketAddr,
    config: Config,
    workspace: String,
    upstream: Upstream,
    mcp: Option<Vec<String>>,
) -> Result<()> {
    let mut signals = Signals::catch()?;
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    writeln!(std::io::stdout(), "askd gateway is listening on http://{}", listener.local_addr()?)?;
    let context = Context {
        upstream: Arc::new(upstream),
        closing: CancellationToken::new(),
        tasks: TaskTracker::new(),
    };
    let gateway = Arc::new(Gateway {
        config,
        workspace,
        context: context.clone(),
        held_bytes: Arc::new(Semaphore::new(MAX_HELD_BYTES)),
        exchanges: Arc::default(),
        mcp: mcp.map(McpGateway::new),
    });
    let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let accept = async {
        while let Ok(permit) = connections.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((socket, _)) => {
                    let serving = gateway.clone().serve_connection(socket);
                    context.tasks.spawn(async move { (serving.await, drop(permit)) });
                }
                Err(error) => {
                    log(format!("could not accept a connection: {error}"));
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
    };
    tokio::select! {
        () = accept => {}
        _ = signals.next() => {}
    }
    drop(listener);
    context.closing.cancel();
    context.tasks.close();
    let _ = timeout(SHUTDOWN_TIMEOUT, context.tasks.wait()).await;
    Ok(())
}

impl Gateway {
    async fn serve_connection(self: Arc<Self>, socket: TcpStream) {
        let _ = socket.set_nodelay(true);
        let handle = |request| async {
            Ok::<_, Infallible>(self.handle(request).await.unwrap_or_else(Failure::into_response))
        };
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(64 << 10);
        let mut connection =
            std::pin::pin!(http.serve_connection(TokioIo::new(socket), hyper::service::service_fn(handle)));
        if self.context.closing.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }

    async fn handle(&self, request: Request<Incoming>) -> Result<Response<Body>, Failure> {
        let (agent, me) = self.authenticate(request.headers()).await?;
        let too_large = || {
            Failure::new(StatusCode::PAYLOAD_TOO_LARGE, format!("its body is over {MAX_BODY_BYTES} bytes"))
        };
        let size = request.body().size_hint().exact().map_or(MAX_BODY_BYTES, |size| size as usize);
        if size > MAX_BODY_BYTES {
            return Err(too_large());
        }
        let share = self.held_bytes.clone().try_acquire_many_owned(size.max(MIN_SHARE_BYTES) as u32);
        let mut share = share.map_err(|_| Failure::busy())?;
        let (head, body) = request.into_parts();
        let body = timeout(READ_TIMEOUT, axum::body::to_bytes(Body::new(body), MAX_BODY_BYTES)).await;
        let body =
            body.map_err(|_| Failure::new(StatusCode::REQUEST_TIMEOUT, "its body did not arrive in time"))?;
        let request = Request::from_parts(head, body.map_err(|_| too_large())?);
        drop(share.split(share.num_permits().saturating_sub(request.body().len().max(MIN_SHARE_BYTES))));
        let received =
            Received { config: Config { agent, ..self.config.clone() }, agent: me.name, request, share };
        match &self.mcp {
            Some(mcp) => mcp.handle(&self.context, received).await,
            None => self.exchanges.handle(&self.context, received).await,
        }
    }

    /// An SDK sends the agent's key where it would send the credential.
    async fn authenticate(&self, headers: &HeaderMap) -> Result<(Agent, Principal), Failure> {
        let mut names = self.context.upstream.credential_names().chain([&AUTHORIZATION]);
        let key = names.find_map(|name| headers.get(name)?.to_str().ok()?.split_whitespace().next_back());
        let key = key.ok_or_else(|| {
            Failure::new(StatusCode::UNAUTHORIZED, "it has no askd key as its bearer token")
        })?;
        let traceparent = headers.get(TRACEPARENT).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let client = self.config.agent.client.with_key(&Secret::new(key))?.with_traceparent(traceparent);
        let me = client.me().send().await?.principal;
        // The admin of another workspace could approve anything there.
        if me.role != Role::Agent || me.workspace != self.workspace || me.suspended {
            let why = format!("its key is not that of an active agent in the workspace {}", self.workspace);
            return Err(Failure::new(StatusCode::FORBIDDEN, why));
        }
        Ok((Agent::new(client), me))
    }
}
