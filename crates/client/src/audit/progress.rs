//! A progress line on standard error, when that is a terminal.

use std::io::{self, IsTerminal as _, Write as _};
use std::time::{Duration, Instant};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Progress {
    verb: &'static str,
    done: i64,
    total: i64,
    /// This is `None` when nothing is shown.
    drawn_at: Option<Instant>,
}

impl Progress {
    /// If `show` is false, the progress is counted but not drawn.
    pub(super) fn start(verb: &'static str, total: i64, show: bool) -> Self {
        let mut progress = Self { verb, done: 0, total, drawn_at: None };
        if show && io::stderr().is_terminal() {
            progress.draw("");
        }
        progress
    }

    pub(super) fn advance(&mut self) {
        self.done += 1;
        if self.drawn_at.is_some_and(|at| at.elapsed() >= REDRAW_INTERVAL) {
            self.draw("");
        }
    }

    pub(super) fn remaining(&self) -> i64 {
        self.total - self.done
    }

    /// The line only ever grows, so a carriage return is all that a redraw needs.
    fn draw(&mut self, end: &str) {
        let Self { verb, done, total, .. } = *self;
        let percent = done.saturating_mul(100).checked_div(total).unwrap_or(100);
        let line = format!("\r{verb} {done} of {total} events ({percent}%){end}");
        let _ = io::stderr().write_all(line.as_bytes());
        self.drawn_at = Some(Instant::now());
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn_at.is_some() {
            self.draw("\n");
        }
    }
}
