//! A strict RFC 8259 parser. It refuses what two parsers could read differently: a repeated key, a lone
//! surrogate, and bytes that are not UTF-8.

use std::borrow::Cow;

use super::number::EXPONENT_DIGITS;
use super::{Json, Token, excerpt, pointer_to, repeated_key};

/// An array or an object with this many entries is large enough for its spare capacity to matter.
const MANY_ENTRIES: usize = 1 << 15;

#[derive(Debug, thiserror::Error)]
#[error("{cause} at line {line}, column {column}")]
pub struct SyntaxError {
    cause: String,
    line: usize,
    column: usize,
    /// A JSON pointer to the value that the parser was reading.
    pub pointer: String,
}

impl SyntaxError {
    fn new(cause: impl Into<String>, before: &[u8]) -> Self {
        let line = before.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        Self {
            cause: cause.into(),
            line: 1 + before.iter().filter(|byte| **byte == b'\n').count(),
            column: 1 + String::from_utf8_lossy(line).chars().count(),
            pointer: String::new(),
        }
    }

    fn inside(mut self, step: &str) -> Self {
        self.pointer = pointer_to("", step) + &self.pointer;
        self
    }
}

/// Parses a document from UTF-8 bytes, with or without a byte-order mark.
pub fn parse_bytes(bytes: &[u8], max_nesting: usize) -> Result<Json<'_>, SyntaxError> {
    parse(decode(bytes)?, max_nesting)
}

pub(super) fn decode(bytes: &[u8]) -> Parsed<&str> {
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] = bytes {
        return Err(SyntaxError::new("the text is UTF-16, and must be UTF-8", &[]));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    str::from_utf8(bytes)
        .map_err(|error| SyntaxError::new("a byte that is not UTF-8", &bytes[..error.valid_up_to()]))
}

/// Parses a whole document. `{}` has a nesting of 1.
pub fn parse(text: &str, max_nesting: usize) -> Result<Json<'_>, SyntaxError> {
    document(text, max_nesting, Parser::value)
}

/// Checks a whole document as [`parse`] does, and gives its tokens to `visit` without building a tree.
pub(super) fn walk(text: &str, max_nesting: usize, visit: &mut impl FnMut(Token<'_>)) -> Parsed<()> {
    document(text, max_nesting, |parser| parser.walk(visit))
}

/// A document's outermost value, with each value inside it left as text.
pub(super) enum Outer<'a> {
    Array(Vec<&'a str>),
    Object(Vec<(Cow<'a, str>, &'a str)>),
    Scalar(Json<'a>),
}

/// Checks a whole document as [`parse`] does, and parses only its outermost value.
pub(super) fn outer(text: &str, max_nesting: usize) -> Parsed<Outer<'_>> {
    document(text, max_nesting, |parser| match parser.peek_token() {
        Some(b'[') => parser.array(Parser::skip).map(Outer::Array),
        Some(b'{') => parser.object(|parser, _| parser.skip()).map(Outer::Object),
        _ => parser.value().map(Outer::Scalar),
    })
}

fn document<'a, T>(
    text: &'a str,
    max_nesting: usize,
    read: impl FnOnce(&mut Parser<'a>) -> Parsed<T>,
) -> Parsed<T> {
    let mut parser = Parser { text, at: 0, depth: 0, max_nesting };
    let value = read(&mut parser)?;
    match parser.peek_token() {
        None => Ok(value),
        Some(_) => Err(parser.expected("the end of the document")),
    }
}

/// Gives up spare capacity. A small vector is moved, because an allocator may not shrink it in place.
fn fitted<T>(mut entries: Vec<T>) -> Vec<T> {
    if entries.len() < entries.capacity().min(MANY_ENTRIES) {
        let mut exact = Vec::with_capacity(entries.len());
        exact.append(&mut entries);
        return exact;
    }
    entries.shrink_to_fit();
    entries
}

struct Parser<'a> {
    text: &'a str,
    /// The current byte offset. It is always on a character boundary, because the parser only stops next to an ASCII
    /// byte.
    at: usize,
    depth: usize,
    max_nesting: usize,
}

type Parsed<T> = Result<T, SyntaxError>;

impl<'a> Parser<'a> {
    fn error(&self, cause: impl Into<String>) -> SyntaxError {
        SyntaxError::new(cause, &self.text.as_bytes()[..self.at])
    }

    fn expected(&self, what: &str) -> SyntaxError {
        match self.text[self.at..].chars().next() {
            Some(found) => self.error(format!("expected {what} but found {found:?}")),
            None => self.error(format!("expected {what} but the text ends")),
        }
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn peek_token(&mut self) -> Option<u8> {
        self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
        self.peek()
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.text.as_bytes()[start..].iter().take_while(|byte| test(**byte)).count();
        &self.text[start..self.at]
    }

    fn eat(&mut self, expected: &str) -> bool {
        let found = self.text[self.at..].starts_with(expected);
        if found {
            self.at += expected.len();
        }
        found
    }

    fn eat_token(&mut self, expected: &str) -> bool {
        self.peek_token();
        self.eat(expected)
    }

    fn value(&mut self) -> Parsed<Json<'a>> {
        match self.peek_token() {
            Some(b'{') => self.object(|parser, _| parser.value()).map(fitted).map(Json::Object),
            Some(b'[') => self.array(Self::value).map(fitted).map(Json::Array),
            Some(b'"') => self.string().map(Json::String),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ if self.eat("true") => Ok(Json::Bool(true)),
            _ if self.eat("false") => Ok(Json::Bool(false)),
            _ if self.eat("null") => Ok(Json::Null),
            _ => Err(self.expected("a JSON value")),
        }
    }

    fn walk(&mut self, visit: &mut impl FnMut(Token<'_>)) -> Parsed<()> {
        match self.peek_token() {
            Some(b'[') => {
                visit(Token::Open('['));
                self.array(|parser| parser.walk(visit))?;
                visit(Token::Close(']'));
            }
            Some(b'{') => {
                visit(Token::Open('{'));
                self.object(|parser, key| {
                    visit(Token::Key(key));
                    parser.walk(visit)
                })?;
                visit(Token::Close('}'));
            }
            _ => visit(Token::Scalar(&self.value()?)),
        }
        Ok(())
    }

    /// Checks one value, and returns its text.
    fn skip(&mut self) -> Parsed<&'a str> {
        self.peek_token();
        let start = self.at;
        self.walk(&mut |_| {})?;
        Ok(&self.text[start..self.at])
    }

    /// Adds an entry. A large vector grows only once more, to the most entries that the rest of the text can have. Each
    /// doubling would leave a copy behind, while capacity that is never written takes no memory.
    fn push<T>(&self, entries: &mut Vec<T>, entry: T) {
        if entries.len() >= MANY_ENTRIES && entries.len() == entries.capacity() {
            entries.reserve_exact(1 + self.text[self.at..].bytes().filter(|byte| *byte == b',').count());
        }
        entries.push(entry);
    }

    /// Reads from an opening bracket to `close`, calling `item` for each entry.
    fn sequence(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if self.depth == self.max_nesting {
            return Err(self.error(format!("nesting deeper than the limit of {}", self.max_nesting)));
        }
        self.at += 1;
        self.depth += 1;
        if !self.eat_token(close) {
            item(self)?;
            while !self.eat_token(close) {
                if !self.eat(",") {
                    return Err(self.expected(&format!("',' or '{close}'")));
                }
                item(self)?;
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn array<T>(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        self.sequence("]", |parser| {
            let item = read(parser).map_err(|error| error.inside(&items.len().to_string()))?;
            parser.push(&mut items, item);
            Ok(())
        })?;
        Ok(items)
    }

    /// `read` is given each member's key, and reads its value.
    fn object<T>(
        &mut self,
        mut read: impl FnMut(&mut Self, &str) -> Parsed<T>,
    ) -> Parsed<Vec<(Cow<'a, str>, T)>> {
        let (start, mut members) = (self.at, Vec::new());
        self.sequence("}", |parser| {
            if parser.peek_token() != Some(b'"') {
                return Err(parser.expected("a key in double quotes"));
            }
            let key = parser.string()?;
            if !parser.eat_token(":") {
                return Err(parser.expected("':'"));
            }
            let value = read(parser, &key).map_err(|error| error.inside(&key))?;
            parser.push(&mut members, (key, value));
            Ok(())
        })?;

        if let Some(key) = repeated_key(&members) {
            self.at = start;
            return Err(self.error(format!("duplicate key {} in the object", excerpt(key))).inside(key));
        }
        Ok(members)
    }

    fn digits(&mut self) -> Parsed<&'a str> {
        match self.skip_while(|byte| byte.is_ascii_digit()) {
            "" => Err(self.expected("a digit")),
            digits => Ok(digits),
        }
    }

    fn number(&mut self) -> Parsed<Json<'a>> {
        let start = self.at;
        self.eat("-");
        let whole = self.digits()?;
        if whole.len() > 1 && whole.starts_with('0') {
            return Err(self.error("a number with a leading zero"));
        }
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            let _ = self.eat("+") || self.eat("-");
            if self.digits()?.trim_start_matches('0').len() > EXPONENT_DIGITS {
                return Err(
                    self.error(format!("an exponent longer than the limit of {EXPONENT_DIGITS} digits"))
                );
            }
        }
        Ok(Json::Number(self.text[start..self.at].into()))
    }

    fn string(&mut self) -> Parsed<Cow<'a, str>> {
        let plain = |byte: u8| byte >= b' ' && byte != b'"' && byte != b'\\';
        self.at += 1;
        let mut text = Cow::Borrowed(self.skip_while(plain));
        while !self.eat("\"") {
            if self.eat("\\") {
                text.to_mut().push(self.escape()?);
                text.to_mut().push_str(self.skip_while(plain));
            } else if let Some(control) = self.peek() {
                return Err(self.error(format!("a raw control character (write it as \\u{control:04x})")));
            } else {
                return Err(self.expected("a closing '\"'"));
            }
        }
        Ok(text)
    }

    fn escape(&mut self) -> Parsed<char> {
        let character = match self.peek() {
            Some(b'u') => {
                self.at += 1;
                return self.unicode_escape();
            }
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(self.expected("an escape after '\\' (a backslash itself is written twice)")),
        };
        self.at += 1;
        Ok(character)
    }

    fn unicode_escape(&mut self) -> Parsed<char> {
        let first = self.code_unit()?;
        let is_high = (0xd800..0xdc00).contains(&first);
        let second = if is_high && self.eat("\\u") { Some(self.code_unit()?) } else { None };
        char::decode_utf16([first].into_iter().chain(second))
            .next()
            .and_then(Result::ok)
            .ok_or_else(|| self.error(format!("a lone surrogate \\u{first:04x}, which is not a character")))
    }

    fn code_unit(&mut self) -> Parsed<u16> {
        let mut unit = [0; 2];
        let digits = self.text.as_bytes().get(self.at..self.at + 4).unwrap_or_default();
        hex::decode_to_slice(digits, &mut unit).map_err(|_| self.expected("four hex digits"))?;
        self.at += 4;
        Ok(u16::from_be_bytes(unit))
    }
}
