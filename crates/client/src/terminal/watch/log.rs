//! `askd watch` without a terminal. It prints a line for each change, and cannot answer.

use anyhow::Result;
use askd_core::json::Json;
use askd_core::present;

use super::feed::{Feed, FeedEvent};
use crate::client::{Frame, StreamEvent};
use crate::terminal::ask_view::AskRow;
use crate::terminal::layout::Layout;
use crate::terminal::line::{Line, Style};
use crate::terminal::{eprint_sentence, ids, now, print, print_sentence, write_stdout};

pub(super) async fn run(mut feed: Feed, json: bool) -> Result<()> {
    loop {
        match feed.next().await? {
            FeedEvent::Disconnected => eprint_sentence(Style::Warning, "Disconnected. Trying again."),
            FeedEvent::Frame(frame) if frame.is_heartbeat() => {}
            FeedEvent::Frame(frame) if json => {
                let data = frame.json()?;
                let line = Json::object([("event", Json::string(&frame.event)), ("data", data.to_json())]);
                write_stdout(&(present::compact(&line) + "\n"))?;
            }
            FeedEvent::Frame(frame) => print_frame(&frame)?,
        }
    }
}

fn print_frame(frame: &Frame) -> Result<()> {
    match frame.parse()? {
        StreamEvent::Pending(ask) => {
            let ask = AskRow::new(&ask);
            let progress = ask.progress.map(|progress| format!(" ({progress})")).unwrap_or_default();
            let start = format!("Ask {} from {} is pending{progress}: ", ids::short(ask.id), ask.agent);
            print(
                Layout::new()
                    .line(Line::plain(&start).and(Style::Strong, &ask.name).pad(1).then(ask.summary)),
            )?;
        }
        StreamEvent::Resolved(ask) => {
            print_sentence(&format!("Ask {} {}", ids::short(ask.id), present::ending_of_frame(&ask, now())))?;
        }
        StreamEvent::Ready => eprint_sentence(Style::Faint, "Watching for asks."),
        StreamEvent::Reset | StreamEvent::Other => {}
    }
    Ok(())
}
