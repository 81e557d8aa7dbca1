//! Gates: each stands before another program's actions, and lets one through only on a consumed approval.

mod child;
pub mod hook;
pub mod mcp;
pub mod run;
mod signals;

use std::fmt::Display;
use std::io::Write as _;

use askd_core::present::visible;

use crate::agent::{Agent, Notice, Request};

/// What a gate's command line says about all of its asks.
pub struct Terms {
    pub agent: Agent,
    pub ttl_seconds: Option<u32>,
    /// These replace the gate's own entries of the same keys.
    pub binding: Vec<(String, String)>,
}

impl Terms {
    fn apply(&self, mut request: Request) -> Request {
        request.binding.retain(|(key, _)| self.binding.iter().all(|(given, _)| given != key));
        request.binding.extend_from_slice(&self.binding);
        Request { ttl_seconds: self.ttl_seconds.or(request.ttl_seconds), ..request }
    }
}

/// Writes one line to standard error, since standard output is not a gate's own.
fn tell(text: impl Display) {
    let line = format!("askd: {}\n", visible(&text.to_string()));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

fn describe(notice: &Notice<'_>) -> String {
    match notice {
        Notice::Pending { url: Some(url), .. } => format!("waiting for approval at {url}"),
        Notice::Pending { id, url: None } => format!("waiting for approval of ask {id}"),
        Notice::Retrying(error) => format!("trying again: {error:#}"),
    }
}

/// What a model is told of a call that did not run. Its host may print that, so it is made safe to print.
fn not_run(why: impl Display) -> String {
    let text = format!("askd did not let this run: {why}");
    text.lines().map(visible).collect::<Vec<_>>().join("\n")
}
