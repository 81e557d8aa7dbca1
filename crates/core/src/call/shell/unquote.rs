//! Removes a word's quotes, and finds its expansions. `brush_parser` can do this too, but in exponential time.

use brush_parser::ast::{Command, CommandPrefixOrSuffixItem, CompoundCommand, CompoundList, IoRedirect};

use super::syntax::{Parsed, Parser};
use crate::call::word::{Expansion, Word};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    None,
    Double,
    Heredoc,
}

/// Returns the word, and adds the commands that are substituted in it to `commands`. `variables` holds those whose
/// values are known.
pub(super) fn unquote(
    written: &str,
    mut quoting: Quoting,
    variables: &[(String, Word)],
    parser: &mut Parser,
    commands: &mut Vec<CompoundList>,
) -> Parsed<Word> {
    const UNBALANCED: &str = "askd cannot parse its quotes";
    let (mut word, mut rest, mut has_wildcard) = (Word::literal(""), written, false);
    while let Some(character) = rest.chars().next() {
        let (here, is_bare) = (rest, quoting == Quoting::None);
        rest = &rest[character.len_utf8()..];
        let mut expansion = Expansion::Literal;
        match character {
            '"' if quoting != Quoting::Heredoc => {
                quoting = if is_bare { Quoting::Double } else { Quoting::None }
            }
            '\'' if is_bare => {
                let (quoted, after) = rest.split_once('\'').ok_or(UNBALANCED)?;
                word.text.push_str(quoted);
                rest = after;
            }
            '\\' if is_bare || rest.starts_with(['$', '`', '"', '\\']) => {
                let escaped = rest.chars().next().ok_or(UNBALANCED)?;
                word.text.push(escaped);
                rest = &rest[escaped.len_utf8()..];
            }
            '`' | '$' if character == '`' || (rest.starts_with('(') && !rest.starts_with("((")) => {
                let (list, length) = match character {
                    '$' => parser.parse_substitution(rest)?,
                    _ => {
                        let (inner, _) = rest
                            .split_once('`')
                            .filter(|(inner, _)| !inner.contains('\\'))
                            .ok_or(UNBALANCED)?;
                        (parser.parse(inner)?, inner.len() + 1)
                    }
                };
                rest = &rest[length..];
                match printed_text(&list).filter(|_| !is_bare) {
                    Some(text) => word.text.push_str(text),
                    None => {
                        expansion = if is_bare { Expansion::Unknown } else { Expansion::Output };
                        word.text.push_str(&here[..=length]);
                        commands.push(list);
                    }
                }
            }
            // The tokenizer put the end of the word somewhere else than a shell would.
            ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')'
                if is_bare && word.expansion != Expansion::Unknown =>
            {
                return Err(UNBALANCED);
            }
            '$' if rest.starts_with('?') => {
                (expansion, rest) = (Expansion::Output, &rest[1..]);
                word.text.push_str("$?");
            }
            _ => match (character == '$').then(|| known_variable(rest, variables, is_bare)).flatten() {
                Some((value, after)) => {
                    (expansion, rest) = (value.expansion, after);
                    word.text.push_str(&value.text);
                }
                None => {
                    expansion = expansion_by(character, rest, is_bare, here.len() == written.len());
                    word.text.push(character);
                }
            },
        }
        has_wildcard |= is_bare && expansion == Expansion::Glob;
        word.expansion = match word.expansion.max(expansion) {
            Expansion::Output if has_wildcard => Expansion::Unknown,
            least_known => least_known,
        };
    }
    if quoting == Quoting::Double { Err(UNBALANCED) } else { Ok(word) }
}

/// Reads `name` or `{name}`, and returns its value and the text after it. Without quotes, a shell would split and
/// expand the value again, so it must then be plain.
fn known_variable<'a>(
    text: &'a str,
    variables: &'a [(String, Word)],
    is_bare: bool,
) -> Option<(&'a Word, &'a str)> {
    let (name, after) = match text.strip_prefix('{') {
        Some(inner) => inner.split_once('}')?,
        None => text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())),
    };
    let (_, value) = variables.iter().find(|(known, _)| known == name)?;
    let is_plain =
        !value.text.is_empty() && value.text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    // zsh reads `$name:h` and `$name[1]` as parts of the value.
    let has_modifier = after.starts_with('[')
        || after.strip_prefix(':').is_some_and(|it| it.starts_with(char::is_alphabetic));
    Some((value, after)).filter(|_| (is_plain || !is_bare) && !has_modifier)
}

/// The expansion that a character starts, given the text after it.
fn expansion_by(character: char, rest: &str, is_bare: bool, is_first: bool) -> Expansion {
    let starts_name = rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    match character {
        '$' if rest.is_empty() || rest.starts_with([' ', '\n', '|', ')', '/', '\\', ',', '.', ']']) => {
            Expansion::Literal
        }
        '$' if !is_bare && rest.starts_with(['"', '\'']) => Expansion::Literal,
        '$' => Expansion::Unknown,
        _ if !is_bare => Expansion::Literal,
        '*' | '?' => Expansion::Glob,
        '[' if rest.contains(']') => Expansion::Glob,
        // These are a brace expansion, and the `{name}` that makes a redirection set a variable.
        '{' if rest.contains('}')
            && (rest.contains(',') || rest.contains("..") || (is_first && starts_name)) =>
        {
            Expansion::Unknown
        }
        // zsh replaces `=name` with the path of that program.
        '=' if is_first && starts_name => Expansion::Unknown,
        _ => Expansion::Literal,
    }
}

/// The output of `$(cat <<'EOF' …)`, which is how agents write a long message.
fn printed_text(list: &CompoundList) -> Option<&str> {
    let [item] = &list.0[..] else { return None };
    match &item.0.first.seq[..] {
        _ if !item.0.additional.is_empty() => None,
        [Command::Compound(CompoundCommand::Subshell(inner), None)] => printed_text(&inner.list),
        [Command::Simple(cat)] if cat.prefix.is_none() && cat.word_or_name.as_ref()?.value == "cat" => {
            match &cat.suffix.as_ref()?.0[..] {
                [CommandPrefixOrSuffixItem::IoRedirect(IoRedirect::HereDocument(None, text))]
                    if !text.requires_expansion =>
                {
                    Some(text.doc.value.trim_end_matches('\n'))
                }
                _ => None,
            }
        }
        _ => None,
    }
}
