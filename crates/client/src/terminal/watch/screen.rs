//! The screen of `askd watch`. From top to bottom it shows the queue, the open ask, the warnings and the keys.

use askd_core::model::{Kind, Scope};
use askd_core::present::{View, count};

use super::open_ask::{OpenAsk, Step};
use super::queue::Queue;
use crate::terminal::layout::Layout;
use crate::terminal::line::{Line, Style};
use crate::terminal::viewer::{self, Standing};
use crate::terminal::{choices, drawing, ids, table};

const MIN_SIZE: (usize, usize) = (40, 14);
/// The most rows for an error or a prompt, whose text can be long.
const MAX_NOTICE_ROWS: usize = 3;

/// Returns exactly `height` rows. Drawing also marks the open ask as read once its end is visible.
pub(super) fn draw(
    queue: &Queue,
    open: Option<&mut OpenAsk>,
    last_answer: &Line,
    error: Option<&Line>,
    (width, height): (usize, usize),
) -> Vec<Line> {
    let mut rows = vec![status(queue).pad(4).then(last_answer.clone()).clip(width)];
    let mut bottom = error.cloned().map(wrapped).unwrap_or_default();
    match open {
        Some(open) if width < MIN_SIZE.0 || height < MIN_SIZE.1 => {
            open.ticks_shown = 0;
            rows.push(Line::of(Style::Warning, "The window is too small."));
        }
        Some(open) => {
            // The list's height is fixed, so that the ask does not move as others come and go.
            rows.extend(list(queue, open, (height / 6).min(8), width));
            rows.push(divider("", width));
            rows.extend(wrapped(heading(open)));
            bottom.extend(footer(open, width));
            let room = height.saturating_sub(rows.len() + bottom.len() + 1);
            rows.extend(viewport(open, width, room));
        }
        None => {
            let text = match viewer::others(queue.others.len()) {
                _ if !queue.is_current => String::new(),
                Some(others) => format!("Nothing is yours to answer. {others}"),
                None => "Nothing is pending. Asks appear here as they come.".to_owned(),
            };
            rows.push(Line::default());
            rows.extend(wrapped(Line::of(Style::Faint, &text)));
            bottom.push(keys(&[("q", "quit")]));
        }
    }
    rows.resize(height.saturating_sub(bottom.len()), Line::default());
    rows.into_iter().chain(bottom).take(height).collect()
}

fn status(queue: &Queue) -> Line {
    let others = match queue.others.len() {
        0 => String::new(),
        others => format!(", {others} more with --all"),
    };
    let title = Line::of(Style::Strong, "askd")
        .and(Style::Plain, &format!("  {} pending{others}  ", queue.asks.len()));
    match queue.is_current {
        true => title.and(Style::Good, "live"),
        false => title.and(Style::Bad, "NOT CONNECTED, trying again"),
    }
}

fn heading(open: &OpenAsk) -> Line {
    match &open.ending {
        Some(ending) => Line::of(Style::Warning, &format!("Ask {} {ending}", open.ask.short_id())),
        None => drawing::heading(&open.ask),
    }
}

fn wrapped(line: Line) -> Vec<Line> {
    let mut layout = Layout::new();
    layout.line(line);
    if layout.rows.len() > MAX_NOTICE_ROWS {
        layout.rows.truncate(MAX_NOTICE_ROWS - 1);
        layout.rows.push(Line::of(Style::Warning, " ┆ … and more, which does not fit here"));
    }
    layout.rows
}

fn divider(label: &str, width: usize) -> Line {
    let line = Line::of(Style::Faint, "──").and(Style::Warning, label);
    let rest = width.saturating_sub(line.width());
    line.and(Style::Faint, &"─".repeat(rest))
}

fn list(queue: &Queue, open: &OpenAsk, height: usize, width: usize) -> Vec<Line> {
    let (Ok(index) | Err(index)) = queue.search(&open.ask);
    let first = index.saturating_sub(height / 2).min(queue.asks.len().saturating_sub(height));
    let shown = queue.asks.iter().skip(first).take(height);
    let with_progress = shown.clone().any(|entry| entry.row.progress.is_some());
    let rows = shown.map(|entry| {
        let ask = &entry.row;
        let mark = Line::of(Style::Strong, if ask.id == open.ask.id { "> " } else { "  " });
        [vec![mark.and(Style::Key, &ids::short(ask.id))], ask.cells(with_progress)].concat()
    });
    let mut rows = table::align(rows.collect(), width);
    rows.resize(height, Line::default());
    rows
}

/// Returns `height` rows of the open ask, and a divider that says how many lines are above or below them.
fn viewport(open: &mut OpenAsk, width: usize, height: usize) -> Vec<Line> {
    let cached = open.viewport.layout.take().filter(|(made_for, _)| *made_for == width);
    let layout = cached.map_or_else(|| open.layout(), |(_, layout)| layout);
    let top = open.viewport.top.min(layout.rows.len().saturating_sub(height));
    let below = layout.rows.len().saturating_sub(top + height);
    let mut rows: Vec<_> = layout.rows.iter().skip(top).take(height).cloned().collect();
    rows.resize(height, Line::default());
    let label = match (top, below) {
        (0, 0) => String::new(),
        (_, 0) => format!(" {} above (b) ", count(top, "line")),
        _ => format!(" {} below (Space) ", count(below, "more line")),
    };
    rows.push(divider(&label, width));

    open.is_read |= top + height >= layout.essential_rows && matches!(open.step, Step::Reading);
    (open.viewport.layout, open.viewport.top, open.viewport.height) = (Some((width, layout)), top, height);
    rows
}

fn footer(open: &OpenAsk, width: usize) -> Vec<Line> {
    let ask = &open.ask;
    let (prompt, enter) = match (&open.step, &ask.form) {
        (Step::Reading, _) if open.ending.is_some() => {
            return vec![keys(&[("Enter", "move on"), ("q", "quit")])];
        }
        (Step::Changed, _) => {
            let by = ask.editor().unwrap_or("Someone");
            let mut rows =
                wrapped(Line::of(Style::Warning, &format!("! {by} changed the action while it was open.")));
            rows.extend(after_key_delay(open, vec![keys(&[("Enter", "read it again"), ("q", "quit")])]));
            return rows;
        }
        (Step::Reason(false), _) => ("Reason, if any: ", "deny"),
        (Step::Reason(true), _) => ("Reason, if any: ", "deny for the session"),
        (Step::Mode(_), _) => ("A mode's number, if any: ", "approve"),
        (Step::Questions(chosen), View::Questions(all)) => {
            (choices::prompt(&all[chosen.len()]), if chosen.len() + 1 < all.len() { "next" } else { "send" })
        }
        (step, _) => {
            let mut rows: Vec<_> = drawing::warnings(ask).into_iter().map(|it| it.clip(width)).collect();
            if let Step::Confirm(answer) = step {
                let unread =
                    (!open.is_read).then(|| Line::of(Style::Warning, "! You have not seen all of it."));
                let verb = if answer.grant.is_some() { "approve and grant" } else { "approve" };
                let mut offered = vec![("Enter", verb), ("Esc", "back")];
                offered.extend(
                    (answer.grant.is_some() && open.patterns.len() > 1)
                        .then_some(("Tab", "cover more or less")),
                );
                rows.extend(unread.into_iter().chain(after_key_delay(open, vec![keys(&offered)])));
            } else {
                rows.extend(commands(open, width));
            }
            return rows;
        }
    };
    let typing = Line::of(Style::Strong, prompt).and(Style::Plain, &open.typed).and(Style::Strong, "_");
    let mut rows = Vec::from_iter(typing.wrap(width, width));
    rows.drain(..rows.len().saturating_sub(MAX_NOTICE_ROWS));
    rows.push(keys(&[("Enter", enter), ("Esc", "back")]));
    rows
}

/// Blanks the rows until the key delay has passed, so that keys are offered only once they work.
fn after_key_delay(open: &OpenAsk, mut rows: Vec<Line>) -> Vec<Line> {
    if !open.is_past_key_delay() {
        rows.fill(Line::default());
    }
    rows
}

fn commands(open: &OpenAsk, width: usize) -> Vec<Line> {
    let moving = keys(&[("j/k", "other asks"), ("Space/b", "scroll"), ("q", "quit")]);
    if open.standing == Standing::CannotAnswer {
        return vec![Line::of(Style::Warning, "This ask is not yours to answer."), moving];
    }
    let ask = &open.ask;
    let answers = [
        (
            open.standing == Standing::ShouldAnswer,
            ("a", if ask.kind == Kind::Question { "answer" } else { "approve" }),
        ),
        (true, ("d", "deny")),
        (ask.editable, ("e", "edit")),
        (ask.check_grant(Scope::Session).is_ok(), ("s", "for the session")),
        (ask.check_grant(Scope::Always).is_ok(), ("A", "always")),
        (open.may_deny_for_session(), ("D", "deny for the session")),
    ];
    let answers: Vec<_> = answers.into_iter().filter_map(|(applies, key)| applies.then_some(key)).collect();
    let mut rows = after_key_delay(open, keys(&answers).wrap(width, width).collect());
    rows.push(moving);
    rows
}

fn keys(keys: &[(&str, &str)]) -> Line {
    let add = |line: Line, (at, (key, does)): (usize, &(&str, &str))| {
        line.pad(if at == 0 { 0 } else { 2 }).and(Style::Key, key).pad(1).and(Style::Plain, does)
    };
    keys.iter().enumerate().fold(Line::default(), add)
}
