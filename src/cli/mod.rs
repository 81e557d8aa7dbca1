//! The command line.

mod audit;
mod binding;
mod demo;
mod duration;
mod gates;
mod logging;
mod login_link;
mod manage;
mod operator;
mod policy;
mod server;
mod webhooks;

use std::ffi::OsStr;
use std::io::Write as _;
use std::process::ExitCode;

use anyhow::Context as _;
use askd_client::client::{Client, Failure};
use askd_core::present::visible;
use askd_server::commands::{RootKeyCommand, Settings, SigningKeyCommand, say, serve};
use clap::error::ErrorKind;
use clap::{CommandFactory as _, FromArgMatches as _, Parser, Subcommand};

/// An approval service for AI agents.
#[derive(Parser)]
#[command(name = "askd", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service, with its own PostgreSQL unless DATABASE_URL names one
    Serve(Box<Settings>),
    #[command(flatten)]
    Operator(operator::Operator),
    /// Run a command once a person has approved it
    Run(gates::Run),
    /// Answer a coding agent's permission prompts from askd
    #[command(subcommand)]
    Hook(gates::Hook),
    /// Stand before a stdio MCP server, and hold each tool call until it is approved
    Mcp(gates::Mcp),
    /// Try askd: a throw-away service with scripted agents that want your answer
    Demo(demo::Demo),
    /// Print a link that signs in to the inbox, once. With no key, it uses the embedded database's root key
    LoginLink(login_link::LoginLink),
    /// Show or replace the root key
    #[command(subcommand)]
    RootKey(RootKeyCommand),
    /// List, rotate or retire the keys that sign receipts
    #[command(subcommand)]
    SigningKey(SigningKeyCommand),
    /// Export the log, or check that it has not been altered
    #[command(subcommand)]
    Audit(audit::Audit),
    /// Exit with 0 if a running service is ready, and 1 if not
    Health {
        /// The service's address
        #[arg(long, env = "ASKD_URL", default_value = "http://127.0.0.1:8080")]
        url: String,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

pub(crate) fn run() -> ExitCode {
    let parsed = match ignore_empty_variables(Cli::command()).try_get_matches() {
        // Help names every variable, the empty ones too.
        Err(help) if help.kind() == ErrorKind::DisplayHelp => Cli::command().try_get_matches(),
        parsed => parsed,
    };
    let parsed = parsed.and_then(|matches| Cli::from_arg_matches(&matches));
    let command = parsed.map_or_else(|it| Command::Hook(gates::Hook::misused(it)), |it| it.command);
    let must_decide = matches!(&command, Command::Hook(hook) if hook.decides());
    let outcome = logging::start(&command).and_then(|_flush_on_drop| {
        let runtime = tokio::runtime::Runtime::new().context("cannot start the async runtime")?;
        let outcome = runtime.block_on(dispatch(command));
        // What is still running is a client that would not finish.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        if must_decide {
            return askd_client::gate::hook::deny(&error);
        }
        // A server's words are not to be trusted, but askd's own may take several lines.
        let text = format!("{error:#}");
        let text = if Failure::of(&error).is_some() { visible(&text) } else { text };
        let _ = writeln!(std::io::stderr(), "askd: {text}");
        ExitCode::FAILURE
    })
}

/// A variable that is empty, as a compose file passes on one that has no value, counts as unset. `DATABASE_URL` is the
/// exception, since unset would mean a new, embedded database.
fn ignore_empty_variables(command: clap::Command) -> clap::Command {
    let is_ignored = |name: &OsStr| {
        name != "DATABASE_URL" && std::env::var(name).is_ok_and(|value| value.trim().is_empty())
    };
    command
        .mut_args(|flag| if flag.get_env().is_some_and(is_ignored) { flag.env(None) } else { flag })
        .mut_subcommands(ignore_empty_variables)
}

async fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(settings) => serve(*settings).await?,
        Command::Operator(command) => return Ok(command.run().await),
        Command::Run(command) => return Ok(command.run().await),
        Command::Hook(command) => return command.run().await,
        Command::Mcp(command) => return command.run().await,
        Command::Demo(demo) => demo.run().await?,
        Command::LoginLink(command) => command.run().await?,
        Command::RootKey(command) => command.run().await?,
        Command::SigningKey(command) => command.run().await?,
        Command::Audit(command) => return command.run().await,
        Command::Health { url } => drop(Client::new(&url, None)?.get("/readyz").await?),
        Command::Completions { shell } => {
            // Into memory, since the generator panics if it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "askd", &mut script);
            say(String::from_utf8_lossy(&script).trim_end())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
