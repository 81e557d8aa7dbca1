//! A client library for askd, and the commands that are built on it.
//!
//! To ask for approval before an action, use [`Agent`]. To call any route of the API yourself, use [`Client`].
//! docs/guides/rust.md has an example.

pub mod agent;
pub mod audit;
pub mod client;
pub mod gate;
pub mod setup;
pub mod terminal;

pub use agent::{Agent, Approval, Notice, Refusal};
pub use askd_core::present::ExportFormat;
pub use askd_core::{api, json, model};
pub use client::{Client, Error};
