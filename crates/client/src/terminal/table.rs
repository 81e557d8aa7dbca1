//! Tables with aligned columns.

use uuid::Uuid;

use super::ids;
use super::layout::Layout;
use super::line::{Line, Style};

/// This is the length of a whole id.
const MAX_CELL_WIDTH: usize = 36;
const GAP: usize = 2;

/// Joins each row's cells into a line. Text that does not fit its cell, or `width`, is cut and ends in `…`.
pub(super) fn align(rows: Vec<Vec<Line>>, width: usize) -> Vec<Line> {
    let clip_all_but_last = |row: Vec<Line>| -> Vec<Line> {
        let last = row.len().saturating_sub(1);
        let clip = |(at, cell): (usize, Line)| if at < last { cell.clip(MAX_CELL_WIDTH) } else { cell };
        row.into_iter().enumerate().map(clip).collect()
    };
    pad(rows.into_iter().map(clip_all_but_last).collect()).into_iter().map(|line| line.clip(width)).collect()
}

/// Joins each row's cells into a line, without cutting anything.
fn pad(rows: Vec<Vec<Line>>) -> Vec<Line> {
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
    let join = |row: Vec<Line>| {
        let (mut line, mut padding) = (Line::default(), 0);
        for (cell, width) in row.into_iter().zip(&widths) {
            let after = width - cell.width() + GAP;
            line = line.pad(std::mem::replace(&mut padding, after)).then(cell);
        }
        line
    };
    rows.into_iter().map(join).collect()
}

pub(super) fn with_headings(headings: &[&str], rows: Vec<Vec<Line>>) -> Vec<Vec<Line>> {
    let headings = headings.iter().map(|heading| Line::of(Style::Faint, heading)).collect();
    std::iter::once(headings).chain(rows).collect()
}

/// Starts each row with its short id.
pub(super) fn with_ids(rows: Vec<(Uuid, Vec<Line>)>) -> Vec<Vec<Line>> {
    let short = ids::shorten(rows.iter().map(|(id, _)| *id).collect());
    rows.into_iter().map(|(id, cells)| [vec![Line::of(Style::Key, &short(id))], cells].concat()).collect()
}

/// Prints each row after its short id, cut to the terminal's width.
pub(super) fn print(headings: &[&str], rows: Vec<(Uuid, Vec<Line>)>) -> anyhow::Result<()> {
    let mut layout = Layout::new();
    layout.rows = align(with_headings(headings, with_ids(rows)), layout.width());
    super::print(&layout)
}

/// Prints rows in which every column matters, so a long row is wrapped and not cut. A column that is empty in every row is
/// left out, and any other empty cell shows a dash.
pub(super) fn print_whole(headings: &[&str], rows: Vec<Vec<Line>>) -> anyhow::Result<()> {
    let is_used = |column: &usize| rows.is_empty() || rows.iter().any(|row| row[*column].width() > 0);
    let columns: Vec<_> = (0..headings.len()).filter(is_used).collect();
    let cell = |cell: &Line| if cell.width() > 0 { cell.clone() } else { Line::plain("-") };
    let rows = rows.iter().map(|row| columns.iter().map(|at| cell(&row[*at])).collect()).collect();
    let mut layout = Layout::new();
    for row in pad(with_headings(&Vec::from_iter(columns.iter().map(|at| headings[*at])), rows)) {
        layout.line(row);
    }
    super::print(&layout)
}
