//! Black-box tests: each starts the real binary on a database of its own and talks to it over HTTP.
//! They need PostgreSQL's programs and nginx installed, and nothing running.

mod access;
mod asks;
mod beyond;
mod docs;
mod events;
mod inbox;
mod input;
mod operation;
mod promises;
mod stream;
mod teams;
