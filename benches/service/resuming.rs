//! Many streams that resume at once, each under a key with its own filter, against as many that connect afresh.

use std::time::Instant;

use anyhow::Result;
use askd_testkit::{Server, json};

use crate::ROUNDS;
use crate::client::Stream;
use crate::lifecycle::{Service, run_all};
use crate::report::{Table, Target, median};
use crate::setup::Postgres;

const STREAMS: usize = 1_500;
/// These make a little over 2,000 events.
const LIFECYCLES: usize = 650;

/// Opens a stream for each key and query. Returns the seconds until all were ready, and the streams.
async fn connect(replica: &Server, keys: &[String], queries: &[String]) -> Result<(f64, Vec<Stream>)> {
    let began = Instant::now();
    let streams = run_all(
        keys.iter().zip(queries).map(async |(key, query)| Ok(Stream::open(replica, key, query).await?.0)),
    );
    let streams = streams.await?;
    Ok((began.elapsed().as_secs_f64(), streams))
}

pub async fn measure(postgres: &Postgres, table: &mut Table) -> Result<()> {
    let service = Service::start(postgres.database("bench")?, 1, 1).await?;
    let mut keys = Vec::new();
    for user in 0..STREAMS {
        let only = json!({"user": format!("u-{user}")});
        let key = json!({"name": "staff", "role": "operator", "workspace": "team-0", "only": only});
        keys.push(service.replicas[0].key(key).await.secret);
    }
    let (mut fresh, mut resumed) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        // Each run has a new replica, which has seen neither the keys nor the events.
        let (seconds, streams) =
            connect(&service.database.replica().await?, &keys, &vec![String::new(); STREAMS]).await?;
        fresh.push(seconds);
        let (keys, queries): (Vec<_>, Vec<_>) =
            streams.into_iter().map(|it| (it.key, format!("?after={}", it.ready_id))).unzip();
        service.fill(LIFECYCLES).await?;
        let (seconds, streams) = connect(&service.database.replica().await?, &keys, &queries).await?;
        anyhow::ensure!(streams.iter().all(|stream| !stream.was_reset), "a stream did not resume");
        resumed.push(seconds);
    }
    let (fresh, resumed) = (median(fresh), median(resumed));
    table.row(
        "1,500 streams resume from 2,000 events behind, over fresh ones",
        format!("{resumed:.2} s (fresh: {fresh:.2} s)"),
        Target::RatioAtMost(resumed / fresh, 2.0),
    );
    Ok(())
}
