//! Tables with aligned columns.

use uuid::Uuid;

use super::ids;
use super::layout::Layout;
use super::line::{Line, Style};

const MAX_CELL_WIDTH: usize = 34;
const GAP: usize = 2;

/// Joins each row's cells into a line. Text that does not fit its cell, or `width`, is cut and ends in `…`.
pub(super) fn align(rows: Vec<Vec<Line>>, width: usize) -> Vec<Line> {
    let clip_all_but_last = |row: Vec<Line>| -> Vec<Line> {
        let last = row.len().saturating_sub(1);
        let clip = |(at, cell): (usize, Line)| if at < last { cell.clip(MAX_CELL_WIDTH) } else { cell };
        row.into_iter().enumerate().map(clip).collect()
    };
    let rows: Vec<_> = rows.into_iter().map(clip_all_but_last).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
    let join = |row: Vec<Line>| {
        let (mut line, mut padding) = (Line::default(), 0);
        for (cell, width) in row.into_iter().zip(&widths) {
            let after = width - cell.width() + GAP;
            line = line.pad(std::mem::replace(&mut padding, after)).then(cell);
        }
        line.clip(width)
    };
    rows.into_iter().map(join).collect()
}

/// Prints each row after its short id.
pub(super) fn print(headings: &[&str], rows: Vec<(Uuid, Vec<Line>)>) -> anyhow::Result<()> {
    let short = ids::shorten(rows.iter().map(|(id, _)| *id).collect());
    let rows = rows.into_iter().map(|(id, cells)| [vec![Line::of(Style::Key, &short(id))], cells].concat());
    let headings = headings.iter().map(|heading| Line::of(Style::Faint, heading)).collect();
    let mut layout = Layout::new();
    layout.rows = align(std::iter::once(headings).chain(rows).collect(), layout.width());
    super::print(&layout)
}
