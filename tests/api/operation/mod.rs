//! Starting, watching and stopping the service.

mod database_url;
mod health;
mod idle;
mod logs;
mod metrics;
mod openapi;
mod privileges;
mod shutdown;
mod startup;
