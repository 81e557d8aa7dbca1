//! What the tests and the benchmark share. They run the real binary and use none of askd's code.
//!
//! A test begins with `use askd_testkit::*` and a [`TestApp`].

mod app;
mod asks;
mod chain;
mod client;
mod cluster;
mod connection;
mod database;
mod jws;
mod net;
mod nginx;
mod pgbouncer;
mod postgres;
mod process;
mod proxy;
pub mod ps;
mod random;
mod receiver;
mod reply;
mod sandbox;
mod server;
mod socket;
mod sse;
mod stream;
mod tls;
mod wait;

pub use std::time::{Duration, Instant};

pub use app::TestApp;
pub use asks::{Ask, STATES, large_request, shell};
pub use chain::{check_chain, digest_of, hash_after, rehash, sha256};
pub use client::{Call, Client, all, escape, http_client};
pub use cluster::Cluster;
pub use connection::{Connection, RawResponse};
pub use database::Database;
pub use jws::{Jws, verify_jws};
pub use net::Port;
pub use nginx::Nginx;
pub use pgbouncer::PgBouncer;
pub use postgres::{Postgres, postgres_program};
pub use process::{Output, Process, run_blocking};
pub use proxy::{Paused, Point, Proxy};
pub use random::{Random, new_id};
pub use receiver::{ALLOW_LOOPBACK, Receiver};
pub use reply::{Reply, ValueExt, assert_mentions};
pub use sandbox::{Sandbox, ServerDir, find_program};
pub use serde_json::{Value, json};
pub use server::{PUBLIC_URL, ROOT_KEY, Server, Settings, askd_binary};
pub use socket::Socket;
pub use sse::{SseBuffer, sse_field};
pub use stream::{Stream, View};
pub use tls::{self_signed_authority, tls_proxy};
pub use tokio::time::sleep;
pub use wait::{WAIT_TIMEOUT, eventually, poll, sleep_past, wait_for, within};
