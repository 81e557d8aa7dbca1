//! Formats JSON for people, with exact digits and with hidden characters as `\u` escapes.

use std::fmt::Write as _;

use super::{Span, line_spans};
use crate::json::{Json, Token, Walk};

/// Anything nested deeper goes on one line. Otherwise its indentation could be a hundred times the input's size.
const MAX_INDENT: usize = 12;

#[derive(Clone, Copy, Default, PartialEq)]
enum Layout {
    Compact,
    #[default]
    Indented,
    /// Indented, without commas, and with each line of a string on a line of its own. Diffs use this layout.
    Outline,
}

pub fn pretty(json: &impl Walk) -> String {
    written(json, Layout::Indented)
}

/// Formats JSON on one line.
pub fn compact(json: &impl Walk) -> String {
    written(json, Layout::Compact)
}

/// Formats a member's name. It is quoted unless it is a plain word.
pub fn key(name: &str) -> String {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word { name.to_owned() } else { compact(&Json::string(name)) }
}

pub(super) fn outline(json: &impl Walk) -> String {
    written(json, Layout::Outline)
}

fn written(json: &impl Walk, layout: Layout) -> String {
    let mut printer = Printer { layout, ..Printer::default() };
    json.walk(&mut |token| printer.push(token));
    printer.text
}

/// Formats JSON as [`pretty`] does, one token at a time.
#[derive(Default)]
pub struct Printer {
    /// The output so far. The caller may take it at any time.
    pub text: String,
    layout: Layout,
    depth: usize,
    /// Whether the innermost open array or object has no entry yet.
    is_empty: bool,
    is_after_key: bool,
}

impl Printer {
    pub fn push(&mut self, token: Token<'_>) {
        let layout_at = |depth| if depth < MAX_INDENT { self.layout } else { Layout::Compact };
        let (around, own) = (layout_at(self.depth.saturating_sub(1)), layout_at(self.depth));
        let was_empty = std::mem::replace(&mut self.is_empty, matches!(token, Token::Open(_)));
        let is_after_key = std::mem::replace(&mut self.is_after_key, matches!(token, Token::Key(_)));
        let out = &mut self.text;
        if !is_after_key && self.depth > 0 && !matches!(token, Token::Close(_)) {
            if !was_empty && around != Layout::Outline {
                out.push(',');
            }
            new_line(out, around, self.depth);
        }
        match token {
            Token::Open(bracket) => {
                out.push(bracket);
                self.depth += 1;
            }
            Token::Close(bracket) => {
                self.depth = self.depth.saturating_sub(1);
                if !was_empty {
                    new_line(out, around, self.depth);
                }
                out.push(bracket);
            }
            Token::Key(key) => {
                string(out, key);
                out.push_str(if around == Layout::Compact { ":" } else { ": " });
            }
            Token::Scalar(Json::String(text)) if own == Layout::Outline && text.contains('\n') => {
                // Remove the space after the key, which would be left at the end of its line.
                out.truncate(out.len() - usize::from(is_after_key));
                for line in text.split('\n') {
                    new_line(out, own, self.depth + 1);
                    out.extend([if line.is_empty() { "|" } else { "| " }, line]);
                }
            }
            Token::Scalar(Json::String(text)) => string(out, text),
            Token::Scalar(Json::Number(spelling)) => out.push_str(spelling),
            Token::Scalar(other) => out.push_str(other.to_text().as_str()),
        }
    }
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
