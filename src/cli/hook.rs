//! `askd hook`. A coding agent carries on if its hook fails, so every failure of this command must print a denial.

use std::io::IsTerminal as _;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use askd_client::gate::Config;
use askd_client::gate::hook::{self, Event};

use super::gates::GateArgs;
use super::{print_line, runtime};

#[derive(clap::Subcommand)]
pub(super) enum Hook {
    /// Read one PreToolUse or PermissionRequest event of Claude Code from standard input, and answer it
    ClaudeCode {
        /// Print the settings that install this hook with the other flags that you give here
        #[arg(long, value_name = "EVENT", num_args = 0..=1, default_missing_value = "PermissionRequest")]
        print_settings: Option<Event>,
        #[command(flatten)]
        gate: GateArgs,
    },
}

impl Hook {
    pub(super) fn run(self) -> Result<ExitCode> {
        let Self::ClaudeCode { print_settings, gate } = self;
        let Some(event) = print_settings else { return Ok(answer(gate.config())) };
        print_line(hook::settings(event, &gate.flags()?, gate.ttl))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn answer(config: Result<Config>) -> ExitCode {
    runtime::run(async { Ok(hook::answer(config).await) }).unwrap_or_else(|error| hook::deny(&error))
}

/// Whether a command line that could not be parsed comes from a coding agent that is waiting for a decision.
pub(super) fn must_deny(error: &clap::Error) -> bool {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    // A flag may have been put before the command's name.
    let has_command_first = words.first().is_some_and(|word| !word.as_encoded_bytes().starts_with(b"-"));
    words.iter().take(if has_command_first { 1 } else { words.len() }).any(|word| word == "hook")
        && !words.iter().any(|word| word.as_encoded_bytes().starts_with(b"--print-settings"))
        && error.use_stderr()
        && !std::io::stdin().is_terminal()
}

pub(super) fn deny_usage(error: &clap::Error) -> ExitCode {
    let message = error.to_string();
    let message = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
    answer(Err(anyhow!("the hook's command line is wrong: {message}")))
}
