//! Bar charts in SVG. Widths are percentages, so that a chart fills any screen and its text keeps its size.

use maud::{Markup, html};

const PLOT_HEIGHT: f64 = 160.0;
/// The room above the plot, for the label of its top line.
const PLOT_TOP: f64 = 20.0;

pub(super) struct Column {
    pub(super) label: String,
    pub(super) href: String,
    /// Each part's class and value, from the bottom up.
    pub(super) parts: Vec<(&'static str, i64)>,
}

impl Column {
    fn total(&self) -> i64 {
        self.parts.iter().map(|(_, value)| value).sum()
    }
}

/// Writes a count with commas between the thousands.
pub(super) fn number(count: i64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", number(count / 1000), count % 1000) }
}

fn percent(fraction: f64) -> String {
    format!("{:.2}%", fraction * 100.0)
}

/// A chart of stacked columns. It is hidden from screen readers and the keyboard, so a table must go with it.
pub(super) fn columns(columns: &[Column]) -> Markup {
    let highest = columns.iter().map(Column::total).max().unwrap_or(0).max(1);
    // The scale ends at a round, even number, so that its middle line has a whole number too.
    let step = 2 * 10_i64.pow(highest.ilog10().saturating_sub(1)).max(if highest > 20 { 5 } else { 1 });
    let top = (highest + step - 1) / step * step;
    let y = |value: i64| PLOT_TOP + PLOT_HEIGHT * (1.0 - value as f64 / top as f64);
    let width = 1.0 / columns.len() as f64;
    html! {
        svg.columns width="100%" height=(y(0) + 22.0) aria-hidden="true" {
            @for value in [0, top / 2, top] { line x2="100%" y1=(y(value)) y2=(y(value)) {} }
            @for (index, column) in columns.iter().enumerate() {
                a href=(column.href) tabindex="-1" {
                    title { (column.label) ": " (number(column.total())) }
                    @for (at, (class, value)) in column.parts.iter().enumerate().filter(|(_, part)| part.1 > 0) {
                        @let reached = column.parts[..=at].iter().map(|(_, value)| value).sum();
                        rect class=(class) x=(percent((index as f64 + 0.1) * width)) width=(percent(0.8 * width))
                            y=(format!("{:.1}", y(reached))) height=(format!("{:.1}", y(0) - y(*value))) {}
                    }
                }
            }
            @for value in [top / 2, top] { text y=(y(value) - 5.0) { (number(value)) } }
            @if let [first, .., last] = columns {
                text y=(y(0) + 17.0) { (first.label) }
                text x="100%" y=(y(0) + 17.0) text-anchor="end" { (last.label) }
            }
        }
    }
}

/// A table with a label, a bar and a count in each row.
pub(super) fn bars(caption: &str, class: &str, rows: &[(Markup, i64)]) -> Markup {
    let highest = rows.iter().map(|(_, count)| *count).max().unwrap_or(0);
    html! {
        table.bars {
            caption.label { (caption) }
            @if highest == 0 { tr { td.muted { "None" } } }
            @for (label, count) in rows.iter().filter(|_| highest > 0) {
                tr {
                    th scope="row" { (label) }
                    td {
                        svg width="100%" height="10" aria-hidden="true" {
                            rect class=(class) width=(percent(*count as f64 / highest as f64)) height="10" rx="2" {}
                        }
                    }
                    td { (number(*count)) }
                }
            }
        }
    }
}
