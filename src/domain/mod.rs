//! What askd is about, with no I/O: asks, answers, grants, the log, and the rules that change them.
//!
//! Start with [`rules::machine`], the life of one ask, then [`rules`], which applies commands to a workspace.

pub(crate) mod account;
pub(crate) mod action;
pub(crate) mod answer;
pub(crate) mod ask;
pub(crate) mod binding;
pub(crate) mod bulk;
pub(crate) mod digest;
pub(crate) mod event;
pub(crate) mod fields;
pub(crate) mod filter;
pub(crate) mod grant;
pub(crate) mod hidden;
pub(crate) mod json;
pub(crate) mod key;
pub(crate) mod limits;
pub(crate) mod name;
pub(crate) mod plan;
pub(crate) mod principal;
pub(crate) mod question;
pub(crate) mod receipt;
pub(crate) mod route;
pub(crate) mod rules;
pub(crate) mod signing;
pub(crate) mod time;
pub(crate) mod vote;
pub(crate) mod webhook;
pub(crate) mod word;
