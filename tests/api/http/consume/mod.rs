//! Consuming one approval or several, and reporting the outcome.

mod one;
mod outcomes;
mod several;
