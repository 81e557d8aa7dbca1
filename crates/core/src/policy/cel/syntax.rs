//! Parses a condition with the `cel` crate, and maps a node of the result back to its offset in the text.

use cel::IdedExpr;
use cel::parser::PrattParser;
use cel::parser::pratt_parser::{Lexer, TokenKind};

use super::{CompileError, number};

const MAX_BRACKETS: u16 = 32;
/// The parser's stack size. The parser limits brackets, but recurses freely along a chain such as `a.b.c` or `a ? b : c
/// ? d : e`. This is several times what the longest condition takes in an unoptimised build.
const STACK_BYTES: usize = 64 << 20;

/// Runs `work` on a thread whose stack is large enough for the parser. Returns `None` if the thread cannot be started,
/// or if it panics.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok()?.join().ok()
    })
}

fn parser() -> PrattParser {
    PrattParser::new()
        .max_recursion_depth(MAX_BRACKETS)
        .enable_variadic_operator_asts(true)
        .enable_ident_escape_syntax(true)
}

pub(super) fn parse(source: &str) -> Result<IdedExpr, CompileError> {
    check_tokens(source)?;
    parser().parse(source).map_err(|failed| {
        let Some(first) = failed.errors.first() else {
            return CompileError { offset: 0, message: "this is not CEL".into() };
        };
        let (line, column) = (first.pos.0.max(1) as usize, first.pos.1.max(1) as usize);
        let before: usize = source.split_inclusive('\n').take(line - 1).map(str::len).sum();
        let message = match first.msg.trim_start_matches("Syntax error: ") {
            deep if deep.contains("recursion limit") => {
                format!("brackets nest more than {MAX_BRACKETS} deep")
            }
            other => other.replace("'<EOF>'", "<EOF>").replace("<EOF>", "the end"),
        };
        let message = message.replace("mismatched input", "found").replace(" expecting", ", but expected");
        CompileError { offset: source.floor_char_boundary(before + column - 1), message }
    })
}

/// Refuses numbers that the parser would round, and tokens for which its own error would be unclear.
fn check_tokens(source: &str) -> Result<(), CompileError> {
    let mut lexer = Lexer::new(source);
    loop {
        let token = lexer.lex();
        let text = source.get(token.start..token.end);
        let message = match token.kind {
            TokenKind::TokEnd => return Ok(()),
            TokenKind::TokError if text.is_none() => {
                "only ASCII is allowed outside a string, and for its quotes"
            }
            TokenKind::TokError => lexer.get_error().map_or("unexpected character", |error| &error.message),
            TokenKind::TokEqual => "unexpected single '=', expected '=='",
            TokenKind::TokFloat if text.and_then(number::exact_double).is_none() => {
                "a double cannot hold this number exactly"
            }
            _ => continue,
        };
        return Err(CompileError {
            offset: source.floor_char_boundary(token.start),
            message: message.to_owned(),
        });
    }
}

/// Returns the offset of the node `id` in `source`, which must parse.
pub(super) fn offset_of(source: &str, id: u64) -> usize {
    // The parser returns its table of offsets only with an error, so this adds a syntax error after the last node.
    let failed = parser().parse(&format!("{source}\n)")).err();
    let place = failed.and_then(|failed| failed.errors.first()?.source_info.as_ref()?.offset_for(id));
    let offset = source.floor_char_boundary(place.map_or(0, |(start, _)| start as usize));
    // The parser places a field at its dot and a method at its bracket, so move the offset to the name.
    match source.as_bytes().get(offset) {
        Some(b'.') => offset + 1,
        Some(b'(') => {
            source[..offset].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len()
        }
        _ => offset,
    }
}
