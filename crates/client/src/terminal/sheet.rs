//! Rows that fit the terminal. Only askd's own lines start at the left edge: someone else's text is behind a
//! bar, and whatever had to be wrapped goes on behind a broken bar.

use std::io::{self, IsTerminal as _};
use std::sync::LazyLock;

use super::line::{Line, Style};

const LABEL_WIDTH: usize = 10;
/// With the spaces around it, and as wide as a terminal may draw it.
const BAR_WIDTH: usize = 4;
const MIN_WIDTH: usize = 20;
/// For a file or a log, which someone may yet read in a terminal.
const DEFAULT_WIDTH: usize = 100;
const MAX_BLANK_LINES: usize = 3;

static PLAIN_MARGIN: LazyLock<Line> = LazyLock::new(|| margin("", '│'));

fn margin(label: &str, bar: char) -> Line {
    Line::of(Style::Faint, &format!("{label:>LABEL_WIDTH$} {bar} "))
}

pub(super) struct Sheet {
    /// `None` where there is no terminal.
    width: Option<usize>,
    pub(super) rows: Vec<Line>,
    /// How many of the first rows hold all that an approval would be good for.
    pub(super) essential_rows: usize,
}

impl Sheet {
    pub(super) fn new() -> Self {
        let is_watched = io::stdout().is_terminal() || io::stderr().is_terminal();
        let width = is_watched.then(|| super::window().0.max(MIN_WIDTH));
        Self { width, rows: Vec::new(), essential_rows: 0 }
    }

    pub(super) fn width(&self) -> usize {
        self.width.unwrap_or(DEFAULT_WIDTH)
    }

    /// A line that begins with askd's own words.
    pub(super) fn line(&mut self, line: Line) -> &mut Self {
        let width = self.width.unwrap_or(usize::MAX);
        let mut rows = line.wrap(width, width - BAR_WIDTH).into_iter();
        self.rows.extend(rows.next());
        self.rows.extend(rows.map(|row| Line::of(Style::Faint, " ┆ ").then(row)));
        self
    }

    pub(super) fn gap(&mut self) -> &mut Self {
        self.line(Line::default())
    }

    /// Someone else's lines, with askd's label beside the first.
    pub(super) fn section(&mut self, mut label: &str, lines: impl IntoIterator<Item = Line>) -> &mut Self {
        let width = self.width() - LABEL_WIDTH - BAR_WIDTH;
        for line in lines {
            for (index, row) in line.wrap(width, width).into_iter().enumerate() {
                self.barred(std::mem::take(&mut label), if index == 0 { '│' } else { '┆' }, row);
            }
        }
        self
    }

    /// A text of any number of lines.
    pub(super) fn block(&mut self, mut label: &str, text: &str, draw: impl Fn(&str) -> Line) -> &mut Self {
        let lines: Vec<_> = text.split('\n').collect();
        for run in lines.chunk_by(|a, b| a.is_empty() && b.is_empty()) {
            let label = std::mem::take(&mut label);
            if run.len() > MAX_BLANK_LINES {
                self.barred(label, '⋮', Line::of(Style::Escape, &format!("{} blank lines", run.len())));
            } else {
                self.section(label, run.iter().map(|line| draw(line)));
            }
        }
        self
    }

    fn barred(&mut self, label: &str, bar: char, row: Line) {
        let margin = match (label, bar) {
            ("", '│') => PLAIN_MARGIN.clone(),
            _ => margin(label, bar),
        };
        self.rows.push(margin.then(row));
    }

    pub(super) fn text(&self, colour: bool) -> String {
        let mut text = String::new();
        for row in &self.rows {
            row.write(&mut text, colour);
            text.push('\n');
        }
        text
    }
}
