//! A checked condition, with its names resolved.

use super::number::{Arithmetic, Number};
use super::pattern::Pattern;
use super::time::Getter;
use super::types::Type;
use crate::call::glob::Globs;
use crate::json::Json;

#[derive(Debug)]
pub(super) enum Node {
    /// Null, a bool, a string, or a list of those.
    Constant(Json<'static>),
    Number(Number),
    Type(Type),
    Variable(Variable),
    /// The variable of a loop. Loops are numbered from the outermost.
    Local(usize),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
    Field(Box<Node>, String),
    Has(Box<Node>, String),
    /// `||` if `decisive` is true, and `&&` if it is false.
    Logic {
        decisive: bool,
        terms: Vec<Node>,
    },
    Choice(Box<[Node; 3]>),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
    Matches(Box<Node>, Pattern),
    MatchesGlob(Box<Node>, Globs),
    /// `path(a)`, which gives a path in normal form, from the call's folder.
    Path(Box<Node>),
    /// A getter, with the timestamp or duration that it reads and any time zone.
    Get(Getter, Box<Node>, Option<Box<Node>>),
    /// A loop's kind, followed by the list or map that it runs over and its condition.
    Loop(Loop, Box<[Node; 2]>),
}

/// A variable through which a rule reads the ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variable {
    Action,
    Name,
    Arguments,
    Effect,
    Binding,
    Kind,
    Agent,
    Now,
    Part,
    Project,
}

#[derive(Debug)]
pub(super) enum Loop {
    /// `exists` if `decisive` is true, and `all` if it is false.
    Search {
        decisive: bool,
    },
    ExistsOne,
    /// `map` and `filter`, which evaluate this node for each item that meets the condition.
    Collect(Box<Node>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unary {
    Not,
    Negate,
    Size,
    LowerAscii,
    TypeOf,
    Dyn,
    Convert(Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binary {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    Index,
    StartsWith,
    EndsWith,
    Contains,
    IsUnder,
    Calculate(Arithmetic),
}

impl Unary {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Not => "!",
            Self::Negate => "-",
            Self::Size => "size",
            Self::LowerAscii => "lowerAscii",
            Self::TypeOf | Self::Dyn | Self::Convert(_) => "a conversion",
        }
    }
}

impl Binary {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::Unequal => "!=",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
            Self::In => "in",
            Self::Index => "[]",
            Self::StartsWith => "startsWith",
            Self::EndsWith => "endsWith",
            Self::Contains => "contains",
            Self::IsUnder => "isUnder",
            Self::Calculate(Arithmetic::Add) => "+",
            Self::Calculate(Arithmetic::Subtract) => "-",
            Self::Calculate(Arithmetic::Multiply) => "*",
            Self::Calculate(Arithmetic::Divide) => "/",
            Self::Calculate(Arithmetic::Remainder) => "%",
        }
    }
}

impl Node {
    /// The node's type, if that does not depend on the ask. Any numeric type in the result may stand for another.
    pub(super) fn known_type(&self) -> Option<Type> {
        Some(match self {
            Self::Constant(json) => super::value::Value::of(json).kind(),
            Self::Number(number) => number.kind(),
            Self::Type(_) | Self::Unary(Unary::TypeOf, _) => Type::Meta,
            Self::Variable(Variable::Action | Variable::Arguments | Variable::Binding | Variable::Part)
            | Self::Map(_) => Type::Map,
            Self::Variable(Variable::Now) => Type::Timestamp,
            Self::Variable(_) | Self::Unary(Unary::LowerAscii, _) | Self::Path(_) => Type::String,
            Self::Field(of, name) if matches!(**of, Self::Variable(Variable::Part)) => {
                return super::part::field_type(name);
            }
            Self::Field(of, _) if matches!(**of, Self::Variable(Variable::Binding)) => Type::String,
            Self::List(_) | Self::Loop(Loop::Collect(_), _) => Type::List,
            Self::Unary(Unary::Size | Unary::Negate, _) | Self::Get(..) => Type::Int,
            Self::Unary(Unary::Convert(to), _) => *to,
            Self::Binary(Binary::Calculate(_), both) => match both.each_ref().map(Self::known_type) {
                [Some(Type::Timestamp), Some(Type::Timestamp)] => Type::Duration,
                [Some(Type::Duration), Some(other)] | [Some(other), Some(Type::Duration)] => other,
                [Some(Type::Timestamp | Type::Duration), _] | [_, Some(Type::Timestamp | Type::Duration)] => {
                    return None;
                }
                [left, right] => return left.or(right),
            },
            Self::Local(_) | Self::Field(..) | Self::Choice(_) => return None,
            Self::Unary(Unary::Dyn, _) | Self::Binary(Binary::Index, _) => return None,
            Self::Has(..)
            | Self::Logic { .. }
            | Self::Matches(..)
            | Self::MatchesGlob(..)
            | Self::Loop(..) => Type::Bool,
            Self::Unary(Unary::Not, _) | Self::Binary(..) => Type::Bool,
        })
    }
}
