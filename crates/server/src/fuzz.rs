//! Entry points for the targets in `.fuzz/`. Each panics if its input reveals a bug.

use askd_core::model::{KeyPair, Ticket};

use crate::feed::LogPosition;
use crate::web::Params;

/// The JSON parser and writers.
pub fn json(input: &[u8]) {
    askd_core::json::round_trip::check(input);
}

/// The small parsers: query strings, stream ids, tickets and signing keys.
pub fn tokens(input: &str) {
    let _ = (Params::parse(input), Ticket::parse(input), KeyPair::parse(input));
    if let Some(position) = LogPosition::from_id(input, 0) {
        assert_eq!(position.to_id(0), input);
    }
}
