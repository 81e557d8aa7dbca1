//! A TCP proxy in front of the database that breaks on purpose.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{self, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::{Cluster, Duration, sleep};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Open,
    Cut,
    BlackHole,
    Delay(Duration),
    DropNotifications,
}

#[derive(Default)]
struct Counts {
    dropped: AtomicUsize,
    statements: AtomicUsize,
}

pub struct Proxy {
    pub port: u16,
    mode: watch::Sender<Mode>,
    counts: Arc<Counts>,
    _task: AbortOnDropHandle<()>,
}

impl Proxy {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (mode, modes) = watch::channel(Mode::Open);
        let counts = Arc::new(Counts::default());
        let counter = counts.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(carry(client, modes.clone(), counter.clone()));
            }
        });
        Self { port, mode, counts, _task: AbortOnDropHandle::new(task) }
    }

    /// Closes every connection, and each new one: a database that has stopped.
    pub fn cut(&self) {
        self.mode.send_replace(Mode::Cut);
    }

    /// Every connection, and each new one, stays open and never carries another byte, even after
    /// [`Self::mend`]: a database host that has vanished.
    pub fn black_hole(&self) {
        self.mode.send_replace(Mode::BlackHole);
    }

    /// Holds back everything on its way to the database.
    pub fn delay(&self, by: Duration) {
        self.mode.send_replace(Mode::Delay(by));
    }

    /// Swallows every `NOTIFY`, as a pooler in transaction mode does.
    pub fn drop_notifications(&self) {
        self.mode.send_replace(Mode::DropNotifications);
    }

    pub fn notifications_dropped(&self) -> usize {
        self.counts.dropped.load(Ordering::Relaxed)
    }

    /// How many the database has completed so far, `BEGIN` and `SET` included.
    pub fn statements(&self) -> usize {
        self.counts.statements.load(Ordering::Relaxed)
    }

    pub fn mend(&self) {
        self.mode.send_replace(Mode::Open);
    }
}

async fn carry(mut client: TcpStream, mode: watch::Receiver<Mode>, counts: Arc<Counts>) {
    let mut server = None;
    let mut changes = mode.clone();
    let broken =
        async { changes.wait_for(|mode| matches!(mode, Mode::Cut | Mode::BlackHole)).await.map(|m| *m) };
    let silent = tokio::select! {
        biased;
        broken = broken => matches!(broken, Ok(Mode::BlackHole)),
        _ = relay(&mut client, &mut server, &mode, &counts) => false,
    };
    if silent {
        // Both sockets stay open, so neither side learns that the other is gone.
        std::future::pending::<()>().await;
    }
}

async fn relay(
    client: &mut TcpStream,
    server: &mut Option<TcpStream>,
    mode: &watch::Receiver<Mode>,
    counts: &Counts,
) -> io::Result<()> {
    let server = server.insert(TcpStream::connect(("127.0.0.1", Cluster::shared().port)).await?);
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (from_server, mut to_server)) = (client.split(), server.split());
    let current = || *mode.borrow();

    let requests = async {
        let mut buffer = vec![0; 64 * 1024];
        while let read @ 1.. = from_client.read(&mut buffer).await? {
            if let Mode::Delay(by) = current() {
                sleep(by).await;
            }
            to_server.write_all(&buffer[..read]).await?;
        }
        Ok(())
    };
    // Without TLS, all that PostgreSQL sends is a type byte, a length that counts itself, and a body.
    let replies = async {
        let mut from_server = BufReader::new(from_server);
        loop {
            let mut message = vec![0; 5];
            from_server.read_exact(&mut message).await?;
            message.resize(1 + u32::from_be_bytes(message[1..].try_into().unwrap()) as usize, 0);
            from_server.read_exact(&mut message[5..]).await?;
            counts.statements.fetch_add(usize::from(message[0] == b'C'), Ordering::Relaxed);
            if message[0] == b'A' && current() == Mode::DropNotifications {
                counts.dropped.fetch_add(1, Ordering::Relaxed);
            } else {
                to_client.write_all(&message).await?;
            }
        }
    };
    tokio::select! {
        ended = requests => ended,
        ended = replies => ended,
    }
}
