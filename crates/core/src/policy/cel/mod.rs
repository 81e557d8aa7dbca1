//! A rule's condition, in CEL.
//!
//! The `cel` crate parses it, and askd evaluates it: that crate's interpreter has no limit on cost, and would need
//! the arguments copied into values that round long numbers.

mod eval;
mod fault;
mod lower;
mod node;
mod number;
mod operators;
mod pattern;
mod re2;
mod syntax;
#[cfg(test)]
mod tests;
mod typing;
mod value;

pub(super) use eval::Facts;
pub(super) use fault::{Fault, Fuel};
use node::Node;
pub(super) use pattern::PatternRoom;
pub(super) use syntax::with_deep_stack;

/// Why a condition does not compile, and the byte offset of the problem.
#[derive(Debug)]
pub(super) struct Mistake {
    pub(super) offset: usize,
    pub(super) message: String,
}

#[derive(Debug)]
pub(super) struct Condition(Node);

impl Condition {
    /// Compiles a condition. Call this within [`with_deep_stack`].
    pub(super) fn compile(source: &str, room: &mut PatternRoom) -> Result<Self, Mistake> {
        let parsed = syntax::parse(source)?;
        lower::condition(&parsed, room)
            .map(Self)
            .map_err(|(id, message)| Mistake { offset: syntax::offset_of(source, id), message })
    }

    pub(super) fn holds<'a>(&'a self, facts: &'a Facts<'a>, fuel: &mut Fuel) -> Result<bool, Fault<'a>> {
        eval::Machine::new(facts, fuel).truth(&self.0)
    }
}
