//! The command line.

mod args;
mod audit;
mod demo;
mod gates;
mod history;
mod hook;
mod logging;
mod login_link;
mod manage;
mod operator;
mod people;
mod policy;
mod runtime;
mod webhooks;

use std::ffi::OsStr;
use std::io::Write as _;
use std::process::ExitCode;

use anyhow::Result;
use askd_client::client::{self, Client, DEFAULT_URL};
use askd_core::present::visible;
use askd_server::commands::{RootKeyCommand, Settings, SigningKeyCommand, print_line, serve};
use clap::error::ErrorKind;
use clap::{CommandFactory as _, FromArgMatches as _, Parser, Subcommand};

/// askd is an approval service for AI agents.
#[derive(Parser)]
#[command(name = "askd", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service. It starts its own PostgreSQL unless DATABASE_URL names one
    Serve(Box<Settings>),
    #[command(flatten)]
    Operator(operator::Operator),
    /// Run a command once a person has approved it
    Run(gates::Run),
    /// Send a coding agent's tool calls to askd
    #[command(subcommand)]
    Hook(hook::Hook),
    /// Check the chain from a coding agent to a person, and say what is wrong
    Doctor(hook::Doctor),
    /// Hold a credential, and send an agent's HTTP requests on with it once they are approved
    Gateway(gates::Gateway),
    /// Run a stdio MCP server, and hold each of its tool calls until it is approved
    Mcp(gates::Mcp),
    /// Try askd on a temporary service, where scripted agents ask for your approval
    Demo(demo::Demo),
    /// Print a one-time link that signs you in to the inbox. Without a key, it uses the embedded database's root key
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
        /// Check the service at this address
        #[arg(long, env = "ASKD_URL", default_value = DEFAULT_URL)]
        url: String,
    },
    /// Print a shell's completion script
    Completions {
        /// Print the script for this shell
        shell: clap_complete::Shell,
    },
}

pub(crate) fn run() -> ExitCode {
    let command = match parse() {
        Ok(cli) => cli.command,
        Err(error) if hook::must_deny(&error) => return hook::deny_usage(&error),
        Err(error) => error.exit(),
    };
    dispatch(command).unwrap_or_else(|error| {
        // Text from a server is not safe to print, but askd's own messages may take several lines.
        let text = format!("{error:#}");
        let text = if error.is::<client::Error>() { visible(&text) } else { text };
        let _ = writeln!(std::io::stderr(), "askd: {text}");
        ExitCode::FAILURE
    })
}

fn parse() -> Result<Cli, clap::Error> {
    let matches = match ignore_empty_variables(Cli::command()).try_get_matches() {
        // The help names every variable, including the empty ones.
        Err(help) if help.kind() == ErrorKind::DisplayHelp => Cli::command().try_get_matches(),
        matches => matches,
    };
    Cli::from_arg_matches(&matches?)
}

/// An empty variable counts as unset, because a compose file passes on a variable with no value as an empty one.
/// `DATABASE_URL` is the exception, because leaving it unset would start a new, embedded database.
fn ignore_empty_variables(command: clap::Command) -> clap::Command {
    let is_ignored = |name: &OsStr| {
        name != "DATABASE_URL" && std::env::var(name).is_ok_and(|value| value.trim().is_empty())
    };
    command
        .mut_args(|flag| if flag.get_env().is_some_and(is_ignored) { flag.env(None) } else { flag })
        .mut_subcommands(ignore_empty_variables)
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Serve(settings) => {
            runtime::run_with_log(&settings.log.clone(), settings.log_format, serve(*settings))?;
        }
        Command::Operator(command) => return runtime::run(async { Ok(command.run().await) }),
        Command::Run(command) => return runtime::run(async { Ok(command.run().await) }),
        Command::Hook(command) => return command.run(),
        Command::Doctor(command) => return runtime::run(command.run()),
        Command::Gateway(command) => runtime::run(command.run())?,
        Command::Mcp(command) => return runtime::run(command.run()),
        Command::Demo(command) => runtime::run(command.run())?,
        Command::LoginLink(command) => runtime::run(command.run())?,
        Command::RootKey(command) => runtime::run(command.run())?,
        Command::SigningKey(command) => runtime::run(command.run())?,
        Command::Audit(command) => return runtime::run(command.run()),
        Command::Health { url } => {
            drop(runtime::run(async { Ok(Client::new(&url, None)?.ready().send_raw().await?) })?)
        }
        Command::Completions { shell } => {
            // The script is generated in memory, because the generator panics if it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "askd", &mut script);
            print_line(String::from_utf8_lossy(&script).trim_end())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
