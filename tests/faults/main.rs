//! Agents, operators and watchers work against three real replicas while faults are injected, and the history
//! of all that they sent and got is checked against the six promises. docs/internals/reliability.md describes it.
//!
//! `rig` is the servers, `workload` the clients, `inject` the faults, and `check` judges a `history`.
//! `policies` has the rules that the clients put and the checker knows.

mod check;
mod history;
mod inject;
mod policies;
mod rig;
mod run;
mod workload;

mod doctored;
mod survives;
