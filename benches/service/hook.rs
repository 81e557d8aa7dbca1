//! How long a coding agent waits for its hook when a rule allows the call, against starting the program at all.

use std::io::Write as _;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use askd_testkit::{ROOT_KEY, Sandbox, Settings, askd_binary, json};

use crate::report::{Percentiles, Table, Target};
use crate::setup::Postgres;

const SAMPLES: usize = 200;
const PAUSE: Duration = Duration::from_millis(10);

pub async fn measure(postgres: &Postgres, table: &mut Table) -> Result<()> {
    let database = postgres.database("bench")?;
    let replica = database.replica().await?;
    let admin = Settings::for_client(&replica.url(), ROOT_KEY);
    let preset = Sandbox::file(admin.run(&["policy", "init", "coding"]).await.success());
    admin.run(&["policy", "apply", &preset]).await.success();
    let key = replica.agent("builder").await.secret;

    let time = |arguments: &[&str], input: String, expected: &str| {
        std::thread::sleep(PAUSE);
        let mut command = Sandbox::command(askd_binary());
        command.args(arguments).env("ASKD_URL", replica.url()).env("ASKD_KEY", &key);
        let began = Instant::now();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        child.stdin.take().context("no input")?.write_all(input.as_bytes())?;
        let (printed, took) = (String::from_utf8(child.wait_with_output()?.stdout)?, began.elapsed());
        ensure!(printed.contains(expected), "askd {arguments:?} printed {printed}");
        Ok(took)
    };
    let (mut hooks, mut versions) = (Vec::new(), Vec::new());
    for call in 0..SAMPLES {
        let event = json!({
            "hook_event_name": "PreToolUse", "session_id": "s-1", "tool_use_id": format!("call_{call}"),
            "cwd": env!("CARGO_MANIFEST_DIR"), "tool_name": "Bash", "tool_input": {"command": "git status --short | head -20"},
        });
        hooks.push(time(&["hook", "claude-code"], event.to_string(), r#""permissionDecision":"allow""#)?);
        versions.push(time(&["--version"], String::new(), "askd")?);
    }
    let (hook, version) = (Percentiles::of(hooks), Percentiles::of(versions));
    table.row(
        "A hook process for a call that a rule allows, over `askd --version`",
        format!("{hook} (`--version`: {version})"),
        Target::RatioAtMost(hook.p50 / version.p50, 3.0),
    );
    Ok(())
}
