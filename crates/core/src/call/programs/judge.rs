//! Compares a command's words with the table's entries for its program.

use std::sync::Arc;

use super::arguments::{doubt_word, possible_paths, record};
use super::entry::{Flag, Kind, Role, Usage};
use super::{Programs, TABLE};
use crate::call::part::{Doubt, Part, PartEffect};
use crate::call::path::{self, WILDCARDS};
use crate::call::word::{Expansion, Word};

/// A program in one of these folders is taken to be the usual program of its name.
const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];
const MAX_PREFIX_BYTES: usize = 200;

/// What a wrapper runs.
#[derive(Clone)]
pub enum Wrapped {
    Command(Vec<Word>),
    Script(String),
}

/// What has been found out about a command so far.
#[derive(Clone)]
struct Reading<'a> {
    part: Part,
    /// The program and its subcommands, as the table spells them.
    command: String,
    /// The operands since the last subcommand.
    operands: Vec<&'a Word>,
    /// The kinds of the flags' values.
    value_kinds: Vec<&'a Arc<Kind>>,
    reaches_hidden: bool,
    wrapped: Option<Wrapped>,
}

impl Programs {
    /// Describes a command, which must have a word, and returns what it wraps.
    pub(in crate::call) fn judge(&self, words: &[Word], dir: &str, project: &str) -> (Part, Option<Wrapped>) {
        let written = words[0].text.as_str();
        let in_system_folder = written.rsplit_once('/').filter(|(folder, _)| SYSTEM_FOLDERS.contains(folder));
        let program = in_system_folder.map_or(written, |(_, name)| name);
        let part = Part { dir: Some(dir.to_owned()), ..Part::new(program, PartEffect::Other) };
        let (operands, value_kinds) = Default::default();
        let start = Reading {
            part,
            command: program.to_owned(),
            operands,
            value_kinds,
            reaches_hidden: false,
            wrapped: None,
        };
        let Reading { mut part, wrapped, reaches_hidden, value_kinds, .. } = self.read(start, &words[1..]);

        let own_words = match &wrapped {
            Some(Wrapped::Command(inner)) => &words[..(words.len() - inner.len().min(words.len())).max(1)],
            _ => words,
        };
        let may_climb = |word: &&Word| word.expansion == Expansion::Glob && path::may_climb(&word.text);
        let unknown = own_words.iter().find(|word| word.expansion == Expansion::Unknown || may_climb(word));
        if let Some(word) = unknown.or(words.first().filter(|first| first.expansion != Expansion::Literal)) {
            doubt_word(&mut part, word);
        }
        part.words = words.iter().map(|word| word.text.clone()).collect();

        let run_in = part.dir.clone().unwrap_or_default();
        let has_filter = value_kinds.iter().any(|kind| kind.role == Role::Filter)
            && part.words.iter().all(|it| !it.contains('!'))
            && !part.flags.iter().any(|flag| flag == "--exclude");
        if reaches_hidden && !has_filter {
            // The top of a project is where `.env` and `.git` are.
            let is_top = |it: &&String| {
                let it = path::resolve(&run_in, it);
                it == path::normalize(&run_in) || path::below(&it, project).is_none_or(str::is_empty)
            };
            let paths = if part.writes.is_empty() { &mut part.reads } else { &mut part.writes };
            let mut hidden: Vec<_> = paths.iter().filter(is_top).map(|top| format!("{top}/.*")).collect();
            hidden.extend(paths.is_empty().then(|| ".*".to_owned()));
            if !hidden.is_empty() {
                paths.extend(hidden);
                part.prefix = None;
            }
        }
        for it in part.reads.iter_mut().chain(&mut part.writes) {
            *it = path::join(&run_in, it);
        }
        if program.contains('/') && part.effect == PartEffect::Other {
            part.reads.push(path::join(dir, program));
        }
        part.prefix.take_if(|_| wrapped.is_some());
        (part, wrapped)
    }

    /// Reads the arguments by the first usage that lists them all, or else by the last.
    fn read<'a>(&'a self, start: Reading<'a>, arguments: &'a [Word]) -> Reading<'a> {
        // A quoted `'git log'` is the name of another program.
        let usages = self.usages(&start.command).filter(|_| !start.part.program.contains(' '));
        let Some((last, others)) = usages.and_then(|usages| usages.split_last()) else {
            let subcommand = arguments.split_first().filter(|_| usages.is_some());
            return match subcommand.and_then(|(word, rest)| Some((self.enter(&start, word)?, rest))) {
                Some((inner, rest)) => self.read(inner, rest),
                None => start.read_unknown(arguments),
            };
        };
        let mut readings = others.iter().map(|usage| self.read_as(start.clone(), usage, arguments));
        let listed = readings.find(|reading| reading.part.doubt.is_none());
        listed.unwrap_or_else(|| self.read_as(start, last, arguments))
    }

    /// Goes on to a subcommand, if the table has one of this name.
    fn enter<'a>(&self, reading: &Reading<'a>, word: &Word) -> Option<Reading<'a>> {
        let command = format!("{} {}", reading.command, word.text);
        (self.0.contains_key(&command) && !word.text.contains(' ')).then(|| {
            let mut inner = Reading { command, ..reading.clone() };
            let list =
                if word.text.starts_with('-') { &mut inner.part.flags } else { &mut inner.part.operands };
            list.push(word.text.clone());
            inner
        })
    }

    fn read_as<'a>(
        &'a self,
        mut reading: Reading<'a>,
        usage: &'a Usage,
        mut rest: &'a [Word],
    ) -> Reading<'a> {
        let mut takes_flags = usage.operands.first().is_none_or(|first| first.kind.role != Role::Printed);
        let mut takes_subcommand = true;
        while let [word, after @ ..] = rest {
            takes_subcommand &= reading.operands.is_empty();
            if let Some(inner) = takes_subcommand.then(|| self.enter(&reading, word)).flatten() {
                return self.read(inner, after);
            }
            let is_variable = word.assigned_name().is_some_and(|name| usage.flags.contains_key(name));
            if takes_flags && word.text == "--" {
                // A task runner passes the words after `--` to another program, for which they are flags again.
                (takes_flags, rest) = (usage.effect == PartEffect::Run, after);
                takes_subcommand = after.first().is_some_and(|next| !next.text.starts_with('-'));
                continue;
            } else if takes_flags && (is_variable || (word.text.starts_with('-') && word.text != "-")) {
                rest = after;
                reading.flag(usage, word, &mut rest);
                continue;
            }
            match usage.operands.get(reading.operands.len()).map(|operand| operand.kind.role) {
                None if usage.operands.is_empty()
                    && (usage.effect == PartEffect::Other || reading.command.contains(' ')) =>
                {
                    return reading.read_unknown(rest);
                }
                // A task runner's other commands, such as `yarn add`, are as unknown as any program's.
                Some(_)
                    if reading.operands.is_empty()
                        && usage.operands[0].kind.is_task
                        && !usage.operands[0].kind.accepts(&word.text) =>
                {
                    // Its flags and variables can change what the task runs, so no grant covers them.
                    let own = rest.iter().take_while(|word| word.text != "--");
                    let has_settings =
                        own.into_iter().any(|it| it.text.starts_with('-') || it.text.contains('='));
                    let mut reading = reading.read_unknown(rest);
                    reading.part.prefix.take_if(|_| has_settings);
                    return reading;
                }
                Some(role @ (Role::Command | Role::CommandWithInput)) => {
                    let input = Word { text: "{input}".to_owned(), expansion: Expansion::Unknown };
                    let words = rest.iter().cloned().chain((role == Role::CommandWithInput).then_some(input));
                    reading.wrapped = Some(Wrapped::Command(words.collect()));
                    break;
                }
                _ => {}
            }
            // The name of a file that a wildcard matches may start with a dash.
            let may_be_flag = word.expansion == Expansion::Glob && word.text.starts_with(WILDCARDS);
            let is_harmless = || {
                TABLE.takes_any_flag.contains(&reading.command)
                    || (TABLE.takes_source_globs.contains(&reading.command)
                        && TABLE.kinds["source_filter"].accepts(&word.text))
            };
            if takes_flags && may_be_flag && !is_harmless() {
                reading.part.doubt(Doubt::Unlisted(word.text.clone()));
            }
            reading.operands.push(word);
            rest = after;
        }
        reading.finish(usage)
    }
}

impl<'a> Reading<'a> {
    /// Reads a flag or a cluster of them, and takes its values from `rest`.
    fn flag(&mut self, usage: &'a Usage, word: &Word, rest: &mut &'a [Word]) {
        let text = word.text.as_str();
        let has_operand = !self.operands.is_empty();
        let find =
            |name: &str| usage.flags.get(name).filter(|_| has_operand || !usage.later_flags.contains(name));
        let (name, attached) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        if usage.flags.contains_key("-#") && text[1..].bytes().all(|byte| byte.is_ascii_digit()) {
            return self.part.flags.push(text.to_owned());
        }
        if !usage.has_clusters || text.starts_with("--") || !text.starts_with('-') {
            return self.one_flag(name, find(name), attached, word, rest);
        }
        for (at, letter) in text.char_indices().skip(1) {
            let (name, after) = (format!("-{letter}"), &text[at + letter.len_utf8()..]);
            let flag = find(&name);
            if matches!(flag, Some(Flag::Values(_) | Flag::OptionalValue(_))) {
                return self.one_flag(&name, flag, Some(after).filter(|it| !it.is_empty()), word, rest);
            }
            self.one_flag(&name, flag, None, word, rest);
        }
    }

    fn one_flag(
        &mut self,
        name: &str,
        flag: Option<&'a Flag>,
        attached: Option<&str>,
        word: &Word,
        rest: &mut &'a [Word],
    ) {
        self.part.flags.push(name.to_owned());
        let kinds = match (flag, attached) {
            (Some(Flag::Switch | Flag::OptionalValue(_)), None) => return,
            (Some(Flag::Hidden), None) => return self.reaches_hidden = true,
            (Some(Flag::OptionalValue(kind)), Some(_)) => std::slice::from_ref(kind),
            (Some(Flag::Values(kinds)), _) => kinds,
            _ => return self.part.doubt(Doubt::Unlisted(name.to_owned())),
        };
        let mut attached = attached.map(|text| Word { text: text.to_owned(), expansion: word.expansion });
        for kind in kinds {
            // If the table is wrong about a flag taking a value, the next word must not be a flag that goes unseen.
            let is_value = |next: &&Word| {
                let is_flag = next
                    .text
                    .strip_prefix('-')
                    .is_some_and(|it| it.starts_with(|c: char| !c.is_ascii_digit()));
                !is_flag && next.expansion != Expansion::Glob
            };
            let value = attached
                .take()
                .or_else(|| rest.first().filter(is_value).cloned().inspect(|_| *rest = &rest[1..]));
            match value {
                Some(value) if kind.role != Role::Unsafe => record(&mut self.part, &value, kind),
                _ => self.part.doubt(Doubt::Unlisted(name.to_owned())),
            }
            self.value_kinds.push(kind);
        }
    }

    /// Records the operands, once all the flags are known.
    fn finish(mut self, usage: &Usage) -> Self {
        // A flag can supply the first operand, as `-e` does for grep.
        let is_supplied = |kind| self.value_kinds.iter().any(|given| Arc::ptr_eq(given, kind));
        let skipped = usage
            .operands
            .first()
            .filter(|first| first.is_required && first.kind.has_patterns() && is_supplied(&first.kind));
        let expected = &usage.operands[usize::from(skipped.is_some())..];
        let (mut effect, mut prefix) = (usage.effect, self.command.clone());
        let given = self.operands.len() + usize::from(self.wrapped.is_some());
        if expected.iter().filter(|operand| operand.is_required).count() > given {
            self.part.doubt(Doubt::Unlisted(String::new()));
        }
        for (index, word) in self.operands.iter().enumerate() {
            self.part.operands.push(word.text.clone());
            let operand = expected.get(index).or(expected.last().filter(|last| last.repeats));
            let Some(operand) = operand.filter(|it| it.repeats || word.expansion != Expansion::Glob) else {
                self.part.doubt(Doubt::Unlisted(word.text.clone()));
                continue;
            };
            if (operand.kind.is_task || needs_more_words(&prefix)) && word.expansion == Expansion::Literal {
                prefix = with_word(&prefix, word);
            }
            if operand.kind.is_task
                && word.expansion == Expansion::Literal
                && !operand.kind.accepts(&word.text)
            {
                effect = PartEffect::Other;
                self.part.reads.extend(possible_paths(&word.text).map(str::to_owned));
            } else {
                record(&mut self.part, word, &operand.kind);
            }
            if operand.kind.role == Role::Script {
                self.wrapped = Some(Wrapped::Script(word.text.clone()));
            }
        }
        if self.part.doubt.is_none() {
            (self.part.effect, self.part.prefix) = (effect, checked_prefix(prefix));
        }
        self
    }

    /// Reads the arguments of a program or a subcommand that the table does not have.
    fn read_unknown(mut self, arguments: &[Word]) -> Self {
        for word in arguments {
            match word.text.split('=').next().filter(|name| name.starts_with('-') && name.len() > 1) {
                Some(long) if long.starts_with("--") => self.part.flags.push(long.to_owned()),
                Some(short) => {
                    self.part.flags.extend(short.chars().skip(1).map(|letter| format!("-{letter}")))
                }
                None => self.part.operands.push(word.text.clone()),
            }
            self.part.writes.extend(possible_paths(&word.text).map(str::to_owned));
            if word.expansion == Expansion::Output {
                doubt_word(&mut self.part, word);
            }
        }
        // A program's name alone is never a prefix, because it may be an interpreter. The words after `--` may be a
        // command, so a prefix must go on into them.
        let separator = arguments.iter().position(|word| word.text == "--");
        let (mut prefix, mut is_complete) =
            (self.command.clone(), arguments.is_empty() && self.command.contains('/'));
        for (index, word) in arguments.iter().enumerate() {
            let is_past_separator = separator.is_none_or(|at| index > at);
            // A word that looks like a subcommand may be one, so it belongs to the prefix too.
            let is_subcommand = word.text.starts_with(|c: char| c.is_ascii_lowercase())
                && word.text.chars().all(|c| c.is_ascii_lowercase() || "-:".contains(c));
            if (is_complete && !is_subcommand)
                || word.expansion != Expansion::Literal
                || (is_past_separator && word.text.starts_with('-'))
            {
                break;
            }
            prefix = with_word(&prefix, word);
            is_complete = separator.is_none_or(|at| index > at + 1) && !needs_more_words(&prefix);
        }
        self.part.prefix = checked_prefix(prefix).filter(|_| is_complete && self.part.doubt.is_none());
        self
    }
}

/// A word with a space in it is quoted, so that it cannot pass for two words.
fn with_word(prefix: &str, word: &Word) -> String {
    let quote = if word.text.contains(' ') { "'" } else { "" };
    format!("{prefix} {quote}{}{quote}", word.text)
}

/// Whether a prefix ends in an interpreter, a wrapper or a group of subcommands.
fn needs_more_words(prefix: &str) -> bool {
    let last = prefix.rsplit([' ', '/']).next().unwrap_or_default();
    TABLE.needs_more_words.contains(last.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

fn checked_prefix(prefix: String) -> Option<String> {
    let is_barred = |barred: &String| {
        prefix.strip_prefix(barred).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    let is_plain = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/=@+[".contains(c))
    };
    let is_fit =
        prefix.len() <= MAX_PREFIX_BYTES && prefix.split(' ').all(is_plain) && !needs_more_words(&prefix);
    (is_fit && !TABLE.no_prefix.iter().any(is_barred)).then_some(prefix)
}
