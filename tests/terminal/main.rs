//! The terminal commands: each test runs the real binary against a real server.

mod context;
mod pty;

mod answer;
mod asks;
mod grants;
mod history;
mod keys;
mod large;
mod library;
mod login;
mod mine;
mod people;
mod policy;
mod preset;
mod principals;
mod run;
mod traces;
mod votes;
mod watch;
