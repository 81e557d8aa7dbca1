//! The six promises, under races, crashes and a failing database.

mod crash;
mod model;
mod outage;
mod races;
mod restore;
