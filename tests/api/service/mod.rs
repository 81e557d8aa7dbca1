//! What applies to many routes alike: who sees which asks, and waiting for an answer.

mod visibility;
mod wait;
