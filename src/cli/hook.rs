//! `askd hook` and `askd doctor`. A coding agent carries on if its hook fails, so a hook's every failure must print a
//! denial.

use std::io::IsTerminal as _;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use askd_client::client::key_from_env;
use askd_client::gate::Config;
use askd_client::gate::hook::{self, Host, Marker};
use askd_client::setup::{self, Server, Setup};
use askd_core::present::visible;
use askd_server::commands::default_root_key;
use clap::ValueEnum as _;

use super::gates::GateArgs;
use super::{print_line, runtime};

#[derive(clap::Subcommand)]
pub(super) enum Hook {
    /// Send a coding agent's tool calls to askd. Set ASKD_KEY to an agent's key, or to an admin's to make one
    Install {
        #[command(flatten)]
        target: Target,
        /// Ask only about the calls for which the agent itself prompts. The first answer in either place counts
        #[arg(long)]
        prompts_only: bool,
        /// Accept a server whose root key the agent can read. Without ASKD_KEY, that key makes the agent's
        #[arg(long)]
        trial: bool,
        #[command(flatten)]
        gate: GateArgs,
    },
    /// Undo `askd hook install`
    Uninstall(Target),
    /// Answer one event of Claude Code from standard input
    ClaudeCode {
        /// Print the hooks for Claude Code's settings, with the other flags that you give here. With PermissionRequest
        /// they ask only about the calls for which Claude Code prompts
        #[arg(long, value_name = "EVENT", num_args = 0..=1, default_missing_value = "PreToolUse")]
        #[arg(value_parser = ["PreToolUse", "PermissionRequest"])]
        print_settings: Option<String>,
        #[command(flatten)]
        args: HookArgs,
    },
    /// Answer one event of Codex from standard input
    Codex(HookArgs),
    /// Answer one event of Gemini CLI from standard input
    Gemini(HookArgs),
    /// Answer one event of askd's plugin for OpenCode from standard input
    Opencode(HookArgs),
}

#[derive(clap::Args)]
pub(super) struct Target {
    agent: Host,
    /// Change the settings of the project in this folder, and not the user's
    #[arg(long)]
    project: bool,
}

#[derive(clap::Args)]
pub(super) struct HookArgs {
    /// Read the agent's key from this file, and not from ASKD_KEY
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The hook runs before every call too, so a call that a person has just approved needs no second approval
    #[arg(long)]
    every_call: bool,
    #[command(flatten)]
    gate: GateArgs,
}

#[derive(clap::Args)]
pub(super) struct Doctor {
    /// Check only this coding agent
    agent: Option<Host>,
    /// Wait until a person has answered a test call
    #[arg(long)]
    wait: bool,
}

impl Target {
    fn project(&self) -> Result<Option<PathBuf>> {
        self.project.then(std::env::current_dir).transpose().context("cannot find the current folder")
    }
}

impl Hook {
    pub(super) fn run(self) -> Result<ExitCode> {
        let report = match self {
            Self::Install { target, prompts_only, trial, gate } => {
                let program = std::env::current_exe().context("cannot find this program")?;
                let key_file = Some(setup::key_file(target.agent, target.project()?.as_deref())?);
                let args = HookArgs { key_file, every_call: !prompts_only, gate };
                let setup = Setup {
                    project: target.project()?,
                    ..args.setup(target.agent, &program.to_string_lossy())?
                };
                let server = Server { url: args.gate.url, root_key: default_root_key() };
                runtime::run(setup::install(setup, &server, key_from_env(), trial))?
            }
            Self::Uninstall(target) => setup::uninstall(target.agent, target.project()?.as_deref())?,
            Self::ClaudeCode { print_settings: Some(event), args } => {
                let setup =
                    HookArgs { every_call: event == "PreToolUse", ..args }.setup(Host::ClaudeCode, "askd")?;
                let hooks =
                    setup.hooks().into_iter().map(|(event, group)| (event.to_owned(), vec![group].into()));
                print_line(format!("{:#}", serde_json::json!({"hooks": serde_json::Map::from_iter(hooks)})))?;
                Vec::new()
            }
            Self::ClaudeCode { args, .. } => return Ok(args.answer(Host::ClaudeCode)),
            Self::Codex(args) => return Ok(args.answer(Host::Codex)),
            Self::Gemini(args) => return Ok(args.answer(Host::Gemini)),
            Self::Opencode(args) => return Ok(args.answer(Host::Opencode)),
        };
        report.iter().try_for_each(|line| print_line(visible(line)))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl HookArgs {
    fn setup(&self, host: Host, program: &str) -> Result<Setup> {
        let mut argv = [program, "hook", host.name()].map(str::to_owned).to_vec();
        argv.extend(self.gate.flags()?);
        // An installed hook must not take another server from the agent's environment.
        if self.key_file.is_some() && !argv.iter().any(|word| word == "--url") {
            argv.extend(["--url".to_owned(), self.gate.url.clone()]);
        }
        argv.extend(
            self.key_file.iter().flat_map(|file| ["--key-file".to_owned(), file.to_string_lossy().into()]),
        );
        argv.extend(self.every_call.then(|| "--every-call".to_owned()));
        Ok(Setup { host, project: None, is_prompts_only: !self.every_call, argv, ttl_seconds: self.gate.ttl })
    }

    fn answer(self, host: Host) -> ExitCode {
        let key = self.key_file.as_deref().map(setup::read_key).transpose();
        let marker = key.as_ref().ok().and_then(|key| key.as_ref().map(Marker::new));
        let config = key
            .and_then(|key| key.map_or_else(|| self.gate.config(), |key| self.gate.config_with(Some(key))));
        let own_paths = setup::own_paths(host, self.key_file.as_deref());
        answer(&hook::Hook { host, sees_every_call: self.every_call, own_paths, marker }, config)
    }
}

impl Doctor {
    pub(super) async fn run(self) -> Result<ExitCode> {
        let print = |line: &str| drop(print_line(visible(line)));
        let is_well = setup::doctor(self.agent, self.wait, default_root_key(), print).await?;
        Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn answer(hook: &hook::Hook, config: Result<Config>) -> ExitCode {
    runtime::run_briefly(hook.answer(config)).unwrap_or_else(|error| hook::deny(hook.host, &error))
}

/// Whether a command line that could not be parsed comes from a coding agent that is waiting for a decision.
pub(super) fn must_deny(error: &clap::Error) -> bool {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    // A flag may have been put before the command's name.
    let has_command_first = words.first().is_some_and(|word| !word.as_encoded_bytes().starts_with(b"-"));
    let is_setup =
        |word: &str| word.starts_with("--print-settings") || ["install", "uninstall"].contains(&word);
    words.iter().take(if has_command_first { 1 } else { words.len() }).any(|word| word == "hook")
        && !words.iter().any(|word| is_setup(&word.to_string_lossy()))
        && error.use_stderr()
        && !std::io::stdin().is_terminal()
}

pub(super) fn deny_usage(error: &clap::Error) -> ExitCode {
    let message = error.to_string();
    let message = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
    let host = std::env::args_os().find_map(|word| Host::from_str(word.to_str()?, false).ok());
    let hook = hook::Hook {
        host: host.unwrap_or(Host::ClaudeCode),
        sees_every_call: false,
        own_paths: Vec::new(),
        marker: None,
    };
    answer(&hook, Err(anyhow!("the hook's command line is wrong: {message}")))
}
