//! The benchmark that `scripts/bench` runs. docs/internals/performance.md says what each row means.

mod client;
mod connections;
mod fairness;
mod hook;
mod latency;
mod lifecycle;
mod policy;
mod report;
mod resuming;
mod scale;
mod setup;
mod terminal_memory;
mod throughput;

use anyhow::{Result, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use report::Table;
use setup::Postgres;

/// Each figure is the median of this many rounds, which alternate with the rounds of its baseline.
const ROUNDS: usize = 3;
const PARTS: [&str; 7] = ["throughput", "policy", "latency", "connections", "fairness", "terminal", "scale"];

// The load generator uses one thread, because it shares the cores with askd and PostgreSQL.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    ensure!(chosen.iter().all(|part| PARTS.contains(&part.as_str())), "the parts are: {}", PARTS.join(", "));
    let runs = |part: &str| chosen.is_empty() || chosen.iter().any(|name| name == part);
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard.min(1 << 16), hard)?;

    let postgres = Postgres::start().await?;
    let mut table = Table::default();
    if runs("throughput") {
        throughput::measure(&postgres, &mut table).await?;
    }
    if runs("policy") {
        policy::measure(&postgres, &mut table).await?;
    }
    if runs("latency") {
        latency::measure(&postgres, &mut table).await?;
        hook::measure(&postgres, &mut table).await?;
    }
    if runs("connections") {
        connections::measure(&postgres, &mut table).await?;
    }
    if runs("fairness") {
        fairness::measure(&postgres, &mut table).await?;
        resuming::measure(&postgres, &mut table).await?;
    }
    if runs("terminal") {
        terminal_memory::measure(&postgres, &mut table).await?;
    }
    if runs("scale") {
        scale::measure(&postgres, &mut table).await?;
    }
    println!("\n{}\n\n{table}", postgres.describe()?);
    Ok(())
}
