//! Parses a command with `brush_parser`, within bounds. It refuses the inputs on which that parser is slow, recurses
//! deeply, or disagrees with bash.

use brush_parser::ast::{CompoundList, Program};
use brush_parser::{ParserOptions, Token};

pub const MAX_COMMAND_BYTES: usize = 32 << 10;
/// The most text that is parsed for one command. A substitution is parsed again for each `)` that may end it.
const MAX_PARSED_BYTES: usize = 8 * MAX_COMMAND_BYTES;
const MAX_TOKENS: usize = 2_000;
/// The most `$(`, `${` and `$[` in a command. The tokenizer recurses for each.
const MAX_EXPANSIONS: usize = 64;
/// The most groups, loops and conditions in a command, whether or not they are nested.
const MAX_GROUPS: usize = 32;
/// The same limit for a command with `case`, `[[` or `((`, in which each level can double the parser's work.
const MAX_SLOW_GROUPS: usize = 6;
const GROUP_STARTS: [&str; 11] =
    ["(", "{", "[[", "!", "if", "for", "while", "until", "case", "coproc", "function"];

/// Why a command cannot be parsed, in words that follow "because".
pub(super) type Parsed<T> = Result<T, &'static str>;

pub(super) const TOO_LARGE: &str = "it is too long or nests too deeply";
const SYNTAX: &str = "askd cannot parse it";
const HEREDOC: &str = "it has an unusual here-document";

#[derive(Default)]
pub(super) struct Parser {
    parsed_bytes: usize,
}

impl Parser {
    pub(super) fn parse(&mut self, source: &str) -> Parsed<CompoundList> {
        self.parsed_bytes += source.len();
        let expansions: usize = ["$(", "${", "$["].iter().map(|start| source.matches(start).count()).sum();
        if source.len() > MAX_COMMAND_BYTES
            || self.parsed_bytes > MAX_PARSED_BYTES
            || expansions > MAX_EXPANSIONS
        {
            return Err(TOO_LARGE);
        }
        check_text(source)?;
        let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
        let parse = || -> Parsed<Program> {
            // The tokenizer never ends some unfinished here-documents, unless its input ends within a word.
            let input = format!("{source}\n:");
            let mut tokens =
                brush_parser::uncached_tokenize_str(&input, &options.tokenizer_options()).or(Err(SYNTAX))?;
            if tokens.pop_if(|it| it.to_str() == ":").is_none()
                || tokens.last().is_none_or(|it| it.to_str() != "\n")
            {
                return Err(SYNTAX);
            }
            check_tokens(&tokens)?;
            brush_parser::parse_tokens(&tokens, &options).or(Err(SYNTAX))
        };
        let program = std::panic::catch_unwind(parse).or(Err(SYNTAX))??;
        Ok(CompoundList(program.complete_commands.into_iter().flat_map(|list| list.0).collect()))
    }

    /// Parses the `(…)` of a substitution at the start of `text`, and returns its length too. As in bash, it ends at
    /// the first `)` that completes it.
    pub(super) fn parse_substitution(&mut self, text: &str) -> Parsed<(CompoundList, usize)> {
        for (end, _) in text.match_indices(')') {
            match self.parse(&text[..=end]) {
                Err(SYNTAX) => {}
                parsed => return parsed.map(|list| (list, end + 1)),
            }
        }
        Err(SYNTAX)
    }
}

fn check_text(source: &str) -> Parsed<()> {
    if source.contains('\0') {
        return Err("it has a NUL character");
    }
    // A line that is continued while a here-document is open can hide a substitution from `check_heredoc`.
    let is_continued = source.lines().any(|line| line.contains("<<") && line.ends_with('\\'));
    if is_continued || (source.contains("<\\\n") && source.replace("\\\n", "").contains("<<")) {
        Err(HEREDOC)
    } else {
        Ok(())
    }
}

fn check_tokens(tokens: &[Token]) -> Parsed<()> {
    let texts: Vec<&str> = tokens.iter().map(Token::to_str).collect();
    let is_slow = texts.windows(2).any(|pair| matches!(pair, ["(", "("] | ["case" | "[[", _]));
    let groups = texts.iter().filter(|text| GROUP_STARTS.contains(text)).count();
    if texts.len() > MAX_TOKENS || groups > if is_slow { MAX_SLOW_GROUPS } else { MAX_GROUPS } {
        return Err(TOO_LARGE);
    }
    let mut rest = &texts[..];
    while let [text, after @ ..] = rest {
        rest = match (*text, after) {
            ("<<" | "<<-", [tag, body, _, after @ ..]) => check_heredoc(tag, body, after).map(|()| after)?,
            (_, [next, ..]) if is_long_descriptor(text, next) => return Err(SYNTAX),
            _ if is_nested_subscript(text) => return Err(SYNTAX),
            _ => after,
        };
    }
    Ok(())
}

fn is_long_descriptor(word: &str, next: &str) -> bool {
    word.len() > 1
        && word.bytes().all(|byte| byte.is_ascii_digit())
        && next.starts_with(['<', '>'])
        && word.parse::<i32>().is_err()
}

/// The parser tries a word such as `a[…` as an assignment, which takes exponential time if expansions nest in it.
fn is_nested_subscript(word: &str) -> bool {
    let after_name = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    after_name.len() < word.len()
        && after_name.starts_with('[')
        && (word.contains(['$', '(']) || word.matches('[').count() > 3)
}

/// Checks that every shell ends a here-document where the tokenizer did. `after` holds the tokens that follow its tag.
fn check_heredoc(tag: &str, body: &str, after: &[&str]) -> Parsed<()> {
    let tag = tag.trim_start();
    let unquote = |quote| tag.strip_prefix(quote)?.strip_suffix(quote);
    let name = unquote('\'').or(unquote('"')).or(tag.strip_prefix('\\')).unwrap_or(tag);
    let same_line = after.split(|text| *text == "\n").next().unwrap_or_default();
    // The tokenizer loses the spaces on this line, and so would read the word in `2 >a` as a descriptor.
    let is_descriptor =
        |pair: &[&str]| pair[0].bytes().all(|byte| byte.is_ascii_digit()) && pair[1].starts_with(['<', '>']);
    let joins_lines = name == tag && body.contains("\\\n");
    let is_plain = !name.is_empty()
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !joins_lines
        && !body.lines().any(|line| line.trim_start().starts_with(name) && line.contains(')'))
        && !same_line.windows(2).any(is_descriptor)
        && !same_line.iter().any(|text| text.contains("$(") || text.contains("${") || text.contains("$["));
    if is_plain { Ok(()) } else { Err(HEREDOC) }
}
