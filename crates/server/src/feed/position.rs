//! A stream's position in the log, and the ids that clients resume from.

use askd_core::model::{Digest, Filter, Position};

/// A `seq`, with enough of its hash to tell it from the same `seq` of another workspace or a restored database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LogPosition {
    pub(super) seq: i64,
    tag: u64,
}

impl From<Position> for LogPosition {
    fn from(position: Position) -> Self {
        Self { seq: position.seq, tag: u64::from_be_bytes(position.hash.prefix()) }
    }
}

/// Hashes a filter, to go in a stream's ids. A stream that began under one filter cannot be resumed under another.
pub(super) fn fingerprint(filter: &Filter) -> u64 {
    let terms: Vec<Digest> = filter.terms().map(|term| term.digest()).collect();
    u64::from_be_bytes(Digest::of_list(terms.iter().map(|term| &term.0[..])).prefix())
}

impl LogPosition {
    pub(crate) fn to_id(self, fingerprint: u64) -> String {
        format!("{}-{:016x}{fingerprint:016x}", self.seq, self.tag)
    }

    /// Parses an id. Returns `None` unless [`LogPosition::to_id`] produced it with this fingerprint.
    pub(crate) fn from_id(id: &str, fingerprint: u64) -> Option<Self> {
        let (seq, rest) = id.split_once('-')?;
        let position = Self { seq: seq.parse().ok()?, tag: u64::from_str_radix(rest.get(..16)?, 16).ok()? };
        (position.to_id(fingerprint) == id).then_some(position)
    }
}
