//! The screen of `watch`: the queue, the open ask, and beneath it the warnings and the keys.

use std::time::Instant;

use askd_core::model::grant::Scope;
use askd_core::model::request::Kind;
use askd_core::present::{View, count};

use super::open::{Open, Step};
use super::queue::Queue;
use crate::terminal::answer::check_grant;
use crate::terminal::line::{Line, Style};
use crate::terminal::{Sheet, choices, drawing, ids, table};

const MIN_SIZE: (usize, usize) = (40, 14);
/// Of a complaint or a prompt, whose text can be long.
const MAX_NOTICE_ROWS: usize = 3;

/// Exactly `height` rows. Drawing is what marks an ask as shown, and as read.
pub(super) fn draw(
    queue: &Queue,
    open: Option<&mut Open>,
    last_answer: &Line,
    complaint: Option<&Line>,
    (width, height): (usize, usize),
) -> Vec<Line> {
    let mut rows = vec![status(queue).pad(4).then(last_answer.clone()).clip(width)];
    let mut foot = complaint.cloned().map(wrapped).unwrap_or_default();
    match open {
        Some(open) if width < MIN_SIZE.0 || height < MIN_SIZE.1 => {
            open.shown_at = None;
            rows.push(Line::of(Style::Warning, "The window is too small."));
        }
        Some(open) => {
            // Its height is fixed, so that the ask does not move as others come and go.
            rows.extend(list(queue, open, (height / 6).min(8), width));
            rows.push(rule("", width));
            rows.extend(wrapped(heading(open)));
            foot.extend(footing(open, width));
            let room = height.saturating_sub(rows.len() + foot.len() + 1);
            rows.extend(page(open, width, room));
        }
        None => {
            let text =
                if queue.is_current { "Nothing is pending. Asks appear here as they come." } else { "" };
            rows.extend([Line::default(), Line::of(Style::Faint, text)]);
            foot.push(keys(&[("q", "quit")]));
        }
    }
    rows.resize(height.saturating_sub(foot.len()), Line::default());
    rows.into_iter().chain(foot).take(height).collect()
}

fn status(queue: &Queue) -> Line {
    let title =
        Line::of(Style::Strong, "askd").and(Style::Plain, &format!("  {} pending  ", queue.asks.len()));
    match queue.is_current {
        true => title.and(Style::Good, "live"),
        false => title.and(Style::Bad, "NOT CONNECTED, trying again"),
    }
}

fn heading(open: &Open) -> Line {
    match &open.fate {
        Some(fate) => Line::of(Style::Warning, &format!("Ask {} {fate}", open.ask.short_id())),
        None => drawing::heading(&open.ask),
    }
}

fn wrapped(line: Line) -> Vec<Line> {
    let mut sheet = Sheet::new();
    sheet.line(line);
    if sheet.rows.len() > MAX_NOTICE_ROWS {
        sheet.rows.truncate(MAX_NOTICE_ROWS - 1);
        sheet.rows.push(Line::of(Style::Warning, " ┆ … and more, which does not fit here"));
    }
    sheet.rows
}

fn rule(label: &str, width: usize) -> Line {
    let line = Line::of(Style::Faint, "──").and(Style::Warning, label);
    let rest = width.saturating_sub(line.width());
    line.and(Style::Faint, &"─".repeat(rest))
}

fn list(queue: &Queue, open: &Open, height: usize, width: usize) -> Vec<Line> {
    let (Ok(place) | Err(place)) = queue.place_of(&open.ask.brief);
    let first = place.saturating_sub(height / 2).min(queue.asks.len().saturating_sub(height));
    let shown = queue.asks.iter().skip(first).take(height);
    let with_progress = shown.clone().any(|waiting| waiting.brief.progress.is_some());
    let rows = shown.map(|waiting| {
        let ask = &waiting.brief;
        let mark = Line::of(Style::Strong, if ask.id == open.ask.brief.id { "> " } else { "  " });
        [vec![mark.and(Style::Key, &ids::short(ask.id))], ask.cells(with_progress)].concat()
    });
    let mut rows = table::align(rows.collect(), width);
    rows.resize(height, Line::default());
    rows
}

/// `height` rows, and a rule that says what is above and below them.
fn page(open: &mut Open, width: usize, height: usize) -> Vec<Line> {
    let kept = open.page.sheet.take().filter(|(made_for, _)| *made_for == width);
    let sheet = kept.map_or_else(|| open.sheet(), |(_, sheet)| sheet);
    let top = open.page.top.min(sheet.rows.len().saturating_sub(height));
    let below = sheet.rows.len().saturating_sub(top + height);
    let mut rows: Vec<_> = sheet.rows.iter().skip(top).take(height).cloned().collect();
    rows.resize(height, Line::default());
    let label = match (top, below) {
        (0, 0) => String::new(),
        (_, 0) => format!(" {} above (b) ", count(top, "line")),
        _ => format!(" {} below (Space) ", count(below, "more line")),
    };
    rows.push(rule(&label, width));

    open.is_read |= top + height >= sheet.essential_rows && matches!(open.step, Step::Reading);
    open.shown_at.get_or_insert_with(Instant::now);
    (open.page.sheet, open.page.top, open.page.height) = (Some((width, sheet)), top, height);
    rows
}

fn footing(open: &Open, width: usize) -> Vec<Line> {
    let ask = &open.ask;
    let (prompt, enter) = match (&open.step, &ask.shown.view) {
        (Step::Reading, _) if open.fate.is_some() => {
            return vec![keys(&[("Enter", "move on"), ("q", "quit")])];
        }
        (Step::Changed, _) => {
            let by = ask.editor().unwrap_or("Someone");
            let mut rows =
                wrapped(Line::of(Style::Warning, &format!("! {by} changed the action while it was open.")));
            rows.extend(once_settled(open, vec![keys(&[("Enter", "read it again"), ("q", "quit")])]));
            return rows;
        }
        (Step::Reason, _) => ("Reason, if any: ", "deny"),
        (Step::Mode(_), _) => ("A mode's number, if any: ", "approve"),
        (Step::Questions(chosen), View::Questions(all)) => {
            (choices::prompt(&all[chosen.len()]), if chosen.len() + 1 < all.len() { "next" } else { "send" })
        }
        (step, _) => {
            let mut rows: Vec<_> = drawing::warnings(ask).into_iter().map(|it| it.clip(width)).collect();
            if let Step::Confirm(reply) = step {
                let unread =
                    (!open.is_read).then(|| Line::of(Style::Warning, "! You have not seen all of it."));
                let verb = if reply.grant.is_some() { "approve and grant" } else { "approve" };
                let offered = [("Enter", verb), ("Esc", "back")];
                rows.extend(unread.into_iter().chain(once_settled(open, vec![keys(&offered)])));
            } else {
                rows.extend(commands(open, width));
            }
            return rows;
        }
    };
    let typing = Line::of(Style::Strong, prompt).and(Style::Plain, &open.typed).and(Style::Strong, "_");
    let mut rows = typing.wrap(width, width);
    rows.drain(..rows.len().saturating_sub(MAX_NOTICE_ROWS));
    rows.push(keys(&[("Enter", enter), ("Esc", "back")]));
    rows
}

/// The keys that answer are offered only once they work.
fn once_settled(open: &Open, mut rows: Vec<Line>) -> Vec<Line> {
    if !open.is_settled() {
        rows.fill(Line::default());
    }
    rows
}

fn commands(open: &Open, width: usize) -> Vec<Line> {
    let ask = &open.ask;
    let answers = [
        (!open.has_approved(), ("a", if ask.kind == Kind::Question { "answer" } else { "approve" })),
        (true, ("d", "deny")),
        (ask.editable, ("e", "edit")),
        (check_grant(ask, Scope::Session).is_ok(), ("s", "for the session")),
        (check_grant(ask, Scope::Always).is_ok(), ("A", "always")),
    ];
    let answers: Vec<_> = answers.into_iter().filter_map(|(applies, key)| applies.then_some(key)).collect();
    let mut rows = once_settled(open, keys(&answers).wrap(width, width));
    rows.push(keys(&[("j/k", "other asks"), ("Space/b", "scroll"), ("q", "quit")]));
    rows
}

fn keys(keys: &[(&str, &str)]) -> Line {
    let add = |line: Line, (at, (key, does)): (usize, &(&str, &str))| {
        line.pad(if at == 0 { 0 } else { 2 }).and(Style::Key, key).pad(1).and(Style::Plain, does)
    };
    keys.iter().enumerate().fold(Line::default(), add)
}
