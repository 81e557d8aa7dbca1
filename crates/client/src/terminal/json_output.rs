//! Prints one JSON document to standard output as it is produced, so that none has to fit in memory.

use anyhow::Result;
use askd_core::json::{Token, Walk};
use askd_core::present::Printer;

use super::write_stdout;

const BUFFER_BYTES: usize = 64 << 10;

/// If a command fails before [`JsonOutput::finish`], what it has printed is not a whole document.
#[derive(Default)]
pub(super) struct JsonOutput(Printer);

impl JsonOutput {
    /// Adds a bracket or a key.
    pub(super) fn token(&mut self, token: Token<'_>) -> &mut Self {
        self.0.push(token);
        self
    }

    pub(super) fn value(&mut self, json: &impl Walk) -> Result<()> {
        let mut written = Ok(());
        json.walk(&mut |token| {
            if written.is_ok() && self.0.text.len() >= BUFFER_BYTES {
                written = write_stdout(&std::mem::take(&mut self.0.text));
            }
            if written.is_ok() {
                self.0.push(token);
            }
        });
        written
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        write_stdout(&(std::mem::take(&mut self.0.text) + "\n"))
    }
}
