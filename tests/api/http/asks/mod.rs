//! Requesting, reading and answering asks.

mod answer;
mod digest;
mod edits;
mod expiry;
mod list;
mod plans;
mod questions;
mod request;
mod states;
mod votes;
