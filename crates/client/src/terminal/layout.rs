//! Rows that fit the terminal. Only askd's own lines start at the left edge. Someone else's text follows a bar, and
//! the rest of a wrapped line follows a broken bar.

use std::io::{self, IsTerminal as _, Write as _};
use std::sync::LazyLock;

use super::has_colour;
use super::line::{Line, Style};

const LABEL_WIDTH: usize = 10;
/// The most columns that a terminal may use for the bar and the spaces around it.
const BAR_WIDTH: usize = 4;
const MIN_WIDTH: usize = 20;
/// The width for a file or a log, which someone may read in a terminal later.
const DEFAULT_WIDTH: usize = 100;
const MAX_BLANK_LINES: usize = 3;
/// How many rows a streaming layout writes at a time.
const BATCH_ROWS: usize = 1_000;

static PLAIN_MARGIN: LazyLock<Line> = LazyLock::new(|| margin("", '│'));

fn margin(label: &str, bar: char) -> Line {
    Line::of(Style::Faint, &format!("{label:>LABEL_WIDTH$} {bar} "))
}

#[derive(Clone, Copy)]
pub(super) enum Stream {
    Stdout,
    Stderr,
}

pub(super) struct Layout {
    /// This is `None` if there is no terminal.
    width: Option<usize>,
    pub(super) rows: Vec<Line>,
    /// How many of the first rows show everything that an approval would cover.
    pub(super) essential_rows: usize,
    stream: Option<Stream>,
    /// Why earlier rows could not be written. No later row is written after that.
    failure: Option<io::ErrorKind>,
}

impl Layout {
    pub(super) fn new() -> Self {
        let is_terminal = io::stdout().is_terminal() || io::stderr().is_terminal();
        let width = is_terminal.then(|| super::window_size().0.max(MIN_WIDTH));
        Self { width, rows: Vec::new(), essential_rows: 0, stream: None, failure: None }
    }

    /// A layout that writes its rows out as they are added, because an ask can have millions. The caller prints the last
    /// rows, as it would any layout.
    pub(super) fn streaming(stream: Stream) -> Self {
        Self { stream: Some(stream), ..Self::new() }
    }

    pub(super) fn width(&self) -> usize {
        self.width.unwrap_or(DEFAULT_WIDTH)
    }

    /// The columns that are left beside a section's bar.
    pub(super) fn section_width(&self) -> usize {
        self.width() - LABEL_WIDTH - BAR_WIDTH
    }

    /// Adds a line that begins with askd's own words.
    pub(super) fn line(&mut self, line: Line) -> &mut Self {
        let width = self.width.unwrap_or(usize::MAX);
        for (index, row) in line.wrap(width, width - BAR_WIDTH).enumerate() {
            self.push(if index == 0 { row } else { Line::of(Style::Faint, " ┆ ").then(row) });
        }
        self
    }

    pub(super) fn gap(&mut self) -> &mut Self {
        self.line(Line::default())
    }

    /// Adds someone else's lines, with askd's label beside the first.
    pub(super) fn section(&mut self, mut label: &str, lines: impl IntoIterator<Item = Line>) -> &mut Self {
        let width = self.section_width();
        for line in lines {
            for (index, row) in line.wrap(width, width).enumerate() {
                self.push_with_bar(std::mem::take(&mut label), if index == 0 { '│' } else { '┆' }, row);
            }
        }
        self
    }

    /// Adds a text of any number of lines. A long run of blank lines is counted instead of drawn.
    pub(super) fn block(&mut self, mut label: &str, text: &str, draw: impl Fn(&str) -> Line) -> &mut Self {
        let lines: Vec<_> = text.split('\n').collect();
        for run in lines.chunk_by(|a, b| a.is_empty() && b.is_empty()) {
            let label = std::mem::take(&mut label);
            if run.len() > MAX_BLANK_LINES {
                self.push_with_bar(
                    label,
                    '⋮',
                    Line::of(Style::Escape, &format!("{} blank lines", run.len())),
                );
            } else {
                self.section(label, run.iter().map(|line| draw(line)));
            }
        }
        self
    }

    fn push_with_bar(&mut self, label: &str, bar: char, row: Line) {
        let margin = match (label, bar) {
            ("", '│') => PLAIN_MARGIN.clone(),
            _ => margin(label, bar),
        };
        self.push(margin.then(row));
    }

    fn push(&mut self, row: Line) {
        self.rows.push(row);
        if let Some(stream) = self.stream.filter(|_| self.rows.len() >= BATCH_ROWS) {
            self.failure = self.write(stream).err().map(|error| error.kind());
            self.rows.clear();
        }
    }

    pub(super) fn write(&self, stream: Stream) -> io::Result<()> {
        match (self.failure, stream) {
            (Some(kind), _) => Err(kind.into()),
            (None, Stream::Stdout) => io::stdout().write_all(self.text(has_colour(&io::stdout())).as_bytes()),
            (None, Stream::Stderr) => io::stderr().write_all(self.text(has_colour(&io::stderr())).as_bytes()),
        }
    }

    fn text(&self, colour: bool) -> String {
        let mut text = String::new();
        for row in &self.rows {
            row.write(&mut text, colour);
            text.push('\n');
        }
        text
    }
}
