//! The database: connecting to it, its schema, the writer and background work.

mod bulk;
mod database_url;
mod idle;
mod prediction;
mod privileges;
mod released;
mod retention;
mod schema;
mod writer;
