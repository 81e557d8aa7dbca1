//! A database with a million ended asks, against one with a tenth of that. Both are filled over HTTP.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use askd_testkit::Connection;

use crate::ROUNDS;
use crate::client::Stream;
use crate::lifecycle::{Service, USERS};
use crate::report::{Percentiles, Rate, Table, Target, median};
use crate::setup::{Postgres, megabytes};

const ENDED: [usize; 2] = [100_000, 1_000_000];
/// A round is short, because each one adds to both databases.
const ROUND: Duration = Duration::from_secs(3);
/// A query that ends in `u-` is asked for each user in turn. Every user has ten times the asks in the larger database.
const LISTS: [&str; 4] =
    ["order=newest", "state=pending", "binding.user=u-", "state=pending&binding.user=u-"];
/// Searches, and how many asks a page of each has. `OLDEST` stands for a number that only the oldest ask has.
const SEARCHES: [(&str, usize); 6] = [
    ("q=OLDEST", 1),
    ("q=nowhere", 0),
    ("q=build+folder", PAGE),
    ("q=build&binding.user=u-", PAGE),
    ("decision=deny", 0),
    ("decision=approve&since=2020-01-01&until=2120-01-01", PAGE),
];
const PAGE: usize = 50;

async fn list(service: &Service<'_>, query: &str, count: usize) -> Result<Percentiles> {
    let mut connection = Connection::open(service.replicas[0].port()).await?;
    let oldest = r"SELECT substring(arguments FROM '\d+') FROM asks WHERE id = (SELECT ask_id FROM events
    WHERE ask_id IS NOT NULL ORDER BY workspace, seq LIMIT 1)";
    let query = query.replace("OLDEST", &service.database.sql(oldest)?);
    let mut samples = Vec::new();
    for user in (0..USERS).chain(0..USERS) {
        let user = if query.ends_with("u-") { user.to_string() } else { String::new() };
        let began = Instant::now();
        connection
            .send(
                format_args!("GET /v1/asks?limit={PAGE}&{query}{user}"),
                &service.workspaces[0].operator,
                "",
            )
            .await?;
        let page = connection.expect(200, &[]).await?;
        samples.push(began.elapsed());
        ensure!(page.matches(r#""requested_by""#).count() == count, "a page of {query}{user} is wrong");
    }
    Ok(Percentiles::of(samples))
}

/// The peak memory of a new replica that has streamed one whole snapshot, and the seconds that took.
async fn snapshot(service: &Service<'_>, pending: usize) -> Result<(f64, f64)> {
    let replica = service.database.replica().await?;
    let began = Instant::now();
    let (_, streamed) = Stream::open(&replica, &service.workspaces[0].operator, "").await?;
    ensure!(streamed == pending, "the snapshot had {streamed} asks, not {pending}");
    Ok((megabytes(&replica, "VmHWM")?, began.elapsed().as_secs_f64()))
}

/// Runs the rounds of one measurement on the two services alternately.
async fn on_both<T>(
    services: &[Service<'_>],
    measure: impl AsyncFn(&Service<'_>, usize) -> Result<T>,
) -> Result<[Vec<T>; 2]> {
    let mut rounds = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for ((service, ended), results) in services.iter().zip(ENDED).zip(&mut rounds) {
            results.push(measure(service, ended).await?);
        }
    }
    Ok(rounds)
}

pub async fn measure(postgres: &Postgres, table: &mut Table) -> Result<()> {
    let mut services = Vec::new();
    for (name, ended) in ["small", "large"].into_iter().zip(ENDED) {
        let service = Service::start(postgres.database(name)?, 1, 1).await?;
        let began = Instant::now();
        service.fill(ended).await?;
        let rate = ended as f64 / began.elapsed().as_secs_f64();
        table.row(
            format!("Filling with {ended} ended and {} pending asks", ended / 10),
            format!("{rate:.0}/s"),
            Target::None,
        );
        let began = Instant::now();
        let behind = "workspaces w WHERE head_seq - 256 > coalesce((SELECT seq FROM search_progress
        WHERE workspace = w.id), 0)";
        let waiting = service.database.count("asks")?
            - service
                .database
                .count("asks a JOIN search_progress p USING (workspace) WHERE a.seq <= p.seq")?;
        while service.database.count(behind)? > 0 {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        let indexing = format!("{waiting} asks in {:.0} s", began.elapsed().as_secs_f64());
        table.row("Indexing for search, which waited until the filling was over", indexing, Target::None);
        // This keeps autovacuum from catching up on one database during the other's rounds.
        service.database.sql("VACUUM ANALYZE")?;
        services.push(service);
    }
    let per_ask = |size: &str| services[1].database.sql(&format!("SELECT {size} / count(*) FROM asks"));
    let bytes: f64 = per_ask("pg_database_size(current_database())")?.parse()?;
    let target = Target::RatioAtMost(bytes / 1400.0, 1.0);
    table.row("Stored for each ask, over 1,400 bytes", format!("{bytes} bytes"), target);
    for name in ["events", "asks", "ask_terms", "search_blocks"] {
        let [rows, indexes] = ["table", "indexes"].map(|part| per_ask(&format!("pg_{part}_size('{name}')")));
        let sizes = format!("{} bytes, and {} of indexes", rows?, indexes?);
        table.row(format!("… in `{name}`"), sizes, Target::None);
    }

    let searches = SEARCHES.map(|(query, count)| (format!("order=newest&{query}"), count, 2.0));
    for (query, count, bound) in LISTS.map(|query| (query.to_owned(), PAGE, 1.25)).into_iter().chain(searches)
    {
        let [small, large] = on_both(&services, async |service, _| list(service, &query, count).await)
            .await?
            .map(|rounds| Percentiles::median(&rounds));
        let measure = format!("A page of {count}, `{}`: large over small", query.replace("u-", "…"));
        table.row(
            measure,
            format!("{large} (small: {small})"),
            Target::RatioAtMost(large.p50 / small.p50, bound),
        );
    }

    let snapshots = on_both(&services, async |service, ended| snapshot(service, ended / 10).await).await?;
    let [small, large] =
        snapshots.each_ref().map(|rounds| median(rounds.iter().map(|(megabytes, _)| *megabytes)));
    let seconds = median(snapshots[1].iter().map(|(_, seconds)| *seconds));
    let result = format!("{large:.0} MB, in {seconds:.1} s (small: {small:.0} MB)");
    table.row("A snapshot's peak memory: large over small", result, Target::RatioAtMost(large / small, 1.25));

    let [small, large] = on_both(&services, async |service, _| service.run(256, ROUND).await)
        .await?
        .map(|rounds| Rate::median(&rounds));
    let target = Target::RatioAtMost(small.per_second / large.per_second, 1.15);
    table.row("Lifecycles, 256 connections: small over large", format!("{large} (small: {small})"), target);
    services.iter().try_for_each(Service::check_rows)
}
