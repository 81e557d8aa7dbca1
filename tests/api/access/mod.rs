//! Who may do and see what.

mod cors;
mod keys;
mod names;
mod root_key;
mod routes;
mod signing_keys;
mod suspension;
mod visibility;
