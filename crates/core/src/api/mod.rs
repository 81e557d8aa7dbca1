//! The requests, replies and errors of the HTTP API. The server, its OpenAPI document and the Rust client all use
//! these types, so a changed field is a compile error wherever it is used.
//!
//! Requests refuse unknown fields. Replies accept them, so that a client can read a newer server's.

mod agent_requests;
mod ask;
mod changes;
mod device;
mod grant;
mod key;
mod log;
mod operator_requests;
mod policy;
mod principal;
mod problem;
mod refusals;
mod request_body;
pub mod schema;
mod votes;
mod webhook;

pub use agent_requests::*;
pub use ask::*;
pub use changes::*;
pub use device::*;
pub use grant::*;
pub use key::*;
pub use log::*;
pub use operator_requests::*;
pub use policy::*;
pub use principal::*;
pub use problem::*;
pub use request_body::{Nothing, RequestBody};
use serde::{Deserialize, Serialize};
pub use votes::*;
pub use webhook::*;

/// On a stream's response: the time between its heartbeats, by which a reader knows how much silence is normal.
pub const HEARTBEAT_HEADER: &str = "askd-heartbeat-seconds";

/// One page of a list.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, or `None` on the last one.
    pub next_cursor: Option<String>,
}
