//! The parts of one simple command: its assignments, its redirections, its program, and any command that it wraps.

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect,
    SimpleCommand,
};

use super::unquote::{Quoting, unquote};
use super::{After, Dirs, Shell};
use crate::call::part::{Doubt, Part, PartEffect, quote};
use crate::call::path;
use crate::call::programs::{Wrapped, is_device};
use crate::call::word::{Expansion, Word};

/// The built-in commands that run text as code, or change what later commands mean.
const STATEFUL: &str = ". alias autoload bind builtin cd chdir compgen declare emulate enable eval exec export fc getopts hash \
    let local mapfile popd pushd read readarray readonly setopt shopt source trap typeset unalias unset wait zmodload";
/// The built-in commands that do the same if they get an unlisted argument, as in `printf -v` and `test -v`.
const STATEFUL_IF_UNLISTED: [&str; 4] = ["printf", "set", "test", "["];

/// What is written around a program. Rules can read it, and each item is a part of its own too.
#[derive(Clone, Default)]
pub(super) struct Surroundings {
    assignments: Vec<String>,
    redirections: Vec<String>,
}

impl Shell<'_> {
    pub(super) fn simple(&mut self, command: &SimpleCommand, dirs: &Dirs) -> After {
        let (mut words, mut around) = (Vec::new(), Surroundings::default());
        let name = command.word_or_name.clone().map(Item::Word);
        let (before, after) =
            (command.prefix.iter().flat_map(|it| &it.0), command.suffix.iter().flat_map(|it| &it.0));
        let mut redirects_both = false;
        for item in before.chain(&name).chain(after) {
            match item {
                Item::IoRedirect(redirection) => {
                    redirects_both |= matches!(redirection, IoRedirect::OutputAndError(..));
                    around.redirections.extend(self.redirection(redirection, dirs));
                }
                Item::AssignmentWord(_, word) if words.is_empty() => {
                    let word = self.word(word, Quoting::None, dirs);
                    dirs.iter().for_each(|dir| self.assignment(&word, dir));
                    around.assignments.push(word.text);
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    // dash reads `a &> file b` as two commands.
                    if redirects_both {
                        self.refuse("it has words after `&>`");
                    }
                    words.push(self.word(word, Quoting::None, dirs));
                }
                Item::ProcessSubstitution(_, subshell) => self.process_substitution(subshell, dirs),
            }
        }
        let mut after = After { success: Dirs::new(), failure: dirs.clone() };
        for dir in dirs {
            after.success.insert(self.builtin_or_run(&words, dir, &around).unwrap_or_else(|| dir.clone()));
        }
        after
    }

    /// Returns the new folder if the command is a `cd`.
    fn builtin_or_run(&mut self, words: &[Word], dir: &str, around: &Surroundings) -> Option<String> {
        let (program, arguments) = words.split_first()?;
        match (program.text.as_str(), arguments) {
            ("cd", [Word { text, expansion: Expansion::Literal }]) if !text.starts_with(['-', '+']) => {
                self.push(Part {
                    words: vec!["cd".into(), text.clone()],
                    operands: vec![text.clone()],
                    reads: vec![path::join(dir, text)],
                    prefix: Some("cd".into()),
                    ..Part::new("cd", PartEffect::Read)
                });
                return Some(path::resolve(dir, text));
            }
            ("export", [_, ..]) => arguments.iter().for_each(|word| self.assignment(word, dir)),
            _ => self.run(words.to_vec(), dir, around),
        }
        None
    }

    pub(super) fn run(&mut self, words: Vec<Word>, dir: &str, around: &Surroundings) {
        if words.is_empty() || self.parts.len() > super::MAX_PARTS {
            return;
        }
        let (mut part, wrapped) = self.programs.judge(&words, dir, self.project);
        let is_unlisted = matches!(part.doubt, Some(Doubt::Unlisted(_)));
        if (part.effect != PartEffect::Run && STATEFUL.split_whitespace().any(|name| name == part.program))
            || (is_unlisted && (wrapped.is_some() || STATEFUL_IF_UNLISTED.contains(&part.program.as_str())))
        {
            part.doubt(Doubt::NotUnderstood("it can run other commands, or change what they mean".into()));
        }
        let (inner_dir, takes_assignments) =
            (path::normalize(part.dir.as_deref().unwrap_or(dir)), matches!(&*part.program, "env" | "sudo"));
        if wrapped.is_none() || part.effect != PartEffect::Read || inner_dir != dir {
            let Surroundings { assignments, redirections } = around.clone();
            self.push(Part { assignments, redirections, ..part });
        }
        match wrapped {
            Some(Wrapped::Script(script)) => self.nested(|shell| shell.script(&script, &inner_dir)),
            Some(Wrapped::Command(mut words)) => {
                let mut around = around.clone();
                let count =
                    words.iter().take_while(|word| takes_assignments && word.text.contains('=')).count();
                if count == words.len() {
                    self.refuse("it prints the environment");
                }
                for word in words.drain(..count) {
                    self.assignment(&word, &inner_dir);
                    around.assignments.push(word.text);
                }
                self.nested(|shell| shell.run(words, &inner_dir, &around));
            }
            None => {}
        }
    }

    /// Adds a part for an assignment, unless the table lists it as harmless.
    fn assignment(&mut self, word: &Word, dir: &str) {
        let (mut part, _) = self.programs.judge(&[Word::literal("export"), word.clone()], dir, self.project);
        if word.assigned_name().is_none_or(|name| self.is_variable(name)) {
            part.doubt(Doubt::NotUnderstood("it is not a plain assignment".into()));
        }
        if part.doubt.is_some() || !part.reads.is_empty() || !part.writes.is_empty() {
            // A grant can cover a plain setting, such as `RUN_SLOW_TESTS=1`, as a whole.
            let is_plain = word.text.chars().all(|c| c.is_ascii_alphanumeric() || "_=".contains(c));
            let prefix =
                (is_plain && part.is_understood() && !word.text.contains("PATH")).then(|| word.text.clone());
            self.push(Part { words: vec![word.text.clone()], dir: None, prefix, ..part });
        }
    }

    /// Adds a part for a redirection that opens a file, and returns its words.
    pub(super) fn redirection(&mut self, redirection: &IoRedirect, dirs: &Dirs) -> Option<String> {
        let is_descriptor =
            |word: &ast::Word| word.value == "-" || word.value.bytes().all(|byte| byte.is_ascii_digit());
        // Opening `/dev/stdout` would open for writing a file that is behind it only for reading.
        if let IoRedirect::File(descriptor, kind, target) = redirection
            && (matches!(
                (descriptor, kind),
                (Some(1..), IoFileRedirectKind::Read) | (_, IoFileRedirectKind::DuplicateInput)
            ) || (matches!(kind, IoFileRedirectKind::DuplicateOutput)
                && !["1", "2", "-"].contains(&&*target.to_string())))
        {
            self.refuse("it redirects to an unusual descriptor");
        }
        let (operator, target) = match redirection {
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => return None,
            IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(word)) if is_descriptor(word) => {
                return None;
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                self.process_substitution(subshell, dirs);
                return None;
            }
            // bash expands the name after `>&` twice.
            IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(word)) => {
                self.refuse("it has a name after `>&` or `<&`");
                (">", word)
            }
            IoRedirect::File(_, IoFileRedirectKind::Read, IoFileRedirectTarget::Filename(word)) => {
                ("<", word)
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::Filename(word))
            | IoRedirect::OutputAndError(word, _) => (">", word),
            IoRedirect::HereDocument(_, text) if !text.requires_expansion => return None,
            IoRedirect::HereDocument(_, ast::IoHereDocument { doc, .. }) => {
                self.data(doc, Quoting::Heredoc, dirs);
                return None;
            }
            IoRedirect::HereString(_, word) => {
                self.data(word, Quoting::None, dirs);
                return None;
            }
        };
        let Word { text, expansion } = self.word(target, Quoting::None, dirs);
        let mut part = Part::new(operator, if operator == "<" { PartEffect::Read } else { PartEffect::Edit });
        part.words = vec![operator.to_owned(), text.clone()];
        *(if operator == "<" { &mut part.reads } else { &mut part.writes }) =
            dirs.iter().map(|dir| path::join(dir, &text)).collect();
        if expansion != Expansion::Literal {
            part.doubt(Doubt::NotUnderstood("the name of its file is only known when it runs".into()));
        }
        if !is_device(&text) {
            self.push(part);
        }
        Some(format!("{operator} {text}"))
    }

    fn process_substitution(&mut self, subshell: &ast::SubshellCommand, dirs: &Dirs) {
        self.refuse("it uses a process substitution");
        self.nested(|shell| drop(shell.list(&subshell.list, dirs.clone())));
    }

    /// Checks text that is only a command's input. It may hold another command's output, but no variable, because that
    /// could be a secret.
    pub(super) fn data(&mut self, word: &ast::Word, quoting: Quoting, dirs: &Dirs) -> Word {
        let word = self.word(word, quoting, dirs);
        if word.expansion == Expansion::Unknown {
            self.refuse(&format!("{} is only known when it runs", quote(&word.text)));
        }
        word
    }

    /// Unquotes a word, and adds the parts of the commands that are substituted in it.
    fn word(&mut self, written: &ast::Word, quoting: Quoting, dirs: &Dirs) -> Word {
        let mut commands = Vec::new();
        let word = unquote(&written.value, quoting, &self.variables, &mut self.parser, &mut commands);
        for list in &commands {
            self.nested(|shell| drop(shell.list(list, dirs.clone())));
        }
        word.unwrap_or_else(|cause| {
            self.refuse(cause);
            Word { text: written.value.clone(), expansion: Expansion::Unknown }
        })
    }
}
