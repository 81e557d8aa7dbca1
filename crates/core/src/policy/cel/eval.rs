//! Evaluates a condition. Each node costs one step of fuel.

use super::error::{EvalError, EvalResult, Fuel};
use super::node::{Binary, Loop, Node, Variable};
use super::types::Type;
use super::value::{List, Map, Value, position};
use super::{operators, time};
use crate::call::{Call, path};
use crate::json::Json;
use crate::model::{Request, StringEnum as _, Timestamp};

/// How many bytes of a path one glob reads for one step of fuel.
const PATH_BYTES_PER_STEP: usize = 16;
const GETTER_STEPS: usize = 20;

/// The input of a condition, which is all that a rule can see. It leaves out an ask's title, detail and metadata.
pub struct Input<'a> {
    request: &'a Request,
    /// The members of `action`. The first is the arguments.
    action: Vec<(std::borrow::Cow<'a, str>, Json<'a>)>,
    binding: Json<'a>,
    call: &'a Call,
    now: jiff::Timestamp,
}

impl<'a> Input<'a> {
    pub fn new(request: &'a Request, arguments: Json<'a>, call: &'a Call, now: Timestamp) -> Self {
        let mut action = vec![
            ("arguments".into(), arguments),
            ("name".into(), Json::string(request.action_name.as_str())),
        ];
        action.extend(request.effect.map(|effect| ("effect".into(), Json::string(effect.as_str()))));
        let now = jiff::Timestamp::from_microsecond(now.unix_micros()).unwrap_or(jiff::Timestamp::MAX);
        Self { request, action, binding: request.binding.to_json(), call, now }
    }

    pub fn arguments(&self) -> &Json<'a> {
        &self.action[0].1
    }

    fn get(&'a self, variable: Variable, part: &'a Json<'a>) -> Value<'a> {
        match variable {
            Variable::Action => Value::Map(Map::Json(&self.action)),
            Variable::Name => Value::text(&self.request.action_name),
            Variable::Arguments => Value::of(&self.action[0].1),
            Variable::Effect => {
                self.request.effect.map_or(Value::Null, |effect| Value::text(effect.as_str()))
            }
            Variable::Binding => Value::of(&self.binding),
            Variable::Kind => Value::text(self.request.kind.as_str()),
            Variable::Agent => Value::text(&self.request.agent),
            Variable::Now => Value::Timestamp(self.now),
            Variable::Part => Value::of(part),
            Variable::Project => Value::text(&self.call.project),
        }
    }
}

pub(super) struct Evaluator<'a, 'f> {
    input: &'a Input<'a>,
    part: &'a Json<'a>,
    fuel: &'f mut Fuel,
    locals: Vec<Value<'a>>,
}

impl<'a, 'f> Evaluator<'a, 'f> {
    pub(super) fn new(input: &'a Input<'a>, part: &'a Json<'a>, fuel: &'f mut Fuel) -> Self {
        Self { input, part, fuel, locals: Vec::new() }
    }

    pub(super) fn eval_bool(&mut self, node: &'a Node) -> EvalResult<'a, bool> {
        match self.value(node)? {
            Value::Bool(truth) => Ok(truth),
            other => Err(EvalError::NotBool(other.kind())),
        }
    }

    pub(super) fn value(&mut self, node: &'a Node) -> EvalResult<'a, Value<'a>> {
        self.fuel.spend(1)?;
        match node {
            Node::Constant(json) => Ok(Value::of(json)),
            Node::Number(number) => Ok(Value::Number(*number)),
            Node::Type(kind) => Ok(Value::Type(*kind)),
            Node::Variable(variable) => Ok(self.input.get(*variable, self.part)),
            Node::Local(index) => self.locals[*index].copy(self.fuel),
            Node::List(items) => {
                let items = items.iter().map(|item| self.value(item)).collect::<EvalResult<'a, _>>()?;
                Ok(Value::List(List::Built(items)))
            }
            Node::Map(entries) => self.map(entries),
            Node::Field(of, name) => {
                let (map, index) = self.find(of, name)?;
                map.value(index.ok_or(EvalError::NoField(Some(name)))?, self.fuel)
            }
            Node::Has(of, name) => Ok(Value::Bool(self.find(of, name)?.1.is_some())),
            Node::Logic { decisive, terms } => {
                self.search(*decisive, terms.len(), |evaluator, index| evaluator.eval_bool(&terms[index]))
            }
            Node::Choice(parts) => {
                let chosen = if self.eval_bool(&parts[0])? { &parts[1] } else { &parts[2] };
                self.value(chosen)
            }
            Node::Unary(operator, operand) => operators::unary(*operator, self.value(operand)?, self.fuel),
            Node::Binary(Binary::IsUnder, both) => {
                let (inner, folder) = (self.path(&both[0])?, self.path(&both[1])?);
                Ok(Value::Bool(!inner.is_empty() && path::is_under(&inner, &folder)))
            }
            Node::Path(given) => Ok(Value::String(self.path(given)?.into())),
            Node::MatchesGlob(given, globs) => {
                let given = self.path(given)?;
                self.fuel.spend(globs.count().saturating_mul(1 + given.len() / PATH_BYTES_PER_STEP))?;
                Ok(Value::Bool(globs.matches(&given, &self.input.call.project)))
            }
            Node::Get(getter, of, zone) => {
                self.fuel.spend(GETTER_STEPS)?;
                let (of, zone) = (self.value(of)?, zone.as_ref().map(|zone| self.value(zone)).transpose()?);
                time::get(*getter, &of, zone.as_ref())
            }
            Node::Binary(operator, both) => {
                let (left, right) = (self.value(&both[0])?, self.value(&both[1])?);
                operators::binary(*operator, &left, &right, self.fuel)
            }
            Node::Matches(text, pattern) => match self.value(text)? {
                Value::String(text) => Ok(Value::Bool(pattern.is_in(&text, self.fuel)?)),
                other => Err(EvalError::Types("matches", other.kind(), None)),
            },
            Node::Loop(kind, parts) => self.run_loop(kind, &parts[0], &parts[1]),
        }
    }

    /// Evaluates a path, and gives it in normal form from the call's folder. The empty string stays empty, because it
    /// stands for "no project".
    fn path(&mut self, node: &'a Node) -> EvalResult<'a, String> {
        match self.value(node)? {
            Value::String(given) if given.is_empty() => Ok(String::new()),
            Value::String(given) => {
                self.fuel.write(self.input.call.dir.len() + given.len())?;
                Ok(path::resolve(&self.input.call.dir, &given))
            }
            other => Err(EvalError::Types("the role of a path", other.kind(), None)),
        }
    }

    fn find(&mut self, of: &'a Node, name: &'a str) -> EvalResult<'a, (Map<'a>, Option<usize>)> {
        match self.value(of)? {
            Value::Map(map) => {
                let index = map.find(&Value::text(name), self.fuel)?;
                Ok((map, index))
            }
            other => Err(EvalError::Types("a field's name", other.kind(), None)),
        }
    }

    fn map(&mut self, entries: &'a [(Node, Node)]) -> EvalResult<'a, Value<'a>> {
        let mut made = Vec::with_capacity(entries.len());
        for (key, value) in entries {
            let key = self.value(key)?;
            if !matches!(key.kind(), Type::String | Type::Int | Type::Uint | Type::Bool) {
                return Err(EvalError::Types("the role of a map's key", key.kind(), None));
            }
            if position(&made, &key, self.fuel)?.is_some() {
                return Err(EvalError::RepeatedKey);
            }
            made.push((key, self.value(value)?));
        }
        Ok(Value::Map(Map::Built(made.into())))
    }

    /// Evaluates terms as CEL's `||` and `&&` do. A term that equals `decisive` settles the result wherever it stands,
    /// and an error counts only if no term does.
    fn search(
        &mut self,
        decisive: bool,
        count: usize,
        mut term: impl FnMut(&mut Self, usize) -> EvalResult<'a, bool>,
    ) -> EvalResult<'a, Value<'a>> {
        let mut error = None;
        for index in 0..count {
            match term(self, index) {
                Ok(truth) if truth == decisive => return Ok(Value::Bool(decisive)),
                Ok(_) => {}
                Err(EvalError::OutOfFuel) => return Err(EvalError::OutOfFuel),
                Err(other) => error = error.or(Some(other)),
            }
        }
        error.map_or(Ok(Value::Bool(!decisive)), Err)
    }

    fn run_loop(&mut self, kind: &'a Loop, range: &'a Node, test: &'a Node) -> EvalResult<'a, Value<'a>> {
        let range = self.value(range)?;
        let count = match &range {
            Value::List(list) => list.len(),
            Value::Map(map) => map.len(),
            other => return Err(EvalError::Types("a loop", other.kind(), None)),
        };
        match kind {
            Loop::Search { decisive } => self.search(*decisive, count, |evaluator, index| {
                evaluator.with_item(&range, index, |evaluator| evaluator.eval_bool(test))
            }),
            Loop::ExistsOne => {
                let mut found = 0;
                for index in 0..count {
                    found +=
                        usize::from(self.with_item(&range, index, |evaluator| evaluator.eval_bool(test))?);
                }
                Ok(Value::Bool(found == 1))
            }
            Loop::Collect(item) => {
                let mut items = Vec::new();
                for index in 0..count {
                    let make = |evaluator: &mut Self| {
                        evaluator.eval_bool(test)?.then(|| evaluator.value(item)).transpose()
                    };
                    items.extend(self.with_item(&range, index, make)?);
                }
                Ok(Value::List(List::Built(items.into())))
            }
        }
    }

    /// Runs `body` with a list's item, or a map's key, as the innermost variable.
    fn with_item<T>(
        &mut self,
        range: &Value<'a>,
        index: usize,
        body: impl FnOnce(&mut Self) -> EvalResult<'a, T>,
    ) -> EvalResult<'a, T> {
        let item = match range {
            Value::List(list) => list.item(index, self.fuel)?,
            Value::Map(map) => map.key(index, self.fuel)?,
            other => return Err(EvalError::Types("a loop", other.kind(), None)),
        };
        self.locals.push(item);
        let outcome = body(self);
        self.locals.pop();
        outcome
    }
}
