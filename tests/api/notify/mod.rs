//! Delivering events to other services.

mod people;
pub mod recipients;
pub mod webhooks;
