//! The real binary with its embedded PostgreSQL, seen from outside.

mod home;
mod support;

mod crashes;
mod database;
mod demo;
mod first_start;
mod folders;
mod login_link;
mod programs;
mod quick_start;
mod root_key;
mod shutdown;
