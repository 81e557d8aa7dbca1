//! The gates. Each intercepts another program's actions, and lets one through only after consuming an approval for it.

mod child;
pub mod gateway;
pub mod hook;
mod links;
pub mod mcp;
pub mod run;
mod signals;

use std::fmt::Display;
use std::io::Write as _;

use askd_core::api::NewAsk;
use askd_core::call::{Call, Programs};
use askd_core::model::{Action, Request};
use askd_core::present::visible;

use crate::agent::{Agent, Notice};

/// The settings that apply to all of a gate's asks.
#[derive(Clone)]
pub struct Config {
    pub agent: Agent,
    pub ttl_seconds: Option<u32>,
    /// These entries replace the gate's own entries with the same keys.
    pub binding: Vec<(String, String)>,
}

impl Config {
    fn apply(&self, request: NewAsk) -> NewAsk {
        let request = self.binding.iter().fold(request, |request, (key, value)| request.bind(key, value));
        links::check(NewAsk { ttl_seconds: self.ttl_seconds.or(request.ttl_seconds), ..request })
    }
}

fn call_of(request: &NewAsk) -> Call {
    let arguments = request.action.arguments.clone().unwrap_or_default();
    let action = Action { name: request.action.name.clone(), arguments: arguments.to_json(), effect: None };
    let asked = Request::new("", &action, request.binding.clone().unwrap_or_default());
    Call::new(&asked, &action.arguments, Programs::built_in())
}

/// Keeps every rule and grant from approving a request, and says why in its detail.
fn needs_person(request: NewAsk, why: &str) -> NewAsk {
    let detail = request.detail.iter().fold(why.to_owned(), |why, detail| format!("{why}\n\n{detail}"));
    NewAsk { needs_person: Some(true), detail: Some(detail), ..request }
}

/// Writes one line to standard error. Standard output belongs to the gated program or its host.
fn log(text: impl Display) {
    let line = format!("askd: {}\n", visible(&text.to_string()));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

fn describe(notice: &Notice<'_>) -> String {
    match notice {
        Notice::Pending { url, .. } => format!("waiting for approval at {url}"),
        Notice::Retrying(error) => format!("trying again after an error: {error}"),
    }
}

/// What a model is told about a call that did not run. The model's host may print it, so it is made safe to print.
fn refusal_for_model(why: impl Display) -> String {
    let text = format!("askd did not let this run: {why}");
    text.lines().map(visible).collect::<Vec<_>>().join("\n")
}
