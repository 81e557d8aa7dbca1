//! One noisy client beside a quiet neighbour in another workspace, on a replica whose memory is capped.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use askd_testkit::{Client, Connection, Server, Value, json};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::client::Keys;
use crate::lifecycle::{Ask, run_all};
use crate::report::{Percentiles, Table, Target};
use crate::setup::{Database, Postgres, megabytes};

const MEMORY_CAP: &str = "--data=1000000000";
const WARM_UP: Duration = Duration::from_secs(2);
const ROUND: Duration = Duration::from_secs(6);
const NEIGHBOUR_PAUSE: Duration = Duration::from_millis(20);

struct Scene<'a> {
    replica: Server,
    noisy: Client,
    _database: Database<'a>,
}

fn request(arguments: Value) -> String {
    json!({"action": {"name": "noise", "arguments": arguments}, "binding": {"call": "CALL"}}).to_string()
}

impl<'a> Scene<'a> {
    async fn start(postgres: &'a Postgres) -> Result<Self> {
        let database = postgres.database("bench")?;
        let replica = database.replica_under(&["prlimit", MEMORY_CAP]).await?;
        Ok(Self { noisy: replica.agent("noisy").await, replica, _database: database })
    }

    /// Makes asks, each of which is `body` with its `CALL` replaced.
    async fn fill(&self, count: usize, body: impl Fn(usize) -> String) -> Result<()> {
        let send = async |first| {
            let mut connection = Connection::open(self.replica.port()).await?;
            for number in (first..count).step_by(4) {
                let body = body(number).replace("CALL", &number.to_string());
                connection.send("POST /v1/asks", &self.noisy.secret, &body).await?;
                connection.expect(201, &[]).await?;
            }
            Ok(())
        };
        run_all((0..4).map(send)).await.map(drop)
    }

    /// Repeats a request for ever. It may be refused only with a 429, and then ignores `Retry-After`.
    async fn repeat(&self, target: &str, body: &str) -> Result<()> {
        let mut connection = Connection::open(self.replica.port()).await?;
        loop {
            let body = body.replacen("CALL", &uuid::Uuid::new_v4().to_string(), 1);
            // askd may refuse a body, and close the connection, before all of it has been sent.
            let is_sent = connection.send(target, &self.noisy.secret, &body).await.is_ok();
            match connection.read_response().await {
                Ok(response) if response.status < 300 => continue,
                Ok(response) => {
                    ensure!(response.status == 429 && response.has_retry_after, "{}", response.body)
                }
                Err(error) => ensure!(!is_sent, error),
            }
            connection = Connection::open(self.replica.port()).await?;
        }
    }

    /// Sends a request but for its last `missing` bytes, and reads this much of the response each second.
    async fn stall(
        &self,
        target: &str,
        (length, missing): (usize, usize),
        bytes_a_second: usize,
    ) -> Result<()> {
        let mut socket = TcpStream::connect(("127.0.0.1", self.replica.port())).await?;
        let head = askd_testkit::Socket::head(target, &self.noisy.secret, length);
        let _ = socket.write_all((head + &" ".repeat(length - missing)).as_bytes()).await;
        let mut buffer = vec![0; bytes_a_second / 10];
        while socket.read_exact(&mut buffer).await.is_ok() {
            sleep(Duration::from_millis(100)).await;
        }
        std::future::pending().await
    }

    /// The times of the neighbour's lifecycles, whose every response is checked. It has a thread of its own.
    async fn neighbour(&self, padding: usize) -> Result<Percentiles> {
        let (keys, port) = (Keys::create(&self.replica, 0).await, self.replica.port());
        let work = async move || {
            let (mut connection, mut times, began) =
                (Connection::open(port).await?, Vec::new(), Instant::now());
            while began.elapsed() < ROUND {
                let (ask, sent) = (Ask::padded(padding), Instant::now());
                ask.run_lifecycle(&mut connection, &keys).await.context("the neighbour")?;
                times.push(sent.elapsed());
                sleep(NEIGHBOUR_PAUSE).await;
            }
            Ok(Percentiles::of(times))
        };
        let run =
            move || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work());
        tokio::task::spawn_blocking(run).await?
    }

    /// Adds rows for the neighbour's time, and the replica's peak memory, beside this many noisy connections.
    async fn measure(
        &self,
        table: &mut Table,
        (name, connections, neighbour_bytes): (&str, usize, usize),
        noise: impl AsyncFn() -> Result<()>,
    ) -> Result<()> {
        let at_rest = self.neighbour(neighbour_bytes).await?;
        let measured = async {
            sleep(WARM_UP).await;
            self.neighbour(neighbour_bytes).await
        };
        let beside = tokio::select! {
            ended = run_all((0..connections).map(|_| noise())) => bail!("{name}: {:?}", ended.err()),
            beside = measured => beside?,
        };
        let (peak, ratio) = (megabytes(&self.replica, "VmHWM")?, beside.p50 / at_rest.p50);
        let times = format!("{beside} (at rest: {at_rest})");
        table.row(format!("{name}: the neighbour, over at rest"), times, Target::RatioAtMost(ratio, 5.0));
        table.row("… peak memory", format!("{peak:.0} MB"), Target::MegabytesUnder(peak, 400.0));
        Ok(())
    }
}

pub async fn measure(postgres: &Postgres, table: &mut Table) -> Result<()> {
    let (text, large) = (|bytes| request(json!({"text": "x".repeat(bytes)})), 4_000_000);
    for (name, (asks, bytes), target, connections, bytes_a_second) in [
        ("100 slowly read lists of 8 MB", (1000, 8000), "GET /v1/asks?limit=1000", 100, 50_000),
        ("200 unread lists of 4 MB asks", (8, large), "GET /v1/asks", 200, 0),
        ("100 unread snapshots of 4 MB asks", (8, large), "GET /v1/stream", 100, 0),
    ] {
        let scene = Scene::start(postgres).await?;
        scene.fill(asks, |_| text(bytes)).await?;
        scene
            .measure(table, (name, connections, 0), async || {
                scene.stall(target, (0, 0), bytes_a_second).await
            })
            .await?;
    }
    {
        let scene = Scene::start(postgres).await?;
        let binding =
            |number| json!({"a": format!("{}", number % 2), "b": format!("{}", number % 2), "call": "CALL"});
        scene
            .fill(10_000, |number| {
                json!({"action": {"name": "noise"}, "binding": binding(number)}).to_string()
            })
            .await?;
        let list = async || scene.repeat("GET /v1/asks?binding.a=0&binding.b=1", "").await;
        scene.measure(table, ("32 connections that list nothing, slowly", 32, 20_000), list).await?;
    }
    {
        let scene = Scene::start(postgres).await?;
        let upload = async || scene.stall("POST /v1/asks", (4 << 20, 4), 0).await;
        scene.measure(table, ("32 stalled uploads of 4 MiB", 32, 20_000), upload).await?;
    }
    let numbers = |count| request(json!({"values": vec![1; count]}));
    let slow_rule = "action.arguments.values.all(a, action.arguments.values.all(b, a == b))";
    for (name, body, rule) in [
        ("64 connections that send 4 MB of text", text(large), "false"),
        ("64 connections that send 4 MB of numbers", numbers(large / 2), "false"),
        ("64 connections that reach the policy's work limit", numbers(2000), slow_rule),
    ] {
        let scene = Scene::start(postgres).await?;
        let policy = json!({"rules": [{"name": "rule", "when": rule, "then": "deny"}]});
        scene.replica.root().call("PUT", "/v1/policy").body(policy.to_string()).await.ok();
        scene.measure(table, (name, 64, 0), async || scene.repeat("POST /v1/asks", &body).await).await?;
    }
    Ok(())
}
