//! Formats JSON for people, with exact digits and with hidden characters as `\u` escapes.

use std::fmt::Write as _;

use super::{Span, line_spans};
use crate::json::Json;

/// Anything nested deeper goes on one line. Otherwise its indentation could be a hundred times the input's size.
const MAX_INDENT: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Compact,
    Indented,
    /// Indented, without commas, and with each line of a string on a line of its own. Diffs use this layout.
    Outline,
}

pub fn pretty(json: &Json<'_>) -> String {
    written(json, Layout::Indented)
}

/// Formats JSON on one line.
pub fn compact(json: &Json<'_>) -> String {
    written(json, Layout::Compact)
}

/// Formats a member's name. It is quoted unless it is a plain word.
pub fn key(name: &str) -> String {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word { name.to_owned() } else { compact(&Json::string(name)) }
}

pub(super) fn outline(json: &Json<'_>) -> String {
    written(json, Layout::Outline)
}

fn written(json: &Json<'_>, layout: Layout) -> String {
    let mut out = String::new();
    value(&mut out, json, layout, 0);
    out
}

fn value(out: &mut String, json: &Json<'_>, layout: Layout, depth: usize) {
    let layout = if depth < MAX_INDENT { layout } else { Layout::Compact };
    match json {
        Json::Null => out.push_str("null"),
        Json::Bool(truth) => out.push_str(if *truth { "true" } else { "false" }),
        Json::Number(spelling) => out.push_str(spelling),
        Json::String(text) if layout == Layout::Outline && text.contains('\n') => {
            // Remove the space after the key, which would be left at the end of its line.
            out.truncate(out.strip_suffix(": ").map_or(out.len(), |start| start.len() + 1));
            for line in text.split('\n') {
                new_line(out, layout, depth + 1);
                out.extend([if line.is_empty() { "|" } else { "| " }, line]);
            }
        }
        Json::String(text) => string(out, text),
        Json::Array(items) => members(out, ['[', ']'], items.iter().map(|item| (None, item)), layout, depth),
        Json::Object(all) => {
            members(out, ['{', '}'], all.iter().map(|(key, member)| (Some(&**key), member)), layout, depth);
        }
    }
}

fn members<'a>(
    out: &mut String,
    [open, close]: [char; 2],
    members: impl Iterator<Item = (Option<&'a str>, &'a Json<'a>)>,
    layout: Layout,
    depth: usize,
) {
    out.push(open);
    let mut is_empty = true;
    for (key, member) in members {
        if !std::mem::take(&mut is_empty) && layout != Layout::Outline {
            out.push(',');
        }
        new_line(out, layout, depth + 1);
        if let Some(key) = key {
            string(out, key);
            out.push_str(if layout == Layout::Compact { ":" } else { ": " });
        }
        value(out, member, layout, depth + 1);
    }
    if !is_empty {
        new_line(out, layout, depth);
    }
    out.push(close);
}

fn new_line(out: &mut String, layout: Layout, depth: usize) {
    if layout != Layout::Compact {
        out.push('\n');
        out.extend(std::iter::repeat_n("  ", depth));
    }
}

fn string(out: &mut String, text: &str) {
    out.push('"');
    for span in line_spans(text) {
        match span {
            Span::Plain(plain) => out.push_str(&plain.replace('\\', r"\\").replace('"', "\\\"")),
            Span::Hidden('\n') => out.push_str(r"\n"),
            Span::Hidden('\r') => out.push_str(r"\r"),
            Span::Hidden('\t') => out.push_str(r"\t"),
            Span::Hidden(character) => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let _ = write!(out, "\\u{unit:04x}");
                }
            }
        }
    }
    out.push('"');
}
