//! Splits text into the parts that can be shown as they are and the hidden characters that must be spelt out.

use crate::model::hidden;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span<'a> {
    Plain(&'a str),
    /// A hidden character. Render its [`code_point`] in a way that plain text cannot imitate.
    Hidden(char),
}

/// Splits a block of text. Newlines and tabs stay plain.
pub fn spans(text: &str) -> impl Iterator<Item = Span<'_>> {
    split(text, hidden::find(text).filter(|(_, character)| !matches!(character, '\n' | '\t')))
}

/// Splits a name, a key or any other one-line text. Newlines and tabs count as hidden.
pub fn line_spans(text: &str) -> impl Iterator<Item = Span<'_>> {
    split(text, hidden::find(text))
}

fn split(text: &str, hidden: impl Iterator<Item = (usize, char)>) -> impl Iterator<Item = Span<'_>> {
    let mut start = 0;
    let ends = hidden.map(|(at, character)| (at, Some(character))).chain([(text.len(), None)]);
    ends.flat_map(move |(at, character)| {
        let plain = (start < at).then(|| Span::Plain(&text[start..at]));
        start = at + character.map_or(0, char::len_utf8);
        plain.into_iter().chain(character.map(Span::Hidden))
    })
}

/// Prepares spans for output without styling, where a hidden character is written as `<U+202E>`. If the text itself
/// contains such an escape, its `<` is escaped too.
pub fn escape_lookalikes<'a>(spans: impl Iterator<Item = Span<'a>>) -> impl Iterator<Item = Span<'a>> {
    spans.flat_map(|span| {
        let (text, hidden) = match span {
            Span::Plain(text) => (text, None),
            Span::Hidden(_) => ("", Some(span)),
        };
        split(text, text.match_indices("<U+").map(|(at, _)| (at, '<'))).chain(hidden)
    })
}

/// Formats any text as one line that is safe to print.
pub fn visible(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for span in escape_lookalikes(line_spans(text)) {
        match span {
            Span::Plain(text) => line.push_str(text),
            Span::Hidden(character) => line.extend(["<", &code_point(character), ">"]),
        }
    }
    line
}

pub fn code_point(character: char) -> String {
    format!("U+{:04X}", u32::from(character))
}

pub fn hidden_name(character: char) -> &'static str {
    match character {
        '\0' => "null",
        '\u{8}' => "backspace",
        '\t' => "tab",
        '\n' => "newline",
        '\r' => "carriage return",
        '\u{1b}' => "escape",
        '\u{a0}' | '\u{202f}' => "no-break space",
        '\u{ad}' => "soft hyphen",
        '\u{200b}' | '\u{feff}' => "zero-width space",
        '\u{200c}' | '\u{200d}' | '\u{2060}' => "zero-width joiner or non-joiner",
        '\u{61c}' | '\u{200e}' | '\u{200f}' => "direction mark",
        '\u{2028}' => "line separator",
        '\u{2029}' => "paragraph separator",
        '\u{202d}' => "left-to-right override",
        '\u{202e}' => "right-to-left override",
        '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}' => "change of direction",
        '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => "variation selector",
        '\u{e0000}'..='\u{e007f}' => "invisible tag",
        _ if character.is_control() => "control character",
        _ if character.is_whitespace() => "unusual space",
        _ => "hidden character",
    }
}
