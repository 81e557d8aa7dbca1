//! askd's model, rules and API types, with no I/O. The server and the client both build on this crate.
//!
//! Start with [`rules::machine`], the life of one ask, and then read [`rules`], which applies commands to a workspace.

pub mod api;
pub mod call;
pub mod json;
pub mod model;
pub mod net;
pub mod policy;
pub mod present;
pub mod public_url;
pub mod rules;
