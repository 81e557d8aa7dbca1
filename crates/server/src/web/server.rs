//! Accepts connections, and limits how long a client can hold one without sending or reading.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::account::with_account;
use super::hang_up::{self, SharedWriter};
use crate::periodic::FailureLog;
use crate::share::Memory;

/// The most that is buffered of a request's head, and of the output that waits to be written to a client.
const BUFFER_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ServerSettings {
    pub(crate) max_connections: usize,
    /// The time limit for a request's head, counted from the end of the previous response.
    pub(crate) header_timeout: Duration,
    /// How long a client may go without reading any of the output that is waiting for it.
    pub(crate) send_timeout: Duration,
}

/// Serves until `shutdown`, then returns once the requests in progress have had their responses.
pub(crate) async fn serve(
    listener: TcpListener,
    router: Router,
    memory: Memory,
    settings: ServerSettings,
    shutdown: CancellationToken,
) {
    let permits = Arc::new(Semaphore::new(settings.max_connections));
    let connections = TaskTracker::new();
    let accept = async {
        let mut failure_log = FailureLog::new("accepting connections");
        // Beyond the cap, connections wait in the kernel's backlog.
        while let Ok(permit) = permits.clone().acquire_owned().await {
            let Some((socket, _)) = failure_log.record(listener.accept().await) else {
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            let (router, memory, shutdown) = (router.clone(), memory.clone(), shutdown.child_token());
            connections.spawn(async move {
                handle_connection(socket, router, memory, settings, shutdown).await;
                drop(permit);
            });
        }
    };
    shutdown.run_until_cancelled(accept).await;
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn handle_connection(
    mut socket: TcpStream,
    router: Router,
    memory: Memory,
    settings: ServerSettings,
    shutdown: CancellationToken,
) {
    let _ = socket.set_nodelay(true);
    let (peer, router) = (socket.peer_addr().ok(), TowerToHyperService::new(router));
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        if let Some(peer) = peer {
            request.extensions_mut().insert(ConnectInfo(peer));
        }
        with_account(memory.clone(), router.call(request))
    });
    let ended = {
        let (reader, writer) = socket.split();
        let mut io = TimeoutStream::new(tokio::io::join(reader, SharedWriter(writer.as_ref())));
        io.set_write_timeout(Some(settings.send_timeout));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(settings.header_timeout)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(Box::pin(io)), service);
        let mut connection = std::pin::pin!(connection);
        let serving = async {
            match shutdown.run_until_cancelled(connection.as_mut()).await {
                Some(ended) => ended,
                None => {
                    connection.as_mut().graceful_shutdown();
                    connection.await
                }
            }
        };
        tokio::select! {
            // Check for a hang-up first, so that a request whose client has already gone is not started.
            biased;
            () = hang_up::closed(writer.as_ref()) => return,
            ended = serving => ended,
        }
    };
    match ended {
        Ok(()) => drain_and_close(socket).await,
        Err(error) => tracing::debug!(%error, "a connection ended early"),
    }
}

/// Discards the client's remaining input before closing. Closing with unread input resets the connection, and a client
/// that is still sending a refused body would then never see the refusal.
async fn drain_and_close(mut socket: TcpStream) {
    let discard = async {
        let _ = socket.shutdown().await;
        let mut unread = vec![0; 16 << 10];
        while let Ok(Ok(1..)) = timeout(Duration::from_millis(500), socket.read(&mut unread)).await {}
    };
    let _ = timeout(Duration::from_secs(5), discard).await;
}
