//! `askd policy`.

use std::path::PathBuf;

use anyhow::Result;
use askd_client::terminal::{backtest, policy};

use super::operator::{Common, Listing};

const READER: &str = "an admin's or an auditor's";

#[derive(clap::Subcommand)]
pub(super) enum PolicyCommand {
    /// Put a file's rules in force, in place of all that are
    Apply {
        #[command(flatten)]
        file: File,
        #[command(flatten)]
        common: Common,
    },
    /// Print the rules in force, as a file that `apply` takes
    Show {
        /// An earlier version instead
        #[arg(long, value_name = "NUMBER", value_parser = clap::value_parser!(u32).range(1..))]
        version: Option<u32>,
        #[command(flatten)]
        common: Common,
    },
    /// Check a file as `apply` would. It needs no server
    Check(File),
    /// Say what a file's rules would have done with past asks. It changes nothing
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
    /// A TOML file with a [[rules]] table for each rule, or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
}

impl PolicyCommand {
    pub(super) async fn run(self) -> Result<()> {
        match self {
            Self::Apply { file, common } => {
                let rules = policy::read(&file.path)?;
                policy::apply(&common.server.client("an admin's")?, &rules, common.json).await
            }
            Self::Show { version, common } => {
                policy::show(&common.server.client(READER)?, version, common.json).await
            }
            Self::Check(file) => policy::check(&file.path),
            Self::Test { file, listing } => {
                let rules = policy::read(&file.path)?;
                let client = listing.common.server.client(READER)?;
                backtest::run(&client, &rules, &listing.filter(), listing.common.json).await
            }
        }
    }
}
