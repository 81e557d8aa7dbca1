//! Exporting the log from a server, and checking that it is still the log that was written.
//!
//! [`chain`] is the verifier and does no I/O. It is fed by [`records`] from a file, or by [`remote`] from a
//! server, one event at a time, so memory does not grow with the log.

mod chain;
mod checkpoint;
mod export;
mod finding;
mod keys;
mod progress;
mod records;
mod remote;
#[cfg(test)]
mod tests;
mod verify;

use askd_core::json::Json;
pub use chain::{Expected, Outcome};
pub use export::export;
pub use keys::PublicKeys;
pub use remote::{current_checkpoint, published_keys};
pub use verify::{saved_checkpoint, verify_export, verify_server};

/// This is far deeper than any event, checkpoint or key set.
const MAX_NESTING: usize = 64;

fn text<'a>(json: &'a Json<'_>, name: &str) -> Option<&'a str> {
    json.get(name)?.as_str()
}

fn integer(json: &Json<'_>, name: &str) -> Option<i64> {
    json.get(name)?.as_integer()
}
