//! The operator's commands.
//!
//! Everything that they print for a person goes through [`line::Line`], which cannot hold a control character, and
//! [`layout::Layout`], which wraps long lines before the terminal can.

pub mod answer;
mod ask_view;
pub mod asks;
pub mod backtest;
mod choices;
pub mod devices;
mod drawing;
mod editor;
pub mod erase;
pub mod grants;
mod ids;
pub mod input;
mod json_output;
pub mod keys;
mod layout;
mod line;
pub mod login;
pub mod notifications;
pub mod people;
pub mod policy;
pub mod policy_try;
pub mod principals;
pub mod search;
mod table;
pub mod viewer;
pub mod watch;
pub mod webhooks;
pub mod workspaces;

use std::io::{self, IsTerminal, Write};

use anyhow::{Context as _, Result};
use askd_core::api::Page;
use askd_core::json::{Json, JsonText, Token, Walk};
use askd_core::model::Timestamp;
use askd_core::present;
use json_output::JsonOutput;
use layout::{Layout, Stream};
use line::{Line, Style};
use time::OffsetDateTime;

use crate::client::{ALL_PAGES, Call};

const CANNOT_WRITE: &str = "cannot write to standard output";

fn supports_escapes(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn has_colour(stream: &impl IsTerminal) -> bool {
    supports_escapes(stream) && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// The terminal's columns and rows. Some terminals, such as a serial line, do not report a size.
fn window_size() -> (usize, usize) {
    terminal_size::terminal_size().map_or((80, 24), |(width, height)| (width.0.into(), height.0.into()))
}

/// Discards what has been typed but not yet read.
fn flush_input() {
    let _ = nix::sys::termios::tcflush(io::stdin(), nix::sys::termios::FlushArg::TCIFLUSH);
}

fn write_stdout(text: &str) -> Result<()> {
    io::stdout().write_all(text.as_bytes()).context(CANNOT_WRITE)
}

fn print(layout: &Layout) -> Result<()> {
    layout.write(Stream::Stdout).context(CANNOT_WRITE)
}

fn print_sentence(sentence: &str) -> Result<()> {
    print(Layout::new().line(Line::plain(sentence)))
}

fn print_json(json: &impl Walk) -> Result<()> {
    let mut output = JsonOutput::default();
    output.value(json)?;
    output.finish()
}

/// Sends the call, and prints the server's exact JSON.
async fn print_json_reply<T>(call: Call<T>) -> Result<()> {
    print_json(&call.read_as::<JsonText>().send().await?)
}

/// Prints the items of every page as one array, with the server's exact JSON for each.
async fn print_json_list<T>(list: Call<Page<T>>) -> Result<()> {
    let mut output = JsonOutput::default();
    output.token(Token::Open('['));
    list.read_as::<Page<JsonText>>().for_each(ALL_PAGES, |item| output.value(&item)).await?;
    output.token(Token::Close(']')).finish()
}

/// Prints the note to standard error and only the secret to standard output, so that `$(…)` captures just the secret.
fn print_secret(note: &str, secret: &str) -> Result<()> {
    eprint_sentence(Style::Plain, note);
    write_stdout(&(present::visible(secret) + "\n"))
}

/// Says that a repeated request made nothing. Standard output stays empty, because there is no secret to capture.
fn print_exists(what: &str) -> Result<()> {
    eprint_sentence(Style::Warning, &format!("{what} exists already. Its secret is not shown again."));
    Ok(())
}

fn warn_of_empty_groups(groups: &[String]) {
    if let Some(warning) = present::empty_groups(groups) {
        eprint_sentence(Style::Warning, &warning);
    }
}

/// Prints to standard error, for text that is meant for the person and not for a pipe.
fn eprint(layout: &Layout) {
    let _ = layout.write(Stream::Stderr);
}

fn eprint_sentence(style: Style, sentence: &str) {
    eprint(Layout::new().line(Line::of(style, sentence)));
}

/// Prints an error, which may quote an agent. It prints nothing if a reader such as `head` has closed the pipe.
pub fn print_error(error: &anyhow::Error) {
    if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        eprint_sentence(Style::Plain, &format!("askd: {error:#}"));
    }
}

/// Quotes someone else's text for use inside one of askd's sentences.
fn quoted(text: &str) -> String {
    present::compact(&Json::string(text))
}

fn now() -> Timestamp {
    OffsetDateTime::now_utc().into()
}

fn time_since(then: Timestamp) -> String {
    present::duration(now().seconds_since(then) as u64)
}

fn time_until(then: Timestamp) -> String {
    present::duration(then.seconds_since(now()) as u64)
}
