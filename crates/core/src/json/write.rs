//! Writes JSON, either in the canonical form for hashing or in the form that was sent.

use std::fmt::Write as _;

use super::{Json, Token, number};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Canonical,
    AsSent,
}

/// Whether the character needs escaping although JSON allows it raw. Terminals obey the C1 controls, and some clients
/// split a stream's lines on U+0085, U+2028 and U+2029.
pub(super) fn misleads_readers(character: char) -> bool {
    matches!(character, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}')
}

pub(super) fn value(out: &mut String, json: &Json<'_>, form: Form) {
    match json {
        Json::Null => out.push_str("null"),
        Json::Bool(true) => out.push_str("true"),
        Json::Bool(false) => out.push_str("false"),
        Json::Number(spelling) if form == Form::Canonical => number::write_canonical(out, spelling),
        Json::Number(spelling) => out.push_str(spelling),
        Json::String(text) => string(out, text, form),
        Json::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.push(',');
                }
                value(out, item, form);
            }
            out.push(']');
        }
        Json::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            if form == Form::Canonical {
                members.sort_unstable_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            }
            out.push('{');
            for (index, (key, member)) in members.into_iter().enumerate() {
                if index > 0 {
                    out.push(',');
                }
                string(out, key, form);
                out.push(':');
                value(out, member, form);
            }
            out.push('}');
        }
    }
}

/// Adds a token to the tokens before it, in the form that was sent.
pub(super) fn token(out: &mut String, token: Token<'_>) {
    if !matches!(token, Token::Close(_)) && !matches!(out.as_bytes().last(), None | Some(b'[' | b'{' | b':'))
    {
        out.push(',');
    }
    match token {
        Token::Open(bracket) | Token::Close(bracket) => out.push(bracket),
        Token::Key(key) => {
            string(out, key, Form::AsSent);
            out.push(':');
        }
        Token::Scalar(scalar) => value(out, scalar, Form::AsSent),
    }
}

fn string(out: &mut String, text: &str, form: Form) {
    let escaped = |c: char| c < ' ' || c == '"' || c == '\\' || (form == Form::AsSent && misleads_readers(c));
    out.push('"');
    // Nearly all text needs no escapes. This check has no branch, so the compiler can run it on many bytes at a time.
    let is_plain =
        text.bytes().fold(true, |plain, b| plain & (b' '..0x7f).contains(&b) & (b != b'"') & (b != b'\\'));
    let (mut written, suspect) = (0, if is_plain { "" } else { text });
    for (at, character) in suspect.char_indices().filter(|(_, character)| escaped(*character)) {
        out.push_str(&text[written..at]);
        written = at + character.len_utf8();
        match character {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\u{8}' => out.push_str("\\b"),
            '\t' => out.push_str("\\t"),
            '\n' => out.push_str("\\n"),
            '\u{c}' => out.push_str("\\f"),
            '\r' => out.push_str("\\r"),
            other => {
                let _ = write!(out, "\\u{:04x}", u32::from(other));
            }
        }
    }
    out.push_str(&text[written..]);
    out.push('"');
}
