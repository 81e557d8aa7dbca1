//! A policy as a TOML file: the API's fields, in one `[[rules]]` table for each rule.

use std::fmt::Write as _;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::rule::line_and_column;
use super::{Definition, Policy, PolicyError};
use crate::json::{self, Json, excerpt};
use crate::model::fields::Field;

/// An error in a policy file. It is formatted like a compiler's error, and goes after the file's name and a colon.
#[derive(Debug, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct FileError {
    line: usize,
    column: usize,
    message: String,
}

/// Reads the rules of a file, and runs every check that the server would.
pub fn read(text: &str) -> Result<Definition, FileError> {
    // Normalise the text, so that a checkout on Windows gives the same policy.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let error = |offset: usize, rule: Option<&str>, message: &str| {
        let (line, column) = line_and_column(&text[..text.floor_char_boundary(offset)]);
        let rule = rule.map(|name| format!("in rule {}: ", excerpt(name))).unwrap_or_default();
        FileError { line, column, message: format!("{rule}{message}") }
    };
    let table = DeTable::parse(&text).map_err(|failed| {
        let offset = failed.span().map_or(0, |span| span.start);
        error(offset, None, &format!("this is not TOML: {}", failed.message()))
    })?;
    if table.get_ref().is_empty() {
        return Err(error(
            0,
            None,
            "there are no [[rules]] here; for a policy without any, write `rules = []`",
        ));
    }
    let root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
    let checked = Definition::read(Field::new(to_json(root.get_ref()), ""))
        .and_then(|rules| Policy::compile(0, &rules).map(|_| rules));
    checked.map_err(|policy_error| {
        error(locate(&policy_error, &root, &text), policy_error.rule.as_deref(), &describe(&policy_error))
    })
}

fn to_json<'a>(value: &'a DeValue<'_>) -> Json<'a> {
    match value {
        DeValue::String(text) => Json::string(&**text),
        DeValue::Boolean(value) => Json::Bool(*value),
        // No field accepts a huge number, a date or `inf`, so such values only need a stand-in that is refused too.
        DeValue::Integer(whole) => {
            Json::integer(i64::from_str_radix(whole.as_str(), whole.radix()).unwrap_or(-1))
        }
        DeValue::Float(number) => {
            json::parse(number.as_str().trim_start_matches('+'), 1).unwrap_or(Json::integer(-1))
        }
        DeValue::Datetime(_) => Json::integer(-1),
        DeValue::Array(items) => Json::Array(items.iter().map(|item| to_json(item.get_ref())).collect()),
        DeValue::Table(table) => {
            Json::object(table.iter().map(|(key, value)| (&**key.get_ref(), to_json(value.get_ref()))))
        }
    }
}

/// Returns the API's error message without the path to the rule. The line number and the rule's name replace that path.
fn describe(policy_error: &PolicyError) -> String {
    let (pointer, detail) = (&policy_error.invalid.pointer, &policy_error.invalid.detail);
    if pointer == "/rules" && detail.contains("must be an array") {
        return "each rule must be a table under a heading in double brackets: [[rules]]".to_owned();
    }
    match pointer.splitn(4, '/').nth(3) {
        Some(field) => detail.replacen(&excerpt(&pointer[1..]), &excerpt(field), 1),
        None => detail.clone(),
    }
}

/// Returns the offset of the value that is wrong or, for a missing field, of the table that lacks it.
fn locate(policy_error: &PolicyError, root: &Spanned<DeValue<'_>>, text: &str) -> usize {
    let (mut value, mut key_start) = (root, 0);
    for step in policy_error.invalid.pointer.split('/').skip(1) {
        let step = step.replace("~1", "/").replace("~0", "~");
        let inner = match value.get_ref() {
            DeValue::Table(table) => {
                table.iter().find(|(key, _)| **key.get_ref() == *step).map(|(key, it)| (it, key.span().start))
            }
            DeValue::Array(items) => {
                step.parse().ok().and_then(|at: usize| items.get(at)).map(|it| (it, it.span().start))
            }
            _ => None,
        };
        let Some(inner) = inner else { break };
        (value, key_start) = inner;
    }
    let written = text.get(value.span()).unwrap_or_default();
    match &policy_error.before {
        _ if policy_error.invalid.unknown => key_start,
        Some(before) => value.span().start + offset_in_string(written, before.chars().count()),
        None => value.span().start,
    }
}

/// Returns the offset of a string's character number `index` in the string as it is `written`, with its quotes and
/// escapes.
fn offset_in_string(written: &str, index: usize) -> usize {
    let has_escapes = written.starts_with('"');
    let mut rest = match written.strip_prefix("\"\"\"").or(written.strip_prefix("'''")) {
        Some(lines) => lines.strip_prefix('\n').unwrap_or(lines),
        None => written.get(1..).unwrap_or_default(),
    };
    for passed in 0.. {
        // A backslash at the end of a line, and the whitespace after it, add no character.
        while let Some(after) =
            rest.strip_prefix('\\').filter(|it| has_escapes && it.starts_with([' ', '\t', '\n']))
        {
            rest = after.trim_ascii_start();
        }
        let width = match rest.as_bytes() {
            _ if passed == index => break,
            [b'\\', b'x', ..] if has_escapes => 4,
            [b'\\', b'u', ..] if has_escapes => 6,
            [b'\\', b'U', ..] if has_escapes => 10,
            [b'\\', ..] if has_escapes => 2,
            _ => rest.chars().next().map_or(0, char::len_utf8),
        };
        rest = rest.get(width..).unwrap_or_default();
    }
    written.len() - rest.len()
}

/// Writes TOML from which [`read`] gets the same rules. If `is_plain` refuses a string, its unusual characters are
/// written as escapes.
pub fn write(definition: &Definition, is_plain: impl Fn(&str) -> bool) -> String {
    let mut out = String::from(if definition.rules.is_empty() { "\nrules = []\n" } else { "" });
    let text = definition.to_text();
    let lists = text.to_json();
    for heading in ["rules", "programs"] {
        for item in lists.get(heading).and_then(Json::as_array).unwrap_or_default() {
            let _ = writeln!(out, "\n[[{heading}]]\n{}", assignments(item, &is_plain).join("\n"));
        }
    }
    out
}

fn assignments(object: &Json<'_>, is_plain: &impl Fn(&str) -> bool) -> Vec<String> {
    let Json::Object(members) = object else { return Vec::new() };
    members.iter().map(|(name, value)| format!("{name} = {}", spell(value, is_plain))).collect()
}

fn spell(value: &Json<'_>, is_plain: &impl Fn(&str) -> bool) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        ' '..='~' => character.to_string(),
        _ => format!("\\U{:08X}", u32::from(character)),
    };
    match value {
        Json::String(text) if text.split('\n').all(is_plain) => toml::Value::from(&**text).to_string(),
        Json::String(text) => format!("\"{}\"", text.chars().map(escape).collect::<String>()),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(|item| spell(item, is_plain)).collect::<Vec<_>>().join(", "))
        }
        Json::Object(_) => format!("{{ {} }}", assignments(value, is_plain).join(", ")),
        other => other.canonical(),
    }
}
