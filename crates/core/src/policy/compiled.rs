//! Compiling a policy.

use std::sync::LazyLock;

use super::cel::{self, Expression, PatternBudget, Purpose};
use super::limit::Charge;
use super::rule::{Definition, PolicyError, Rule};
use crate::call::Programs;
use crate::model::{Amount, Digest};

/// A rough upper bound on the memory that one byte of a policy takes once it is compiled.
const NODE_BYTES: usize = 48;

#[derive(Debug)]
pub(super) struct CompiledRule {
    pub(super) rule: Rule,
    pub(super) when: Expression,
    pub(super) sum: Option<Expression>,
    pub(super) by: Option<Expression>,
}

/// Rules that are compiled and ready to route asks.
#[derive(Debug)]
pub struct Policy {
    pub(super) version: i64,
    /// This is `None` for [`Policy::none`].
    pub digest: Option<Digest>,
    pub(super) rules: Vec<CompiledRule>,
    pub(super) programs: Programs,
    /// Whether any rule reads `part`.
    pub(super) reads_parts: bool,
    pub size_bytes: usize,
}

impl Policy {
    /// What stands in for the policy of a workspace that has none.
    pub fn none() -> &'static Self {
        static NONE: LazyLock<Policy> = LazyLock::new(|| Policy {
            version: 0,
            digest: None,
            rules: Vec::new(),
            programs: Programs::built_in().clone(),
            reads_parts: false,
            size_bytes: 0,
        });
        &NONE
    }

    /// The budget of each rule whose limit has no `by`, as a charge of nothing.
    pub fn shared_budgets(&self) -> impl Iterator<Item = Charge> {
        let shared = self.rules.iter().filter(|it| it.by.is_none());
        shared.filter_map(|it| Some(it.rule.limit.as_ref()?.charge(&it.rule.name, None, Amount::ZERO)))
    }

    /// Compiles a policy. This can take a while, so keep it off the async workers.
    pub fn compile(version: i64, definition: &Definition) -> Result<Self, PolicyError> {
        let compile = || {
            let mut budget = PatternBudget::default();
            let rules = definition
                .rules
                .iter()
                .enumerate()
                .map(|(index, rule)| compile_rule(index, rule, &mut budget));
            let rules: Vec<_> = rules.collect::<Result<_, _>>()?;
            Ok(Self {
                version,
                digest: Some(definition.digest()),
                reads_parts: rules.iter().any(|rule| rule.when.reads_part),
                rules,
                programs: Programs::built_in().with(&definition.programs)?,
                size_bytes: definition.to_text().as_str().len() * NODE_BYTES + budget.used_bytes(),
            })
        };
        cel::with_deep_stack(compile).unwrap_or_else(|| Err(PolicyError::uncompiled()))
    }
}

fn compile_rule(index: usize, rule: &Rule, budget: &mut PatternBudget) -> Result<CompiledRule, PolicyError> {
    let mut compile = |field, source: &str, purpose| {
        let refuse =
            |offset, message: &str| PolicyError::in_expression(index, rule, (field, source), offset, message);
        match Expression::compile(source, purpose, budget) {
            Ok(it) if it.reads_part && field != "when" => {
                Err(refuse(0, "a limit counts whole asks, so it cannot read part"))
            }
            compiled => compiled.map_err(|error| refuse(error.offset, &error.message)),
        }
    };
    let (sum, by) =
        rule.limit.as_ref().map_or((None, None), |limit| (limit.sum.as_deref(), limit.by.as_deref()));
    Ok(CompiledRule {
        rule: rule.clone(),
        when: compile("when", &rule.when, Purpose::Condition)?,
        sum: sum.map(|sum| compile("limit/sum", sum, Purpose::Amount)).transpose()?,
        by: by.map(|by| compile("limit/by", by, Purpose::Key)).transpose()?,
    })
}
