//! Lifecycles a second, against three bare SQL statements.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use askd_testkit::json;

use crate::ROUNDS;
use crate::lifecycle::Service;
use crate::report::{Percentiles, Rate, Table, Target};
use crate::setup::{Postgres, bench_file};

const ROUND: Duration = Duration::from_secs(5);
/// The numbers of replicas, workspaces and connections. The first four have one replica and one workspace.
const SETUPS: [(usize, usize, usize); 6] =
    [(1, 1, 32), (1, 1, 64), (1, 1, 128), (1, 1, 256), (2, 1, 256), (1, 100, 256)];

fn floor(postgres: &Postgres) -> Result<Rate> {
    let database = postgres.database("floor")?;
    database.sql(&std::fs::read_to_string(bench_file("floor/schema.sql"))?)?;
    database.sql("CHECKPOINT")?;
    let arguments = ["-n", "-M", "prepared", "-c", "32", "-j", "2", "-T", &ROUND.as_secs().to_string()];
    let (printed, micros) = database.pgbench(&arguments, &bench_file("floor/lifecycle.sql"))?;
    let after = |label| {
        let value = printed.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next());
        value.with_context(|| format!("pgbench printed no {label:?}"))
    };
    let (rate, count) = (after("tps = ")?, after("actually processed: ")?.parse::<usize>()?);
    ensure!(database.count("floor_asks WHERE state = 'consumed'")? == count, "pgbench left asks unconsumed");
    Ok(Rate {
        per_second: rate.parse()?,
        latency: Percentiles::of(micros.into_iter().map(Duration::from_micros)),
    })
}

async fn allowed_by_rule(postgres: &Postgres) -> Result<Rate> {
    let mut service = Service::start(postgres.database("bench")?, 1, 1).await?;
    let policy = json!({"rules": [{"name": "shell", "when": "action.name == 'shell'", "then": "allow"}]});
    let admin = service.replicas[0].member("team-0", "admin").await;
    admin.call("PUT", "/v1/policy").body(policy.to_string()).await.ok();
    (service.workspaces[0].is_allowed_by_rule, service.workspaces[0].route) =
        (true, r#""by":"policy:shell""#);
    service.database.sql("CHECKPOINT")?;
    let rate = service.run(256, ROUND).await?;
    service.check_rows().map(|()| rate)
}

pub async fn measure(postgres: &Postgres, table: &mut Table) -> Result<()> {
    let (mut floors, mut rounds) = (Vec::new(), SETUPS.map(|_| Vec::new()));
    let mut allowed = Vec::new();
    for round in 1..=ROUNDS {
        floors.push(floor(postgres)?);
        allowed.push(allowed_by_rule(postgres).await?);
        for ((replicas, workspaces, connections), rates) in SETUPS.into_iter().zip(&mut rounds) {
            let service = Service::start(postgres.database("bench")?, replicas, workspaces).await?;
            service.database.sql("CHECKPOINT")?;
            rates.push(service.run(connections, ROUND).await?);
            service.check_rows()?;
        }
        let rates = rounds.each_ref().map(|rates| rates[round - 1].per_second.round());
        eprintln!("round {round}: floor {:.0}, askd {rates:?}", floors[round - 1].per_second);
    }

    let (floor, rates) = (Rate::median(&floors), rounds.map(|rates| Rate::median(&rates)));
    let best = rates[..4].iter().map(|rate| rate.per_second).fold(0.0, f64::max);
    table.row("The floor: pgbench, 32 clients", floor, Target::None);
    for ((replicas, workspaces, connections), rate) in SETUPS.into_iter().zip(rates) {
        let (setup, target) = match (replicas, workspaces) {
            (1, 1) if connections == 32 => {
                (", over the floor".into(), Target::RatioAtLeast(rate.per_second / floor.per_second, 0.8))
            }
            (1, 1) if rate.per_second < best => (String::new(), Target::None),
            (1, 1) => (", over the floor".into(), Target::RatioAtLeast(best / floor.per_second, 1.2)),
            (1, _) => (
                format!(", {workspaces} workspaces, over the best"),
                Target::RatioAtLeast(rate.per_second / best, 0.7),
            ),
            _ => (
                format!(", {replicas} replicas, over the best"),
                Target::RatioAtLeast(rate.per_second / best, 0.7),
            ),
        };
        table.row(format!("Lifecycles, {connections} connections{setup}"), rate, target);
    }
    let allowed = Rate::median(&allowed);
    let target = Target::RatioAtLeast(allowed.per_second / floor.per_second, 2.0);
    table.row("Calls that a rule allows, 256 connections, over the floor", allowed, target);
    Ok(())
}
