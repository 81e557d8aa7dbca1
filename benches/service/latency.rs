//! How soon an answer reaches whoever is waiting for it, against DBOS's `send` and `recv`.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use askd_testkit::{Connection, run_blocking};
use tokio::time::sleep;

use crate::ROUNDS;
use crate::client::Stream;
use crate::lifecycle::{Ask, Service};
use crate::report::{Percentiles, Table, Target};
use crate::setup::{Postgres, bench_file};

const SAMPLES: usize = 100;
/// This and the pause before each sample are the same as in the baseline's script.
const WARM_UP: usize = 10;
const PAUSE: Duration = Duration::from_millis(30);

fn dbos(postgres: &Postgres) -> Result<Percentiles> {
    let database = postgres.database("dbos")?;
    let python = std::env::var("BENCH_PYTHON")
        .context("BENCH_PYTHON must name a Python that has dbos; use scripts/bench")?;
    let printed = run_blocking(
        Command::new(python).arg(bench_file("dbos/send_recv.py")).args([database.url(), SAMPLES.to_string()]),
    )?;
    let seconds = printed.lines().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    Ok(Percentiles::of(seconds.into_iter().map(Duration::from_secs_f64)))
}

/// The time from sending the answer until `notified` returns.
async fn time(
    ask: &Ask,
    service: &Service<'_>,
    operator: &mut Connection,
    notified: impl Future<Output = Result<()>>,
) -> Result<Duration> {
    sleep(PAUSE).await;
    let sent = Instant::now();
    let listen = async { notified.await.map(|()| sent.elapsed()) };
    Ok(tokio::try_join!(ask.approve(operator, &service.workspaces[0]), listen)?.1)
}

async fn to_consume(postgres: &Postgres) -> Result<Percentiles> {
    let service = Service::start(postgres.database("bench")?, 1, 1).await?;
    let (replica, keys) = (&service.replicas[0], &service.workspaces[0]);
    let (mut agent, mut operator) =
        (Connection::open(replica.port()).await?, Connection::open(replica.port()).await?);
    let mut samples = Vec::new();
    for _ in 0..WARM_UP + SAMPLES {
        let ask = Ask::new("shell");
        ask.request(&mut agent, keys).await?;
        ask.send_consume(&mut agent, keys, "?wait=30").await?;
        samples.push(time(&ask, &service, &mut operator, ask.expect_receipt(&mut agent)).await?);
    }
    Ok(Percentiles::of(samples.split_off(WARM_UP)))
}

async fn to_frame(postgres: &Postgres) -> Result<Percentiles> {
    let service = Service::start(postgres.database("bench")?, 2, 1).await?;
    let keys = &service.workspaces[0];
    let mut connection = Connection::open(service.replicas[0].port()).await?;
    let (mut stream, _) = Stream::open(&service.replicas[1], &keys.operator, "").await?;
    let mut samples = Vec::new();
    for _ in 0..WARM_UP + SAMPLES {
        let ask = Ask::new("shell");
        ask.request(&mut connection, keys).await?;
        stream.expect("pending", &ask.id).await?;
        samples.push(time(&ask, &service, &mut connection, stream.expect("resolved", &ask.id)).await?);
    }
    Ok(Percentiles::of(samples.split_off(WARM_UP)))
}

pub async fn measure(postgres: &Postgres, table: &mut Table) -> Result<()> {
    let (mut baselines, mut consumes, mut frames) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        baselines.push(dbos(postgres)?);
        consumes.push(to_consume(postgres).await?);
        frames.push(to_frame(postgres).await?);
    }
    let [baseline, consume, frame] = [baselines, consumes, frames].map(|rounds| Percentiles::median(&rounds));
    table.row("DBOS: `send` to `recv`", baseline, Target::None);
    table.row(
        "Answer to a waiting agent's consume, over DBOS",
        consume,
        Target::RatioAtMost(consume.p50 / baseline.p50, 0.25),
    );
    table.row(
        "Answer to a frame on another replica, over DBOS",
        frame,
        Target::RatioAtMost(frame.p50 / baseline.p50, 0.5),
    );
    Ok(())
}
