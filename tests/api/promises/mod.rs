//! The guarantees, under races, crashes and a failing database.

mod bulk;
mod crash;
mod model;
mod outage;
mod races;
mod released;
mod restore;
mod schema;
mod writer;
