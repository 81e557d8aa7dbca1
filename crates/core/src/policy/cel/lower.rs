//! Converts the parser's tree to a [`Node`]. It refuses what could never work: unknown names, and types that do not
//! fit.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators as op};

use super::node::{Binary, Loop, Node, Unary, Variable};
use super::number::{Arithmetic, Number};
use super::part;
use super::pattern::{Pattern, PatternBudget};
use super::time::{self, Getter};
use super::types::Type;
use super::typing::{self, Checked};
use crate::call::glob::{Globs, Matching};
use crate::json::{Json, excerpt};
use crate::model::StringEnum as _;

/// The deepest nesting allowed. Evaluation recurses this deep.
const MAX_DEPTH: usize = 64;
const FUNCTIONS: &str = "has(a.b), size(a), int(a), uint(a), double(a), string(a), bool(a), type(a), a.contains(b), \
    a.startsWith(b), a.endsWith(b), a.matches(b), a.lowerAscii(), path(a), a.isUnder(b), a.matchesGlob(b), \
    a.mayMatchGlob(b), timestamp(a), duration(a), getters such as a.getHours(zone), and all, exists, exists_one, \
    filter and map as in a.all(x, b)";

/// An error holds the id of the parser's node and a message.
type Lowered<T = Node> = Result<T, (u64, String)>;

/// Returns the expression's node, and whether it reads `part`.
pub(super) fn expression(
    parsed: &IdedExpr,
    wanted: &[Type],
    budget: &mut PatternBudget,
) -> Lowered<(Node, bool)> {
    let mut lowering = Lowering { budget, locals: Vec::new(), depth: 0, reads_part: false };
    let node = lowering.node(parsed)?;
    typing::expect(&node, wanted).map_err(|message| (parsed.id, message))?;
    Ok((node, lowering.reads_part))
}

struct Lowering<'a> {
    budget: &'a mut PatternBudget,
    locals: Vec<&'a str>,
    depth: usize,
    reads_part: bool,
}

impl<'a> Lowering<'a> {
    fn of_type(&mut self, parsed: &'a IdedExpr, wanted: Type) -> Lowered {
        let node = self.node(parsed)?;
        typing::expect(&node, &[wanted]).map_err(|message| (parsed.id, message))?;
        Ok(node)
    }

    fn node(&mut self, parsed: &'a IdedExpr) -> Lowered {
        let here = |message: String| (parsed.id, message);
        if self.depth == MAX_DEPTH {
            return Err(here(format!("this nests more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let node = match &parsed.expr {
            Expr::Literal(value) => literal(value).map_err(here)?,
            Expr::Ident(name) => self.variable(name).map_err(here)?,
            Expr::Select(select) => {
                field(self.node(&select.operand)?, &select.field, select.test).map_err(here)?
            }
            Expr::Call(call) => self.call(parsed.id, call)?,
            Expr::Comprehension(expanded) => self.macro_loop(parsed.id, expanded)?,
            Expr::List(items) => {
                list(items.elements.iter().map(|item| self.node(item)).collect::<Lowered<_>>()?)
            }
            Expr::Map(map) => {
                let entries = map.entries.iter().map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => Ok((self.node(&entry.key)?, self.node(&entry.value)?)),
                    EntryExpr::StructField(_) => Err(here("rules do not support protobuf messages".into())),
                });
                Node::Map(entries.collect::<Lowered<_>>()?)
            }
            Expr::Struct(_) | Expr::Unspecified => {
                return Err(here("rules do not support protobuf messages".into()));
            }
        };
        self.depth -= 1;
        Ok(node)
    }

    fn variable(&mut self, name: &str) -> Checked<Node> {
        if let Some(index) = self.locals.iter().rposition(|local| *local == name) {
            return Ok(Node::Local(index));
        }
        Ok(match name.trim_start_matches('.') {
            "action" => Node::Variable(Variable::Action),
            "binding" => Node::Variable(Variable::Binding),
            "kind" => Node::Variable(Variable::Kind),
            "agent" => Node::Variable(Variable::Agent),
            "now" => Node::Variable(Variable::Now),
            "project" => Node::Variable(Variable::Project),
            "part" => {
                self.reads_part = true;
                Node::Variable(Variable::Part)
            }
            other => Node::Type(Type::parse(other).ok_or_else(|| {
                format!(
                    "{} is not known; a rule sees only action, binding, kind, agent, part, project and now",
                    excerpt(name)
                )
            })?),
        })
    }

    fn call(&mut self, id: u64, call: &'a CallExpr) -> Lowered {
        let here = |message: String| (id, message);
        let (name, is_method) = (call.func_name.as_str(), call.target.is_some());
        let operands: Vec<_> = call.target.as_deref().into_iter().chain(&call.args).collect();
        match (name, &operands[..]) {
            (op::LOGICAL_AND | op::LOGICAL_OR, terms) => {
                let terms =
                    terms.iter().map(|term| self.of_type(term, Type::Bool)).collect::<Lowered<_>>()?;
                return Ok(Node::Logic { decisive: name == op::LOGICAL_OR, terms });
            }
            (op::CONDITIONAL, [test, then, otherwise]) => {
                let parts = [self.of_type(test, Type::Bool)?, self.node(then)?, self.node(otherwise)?];
                return Ok(Node::Choice(Box::new(parts)));
            }
            ("matches", [text, pattern]) => {
                let text = self.of_type(text, Type::String)?;
                let Node::Constant(Json::String(source)) = self.node(pattern)? else {
                    return Err((pattern.id, "a pattern must be one string, written out in the rule".into()));
                };
                let pattern =
                    Pattern::compile(&source, self.budget).map_err(|message| (pattern.id, message))?;
                return Ok(Node::Matches(Box::new(text), pattern));
            }
            ("matchesGlob" | "mayMatchGlob", [path, globs]) if is_method => {
                let (path, listed) = (self.of_type(path, Type::String)?, self.node(globs)?);
                let matching = if name == "matchesGlob" { Matching::Certain } else { Matching::Possible };
                let globs = compile_globs(&listed, matching).map_err(|message| (globs.id, message))?;
                return Ok(Node::MatchesGlob(Box::new(path), globs));
            }
            ("path", [path]) if !is_method => {
                return Ok(Node::Path(Box::new(self.of_type(path, Type::String)?)));
            }
            _ => {}
        }
        if let (Some(getter), true, [of, zone @ ..]) =
            (Getter::parse(name), is_method && operands.len() <= 2, &operands[..])
        {
            let of = self.node(of)?;
            typing::expect(&of, &[Type::Timestamp, Type::Duration]).map_err(here)?;
            let zone = zone.first().map(|zone| self.time_zone(zone)).transpose()?;
            return Ok(Node::Get(getter, Box::new(of), zone.map(Box::new)));
        }
        match (unary(name, is_method), binary(name, is_method), &operands[..]) {
            (Some(operator), _, [operand]) => {
                let operand = self.node(operand)?;
                typing::check_unary(operator, &operand).map_err(here)?;
                Ok(Node::Unary(operator, Box::new(operand)))
            }
            (_, Some(operator), [left, right]) => match (operator, self.node(left)?, self.node(right)?) {
                (Binary::Index, of, Node::Constant(Json::String(key))) => {
                    field(of, &key, false).map_err(here)
                }
                (_, left, right) => {
                    typing::check_binary(operator, &left, &right).map_err(here)?;
                    Ok(Node::Binary(operator, Box::new([left, right])))
                }
            },
            _ => Err(here(format!(
                "there is no function {} of this form; there are {FUNCTIONS}",
                excerpt(name)
            ))),
        }
    }

    fn time_zone(&mut self, parsed: &'a IdedExpr) -> Lowered {
        match self.of_type(parsed, Type::String)? {
            Node::Constant(Json::String(name)) if time::time_zone(&name).is_none() => Err((
                parsed.id,
                format!("{} is not a time zone, such as 'Europe/Paris' or '-08:00'", excerpt(&name)),
            )),
            zone => Ok(zone),
        }
    }

    /// Lowers a macro such as `all` or `map`. The parser expands each macro into a fold, so this works out which macro
    /// it was from the fold's step.
    fn macro_loop(&mut self, id: u64, expanded: &'a ComprehensionExpr) -> Lowered {
        let range = self.node(&expanded.iter_range)?;
        typing::expect(&range, &[Type::List, Type::Map]).map_err(|message| (id, message))?;
        self.locals.push(&expanded.iter_var);
        let step = &expanded.loop_step;
        let (kind, test) = match as_call(step) {
            Some((name @ (op::LOGICAL_AND | op::LOGICAL_OR), [_, test])) => {
                (Loop::Search { decisive: name == op::LOGICAL_OR }, self.of_type(test, Type::Bool)?)
            }
            Some((op::CONDITIONAL, [test, then, _])) => {
                let test = self.of_type(test, Type::Bool)?;
                match appended(then) {
                    Some(item) => (Loop::Collect(Box::new(self.node(item)?)), test),
                    None => (Loop::ExistsOne, test),
                }
            }
            _ => {
                let item = appended(step).ok_or_else(|| (id, "this macro is not known".to_owned()))?;
                (Loop::Collect(Box::new(self.node(item)?)), Node::Constant(Json::Bool(true)))
            }
        };
        self.locals.pop();
        Ok(Node::Loop(kind, Box::new([range, test])))
    }
}

fn compile_globs(listed: &Node, matching: Matching) -> Checked<Globs> {
    let sources = match listed {
        Node::Constant(Json::Array(items)) => items.iter().map(Json::as_str).collect(),
        Node::Constant(Json::String(one)) => Some(vec![&**one]),
        _ => None,
    };
    Globs::new(
        sources.ok_or("globs must be a string or a list of strings, written out in the rule")?.into_iter(),
        matching,
    )
}

fn as_call(parsed: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    if let Expr::Call(call) = &parsed.expr { Some((&call.func_name, &call.args)) } else { None }
}

/// Returns `item` if the step is `result + [item]`.
fn appended(step: &IdedExpr) -> Option<&IdedExpr> {
    match as_call(step)? {
        (op::ADD, [_, IdedExpr { expr: Expr::List(list), .. }]) => list.elements.first(),
        _ => None,
    }
}

fn literal(value: &LiteralValue) -> Checked<Node> {
    Ok(match value {
        LiteralValue::Null => Node::Constant(Json::Null),
        LiteralValue::Boolean(value) => Node::Constant(Json::Bool(*value.inner())),
        LiteralValue::String(text) => Node::Constant(Json::string(text.inner().to_owned())),
        LiteralValue::Int(value) => Node::Number(Number::Int(*value.inner())),
        LiteralValue::UInt(value) => Node::Number(Number::Uint(*value.inner())),
        LiteralValue::Double(value) => Node::Number(Number::Double(*value.inner())),
        LiteralValue::Bytes(_) => return Err("an ask holds no bytes; use a string".into()),
    })
}

fn list(items: Vec<Node>) -> Node {
    let constant = |item: &Node| if let Node::Constant(json) = item { Some(json.clone()) } else { None };
    match items.iter().map(constant).collect() {
        Some(constants) => Node::Constant(Json::Array(constants)),
        None => Node::List(items),
    }
}

fn field(of: Node, name: &str, is_test: bool) -> Checked<Node> {
    if matches!(of, Node::Variable(Variable::Action)) {
        let variable = match name {
            "name" => Variable::Name,
            "arguments" => Variable::Arguments,
            "effect" => Variable::Effect,
            _ => return Err(format!("action has no {}, only name, arguments and effect", excerpt(name))),
        };
        if !is_test {
            return Ok(Node::Variable(variable));
        }
    }
    if matches!(of, Node::Variable(Variable::Part)) && part::field_type(name).is_none() {
        return Err(format!("part has no {}, only {}", excerpt(name), part::field_names()));
    }
    match of.known_type() {
        Some(found) if found != Type::Map => Err(format!("{found} has no field {}", excerpt(name))),
        _ if is_test => Ok(Node::Has(Box::new(of), name.to_owned())),
        _ => Ok(Node::Field(Box::new(of), name.to_owned())),
    }
}

fn unary(name: &str, is_method: bool) -> Option<Unary> {
    Some(match (name, is_method) {
        (op::LOGICAL_NOT, _) => Unary::Not,
        (op::NEGATE, _) => Unary::Negate,
        ("size", _) => Unary::Size,
        ("lowerAscii", true) => Unary::LowerAscii,
        ("type", false) => Unary::TypeOf,
        ("timestamp", false) => Unary::Convert(Type::Timestamp),
        ("duration", false) => Unary::Convert(Type::Duration),
        ("dyn", false) => Unary::Dyn,
        ("int" | "uint" | "double" | "string" | "bool", false) => Unary::Convert(Type::parse(name)?),
        _ => return None,
    })
}

fn binary(name: &str, is_method: bool) -> Option<Binary> {
    Some(match name {
        op::EQUALS => Binary::Equal,
        op::NOT_EQUALS => Binary::Unequal,
        op::LESS => Binary::Less,
        op::LESS_EQUALS => Binary::AtMost,
        op::GREATER => Binary::Greater,
        op::GREATER_EQUALS => Binary::AtLeast,
        op::IN => Binary::In,
        op::INDEX => Binary::Index,
        op::ADD => Binary::Calculate(Arithmetic::Add),
        op::SUBSTRACT => Binary::Calculate(Arithmetic::Subtract),
        op::MULTIPLY => Binary::Calculate(Arithmetic::Multiply),
        op::DIVIDE => Binary::Calculate(Arithmetic::Divide),
        op::MODULO => Binary::Calculate(Arithmetic::Remainder),
        "startsWith" if is_method => Binary::StartsWith,
        "endsWith" if is_method => Binary::EndsWith,
        "isUnder" if is_method => Binary::IsUnder,
        "contains" if is_method => Binary::Contains,
        _ => return None,
    })
}
