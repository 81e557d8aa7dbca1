//! A workspace's policy: ordered rules that decide the route of an ask. This module does no I/O.

pub mod backtest;
mod cel;
mod compiled;
pub mod file;
mod limit;
pub mod preset;
mod routing;
mod rule;
mod search;
pub mod suggest;
#[cfg(test)]
mod tests;
mod why;

pub use compiled::Policy;
pub use limit::{Budget, Charge, Limit};
pub use routing::{Routing, Settled};
pub use rule::{Definition, PolicyError, Rule, RuleAction};

use crate::model::{Digest, Timestamp};

/// A policy as it was applied.
pub struct PolicyVersion {
    pub version: i64,
    pub digest: Digest,
    pub created_at: Timestamp,
    pub created_by: String,
    pub definition: Definition,
}
