//! The commands that need the database: `askd serve`, `askd root-key` and `askd signing-key`.

mod database;
mod root_key;
mod serve;
mod settings;
mod sign_on;
mod signals;
mod signing_key;
mod traces;

use std::io::Write as _;

use anyhow::Context as _;
pub use database::DatabaseArgs;
pub use root_key::{RootKeyCommand, default_root_key, saved as saved_root_key};
pub use serve::{serve, serve_until};
pub use settings::{LogFormat, Settings};
pub use signals::cancel_on_stop;
pub use signing_key::SigningKeyCommand;

pub use crate::auth::random_bytes;

/// Prints a line. Unlike `println!`, it does not panic when nobody is reading.
pub fn print_line(line: impl std::fmt::Display) -> anyhow::Result<()> {
    writeln!(std::io::stdout(), "{line}").context("cannot write to standard output")
}
