//! Delivering events to other services.

pub mod webhooks;
