//! The terminal commands: each test runs the real binary against a real server.

mod desk;
mod pty;

mod answering;
mod managing;
mod policy;
mod reading;
mod running;
mod voting;
mod watching;
