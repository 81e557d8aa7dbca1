//! Following the log: every watcher gets every change, and can resume on any replica.

mod delivery;
mod rebuild;
mod resume;
