//! CEL's patterns use RE2's syntax. This translates a pattern so that `regex_automata` gives it the same meaning.
//!
//! Otherwise that crate would treat `\d`, `\s`, `\w` and `\b` as Unicode-aware, and `[`, `&&`, `--` and `~~` within a
//! class as set operations.

#[derive(Default)]
pub(super) struct Translated {
    pub(super) source: String,
    ignores_case: bool,
    /// The number of classes that may hold much of Unicode.
    wide_classes: usize,
}

impl Translated {
    pub(super) fn new(mut rest: &str) -> Result<Self, String> {
        let mut out = Self::default();
        while let Some(atom) = take_atom(&mut rest) {
            match atom {
                "[" => out.class(&mut rest),
                r"\b" => out.source.push_str(r"(?-u:\b)"),
                r"\B" => out.source.push_str(r"(?-u:\B)"),
                "(" => {
                    out.flags(rest)?;
                    out.source.push('(');
                }
                _ => {
                    out.wide_classes += usize::from(is_property(atom));
                    out.source.push_str(ascii_class(atom).unwrap_or(without_word_edge(atom)));
                }
            }
        }
        Ok(out)
    }

    /// How many classes the compiler must fold a character at a time, which takes milliseconds for each.
    pub(super) fn folds(&self) -> usize {
        if self.ignores_case { self.wide_classes } else { 0 }
    }

    fn flags(&mut self, group: &str) -> Result<(), String> {
        let flags = group.strip_prefix('?').unwrap_or_default().chars();
        for flag in flags.take_while(|it| it.is_ascii_alphabetic() || *it == '-') {
            self.ignores_case |= flag == 'i';
            if matches!(flag, 'x' | 'u' | 'R') {
                return Err(format!("RE2 has no flag {flag}"));
            }
        }
        Ok(())
    }

    /// Translates a character class. `rest` starts after its opening bracket.
    fn class(&mut self, rest: &mut &str) {
        self.source.push('[');
        if let Some(after) = rest.strip_prefix('^') {
            self.source.push('^');
            *rest = after;
        }
        let start = self.source.len();
        loop {
            if let Some(name) = take_named_class(rest) {
                self.wide_classes += usize::from(name.starts_with("[:^"));
                self.source.push_str(name);
                continue;
            }
            let Some(atom) = take_atom(rest) else { return };
            if atom == "]" && self.source.len() > start {
                return self.source.push(']');
            }
            if let Some(class) = ascii_class(atom).or(is_property(atom).then_some(atom)) {
                self.wide_classes += usize::from(class.starts_with("[^") || is_property(atom));
                self.source.push_str(class);
                continue;
            }
            self.member(atom);
            if let Some(mut after) = rest.strip_prefix('-')
                && let Some(end) = take_atom(&mut after).filter(|end| *end != "]")
            {
                let is_wide = !end.is_ascii() || end.len() > r"\xff".len() || matches!(end, r"\u" | r"\U");
                self.wide_classes += usize::from(is_wide);
                self.source.push('-');
                self.member(end);
                *rest = after;
            }
        }
    }

    fn member(&mut self, atom: &str) {
        if matches!(atom, "[" | "]" | "&" | "-" | "~") {
            self.source.push('\\');
        }
        self.source.push_str(without_word_edge(atom));
    }
}

/// Takes one character, or one whole escape, off the front of `rest`.
fn take_atom<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let text = *rest;
    let characters = match text.as_bytes() {
        [] => return None,
        [b'\\', b'x' | b'p' | b'P', b'{', ..] => text.chars().take_while(|it| *it != '}').count() + 1,
        [b'\\', b'x', ..] => 4,
        [b'\\', b'p' | b'P', ..] => 3,
        [b'\\', ..] => 2,
        _ => 1,
    };
    let (atom, after) = text.split_at(text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at));
    *rest = after;
    Some(atom)
}

/// Takes a named class, such as `[:alpha:]`, off the front of `rest`.
fn take_named_class<'a>(rest: &mut &'a str) -> Option<&'a str> {
    const NAMES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
    let text = *rest;
    let (name, after) = text.strip_prefix("[:")?.split_once(":]")?;
    NAMES.split(' ').find(|known| *known == name.strip_prefix('^').unwrap_or(name))?;
    *rest = after;
    Some(&text[..text.len() - after.len()])
}

fn is_property(atom: &str) -> bool {
    atom.starts_with(r"\p") || atom.starts_with(r"\P")
}

fn ascii_class(atom: &str) -> Option<&'static str> {
    Some(match atom {
        r"\d" => "[0-9]",
        r"\D" => "[^0-9]",
        r"\s" => r"[\t\n\f\r\x20]",
        r"\S" => r"[^\t\n\f\r\x20]",
        r"\w" => "[0-9A-Za-z_]",
        r"\W" => "[^0-9A-Za-z_]",
        _ => return None,
    })
}

/// Unescapes `\<` and `\>`. In RE2 they are plain characters, and not word boundaries.
fn without_word_edge(atom: &str) -> &str {
    if matches!(atom, r"\<" | r"\>") { &atom[1..] } else { atom }
}
