//! A rule's expressions, in CEL.
//!
//! The `cel` crate parses them, and askd evaluates them: that crate's interpreter has no limit on cost, and would need
//! the arguments copied into values that round long numbers.

mod error;
mod eval;
mod lower;
mod node;
mod number;
mod operators;
pub(super) mod part;
mod pattern;
mod re2;
mod syntax;
#[cfg(test)]
mod tests;
mod time;
mod types;
mod typing;
mod value;

pub(super) use error::Fuel;
use error::{EvalError, EvalResult};
use eval::Evaluator;
pub(super) use eval::Input;
use node::Node;
use number::Number;
pub(super) use pattern::PatternBudget;
pub(super) use syntax::with_deep_stack;
use types::Type;
use value::Value;

use crate::json::Json;
use crate::model::Amount;

/// Why a condition does not compile, and the byte offset of the problem.
#[derive(Debug)]
pub(super) struct CompileError {
    pub(super) offset: usize,
    pub(super) message: String,
}

#[derive(Debug)]
pub(super) struct Expression {
    node: Node,
    /// Whether it reads `part`, and so must be evaluated for each part of a call.
    pub(super) reads_part: bool,
}

/// What an expression is for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Condition,
    Amount,
    Key,
}

impl Expression {
    /// Compiles an expression. Call this within [`with_deep_stack`].
    pub(super) fn compile(
        source: &str,
        purpose: Purpose,
        budget: &mut PatternBudget,
    ) -> Result<Self, CompileError> {
        let wanted: &[Type] = match purpose {
            Purpose::Condition => &[Type::Bool],
            Purpose::Amount => &[Type::Int],
            Purpose::Key => &[Type::String, Type::Int],
        };
        let (node, reads_part) = lower::expression(&syntax::parse(source)?, wanted, budget)
            .map_err(|(id, message)| CompileError { offset: syntax::offset_of(source, id), message })?;
        Ok(Self { node, reads_part })
    }

    pub(super) fn holds<'a>(
        &'a self,
        input: &'a Input<'a>,
        part: &'a Json<'a>,
        fuel: &mut Fuel,
    ) -> EvalResult<'a, bool> {
        Evaluator::new(input, part, fuel).eval_bool(&self.node)
    }

    pub(super) fn amount<'a>(&'a self, input: &'a Input<'a>, fuel: &mut Fuel) -> EvalResult<'a, Amount> {
        let digits = match Evaluator::new(input, &Json::Null, fuel).value(&self.node)? {
            Value::Number(Number::Double(value)) => value.to_string(),
            Value::Number(whole) => whole.text()?,
            other => return Err(EvalError::Types("a limit's sum", other.kind(), None)),
        };
        Amount::parse(&digits).ok_or(EvalError::Amount)
    }

    pub(super) fn key<'a>(&'a self, input: &'a Input<'a>, fuel: &mut Fuel) -> EvalResult<'a, String> {
        match Evaluator::new(input, &Json::Null, fuel).value(&self.node)? {
            Value::String(text) => Ok(text.into_owned()),
            Value::Number(number) => number.text(),
            other => Err(EvalError::Types("a limit's by", other.kind(), None)),
        }
    }
}
