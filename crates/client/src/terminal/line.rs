//! One line of styled text. Hidden characters are spelt out as text is added, so a line is always safe to print.

use askd_core::present::{self, Span};
use unicode_width::{UnicodeWidthChar as _, UnicodeWidthStr as _};

/// A longer run of spaces is counted instead of drawn, so that it cannot push what follows out of sight.
const MAX_SPACES: usize = 60;
const TAB: char = '⇥';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Plain,
    Strong,
    Faint,
    Key,
    Good,
    Bad,
    Warning,
    Escape,
}

impl Style {
    fn code(self) -> Option<&'static str> {
        Some(match self {
            Self::Plain => return None,
            Self::Strong => "1",
            Self::Faint => "2",
            Self::Key => "36",
            Self::Good => "32",
            Self::Bad => "31",
            Self::Warning => "1;33",
            Self::Escape => "7;35",
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    text: String,
    /// The style of each byte of `text`. An agent can make the style change with every character.
    styles: Vec<Style>,
}

impl Line {
    pub(super) fn of(style: Style, text: &str) -> Self {
        Self::default().and(style, text)
    }

    pub(super) fn plain(text: &str) -> Self {
        Self::of(Style::Plain, text)
    }

    pub(super) fn and(mut self, style: Style, text: &str) -> Self {
        // An ask can have millions of lines, and nearly all of them are printable ASCII.
        if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'<') {
            self.add_plain(style, text);
            return self;
        }
        for span in present::escape_lookalikes(present::line_spans(text)) {
            match span {
                Span::Plain(plain) => self.add_plain(style, plain),
                Span::Hidden('\t') => self.push(Style::Faint, &format!("{TAB}   ")),
                Span::Hidden(character) => self.add_escape(character, ""),
            }
        }
        self
    }

    /// Adds code. Spaces at its end are spelt out, because they can matter and would not be seen.
    pub(super) fn and_code(self, style: Style, text: &str) -> Self {
        let start = text.trim_end_matches(' ');
        let mut line = self.and(style, start);
        match text.len() - start.len() {
            0 => {}
            1 => line.add_escape(' ', ""),
            spaces => line.add_escape(' ', &format!(" × {spaces}")),
        }
        line
    }

    pub(super) fn then(mut self, more: Self) -> Self {
        self.text.push_str(&more.text);
        self.styles.extend(more.styles);
        self
    }

    pub(super) fn pad(mut self, spaces: usize) -> Self {
        self.push(Style::Plain, &" ".repeat(spaces));
        self
    }

    fn add_plain(&mut self, style: Style, mut text: &str) {
        while let Some(at) = text.find([' ', TAB]).filter(|_| text.len() > MAX_SPACES || !text.is_ascii()) {
            self.push(style, &text[..at]);
            let spaces = text[at..].bytes().take_while(|byte| *byte == b' ').count();
            match spaces {
                0 => self.add_escape(TAB, ""),
                1..=MAX_SPACES => self.push(style, &text[at..at + spaces]),
                _ => self.add_escape(' ', &format!(" × {spaces}")),
            }
            text = &text[at + if spaces == 0 { TAB.len_utf8() } else { spaces }..];
        }
        self.push(style, text);
    }

    fn add_escape(&mut self, character: char, times: &str) {
        self.push(Style::Escape, &format!("<{}{times}>", present::code_point(character)));
    }

    fn push(&mut self, style: Style, text: &str) {
        self.text.push_str(text);
        self.styles.resize(self.text.len(), style);
    }

    /// The number of columns that the line usually takes, for aligning a table.
    pub(super) fn width(&self) -> usize {
        self.runs().map(|(_, text)| text.width()).sum()
    }

    /// Breaks the line into rows. The first has at most `first` columns, and the others at most `rest`. A break goes
    /// before a space where possible. No space is dropped, because a space can matter in a command.
    pub(super) fn wrap(mut self, first: usize, rest: usize) -> impl Iterator<Item = Self> {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let start = next?;
            let end = self.row_end(start, if start == 0 { first } else { rest });
            next = (end < self.text.len()).then_some(end);
            Some(match (start, next) {
                (0, None) => std::mem::take(&mut self),
                _ => {
                    Self { text: self.text[start..end].to_owned(), styles: self.styles[start..end].to_vec() }
                }
            })
        })
    }

    /// The offset at which the row that begins at `start` ends. A row has at least one character.
    fn row_end(&self, start: usize, columns: usize) -> usize {
        // No character takes more columns than it has bytes.
        if self.text.len() - start <= columns {
            return self.text.len();
        }
        let (mut used, mut last_space) = (0, None);
        for (count, (offset, character)) in self.text[start..].char_indices().enumerate() {
            let at = start + offset;
            used += max_width(character);
            if used > columns && count > 0 {
                let space = last_space.filter(|&(before, _)| before > count / 2 && character != ' ');
                return space.map_or(at, |(_, space)| space);
            }
            if character == ' ' && self.styles[at] != Style::Escape {
                last_space = Some((count, at));
            }
        }
        self.text.len()
    }

    /// Cuts the line to at most `columns`, and ends it with `…` if anything was cut.
    pub(super) fn clip(self, columns: usize) -> Self {
        if self.characters().map(|(_, c)| max_width(c)).sum::<usize>() <= columns {
            return self;
        }
        let mut used = max_width('…');
        let fits = |&(_, character): &(Style, char)| {
            used += max_width(character);
            used <= columns
        };
        self.characters().take_while(fits).chain([(Style::Warning, '…')]).collect()
    }

    pub(super) fn write(&self, out: &mut String, colour: bool) {
        for (style, text) in self.runs() {
            match style.code().filter(|_| colour) {
                Some(code) => out.extend(["\x1b[", code, "m", text, "\x1b[0m"]),
                None => out.push_str(text),
            }
        }
    }

    fn characters(&self) -> impl Iterator<Item = (Style, char)> {
        self.text.char_indices().map(|(at, character)| (self.styles[at], character))
    }

    /// The longest pieces of the line that have one style each.
    fn runs(&self) -> impl Iterator<Item = (Style, &str)> {
        let mut end = 0;
        self.styles.chunk_by(Style::eq).map(move |run| {
            end += run.len();
            (run[0], &self.text[end - run.len()..end])
        })
    }
}

impl FromIterator<(Style, char)> for Line {
    fn from_iter<I: IntoIterator<Item = (Style, char)>>(characters: I) -> Self {
        let mut line = Self::default();
        for (style, character) in characters {
            line.push(style, character.encode_utf8(&mut [0; 4]));
        }
        line
    }
}

/// The most columns that any terminal gives a character. Terminals disagree about marks, joiners and symbols, and a
/// row that a terminal wrapped by itself would start without its margin.
fn max_width(character: char) -> usize {
    character.width_cjk().unwrap_or(1).max(1)
}
