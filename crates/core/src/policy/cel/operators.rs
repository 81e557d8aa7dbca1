//! What the operators and functions do to values.

use std::cmp::Ordering;

use super::error::{EvalError, EvalResult, Fuel};
use super::node::{Binary, Unary};
use super::number::{Arithmetic, Number, charge_for_digits, exact_double};
use super::time;
use super::types::Type;
use super::value::{List, Value};

pub(super) fn unary<'a>(operator: Unary, operand: Value<'a>, fuel: &mut Fuel) -> EvalResult<'a, Value<'a>> {
    let size = |count: usize| Value::Number(Number::Int(count as i64));
    Ok(match (operator, operand) {
        (Unary::Dyn, operand) => operand,
        (Unary::TypeOf, operand) => Value::Type(operand.kind()),
        (Unary::Convert(to), operand) => convert(operand, to, fuel)?,
        (Unary::Not, Value::Bool(truth)) => Value::Bool(!truth),
        (Unary::Negate, Value::Number(number)) => Value::Number(number.negated()?),
        (Unary::Size, Value::List(list)) => size(list.len()),
        (Unary::Size, Value::Map(map)) => size(map.len()),
        (Unary::Size, Value::String(text)) => {
            fuel.scan(text.len())?;
            size(text.chars().count())
        }
        (Unary::LowerAscii, Value::String(text)) => {
            fuel.write(text.len())?;
            Value::String(text.to_ascii_lowercase().into())
        }
        (_, operand) => return Err(EvalError::Types(operator.name(), operand.kind(), None)),
    })
}

fn convert<'a>(value: Value<'a>, to: Type, fuel: &mut Fuel) -> EvalResult<'a, Value<'a>> {
    let refused = EvalError::Conversion(to);
    if let Value::String(text) = &value {
        fuel.write(text.len())?;
    }
    Ok(match (to, value) {
        (Type::String, same @ Value::String(_)) | (Type::Bool, same @ Value::Bool(_)) => same,
        (Type::String, Value::Bool(truth)) => Value::text(if truth { "true" } else { "false" }),
        (Type::String, Value::Number(number)) => {
            charge_for_digits(0, fuel)?;
            Value::String(number.text()?.into())
        }
        (Type::Bool, Value::String(text)) => match &*text {
            "true" | "True" | "TRUE" | "t" | "1" => Value::Bool(true),
            "false" | "False" | "FALSE" | "f" | "0" => Value::Bool(false),
            _ => return Err(refused),
        },
        (Type::Uint, Value::Number(Number::Double(value))) if value < 0.0 => return Err(EvalError::Overflow),
        (Type::Uint, Value::String(text)) if text.starts_with('-') => return Err(refused),
        (Type::Int | Type::Uint, Value::Number(number)) => {
            Value::Number(Number::whole(number.truncated()?, to)?)
        }
        (Type::Int | Type::Uint, Value::String(text)) => {
            Value::Number(Number::whole(text.parse().map_err(|_| refused)?, to)?)
        }
        (Type::Double, Value::Number(number)) => Value::Number(Number::Double(number.double()?)),
        (Type::Double, Value::String(text)) => {
            charge_for_digits(text.len(), fuel)?;
            Value::Number(Number::Double(exact_double(&text).ok_or(refused)?))
        }
        (_, other) => time::convert(other, to).ok_or(refused)?,
    })
}

pub(super) fn binary<'a>(
    operator: Binary,
    left: &Value<'a>,
    right: &Value<'a>,
    fuel: &mut Fuel,
) -> EvalResult<'a, Value<'a>> {
    let mismatch = || EvalError::Types(operator.name(), left.kind(), Some(right.kind()));
    let truth = match (operator, left, right) {
        (Binary::Equal, ..) => left.equals(right, fuel)?,
        (Binary::Unequal, ..) => !left.equals(right, fuel)?,
        (Binary::Less, ..) => order(left, right, fuel)?.ok_or_else(mismatch)?.is_lt(),
        (Binary::AtMost, ..) => order(left, right, fuel)?.ok_or_else(mismatch)?.is_le(),
        (Binary::Greater, ..) => order(left, right, fuel)?.ok_or_else(mismatch)?.is_gt(),
        (Binary::AtLeast, ..) => order(left, right, fuel)?.ok_or_else(mismatch)?.is_ge(),
        (Binary::In, _, Value::List(list)) => holds(list, left, fuel)?,
        (Binary::In, Value::String(_) | Value::Number(_) | Value::Bool(_), Value::Map(map)) => {
            map.find(left, fuel)?.is_some()
        }
        (Binary::StartsWith, Value::String(text), Value::String(part)) => {
            fuel.scan(part.len())?;
            text.starts_with(&**part)
        }
        (Binary::EndsWith, Value::String(text), Value::String(part)) => {
            fuel.scan(part.len())?;
            text.ends_with(&**part)
        }
        (Binary::Contains, Value::String(text), Value::String(part)) => {
            fuel.scan(text.len() + part.len())?;
            text.contains(&**part)
        }
        (Binary::Index, Value::Map(map), _) => {
            let index = map.find(right, fuel)?.ok_or(EvalError::NoField(None))?;
            return map.value(index, fuel);
        }
        (Binary::Index, Value::List(list), Value::Number(number)) => {
            let whole = number.truncated()?;
            let is_whole = Number::whole(whole, Type::Int)?.compare(*number)?.is_eq();
            let index = usize::try_from(whole).ok().filter(|index| is_whole && *index < list.len());
            return list.item(index.ok_or(EvalError::NoItem)?, fuel);
        }
        (Binary::Calculate(operator), Value::Number(left), Value::Number(right)) => {
            return Ok(Value::Number(left.calculate(operator, *right)?));
        }
        (Binary::Calculate(Arithmetic::Add), Value::String(left), Value::String(right)) => {
            fuel.write(left.len() + right.len())?;
            return Ok(Value::String([&**left, &**right].concat().into()));
        }
        (Binary::Calculate(Arithmetic::Add), Value::List(left), Value::List(right)) => {
            let places = [left, right].into_iter().flat_map(|list| (0..list.len()).map(move |at| (list, at)));
            let items = places.map(|(list, at)| list.item(at, fuel)).collect::<EvalResult<'a, _>>()?;
            return Ok(Value::List(List::Built(items)));
        }
        (Binary::Calculate(operator), ..) => {
            return time::calculate(operator, left, right).ok_or_else(mismatch)?;
        }
        _ => return Err(mismatch()),
    };
    Ok(Value::Bool(truth))
}

/// Compares two values. Returns `None` if their types have no order.
fn order<'a>(left: &Value<'a>, right: &Value<'a>, fuel: &mut Fuel) -> EvalResult<'a, Option<Ordering>> {
    Ok(match (left, right) {
        (Value::Number(left), Value::Number(right)) => Some(left.compare(*right)?),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        (Value::Timestamp(left), Value::Timestamp(right)) => Some(left.cmp(right)),
        (Value::Duration(left), Value::Duration(right)) => Some(left.cmp(right)),
        (Value::String(left), Value::String(right)) => {
            fuel.scan(left.len().min(right.len()))?;
            Some(left.cmp(right))
        }
        _ => None,
    })
}

fn holds<'a>(list: &List<'a>, wanted: &Value<'a>, fuel: &mut Fuel) -> EvalResult<'a, bool> {
    for index in 0..list.len() {
        if list.item(index, fuel)?.equals(wanted, fuel)? {
            return Ok(true);
        }
    }
    Ok(false)
}
