//! `askd run`, `askd hook` and `askd mcp`: the commands that ask on another program's behalf.

use std::ffi::OsString;
use std::io::IsTerminal as _;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow, bail};
use askd_client::agent::Agent;
use askd_client::client::Client;
use askd_client::gate::hook::{self, Event};
use askd_client::gate::{Terms, mcp, run};
use askd_core::json::excerpt;

use super::server::{self, DEFAULT_URL, Server};
use super::{binding, duration, say};

#[derive(clap::Args)]
pub(super) struct Asking {
    /// How long a person has to answer, such as 90s, 10m or 2h. By default 30m, and 9m for a hook
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    ttl: Option<u32>,
    /// Add an entry to the ask's binding. May be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = binding::entry)]
    binding: Vec<(String, String)>,
    #[command(flatten)]
    server: Server,
}

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: the command's own, or else 122 denied, 123 askd is unreachable, 124 expired, \
    125 could not ask, 126 cannot be run, 127 not found."
)]
pub(super) struct Run {
    /// What the command is for, in your words
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    asking: Asking,
    /// The program and its arguments. No shell reads them
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub(super) struct Mcp {
    /// A tool whose calls need no approval, by its exact name. May be repeated
    #[arg(long, value_name = "TOOL")]
    pass: Vec<String>,
    #[command(flatten)]
    asking: Asking,
    /// The MCP server's program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "SERVER")]
    command: Vec<OsString>,
}

#[derive(clap::Subcommand)]
pub(super) enum Hook {
    /// Answer one PreToolUse or PermissionRequest event of Claude Code's, read from standard input
    ClaudeCode {
        /// Print the settings that install this hook, with the other flags given here
        #[arg(long, value_name = "EVENT", num_args = 0..=1, default_missing_value = "PermissionRequest")]
        print_settings: Option<Event>,
        #[command(flatten)]
        asking: Asking,
    },
    /// A wrong command line, which must deny like any other failure.
    #[command(skip)]
    Misused(String),
}

impl Asking {
    fn terms(&self) -> Result<Terms> {
        for (index, (key, _)) in self.binding.iter().enumerate() {
            if self.binding[..index].iter().any(|(earlier, _)| earlier == key) {
                bail!("--binding gives {} twice", excerpt(key));
            }
        }
        // A model may read this error, so it does not say where keys come from.
        let key = server::key().context("no key was given; set ASKD_KEY to an agent's key")?;
        let agent = Agent::new(Client::new(&self.server.url, Some(key))?);
        Ok(Terms { agent, ttl_seconds: self.ttl, binding: self.binding.clone() })
    }

    /// The flags that give these settings again, but for the key.
    fn flags(&self) -> Result<Vec<String>> {
        // It refuses an address that holds a secret.
        Client::new(&self.server.url, None)?;
        let url = (self.server.url != DEFAULT_URL).then(|| ("--url", self.server.url.clone()));
        let ttl = self.ttl.map(|seconds| ("--ttl", format!("{seconds}s")));
        let binding = self.binding.iter().map(|(key, value)| ("--binding", format!("{key}={value}")));
        Ok(url.into_iter().chain(ttl).chain(binding).flat_map(|(flag, value)| [flag.into(), value]).collect())
    }
}

impl Run {
    pub(super) async fn run(self) -> ExitCode {
        run::run(self.asking.terms(), self.command, self.title).await
    }
}

impl Mcp {
    pub(super) async fn run(self) -> Result<ExitCode> {
        mcp::serve(self.asking.terms()?, self.command, self.pass).await
    }
}

impl Hook {
    /// Exits as clap does, unless a coding agent is waiting for this process's decision.
    pub(super) fn misused(error: clap::Error) -> Self {
        let words: Vec<_> = std::env::args_os().skip(1).collect();
        // A flag may have been put before the command's name.
        let has_command_first = words.first().is_some_and(|word| !word.as_encoded_bytes().starts_with(b"-"));
        let is_hook =
            words.iter().take(if has_command_first { 1 } else { words.len() }).any(|word| word == "hook")
                && !words.iter().any(|word| word.as_encoded_bytes().starts_with(b"--print-settings"));
        if !is_hook || !error.use_stderr() || std::io::stdin().is_terminal() {
            error.exit();
        }
        let message = error.to_string();
        Self::Misused(message.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned())
    }

    pub(super) async fn run(self) -> Result<ExitCode> {
        let terms = match self {
            Self::ClaudeCode { print_settings: Some(event), asking } => {
                say(hook::settings(event, &asking.flags()?, asking.ttl))?;
                return Ok(ExitCode::SUCCESS);
            }
            Self::ClaudeCode { print_settings: None, asking } => asking.terms(),
            Self::Misused(message) => Err(anyhow!("the hook's command line is wrong: {message}")),
        };
        Ok(hook::answer(terms).await)
    }

    pub(super) fn decides(&self) -> bool {
        !matches!(self, Self::ClaudeCode { print_settings: Some(_), .. })
    }
}
