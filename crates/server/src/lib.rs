//! askd's service. Programs use it over HTTP, so this crate exports only the [`commands`] that run and manage it.

mod auth;
pub mod commands;
mod embedded;
mod feed;
mod http;
mod inbox;
mod notify;
mod outbound;
mod periodic;
mod service;
mod share;
mod slack;
mod store;
mod web;

#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzz;
