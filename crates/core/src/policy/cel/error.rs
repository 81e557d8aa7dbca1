//! The errors of an evaluation, and the budget that bounds its work.

use std::fmt;

use super::types::Type;
use crate::json::excerpt;

/// Why a condition could not be evaluated. It can quote the rule but never the ask, because it is kept after the ask's
/// text is erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvalError<'a> {
    /// A field or key is missing. This holds its name if the rule spells that out.
    NoField(Option<&'a str>),
    NoItem,
    NotBool(Type),
    /// An operator or function was given operands of these types, which it does not take.
    Types(&'static str, Type, Option<Type>),
    Conversion(Type),
    Inexact,
    Overflow,
    DivisionByZero,
    RepeatedKey,
    OutOfFuel,
    TimeZone,
    /// A limit's `sum` is not an amount that a budget can hold.
    Amount,
}

pub(super) type EvalResult<'a, T> = Result<T, EvalError<'a>>;

impl fmt::Display for EvalError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoField(Some(name)) => {
                write!(f, "It reads {}, which this ask does not have.", excerpt(name))
            }
            Self::NoField(None) => f.write_str("It looks up a key that is not there."),
            Self::NoItem => f.write_str("It reads an item that the list does not have."),
            Self::NotBool(found) => write!(f, "It got {found} where it needs true or false."),
            Self::Types(what, one, None) => write!(f, "It cannot apply {what} to {one}."),
            Self::Types(what, one, Some(other)) => write!(f, "It cannot apply {what} to {one} and {other}."),
            Self::Conversion(wanted) => write!(f, "It cannot convert a value to {wanted}."),
            Self::Inexact => f.write_str("It met a number that it cannot compare exactly."),
            Self::Overflow => f.write_str("Its arithmetic overflowed."),
            Self::DivisionByZero => f.write_str("It divided by zero."),
            Self::RepeatedKey => f.write_str("It makes a map with the same key twice."),
            Self::TimeZone => f.write_str("It names a time zone that does not exist."),
            Self::Amount => f.write_str("Its sum is negative, is too large, or has more than 18 decimals."),
            Self::OutOfFuel => f.write_str("The policy reached its limit of work for one ask."),
        }
    }
}

/// The steps that an evaluation has left. Once they run out every step fails, so that `||` cannot hide the failure.
pub struct Fuel(Option<usize>);

impl Fuel {
    const BYTES_PER_STEP: usize = 64;

    pub fn new(steps: usize) -> Self {
        Self(Some(steps))
    }

    pub fn ran_out(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn spend(&mut self, steps: usize) -> EvalResult<'static, ()> {
        self.0 = self.0.and_then(|left| left.checked_sub(steps));
        self.0.map(drop).ok_or(EvalError::OutOfFuel)
    }

    /// Charges for reading this much text once.
    pub(super) fn scan(&mut self, bytes: usize) -> EvalResult<'static, ()> {
        self.spend(bytes / Self::BYTES_PER_STEP)
    }

    /// Charges for building this much text. It costs more than reading, so that fuel also bounds memory.
    pub(super) fn write(&mut self, bytes: usize) -> EvalResult<'static, ()> {
        self.scan(bytes.saturating_mul(4))
    }
}
