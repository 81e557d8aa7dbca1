//! `watch` without a terminal: a line for each change, and no answering.

use anyhow::Result;
use askd_core::json::Json;
use askd_core::present;

use super::feed::{Feed, News};
use crate::client;
use crate::terminal::line::{Line, Style};
use crate::terminal::record::{Brief, Record};
use crate::terminal::{Sheet, ids, print, print_sentence, remark, write_out};

pub(super) async fn run(mut feed: Feed, json: bool) -> Result<()> {
    loop {
        let News::Frame(frame) = feed.next().await? else {
            remark(Sheet::new().line(Line::of(Style::Warning, "Disconnected. Trying again.")));
            continue;
        };
        let data = client::parse(frame.data.as_bytes())?;
        let record = Record(&data);
        match frame.event.as_str() {
            "heartbeat" => {}
            event if json => {
                let line = Json::object([("event", Json::string(event)), ("data", data)]);
                write_out(&(present::compact(&line) + "\n"))?;
            }
            "pending" => {
                let ask = Brief::read(record)?;
                let progress = ask.progress.map(|progress| format!(" ({progress})")).unwrap_or_default();
                let start = format!("Ask {} from {} is pending{progress}: ", ids::short(ask.id), ask.agent);
                let line =
                    Line::of(Style::Plain, &start).and(Style::Strong, &ask.name).pad(1).then(ask.summary);
                print(Sheet::new().line(line))?;
            }
            "resolved" => print_sentence(&format!("Ask {} {}", ids::short(record.id()?), record.fate()))?,
            "ready" => remark(Sheet::new().line(Line::of(Style::Faint, "Watching for asks."))),
            _ => {}
        }
    }
}
