//! A rule's condition, in CEL.
//!
//! The `cel` crate parses it, and askd evaluates it: that crate's interpreter has no limit on cost, and would need
//! the arguments copied into values that round long numbers.

mod error;
mod eval;
mod lower;
mod node;
mod number;
mod operators;
mod pattern;
mod re2;
mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod typing;
mod value;

pub(super) use error::{EvalError, Fuel};
pub(super) use eval::Input;
use node::Node;
pub(super) use pattern::PatternBudget;
pub(super) use syntax::with_deep_stack;

/// Why a condition does not compile, and the byte offset of the problem.
#[derive(Debug)]
pub(super) struct CompileError {
    pub(super) offset: usize,
    pub(super) message: String,
}

#[derive(Debug)]
pub(super) struct Condition(Node);

impl Condition {
    /// Compiles a condition. Call this within [`with_deep_stack`].
    pub(super) fn compile(source: &str, budget: &mut PatternBudget) -> Result<Self, CompileError> {
        let parsed = syntax::parse(source)?;
        lower::condition(&parsed, budget)
            .map(Self)
            .map_err(|(id, message)| CompileError { offset: syntax::offset_of(source, id), message })
    }

    pub(super) fn holds<'a>(&'a self, input: &'a Input<'a>, fuel: &mut Fuel) -> Result<bool, EvalError<'a>> {
        eval::Evaluator::new(input, fuel).eval_bool(&self.0)
    }
}
