//! Measures how much there is to read, so that an agent cannot hide anything off screen or after a run of blanks.

use super::count;
use crate::json::{Json, Token, Walk};
use crate::model::hidden;

const LONG_LINES: usize = 30;
const LONG_BYTES: usize = 2_000;
/// A run of whitespace longer than this gets a warning. No ordinary indentation is this long.
const LONG_BLANK_RUN: usize = 80;

/// The size of a JSON value's keys and values together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub bytes: usize,
    pub lines: usize,
    /// The most whitespace characters in a row.
    pub blank_run: usize,
    pub hidden: usize,
}

impl Size {
    pub fn of(json: &impl Walk) -> Self {
        let (mut size, mut is_empty) = (Self::default(), false);
        json.walk(&mut |token| {
            match token {
                Token::Open(_) => {}
                Token::Close(_) => size.lines += usize::from(is_empty),
                Token::Key(key) => size.add_text(key),
                Token::Scalar(Json::String(text) | Json::Number(text)) => {
                    size.lines += 1;
                    size.add_text(text);
                }
                Token::Scalar(_) => size.lines += 1,
            }
            is_empty = matches!(token, Token::Open(_));
        });
        size
    }

    /// The warnings to show next to the Approve button or prompt. An ordinary ask has none.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.lines > LONG_LINES || self.bytes > LONG_BYTES {
            let bytes = match self.bytes {
                ..1_000 => count(self.bytes, "byte"),
                1_000..1_000_000 => format!("{} kB", self.bytes / 1_000),
                _ => format!("{:.1} MB", self.bytes as f64 / 1e6),
            };
            warnings
                .push(format!("This is long: {}, {bytes}. Read it to the end.", count(self.lines, "line")));
        }
        if self.blank_run > LONG_BLANK_RUN {
            warnings.push(format!(
                "It has {} blanks in a row, and there may be more after them.",
                self.blank_run
            ));
        }
        if self.hidden > 0 {
            warnings.push(format!("It has {}, shown as U+ codes.", count(self.hidden, "hidden character")));
        }
        warnings
    }

    fn add_text(&mut self, text: &str) {
        self.bytes += text.len();
        let mut blanks = 0;
        for character in text.chars() {
            blanks = if character.is_whitespace() { blanks + 1 } else { 0 };
            self.lines += usize::from(character == '\n');
            self.blank_run = self.blank_run.max(blanks);
        }
        self.hidden += hidden::find(text).filter(|(_, character)| !matches!(character, '\n' | '\t')).count();
    }
}
