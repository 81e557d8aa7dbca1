//! The terminal commands: each test runs the real binary against a real server.

mod context;
mod pty;

mod answer;
mod asks;
mod grants;
mod keys;
mod library;
mod policy;
mod preset;
mod principals;
mod run;
mod votes;
mod watch;
