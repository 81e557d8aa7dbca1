//! Evaluates a condition. Each node costs one step of fuel.

use super::fault::{Fault, Fuel, Outcome};
use super::node::{Loop, NewEvent, Node};
use super::operators;
use super::value::{List, Map, Type, Value, position};
use crate::json::Json;
use crate::model::request::Request;
use crate::model::string_enum::StringEnum as _;

/// The input of a condition, which is all that a rule can see. It leaves out an ask's title, detail and metadata.
pub struct Facts<'a> {
    request: &'a Request,
    /// The members of `action`. The first is the arguments.
    action: Vec<(std::borrow::Cow<'a, str>, Json<'a>)>,
    binding: Json<'a>,
}

impl<'a> Facts<'a> {
    pub fn new(request: &'a Request, arguments: Json<'a>) -> Self {
        let mut action = vec![
            ("arguments".into(), arguments),
            ("name".into(), Json::string(request.action_name.as_str())),
        ];
        action.extend(request.effect.map(|effect| ("effect".into(), Json::string(effect.as_str()))));
        Self { request, action, binding: request.binding.to_json() }
    }

    fn get(&'a self, fact: NewEvent) -> Value<'a> {
        match fact {
            NewEvent::Action => Value::Map(Map::Json(&self.action)),
            NewEvent::Name => Value::text(&self.request.action_name),
            NewEvent::Arguments => Value::of(&self.action[0].1),
            NewEvent::Effect => {
                self.request.effect.map_or(Value::Null, |effect| Value::text(effect.as_str()))
            }
            NewEvent::Binding => Value::of(&self.binding),
            NewEvent::Kind => Value::text(self.request.kind.as_str()),
            NewEvent::Agent => Value::text(&self.request.agent),
        }
    }
}

pub(super) struct Machine<'a, 'f> {
    facts: &'a Facts<'a>,
    fuel: &'f mut Fuel,
    locals: Vec<Value<'a>>,
}

impl<'a, 'f> Machine<'a, 'f> {
    pub(super) fn new(facts: &'a Facts<'a>, fuel: &'f mut Fuel) -> Self {
        Self { facts, fuel, locals: Vec::new() }
    }

    pub(super) fn truth(&mut self, node: &'a Node) -> Outcome<'a, bool> {
        match self.value(node)? {
            Value::Bool(truth) => Ok(truth),
            other => Err(Fault::NotBool(other.kind())),
        }
    }

    fn value(&mut self, node: &'a Node) -> Outcome<'a, Value<'a>> {
        self.fuel.spend(1)?;
        match node {
            Node::Constant(json) => Ok(Value::of(json)),
            Node::Number(number) => Ok(Value::Number(*number)),
            Node::Type(kind) => Ok(Value::Type(*kind)),
            Node::NewEvent(fact) => Ok(self.facts.get(*fact)),
            Node::Local(index) => self.locals[*index].copy(self.fuel),
            Node::List(items) => {
                let items = items.iter().map(|item| self.value(item)).collect::<Outcome<'a, _>>()?;
                Ok(Value::List(List::Made(items)))
            }
            Node::Map(entries) => self.map(entries),
            Node::Field(of, name) => {
                let (map, index) = self.find(of, name)?;
                map.value(index.ok_or(Fault::NoField(Some(name)))?, self.fuel)
            }
            Node::Has(of, name) => Ok(Value::Bool(self.find(of, name)?.1.is_some())),
            Node::Logic { decisive, terms } => {
                self.search(*decisive, terms.len(), |machine, index| machine.truth(&terms[index]))
            }
            Node::Choice(parts) => {
                let chosen = if self.truth(&parts[0])? { &parts[1] } else { &parts[2] };
                self.value(chosen)
            }
            Node::Unary(operator, operand) => operators::unary(*operator, self.value(operand)?, self.fuel),
            Node::Binary(operator, both) => {
                let (left, right) = (self.value(&both[0])?, self.value(&both[1])?);
                operators::binary(*operator, &left, &right, self.fuel)
            }
            Node::Matches(text, pattern) => match self.value(text)? {
                Value::String(text) => Ok(Value::Bool(pattern.is_in(&text, self.fuel)?)),
                other => Err(Fault::Types("matches", other.kind(), None)),
            },
            Node::Loop(kind, parts) => self.run_loop(kind, &parts[0], &parts[1]),
        }
    }

    fn find(&mut self, of: &'a Node, name: &'a str) -> Outcome<'a, (Map<'a>, Option<usize>)> {
        match self.value(of)? {
            Value::Map(map) => {
                let index = map.find(&Value::text(name), self.fuel)?;
                Ok((map, index))
            }
            other => Err(Fault::Types("a field's name", other.kind(), None)),
        }
    }

    fn map(&mut self, entries: &'a [(Node, Node)]) -> Outcome<'a, Value<'a>> {
        let mut made = Vec::with_capacity(entries.len());
        for (key, value) in entries {
            let key = self.value(key)?;
            if !matches!(key.kind(), Type::String | Type::Int | Type::Uint | Type::Bool) {
                return Err(Fault::Types("the role of a map's key", key.kind(), None));
            }
            if position(&made, &key, self.fuel)?.is_some() {
                return Err(Fault::RepeatedKey);
            }
            made.push((key, self.value(value)?));
        }
        Ok(Value::Map(Map::Made(made.into())))
    }

    /// Evaluates terms as CEL's `||` and `&&` do. A term that equals `decisive` settles the result wherever it stands,
    /// and an error counts only if no term does.
    fn search(
        &mut self,
        decisive: bool,
        count: usize,
        mut term: impl FnMut(&mut Self, usize) -> Outcome<'a, bool>,
    ) -> Outcome<'a, Value<'a>> {
        let mut fault = None;
        for index in 0..count {
            match term(self, index) {
                Ok(truth) if truth == decisive => return Ok(Value::Bool(decisive)),
                Ok(_) => {}
                Err(Fault::OutOfFuel) => return Err(Fault::OutOfFuel),
                Err(other) => fault = fault.or(Some(other)),
            }
        }
        fault.map_or(Ok(Value::Bool(!decisive)), Err)
    }

    fn run_loop(&mut self, kind: &'a Loop, range: &'a Node, test: &'a Node) -> Outcome<'a, Value<'a>> {
        let range = self.value(range)?;
        let count = match &range {
            Value::List(list) => list.len(),
            Value::Map(map) => map.len(),
            other => return Err(Fault::Types("a loop", other.kind(), None)),
        };
        match kind {
            Loop::Search { decisive } => self.search(*decisive, count, |machine, index| {
                machine.with_item(&range, index, |machine| machine.truth(test))
            }),
            Loop::ExistsOne => {
                let mut found = 0;
                for index in 0..count {
                    found += usize::from(self.with_item(&range, index, |machine| machine.truth(test))?);
                }
                Ok(Value::Bool(found == 1))
            }
            Loop::Collect(item) => {
                let mut items = Vec::new();
                for index in 0..count {
                    let make =
                        |machine: &mut Self| machine.truth(test)?.then(|| machine.value(item)).transpose();
                    items.extend(self.with_item(&range, index, make)?);
                }
                Ok(Value::List(List::Made(items.into())))
            }
        }
    }

    /// Runs `body` with a list's item, or a map's key, as the innermost variable.
    fn with_item<T>(
        &mut self,
        range: &Value<'a>,
        index: usize,
        body: impl FnOnce(&mut Self) -> Outcome<'a, T>,
    ) -> Outcome<'a, T> {
        let item = match range {
            Value::List(list) => list.item(index, self.fuel)?,
            Value::Map(map) => map.key(index, self.fuel)?,
            other => return Err(Fault::Types("a loop", other.kind(), None)),
        };
        self.locals.push(item);
        let outcome = body(self);
        self.locals.pop();
        outcome
    }
}
