//! The terminal commands' peak memory, with asks of the largest size that have as many values as possible.

use std::process::Stdio;

use anyhow::{Context as _, Result, ensure};
use askd_testkit::{ROOT_KEY, Sandbox, askd_binary};

use crate::report::{Table, Target};
use crate::setup::Postgres;

const ASKS: usize = 100;
const NUMBERS: usize = 2_000_000;

pub async fn measure(postgres: &Postgres, table: &mut Table) -> Result<()> {
    let database = postgres.database("bench")?;
    let replica = database.replica().await?;
    let (agent, numbers) = (replica.agent("builder").await, ["1"].repeat(NUMBERS).join(","));
    let mut id = String::new();
    for call in 0..ASKS {
        let action = format!(r#"{{"name":"sum","arguments":{{"values":[{numbers}]}}}}"#);
        id = agent
            .ask(format!(r#"{{"action":{action},"binding":{{"call":"{call}"}},"ttl_seconds":86400}}"#))
            .await
            .id;
    }

    // The draft denies every ask, so each one is a finding.
    let draft = Sandbox::file("[[rules]]\nname = 'no'\nwhen = 'true'\nthen = 'deny'\n");
    for (name, arguments, asks) in [
        ("`askd show`, an ask of 4 MB", &["show", &id][..], 1),
        ("`askd pending --json`, 100 such asks", &["pending", "--json"], ASKS),
        ("`askd policy test --json`, 100 such asks", &["policy", "test", &draft, "--json"], ASKS),
    ] {
        // GNU time prints the peak in kibibytes. A child of this process would inherit this process's peak.
        let mut command = Sandbox::command("time");
        command.args(["-f", "%M"]).arg(askd_binary()).args(arguments);
        command.env("ASKD_URL", replica.url()).env("ASKD_KEY", ROOT_KEY);
        let mut child =
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().context("this needs GNU time")?;
        let printed = std::io::copy(&mut child.stdout.take().context("no output")?, &mut std::io::sink())?;
        let output = child.wait_with_output()?;
        let report = String::from_utf8(output.stderr)?;
        // Each number has a line of its own, with at least ten bytes before it.
        ensure!(output.status.success() && printed as usize > asks * NUMBERS * 10, "{name} failed: {report}");
        let peak = report.trim().parse::<f64>()? * 1024.0 / 1e6;
        table.row(
            format!("{name}: peak memory"),
            format!("{peak:.0} MB"),
            Target::MegabytesUnder(peak, 150.0),
        );
    }
    Ok(())
}
