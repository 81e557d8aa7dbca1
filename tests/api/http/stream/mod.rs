//! `/v1/stream` as a route. `feed` tests which frames it sends.

mod frames;
mod nginx;
mod tickets;
