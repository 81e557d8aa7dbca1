//! Agents, operators and watchers work against three real replicas while faults are injected. The history of all that
//! they sent and received is checked against the six promises. docs/internals/reliability.md describes this.
//!
//! `servers` runs the servers, `workload` runs the clients, `inject` has the faults, and `check` judges a `history`.
//! `policies` has the rules that the clients apply and the checker knows. `survives` has the test runs, and `mutations`
//! tests the checker.

mod check;
mod history;
mod inject;
mod policies;
mod run;
mod servers;
mod workload;

mod mutations;
mod survives;
