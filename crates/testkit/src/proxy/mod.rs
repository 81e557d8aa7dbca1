//! A TCP proxy in front of PostgreSQL that injects network faults. Its clients must not use TLS.

mod breakpoint;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

pub use breakpoint::Point;
use breakpoint::{Sender, Transaction};
use parking_lot::Mutex;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::cluster::Cluster;
use crate::net::small_buffer_socket;

/// A connection that has stopped at a breakpoint. It forwards nothing, not even a close. Dropping this closes it.
pub struct Paused(oneshot::Sender<()>);

impl Paused {
    pub fn release(self) {
        let _ = self.0.send(());
    }
}

struct Breakpoint {
    point: Point,
    marker: Vec<u8>,
    hit: oneshot::Sender<Paused>,
}

#[derive(Default)]
struct State {
    upstream: u16,
    delay: Duration,
    breakpoint: Option<Breakpoint>,
    drops_notifications: bool,
    /// A connection keeps the tokens that it began with, so `repair` affects only new connections.
    cut: CancellationToken,
    black_holed: CancellationToken,
    closed: CancellationToken,
    counts: Counts,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// The connections that were cut or black-holed.
    pub broken: usize,
    /// The statements that the database has completed, `BEGIN` and `SET` included.
    pub statements: usize,
    /// The batches that were committed with one statement.
    pub implicit_commits: usize,
    pub dropped_notifications: usize,
}

pub struct Proxy {
    pub port: u16,
    state: Arc<Mutex<State>>,
    _task: AbortOnDropHandle<()>,
}

impl Proxy {
    /// Starts a proxy to the shared cluster.
    pub async fn start() -> Self {
        Self::to(Cluster::shared().port).await
    }

    pub async fn to(upstream: u16) -> Self {
        let socket = small_buffer_socket().unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let listener = socket.listen(128).unwrap();
        let port = listener.local_addr().unwrap().port();
        let state = Arc::new(Mutex::new(State { upstream, ..State::default() }));
        let shared = state.clone();
        let task = tokio::spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((client, _)) => drop(tokio::spawn(handle(client, shared.clone()))),
                    Err(_) => sleep(Duration::from_millis(10)).await,
                }
            }
        });
        Self { port, state, _task: AbortOnDropHandle::new(task) }
    }

    /// Sends new connections to another port.
    pub fn switch_to(&self, upstream: u16) {
        self.state.lock().upstream = upstream;
    }

    /// Closes every connection, and each new one until [`Self::repair`], like a database that has stopped.
    pub fn cut(&self) {
        self.state.lock().cut.cancel();
    }

    /// Every connection, and each new one until [`Self::repair`], stays open and never forwards another byte, like
    /// one to a host that has vanished.
    pub fn black_hole(&self) {
        self.state.lock().black_holed.cancel();
    }

    /// Adds latency to each round trip.
    pub fn delay(&self, by: Duration) {
        self.state.lock().delay = by;
    }

    /// Drops every notification, as a pooler in transaction mode does.
    pub fn drop_notifications(&self) {
        self.state.lock().drops_notifications = true;
    }

    /// Makes new connections work again.
    pub fn repair(&self) {
        let state = &mut *self.state.lock();
        for token in [&mut state.cut, &mut state.black_holed].into_iter().filter(|token| token.is_cancelled())
        {
            *token = CancellationToken::new();
        }
        (state.delay, state.breakpoint, state.drops_notifications) = (Duration::ZERO, None, false);
    }

    /// Closes the black-holed connections, as TCP's keep-alive would in the end.
    pub fn close_black_holed(&self) {
        std::mem::take(&mut self.state.lock().closed).cancel();
    }

    pub fn counts(&self) -> Counts {
        self.state.lock().counts
    }

    /// Pauses the next connection that reaches `point` in a transaction that contains `marker`.
    pub fn break_at(&self, point: Point, marker: &[u8]) -> oneshot::Receiver<Paused> {
        let (hit, paused) = oneshot::channel();
        self.state.lock().breakpoint = Some(Breakpoint { point, marker: marker.to_vec(), hit });
        paused
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.cut();
        self.close_black_holed();
    }
}

async fn handle(mut client: TcpStream, state: Arc<Mutex<State>>) {
    let (cut, black_holed) = {
        let state = state.lock();
        (state.cut.clone(), state.black_holed.clone())
    };
    let mut server = None;
    tokio::select! {
        biased;
        () = cut.cancelled() => state.lock().counts.broken += 1,
        () = black_holed.cancelled() => {
            state.lock().counts.broken += 1;
            let closed = state.lock().closed.clone();
            closed.cancelled().await;
        }
        _ = forward(&mut client, &mut server, &state) => {}
    }
}

/// A breakpoint that was hit, and the channel that tells the direction that hit it to continue.
type Hit = (Breakpoint, oneshot::Sender<()>);

async fn forward(
    client: &mut TcpStream,
    server: &mut Option<TcpStream>,
    state: &Mutex<State>,
) -> io::Result<()> {
    let (socket, upstream) = (small_buffer_socket()?, state.lock().upstream);
    let server = server.insert(socket.connect((Ipv4Addr::LOCALHOST, upstream).into()).await?);
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;

    // Only the start-up message has no type byte.
    let length = client.read_u32().await?;
    let mut start_up = length.to_be_bytes().to_vec();
    (&mut *client).take(u64::from(length).saturating_sub(4)).read_to_end(&mut start_up).await?;
    server.write_all(&start_up).await?;

    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    let (hits, mut next_hit) = mpsc::unbounded_channel();
    let forwarder = Forwarder { state, transaction: Mutex::default(), hits };
    let mut requests = std::pin::pin!(forwarder.run(Sender::Client, from_client, to_server));
    let mut replies = std::pin::pin!(forwarder.run(Sender::Server, from_server, to_client));
    loop {
        // While the connection is paused, neither direction is polled.
        let (breakpoint, resume): Hit = tokio::select! {
            biased;
            Some(hit) = next_hit.recv() => hit,
            ended = &mut requests => return ended,
            ended = &mut replies => return ended,
        };
        let (paused, released) = oneshot::channel();
        let _ = breakpoint.hit.send(Paused(paused));
        released.await.map_err(io::Error::other)?;
        let _ = resume.send(());
    }
}

struct Forwarder<'a> {
    state: &'a Mutex<State>,
    transaction: Mutex<Transaction>,
    hits: mpsc::UnboundedSender<Hit>,
}

impl Forwarder<'_> {
    async fn run(
        &self,
        sender: Sender,
        from: impl AsyncRead + Unpin,
        to: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let (mut from, mut to) =
            (BufReader::with_capacity(32 << 10, from), BufWriter::with_capacity(32 << 10, to));
        loop {
            // A message is a type byte, a length that counts itself, and a body.
            let mut head = [0; 5];
            from.read_exact(&mut head).await?;
            let length = u32::from_be_bytes([head[1], head[2], head[3], head[4]]).max(4);
            let mut message = vec![0; 1 + length as usize];
            message[..5].copy_from_slice(&head);
            from.read_exact(&mut message[5..]).await?;

            let (hit, delay) = {
                let mut state = self.state.lock();
                if sender == Sender::Server && head[0] == b'A' && state.drops_notifications {
                    state.counts.dropped_notifications += 1;
                    message.clear();
                }
                state.counts.statements += usize::from(sender == Sender::Server && head[0] == b'C');
                state.counts.implicit_commits +=
                    usize::from(self.transaction.lock().is_implicit_commit(sender, &message));
                let wanted =
                    state.breakpoint.as_ref().map(|breakpoint| (breakpoint.point, &breakpoint.marker[..]));
                let before = self.transaction.lock().note(sender, &message, wanted);
                (before.and_then(|before| Some((before, state.breakpoint.take()?))), state.delay)
            };
            let mut rest = &message[..];
            if let Some((before, breakpoint)) = hit {
                to.write_all(rest.split_off(..before).unwrap()).await?;
                to.flush().await?;
                let (resume, released) = oneshot::channel();
                let _ = self.hits.send((breakpoint, resume));
                released.await.map_err(io::Error::other)?;
            }
            to.write_all(rest).await?;
            if from.buffer().is_empty() {
                if sender == Sender::Client && !delay.is_zero() {
                    sleep(delay).await;
                }
                to.flush().await?;
            }
        }
    }
}
