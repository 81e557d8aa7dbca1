//! The routes about the service as a whole.

mod health;
mod metrics;
mod openapi;
