//! Memory and database connections, when idle and with thousands of streams and waits open.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use askd_testkit::Connection;
use tokio::time::sleep;

use crate::ROUNDS;
use crate::client::Stream;
use crate::lifecycle::{Ask, Service, run_all};
use crate::report::{Percentiles, Table, Target, median};
use crate::setup::{Postgres, megabytes};

const COUNT: usize = 5_000;
/// How many watchers, and how many waiters, connect at once.
const BATCH: usize = 250;
const BROADCASTS: usize = 10;

struct Round {
    idle_megabytes: f64,
    peak_megabytes: f64,
    connections: [usize; 2],
    to_last_watcher: Percentiles,
}

async fn round(postgres: &Postgres) -> Result<Round> {
    let service = Service::start(postgres.database("bench")?, 1, 1).await?;
    let (replica, keys) = (&service.replicas[0], &service.workspaces[0]);
    let connections =
        || service.database.count("pg_stat_activity WHERE datname = 'bench' AND application_name = 'askd'");
    // Memory is measured after two seconds without work.
    sleep(Duration::from_secs(2)).await;
    let (idle_megabytes, idle_connections) = (megabytes(replica, "VmRSS")?, connections()?);

    let (mut waiters, mut watchers) = (Vec::new(), Vec::new());
    let wait = async |_| {
        let (ask, mut connection) = (Ask::new("shell"), Connection::open(replica.port()).await?);
        ask.request(&mut connection, keys).await?;
        ask.send_consume(&mut connection, keys, "?wait=300").await?;
        Ok((ask, connection))
    };
    for _ in 0..COUNT / BATCH {
        waiters.extend(run_all((0..BATCH).map(wait)).await?);
        watchers.extend(
            run_all((0..BATCH).map(|_| Stream::open(replica, &keys.operator, "?action=deploy"))).await?,
        );
    }
    replica.until_metric("askd_waiters", COUNT as u32).await;
    replica.until_metric("askd_watchers", COUNT as u32).await;

    // Every watcher must get every frame, in order.
    let (mut connection, mut to_last) = (Connection::open(replica.port()).await?, Vec::new());
    for _ in 0..BROADCASTS {
        let ask = Ask::new("deploy");
        ask.request(&mut connection, keys).await?;
        run_all(watchers.iter_mut().map(|(stream, _)| stream.expect("pending", &ask.id))).await?;
        let sent = Instant::now();
        ask.approve(&mut connection, keys).await?;
        run_all(watchers.iter_mut().map(|(stream, _)| stream.expect("resolved", &ask.id))).await?;
        to_last.push(sent.elapsed());
    }
    let busy_connections = connections()?;

    let release = async |some: &mut [(Ask, Connection)]| {
        let mut operator = Connection::open(replica.port()).await?;
        for (ask, agent) in some {
            ask.approve(&mut operator, keys).await?;
            ask.expect_receipt(agent).await?;
        }
        Ok(())
    };
    run_all(waiters.chunks_mut(COUNT / BATCH).map(release)).await?;
    ensure!(service.database.count("asks WHERE state = 'consumed'")? == COUNT, "not every waiter consumed");
    Ok(Round {
        idle_megabytes,
        peak_megabytes: megabytes(replica, "VmHWM")?,
        connections: [idle_connections, busy_connections],
        to_last_watcher: Percentiles::of(to_last),
    })
}

pub async fn measure(postgres: &Postgres, table: &mut Table) -> Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(round(postgres).await?);
    }
    let of = |figure: fn(&Round) -> f64| median(rounds.iter().map(figure));
    let (idle, peak) = (of(|round| round.idle_megabytes), of(|round| round.peak_megabytes));
    let (before, during) = (of(|round| round.connections[0] as f64), of(|round| round.connections[1] as f64));
    let to_last = Percentiles::median(&Vec::from_iter(rounds.iter().map(|round| round.to_last_watcher)));
    table.row("Idle: resident memory", format!("{idle:.0} MB"), Target::MegabytesUnder(idle, 30.0));
    table.row(
        "5,000 watchers and 5,000 waiters: peak memory",
        format!("{peak:.0} MB"),
        Target::MegabytesUnder(peak, 300.0),
    );
    table.row("… database connections, over idle", during, Target::RatioAtMost(during / before, 1.0));
    table.row("… answer to the last watcher, no frame lost", to_last, Target::None);
    Ok(())
}
