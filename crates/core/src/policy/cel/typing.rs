//! Type checks that can run without an ask. The types of arguments are known only when a rule is evaluated.

use super::node::{Binary, Node, Unary, Variable};
use super::number::Arithmetic;
use super::time;
use super::types::Type;
use super::value::Value;
use crate::call::PartEffect;
use crate::json::{Json, excerpt};
use crate::model::{Effect, Kind, StringEnum};

pub(super) type Checked<T = ()> = Result<T, String>;

/// Any number will do where one type of number is wanted.
fn fits(found: Type, wanted: Type) -> bool {
    found == wanted || (found.is_number() && wanted.is_number())
}

pub(super) fn expect(node: &Node, wanted: &[Type]) -> Checked {
    let Some(found) = node.known_type() else { return Ok(()) };
    if wanted.iter().any(|wanted| fits(found, *wanted)) {
        return Ok(());
    }
    let name = |kind: &Type| if kind.is_number() { "a number".to_owned() } else { kind.to_string() };
    let wanted: Vec<_> = wanted.iter().map(name).collect();
    Err(format!("found {}, but expected {}", name(&found), wanted.join(" or ")))
}

pub(super) fn check_unary(operator: Unary, operand: &Node) -> Checked {
    match operator {
        Unary::Not => expect(operand, &[Type::Bool]),
        Unary::Negate => expect(operand, &[Type::Int]),
        Unary::Size => expect(operand, &[Type::String, Type::List, Type::Map]),
        Unary::LowerAscii => expect(operand, &[Type::String]),
        Unary::Convert(to @ (Type::Timestamp | Type::Duration)) => match operand {
            Node::Constant(json) if time::convert(Value::of(json), to).is_none() => Err(format!(
                "this is not {to}; write one as timestamp('2030-01-31T09:00:00Z') or duration('1h30m')"
            )),
            _ => expect(operand, &[Type::String, Type::Int, to]),
        },
        Unary::Convert(_) if matches!(operand.known_type(), Some(Type::Timestamp | Type::Duration)) => Ok(()),
        Unary::Convert(_) => expect(operand, &[Type::String, Type::Int, Type::Bool]),
        Unary::TypeOf | Unary::Dyn => Ok(()),
    }
}

pub(super) fn check_binary(operator: Binary, left: &Node, right: &Node) -> Checked {
    let both = |wanted: &[Type]| expect(left, wanted).and(expect(right, wanted));
    let types = [left, right].map(Node::known_type);
    let has_time = types.iter().any(|kind| matches!(kind, Some(Type::Timestamp | Type::Duration)));
    match operator {
        Binary::Calculate(Arithmetic::Add | Arithmetic::Subtract) if has_time => {
            return both(&[Type::Timestamp, Type::Duration]);
        }
        Binary::Less | Binary::AtMost | Binary::Greater | Binary::AtLeast if has_time => {}
        Binary::Index => return expect(left, &[Type::List, Type::Map]),
        Binary::In => {
            if let Node::Constant(Json::Array(items)) = right {
                items.iter().try_for_each(|item| check_word(left, item))?;
            }
            check_member(left, right)?;
            return expect(right, &[Type::List, Type::Map]);
        }
        Binary::Equal | Binary::Unequal => {
            if let (variable, Node::Constant(word)) | (Node::Constant(word), variable) = (left, right) {
                check_word(variable, word)?;
            }
        }
        Binary::StartsWith | Binary::EndsWith | Binary::Contains | Binary::IsUnder => both(&[Type::String])?,
        Binary::Less | Binary::AtMost | Binary::Greater | Binary::AtLeast => {
            both(&[Type::Int, Type::String, Type::Bool])?;
        }
        Binary::Calculate(Arithmetic::Add) => both(&[Type::Int, Type::String, Type::List])?,
        Binary::Calculate(_) => both(&[Type::Int])?,
    }
    match (left.known_type(), right.known_type()) {
        (Some(left), Some(right)) if !fits(left, right) && left != Type::Null && right != Type::Null => {
            Err(format!("{} cannot take {left} and {right}", operator.name()))
        }
        _ => Ok(()),
    }
}

/// Refuses a search in a list that has no item of the right type. For example, `binding.level in [1, 2]` could never be
/// true, since a binding's values are strings.
fn check_member(wanted: &Node, list: &Node) -> Checked {
    let kinds: Vec<Option<Type>> = match list {
        Node::Constant(Json::Array(items)) => items.iter().map(|item| Some(Value::of(item).kind())).collect(),
        Node::List(items) => items.iter().map(Node::known_type).collect(),
        _ => return Ok(()),
    };
    let Some(wanted) = wanted.known_type() else { return Ok(()) };
    let may_equal = |kind: &Option<Type>| kind.is_none_or(|kind| kind == Type::Null || fits(kind, wanted));
    if kinds.is_empty() || kinds.iter().any(may_equal) {
        return Ok(());
    }
    Err(format!("this looks for {wanted} in a list that has none"))
}

/// Refuses a misspelt kind or effect, which would make a rule that never matches.
fn check_word(variable: &Node, word: &Json<'_>) -> Checked {
    fn check<W: StringEnum>(name: &str, word: &str) -> Checked {
        let refusal = || format!("{name} is one of {}, and never {}", W::choices(), excerpt(word));
        W::parse(word).map(drop).ok_or_else(refusal)
    }
    match (variable, word) {
        (Node::Variable(Variable::Kind), Json::String(word)) => check::<Kind>("kind", word),
        (Node::Variable(Variable::Effect), Json::String(word)) => check::<Effect>("action.effect", word),
        (Node::Field(of, name), Json::String(word))
            if matches!(**of, Node::Variable(Variable::Part)) && name == "effect" =>
        {
            check::<PartEffect>("part.effect", word)
        }
        _ => Ok(()),
    }
}
