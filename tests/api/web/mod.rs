//! Bodies, parameters and connections. Bad input gets a refusal that names the fault, never a 500, and stores nothing.

mod fairness;
mod fields;
mod limits;
mod logs;
mod syntax;
mod timeouts;
