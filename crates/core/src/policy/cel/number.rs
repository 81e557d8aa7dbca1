//! Numbers in conditions. A comparison is either exact or fails.
//!
//! A double stands for its shortest decimal form, so `0.1` in a rule equals `0.1` in an ask.

use std::cmp::Ordering;

use super::error::{EvalError, EvalResult, Fuel};
use super::types::Type;
use crate::json::Json;

/// From this value upwards, a double cannot hold every whole number.
const SAFE_INTEGER_LIMIT: f64 = (1u64 << 53) as f64;
/// The longest number that is parsed. No number that can be held exactly needs more, and parsing must be quick.
const MAX_SPELLING_BYTES: usize = 400;
/// A double holds any decimal with up to this many digits without loss.
const EXACT_DIGITS: usize = 15;

/// Charges for reading or writing a number digit by digit.
pub(super) fn charge_for_digits(bytes: usize, fuel: &mut Fuel) -> EvalResult<'static, ()> {
    fuel.spend(32 + bytes.min(MAX_SPELLING_BYTES) / 2)
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Int(i64),
    Uint(u64),
    /// A finite double.
    Double(f64),
    /// A number from the ask that none of the other variants can hold exactly.
    Inexact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// Parses `text` as a double. Returns `None` if that would lose a digit.
pub(super) fn exact_double(text: &str) -> Option<f64> {
    fn digits(text: &str) -> String {
        let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(['+', '-', '.'], "").trim_matches('0').to_owned()
    }
    let value: f64 = Some(text).filter(|text| text.len() <= MAX_SPELLING_BYTES)?.parse().ok()?;
    (value.is_finite() && digits(text) == digits(&format!("{value:e}"))).then_some(value)
}

impl Number {
    /// Reads a JSON number by its value, as the digest does: `100`, `100.0` and `1e2` are the same int.
    pub(super) fn read(spelling: &str, fuel: &mut Fuel) -> EvalResult<'static, Self> {
        if let Ok(whole) = spelling.parse() {
            return Ok(Self::Int(whole));
        }
        if spelling.len() <= EXACT_DIGITS
            && !spelling.bytes().any(|byte| matches!(byte, b'e' | b'E'))
            && let Ok(value) = spelling.parse::<f64>()
        {
            return Ok(if value.fract() == 0.0 { Self::Int(value as i64) } else { Self::Double(value) });
        }
        charge_for_digits(spelling.len(), fuel)?;
        Ok(Self::of_json(spelling))
    }

    /// The slow path of [`Self::read`], which handles any JSON number.
    pub(super) fn of_json(spelling: &str) -> Self {
        if spelling.len() > MAX_SPELLING_BYTES {
            return Self::Inexact;
        }
        let canonical = Json::Number(spelling.into()).canonical();
        let whole = canonical.parse().map(Self::Int).or_else(|_| canonical.parse().map(Self::Uint));
        whole.ok().or_else(|| exact_double(&canonical).map(Self::Double)).unwrap_or(Self::Inexact)
    }

    pub(super) fn kind(self) -> Type {
        match self {
            Self::Int(_) => Type::Int,
            Self::Uint(_) => Type::Uint,
            Self::Double(_) | Self::Inexact => Type::Double,
        }
    }

    /// Rounds towards zero. For a value outside the range of every integer type, the result is only guaranteed to be
    /// outside that range too.
    pub(super) fn truncated(self) -> EvalResult<'static, i128> {
        match self {
            Self::Int(value) => Ok(value.into()),
            Self::Uint(value) => Ok(value.into()),
            Self::Double(value) if (SAFE_INTEGER_LIMIT..1e21).contains(&value.abs()) => {
                value.to_string().parse().map_err(|_| EvalError::Inexact)
            }
            Self::Double(value) => Ok(value as i128),
            Self::Inexact => Err(EvalError::Inexact),
        }
    }

    pub(super) fn double(self) -> EvalResult<'static, f64> {
        match self {
            Self::Double(value) => Ok(value),
            whole => Some(whole.truncated()? as f64)
                .filter(|value| value.abs() < SAFE_INTEGER_LIMIT)
                .ok_or(EvalError::Inexact),
        }
    }

    /// Converts `value` to an int or a uint.
    pub(super) fn whole(value: i128, kind: Type) -> EvalResult<'static, Self> {
        let number = match kind {
            Type::Uint => value.try_into().map(Self::Uint),
            _ => value.try_into().map(Self::Int),
        };
        number.map_err(|_| EvalError::Overflow)
    }

    pub(super) fn compare(self, other: Self) -> EvalResult<'static, Ordering> {
        let fraction = |number| if let Self::Double(value) = number { value.fract() } else { 0.0 };
        let order = match (self, other) {
            (Self::Double(left), Self::Double(right)) => left.partial_cmp(&right),
            _ => (self.truncated()?, fraction(self)).partial_cmp(&(other.truncated()?, fraction(other))),
        };
        order.ok_or(EvalError::Inexact)
    }

    pub(super) fn negated(self) -> EvalResult<'static, Self> {
        match self {
            Self::Double(value) => Ok(Self::Double(-value)),
            Self::Uint(_) => Err(EvalError::Types("-", Type::Uint, None)),
            whole => Self::whole(-whole.truncated()?, Type::Int),
        }
    }

    /// Does arithmetic. Unlike CEL, it accepts mixed types, because the agent chooses whether an amount is `5` or
    /// `5.5`.
    pub(super) fn calculate(self, operator: Arithmetic, other: Self) -> EvalResult<'static, Self> {
        if self.kind() == Type::Double || other.kind() == Type::Double {
            let (left, right) = (self.double()?, other.double()?);
            let result = match operator {
                Arithmetic::Add => left + right,
                Arithmetic::Subtract => left - right,
                Arithmetic::Multiply => left * right,
                Arithmetic::Divide if right == 0.0 => return Err(EvalError::DivisionByZero),
                Arithmetic::Divide => left / right,
                Arithmetic::Remainder => return Err(EvalError::Types("%", self.kind(), Some(other.kind()))),
            };
            let is_safe = [left, right, result].iter().all(|value| value.abs() < SAFE_INTEGER_LIMIT);
            return if is_safe { Ok(Self::Double(result)) } else { Err(EvalError::Inexact) };
        }
        let (left, right) = (self.truncated()?, other.truncated()?);
        let result = match operator {
            Arithmetic::Add => left.checked_add(right),
            Arithmetic::Subtract => left.checked_sub(right),
            Arithmetic::Multiply => left.checked_mul(right),
            Arithmetic::Divide | Arithmetic::Remainder if right == 0 => {
                return Err(EvalError::DivisionByZero);
            }
            Arithmetic::Divide => left.checked_div(right),
            Arithmetic::Remainder if (left, right) == (i64::MIN.into(), -1) => None,
            Arithmetic::Remainder => left.checked_rem(right),
        };
        let kind = if self.kind() == Type::Uint { Type::Uint } else { other.kind() };
        Self::whole(result.ok_or(EvalError::Overflow)?, kind)
    }

    pub(super) fn text(self) -> EvalResult<'static, String> {
        match self {
            Self::Double(value) => Ok(Json::Number(format!("{value:e}").into()).canonical()),
            whole => Ok(whole.truncated()?.to_string()),
        }
    }
}
