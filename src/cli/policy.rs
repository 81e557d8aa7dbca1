//! `askd policy`.

use std::path::PathBuf;

use anyhow::Result;
use askd_client::terminal::{backtest, policy};

use super::args::{ADMIN, AUDITOR, Common, Listing};

#[derive(clap::Subcommand)]
pub(super) enum PolicyCommand {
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
