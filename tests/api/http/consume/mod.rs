//! Consuming one approval or several, and reporting the outcome.

mod at_once;
mod one;
mod outcomes;
mod several;
