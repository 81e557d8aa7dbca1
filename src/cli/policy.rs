//! `askd policy`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use askd_client::terminal::{backtest, policy, policy_try};

use super::args::{ADMIN, AUDITOR, Common, Listing};

#[derive(clap::Subcommand)]
pub(super) enum PolicyCommand {
    /// Print a policy to start from
    #[command(subcommand)]
    Init(Preset),
    /// Replace all the rules in force with the rules in a file
    Apply {
        #[command(flatten)]
        file: File,
        #[command(flatten)]
        common: Common,
    },
    /// Print the rules in force, as a file that `askd policy apply` accepts
    Show {
        /// Print this earlier version instead
        #[arg(long, value_name = "NUMBER", value_parser = clap::value_parser!(u32).range(1..))]
        version: Option<u32>,
        #[command(flatten)]
        common: Common,
    },
    /// Check a file for errors. This does not need a server
    Check(File),
    /// Show what a file's rules would have done with past asks. This changes nothing
    ///
    /// It exits with 1 if the rules allow an ask that a person denied, edited or revoked, or if a rule fails on one.
    Test {
        #[command(flatten)]
        file: File,
        #[command(flatten)]
        listing: Listing,
    },
    /// Decide the calls on standard input by a file's rules. This does not need a server
    ///
    /// Each line is a hook's input, with tool_name, tool_input and cwd, or the body of a request. For each, it prints a
    /// line of JSON with the decision, the rule and the reason.
    Try {
        /// Read the rules from this TOML file
        #[arg(value_name = "FILE")]
        path: PathBuf,
        /// The name that the rules see as `agent`
        #[arg(long, value_name = "NAME", default_value = "agent")]
        agent: String,
        /// Decide as if a person always granted the prefixes that askd offers
        #[arg(long)]
        grant_prefixes: bool,
    },
    /// Print narrow rules for what people keep approving. This changes nothing
    Suggest(Common),
}

#[derive(clap::Subcommand)]
pub(super) enum Preset {
    /// For coding agents: allow reading and editing inside the project, and ask about the rest
    Coding {
        /// Also allow the project's tests, linters and builds, which run code that the agent wrote
        #[arg(long)]
        run_project_code: bool,
    },
}

#[derive(clap::Args)]
pub(super) struct File {
    /// Read the rules from this TOML file, which has a [[rules]] table for each rule. Give - to read standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
}

impl PolicyCommand {
    pub(super) async fn run(self) -> Result<()> {
        match self {
            Self::Init(Preset::Coding { run_project_code }) => policy::init_coding(run_project_code),
            Self::Try { path, agent, grant_prefixes } => {
                ensure!(
                    path.as_os_str() != "-",
                    "standard input is for the calls, so the rules must be in a file"
                );
                policy_try::run(&policy::read(&path)?, policy_try::Options { agent, grant_prefixes })
            }
            Self::Suggest(common) => policy::suggest(&common.server.client(AUDITOR)?, common.json).await,
            Self::Apply { file, common } => {
                let rules = policy::read(&file.path)?;
                policy::apply(&common.server.client(ADMIN)?, rules, common.json).await
            }
            Self::Show { version, common } => {
                policy::show(&common.server.client(AUDITOR)?, version, common.json).await
            }
            Self::Check(file) => policy::check(&file.path),
            Self::Test { file, listing } => {
                let rules = policy::read(&file.path)?;
                let client = listing.common.server.client(AUDITOR)?;
                backtest::run(&client, rules, &listing.filter(), listing.common.json).await
            }
        }
    }
}
