//! `askd watch` without a terminal. It prints a line for each change, and cannot answer.

use std::collections::HashMap;

use anyhow::Result;
use askd_core::present;
use uuid::Uuid;

use super::feed::{Feed, FeedEvent};
use crate::client::{Frame, StreamEvent};
use crate::terminal::ask_view::AskRow;
use crate::terminal::layout::Layout;
use crate::terminal::line::{Line, Style};
use crate::terminal::viewer::{self, Viewer};
use crate::terminal::{eprint_sentence, ids, now, print, print_sentence, quoted, write_stdout};

pub(super) async fn run(mut feed: Feed, mut viewer: Viewer, json: bool) -> Result<()> {
    let mut shown = Shown::default();
    loop {
        match feed.next().await? {
            FeedEvent::Disconnected => eprint_sentence(Style::Warning, "Disconnected. Trying again."),
            FeedEvent::Changed(changed) => (viewer, shown) = (*changed, Shown::default()),
            FeedEvent::Frame(frame) if frame.is_heartbeat() => {}
            FeedEvent::Frame(frame) if !viewer.sees_all && !shown.includes(&frame.parse()?, &viewer) => {}
            FeedEvent::Frame(frame) if json => {
                let (event, data) = (quoted(&frame.event), present::compact(&frame.json()?));
                write_stdout(&format!("{{\"event\":{event},\"data\":{data}}}\n"))?;
            }
            FeedEvent::Frame(frame) => print_frame(&frame, &shown)?,
        }
    }
}

/// Whether each pending ask has been printed. Once it has, so are all of its later frames.
#[derive(Default)]
struct Shown(HashMap<Uuid, bool>);

impl Shown {
    fn includes(&mut self, event: &StreamEvent, viewer: &Viewer) -> bool {
        match event {
            StreamEvent::Pending(ask) => {
                let is_shown = self.0.entry(ask.id).or_default();
                *is_shown |= viewer.watches(ask);
                *is_shown
            }
            StreamEvent::Resolved(ask) => self.0.remove(&ask.id) == Some(true),
            StreamEvent::Reset => {
                self.0.clear();
                true
            }
            StreamEvent::Ready | StreamEvent::Other => true,
        }
    }

    fn others(&self) -> usize {
        self.0.values().filter(|is_shown| !**is_shown).count()
    }
}

fn print_frame(frame: &Frame, shown: &Shown) -> Result<()> {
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
        StreamEvent::Ready => {
            let others =
                viewer::others(shown.others()).map(|others| format!(" {others}")).unwrap_or_default();
            eprint_sentence(Style::Faint, &format!("Watching for asks.{others}"));
        }
        StreamEvent::Reset | StreamEvent::Other => {}
    }
    Ok(())
}
