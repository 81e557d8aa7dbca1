//! The operator's commands, over HTTP. Whatever they print for a person goes through [`line::Line`], which
//! cannot hold a control character, and [`sheet::Sheet`], which does the wrapping that a terminal would.

pub mod answer;
pub mod asks;
pub mod backtest;
mod choices;
mod drawing;
mod editor;
pub mod grants;
mod ids;
pub mod keys;
mod line;
mod listing;
pub mod policy;
pub mod principals;
mod record;
mod sheet;
mod table;
mod votes;
pub mod watch;
pub mod webhooks;

use std::io::{self, IsTerminal, Write};

use anyhow::{Context as _, Result};
use askd_core::json::Json;
use askd_core::present;
use line::{Line, Style};
pub use listing::Filter;
use sheet::Sheet;

fn is_smart(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn has_colour(stream: &impl IsTerminal) -> bool {
    is_smart(stream) && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Columns and rows. Some terminals, such as a serial line, do not say.
fn window() -> (usize, usize) {
    terminal_size::terminal_size().map_or((80, 24), |(width, height)| (width.0.into(), height.0.into()))
}

/// Whether there is a person to ask.
fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

fn print(sheet: &Sheet) -> Result<()> {
    write_out(&sheet.text(has_colour(&io::stdout())))
}

fn print_sentence(sentence: &str) -> Result<()> {
    print(Sheet::new().line(Line::of(Style::Plain, sentence)))
}

fn print_json(json: &Json<'_>) -> Result<()> {
    write_out(&(present::pretty(json) + "\n"))
}

fn write_out(text: &str) -> Result<()> {
    io::stdout().write_all(text.as_bytes()).context("cannot write to standard output")
}

/// For the person, not for a pipe.
fn remark(sheet: &Sheet) {
    let _ = io::stderr().write_all(sheet.text(has_colour(&io::stderr())).as_bytes());
}

/// Prints an error, which may quote an agent. A reader that has had enough, such as `head`, needs no telling.
pub fn complain(error: &anyhow::Error) {
    if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        remark(Sheet::new().line(Line::of(Style::Plain, &format!("askd: {error:#}"))));
    }
}

/// Someone else's text inside one of askd's sentences.
fn quoted(text: &str) -> String {
    present::compact(&Json::string(text))
}
