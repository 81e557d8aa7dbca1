//! The terminal commands: each test runs the real binary against a real server.

#[allow(dead_code, unused_imports, reason = "these tests use a part of it")]
#[path = "../api/support/mod.rs"]
mod support;

mod desk;
mod pty;

mod answering;
mod library;
mod managing;
mod policy;
mod reading;
mod running;
mod voting;
mod watching;
