//! The things that askd keeps: asks, answers, grants, principals, keys and the log's events.

pub mod account;
pub mod action;
pub mod answer;
pub mod ask;
pub mod binding;
pub mod bulk;
pub mod digest;
pub mod edit;
pub mod event;
pub mod fields;
pub mod filter;
pub mod grant;
pub mod hidden;
pub mod id;
pub mod key;
pub mod limits;
pub mod name;
pub mod plan;
pub mod principal;
pub mod question;
pub mod receipt;
pub mod refusal;
pub mod request;
pub mod role;
pub mod route;
pub mod signing;
pub mod string_enum;
#[cfg(test)]
mod tests;
pub mod time;
pub mod vote;
mod voting;
pub mod webhook;
