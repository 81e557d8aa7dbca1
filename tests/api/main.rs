//! Black-box tests: each starts the real binary on a database of its own and talks to it over HTTP. They need
//! PostgreSQL's programs, PgBouncer and nginx installed, and nothing running.
//!
//! The folders mirror `crates/server/src`, with three exceptions. `audit` tests the client's module of that name,
//! `promises` tests the six promises across all modules, and `docs` runs the manual's examples.

mod audit;
mod auth;
mod commands;
mod docs;
mod feed;
mod fixtures;
mod http;
mod inbox;
mod notify;
mod promises;
mod service;
mod slack;
mod store;
mod web;
