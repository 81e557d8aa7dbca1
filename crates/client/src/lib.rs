//! A client of askd, and the commands that are built on it.

pub mod agent;
pub mod audit;
pub mod client;
pub mod gate;
pub mod terminal;
