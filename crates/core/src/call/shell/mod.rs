//! Finds the parts of a shell command: every simple command, redirection and assignment that may run.
//!
//! Syntax that is not named here gives a part that is not understood. The commands within it are still listed where
//! that is possible, so that deny rules see them.

mod simple;
mod syntax;
mod unquote;

use std::collections::BTreeSet;

use brush_parser::ast::{
    AndOr, AndOrList, Command, CompoundCommand, CompoundList, ForClauseCommand, Pipeline, SeparatorOperator,
};
use simple::Surroundings;
use syntax::{Parser, TOO_LARGE};
use unquote::Quoting;

use super::part::{Part, quote};
use super::programs::Programs;
use super::word::{Expansion, Word};

const MAX_PARTS: usize = 256;
/// The most substitutions, wrappers and shells within each other.
const MAX_DEPTH: usize = 8;
const MAX_DIRS: usize = 8;
const MAX_ROUNDS: usize = 32;
const MOVES_IN_LOOP: &str = "it changes its folder in a loop";

/// The folders that the shell may be in. There can be several, because a `cd` can fail or be skipped.
type Dirs = BTreeSet<String>;

/// Where the shell may be after a command succeeds, and after it fails.
struct After {
    success: Dirs,
    failure: Dirs,
}

impl After {
    fn any(dirs: Dirs) -> Self {
        Self { success: dirs.clone(), failure: dirs }
    }

    fn either(self) -> Dirs {
        &self.success | &self.failure
    }
}

pub(super) struct Shell<'a> {
    programs: &'a Programs,
    project: &'a str,
    parser: Parser,
    depth: usize,
    /// The variables of the `for` loops that are being unrolled.
    variables: Vec<(String, Word)>,
    /// How often the bodies of loops have been read.
    rounds: usize,
    parts: Vec<Part>,
}

impl<'a> Shell<'a> {
    pub(super) fn new(programs: &'a Programs, project: &'a str) -> Self {
        Self {
            programs,
            project,
            parser: Parser::default(),
            depth: 0,
            variables: Vec::new(),
            rounds: 0,
            parts: Vec::new(),
        }
    }

    pub(super) fn parts_of_script(mut self, script: &str, dir: &str) -> Vec<Part> {
        self.script(script, dir);
        self.parts
    }

    /// The parts of a program that is run without a shell.
    pub(super) fn parts_of_argv(mut self, argv: &[&str], dir: &str) -> Vec<Part> {
        if argv.iter().map(|word| word.len() + 1).sum::<usize>() > syntax::MAX_COMMAND_BYTES {
            return vec![Part::not_understood(TOO_LARGE)];
        }
        self.run(argv.iter().copied().map(Word::literal).collect(), dir, &Surroundings::default());
        self.parts
    }

    fn push(&mut self, part: Part) {
        match self.parts.len() {
            ..MAX_PARTS => self.parts.push(part),
            MAX_PARTS => self.parts.push(Part::not_understood(TOO_LARGE)),
            _ => {}
        }
    }

    fn refuse(&mut self, cause: &str) {
        self.push(Part::not_understood(cause));
    }

    fn nested(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH || self.parts.len() > MAX_PARTS {
            return self.refuse(TOO_LARGE);
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }

    fn script(&mut self, script: &str, dir: &str) {
        // Another shell does not have this one's variables.
        let variables = std::mem::take(&mut self.variables);
        match self.parser.parse(script) {
            Ok(list) => drop(self.list(&list, Dirs::from([dir.to_owned()]))),
            Err(cause) => self.refuse(cause),
        }
        self.variables = variables;
    }

    fn list(&mut self, list: &CompoundList, dirs: Dirs) -> After {
        list.0.iter().fold(After::any(dirs), |before, item| {
            let dirs = before.either();
            let after = self.and_or(&item.0, dirs.clone());
            if matches!(item.1, SeparatorOperator::Async) { After::any(dirs) } else { after }
        })
    }

    fn and_or(&mut self, list: &AndOrList, dirs: Dirs) -> After {
        let first = self.pipeline(&list.first, dirs);
        list.additional.iter().fold(first, |before, next| match next {
            AndOr::And(pipeline) => {
                let after = self.pipeline(pipeline, before.success);
                After { failure: &before.failure | &after.failure, ..after }
            }
            AndOr::Or(pipeline) => {
                let after = self.pipeline(pipeline, before.failure);
                After { success: &before.success | &after.success, ..after }
            }
        })
    }

    fn pipeline(&mut self, pipeline: &Pipeline, mut dirs: Dirs) -> After {
        if dirs.len() > MAX_DIRS {
            self.refuse("it may be in too many folders");
            dirs = dirs.into_iter().take(1).collect();
        }
        match &pipeline.seq[..] {
            [only] if !pipeline.bang => self.command(only, &dirs),
            // bash runs each command of a pipeline in a shell of its own, but zsh runs the last one itself.
            all => {
                After::any(all.iter().fold(dirs.clone(), |_, it| &dirs | &self.command(it, &dirs).either()))
            }
        }
    }

    fn command(&mut self, command: &Command, dirs: &Dirs) -> After {
        match command {
            Command::Simple(simple) => return self.simple(simple, dirs),
            Command::Compound(compound, redirections) => {
                for redirection in redirections.iter().flat_map(|list| &list.0) {
                    self.redirection(redirection, dirs);
                }
                let after = self.compound(compound, dirs);
                // A redirection that fails keeps the command from running.
                return After { failure: dirs | &after.failure, ..after };
            }
            Command::Function(function) => {
                self.refuse("it defines a function");
                self.compound(&function.body.0, dirs);
            }
            Command::ExtendedTest(..) => self.refuse("it uses `[[ … ]]`"),
        }
        After::any(dirs.clone())
    }

    fn compound(&mut self, compound: &CompoundCommand, dirs: &Dirs) -> After {
        let lists: Vec<&CompoundList> = match compound {
            CompoundCommand::BraceGroup(group) => return self.list(&group.list, dirs.clone()),
            CompoundCommand::Subshell(subshell) => {
                self.list(&subshell.list, dirs.clone());
                Vec::new()
            }
            CompoundCommand::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().flat_map(|it| it.condition.iter().chain([&it.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).collect()
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                vec![&clause.0, &clause.1.list]
            }
            CompoundCommand::ForClause(clause) => {
                self.for_loop(clause, dirs);
                Vec::new()
            }
            CompoundCommand::CaseClause(clause) => {
                self.refuse("it uses `case`");
                clause.cases.iter().filter_map(|case| case.cmd.as_ref()).collect()
            }
            CompoundCommand::Arithmetic(_)
            | CompoundCommand::ArithmeticForClause(_)
            | CompoundCommand::Coprocess(_) => {
                self.refuse("it uses `((` or `coproc`");
                Vec::new()
            }
        };
        let after = lists
            .into_iter()
            .fold(dirs.clone(), |dirs, list| &dirs | &self.list(list, dirs.clone()).either());
        if after != *dirs && !matches!(compound, CompoundCommand::IfClause(_)) {
            self.refuse(MOVES_IN_LOOP);
        }
        After::any(after)
    }

    /// Reads the body once for each value, or only once if the values are too many or not known.
    fn for_loop(&mut self, clause: &ForClauseCommand, dirs: &Dirs) {
        let name = &clause.variable_name;
        // Other names may mean something to the shell or to a program, as `PATH`, zsh's `path` and `http_proxy` do.
        if !name.chars().all(|c| c.is_ascii_lowercase()) || name.ends_with("path") || self.is_variable(name) {
            self.refuse(&format!("it sets the variable {}", quote(name)));
        }
        let mut values: Vec<_> =
            clause.values.iter().flatten().map(|word| self.data(word, Quoting::None, dirs)).collect();
        if values.is_empty() || self.rounds + values.len() > MAX_ROUNDS {
            values = vec![Word { text: format!("${name}"), expansion: Expansion::Unknown }];
        }
        for value in values {
            self.rounds += 1;
            self.variables.push((name.clone(), value));
            if !self.list(&clause.body.list, dirs.clone()).either().is_subset(dirs) {
                self.refuse(MOVES_IN_LOOP);
            }
            self.variables.pop();
        }
    }

    fn is_variable(&self, name: &str) -> bool {
        self.variables.iter().any(|(known, _)| known == name)
    }
}
