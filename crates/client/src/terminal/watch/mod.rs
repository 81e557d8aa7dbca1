//! `askd watch`: the pending asks, live, answered by key press.
//!
//! Keys act on the open ask, and nothing that the stream says replaces it: only the person does, by
//! answering or moving. If someone edits it, the person is shown that, and must say that they have noticed.

mod feed;
mod input;
mod log;
mod open;
mod queue;
mod screen;
mod tty;

use std::io::{self, IsTerminal as _};
use std::ops::ControlFlow;

use anyhow::{Result, anyhow};
use askd_core::model::answer::Decision;
use askd_core::model::ask::State;
use feed::{Feed, News};
use input::Key;
use open::{Open, Wish};
use queue::Queue;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tty::Tty;

use super::answer::{self, Reply};
use super::line::{Line, Style};
use super::record::{Ask, Record};
use super::{Filter, editor, is_smart};
use crate::client::{self, Client};

/// Runs until the person quits or `stop` is cancelled.
pub async fn run(client: &Client, filter: &Filter, json: bool, stop: CancellationToken) -> Result<()> {
    let Some(feed) = stop.run_until_cancelled(Feed::open(client, &filter.query())).await else {
        return Ok(());
    };
    if json || !io::stdin().is_terminal() || !is_smart(&io::stdout()) {
        return stop.run_until_cancelled(log::run(feed?, json)).await.unwrap_or(Ok(()));
    }
    let (mut feed, mut quit) = (feed?, signal(SignalKind::quit())?);
    let mut watch =
        Watch { client, queue: Queue::default(), open: None, last_answer: Line::default(), complaint: None };
    loop {
        let mut tty = Tty::take()?;
        let pause = tokio::select! {
            () = stop.cancelled() => Pause::Quit,
            _ = quit.recv() => Pause::Quit,
            pause = watch.attend(&mut tty, &mut feed) => pause?,
        };
        drop(tty);
        match pause {
            Pause::Quit => return Ok(()),
            Pause::Edit => watch.edit().await,
        }
    }
}

/// Why the terminal is given back.
enum Pause {
    Quit,
    Edit,
}

struct Watch<'a> {
    client: &'a Client,
    queue: Queue,
    open: Option<Open>,
    last_answer: Line,
    /// Why the last key failed.
    complaint: Option<Line>,
}

impl Watch<'_> {
    async fn attend(&mut self, tty: &mut Tty, feed: &mut Feed) -> Result<Pause> {
        loop {
            if self.open.is_none() && self.queue.is_current {
                self.open_at(0).await;
            }
            tty.draw(&screen::draw(
                &self.queue,
                self.open.as_mut(),
                &self.last_answer,
                self.complaint.as_ref(),
                super::window(),
            ))?;
            // The screen is drawn after keys, which come ten times a second even if there are none.
            let keys = loop {
                tokio::select! {
                    biased;
                    keys = tty.keys() => break keys?,
                    news = feed.next() => self.hear(news?).await?,
                }
            };
            for key in keys {
                if let ControlFlow::Break(pause) = self.press(key).await {
                    return Ok(pause);
                }
            }
        }
    }

    async fn hear(&mut self, news: News) -> Result<()> {
        let News::Frame(frame) = news else {
            self.queue.is_current = false;
            return Ok(());
        };
        match frame.event.as_str() {
            "reset" => self.queue = Queue::default(),
            "pending" => {
                if let Some(open) = &mut self.open {
                    let data = client::parse(frame.data.as_bytes())?;
                    if Record(&data).id()? == open.ask.brief.id {
                        open.update(Ask::read(data)?);
                    }
                }
                self.queue.add(frame.data)?;
            }
            "resolved" => {
                let data = client::parse(frame.data.as_bytes())?;
                let id = Record(&data).id()?;
                self.queue.remove(id);
                if let Some(open) = self.open.as_mut().filter(|open| open.ask.brief.id == id) {
                    open.end(self.client, Record(&data)).await;
                }
            }
            "ready" => {
                self.queue.is_current = true;
                // A snapshot leaves out what was resolved meanwhile, without saying how.
                let is_gone =
                    |open: &Open| open.fate.is_none() && self.queue.position(open.ask.brief.id).is_none();
                if let Some(open) = self.open.as_mut().filter(|open| is_gone(open)) {
                    match Ask::fetch(self.client, open.ask.brief.id).await {
                        Ok(now) => open.end_as(now),
                        Err(_) => open.fate = Some(open.ask.record().fate()),
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    async fn press(&mut self, key: Key) -> ControlFlow<Pause> {
        self.complaint = None;
        let Some(open) = &mut self.open else {
            return if key == Key::Char('q') {
                ControlFlow::Break(Pause::Quit)
            } else {
                ControlFlow::Continue(())
            };
        };
        let (place, last) = (self.queue.place_of(&open.ask.brief), self.queue.asks.len().saturating_sub(1));
        match (open.press(key), place) {
            (Ok(Some(Wish::Quit)), _) => return ControlFlow::Break(Pause::Quit),
            (Ok(Some(Wish::Edit)), _) => return ControlFlow::Break(Pause::Edit),
            (Ok(Some(Wish::Send(reply))), _) => self.send(reply).await,
            (Ok(Some(Wish::Next)), Ok(at)) if at < last => self.open_at(at + 1).await,
            (Ok(Some(Wish::Next)), Err(at)) => self.open_at(at.min(last)).await,
            (Ok(Some(Wish::Previous)), Ok(at @ 1..) | Err(at)) => self.open_at(at.saturating_sub(1)).await,
            (Ok(_), _) => {}
            (Err(error), _) => self.complain(&error),
        }
        ControlFlow::Continue(())
    }

    async fn open_at(&mut self, place: usize) {
        let Some(waiting) = self.queue.asks.get(place) else {
            self.open = None;
            return;
        };
        match waiting.load(self.client).await {
            Ok(ask) => {
                let fate = (ask.state != State::Pending).then(|| ask.record().fate());
                self.open = Some(Open { fate, approved: waiting.approved.clone(), ..Open::new(ask) });
            }
            Err(error) => self.complain(&error),
        }
    }

    /// After a failure the step stays, with whatever was typed, to be sent again.
    async fn send(&mut self, reply: Reply) {
        let Some(open) = &self.open else { return };
        match reply.send(self.client, &open.ask).await {
            Ok(counted) if counted.state == State::Pending => {
                self.last_answer = answer::done(&reply, &counted);
                let (place, approved) = (self.queue.position(counted.brief.id), counted.brief.count.clone());
                self.open = Some(Open { approved: approved.clone(), ..Open::new(counted) });
                let Some(place) = place else { return };
                self.queue.asks[place].approved = approved;
                let mut onward = (place + 1..self.queue.asks.len()).chain(0..place);
                if let Some(next) = onward.find(|at| !self.queue.asks[*at].is_approved()) {
                    self.open_at(next).await;
                }
            }
            Ok(answered) => {
                self.last_answer = answer::done(&reply, &answered);
                let (Ok(place) | Err(place)) = self.queue.place_of(&answered.brief);
                self.queue.remove(answered.brief.id);
                self.open = None;
                self.open_at(place.min(self.queue.asks.len().saturating_sub(1))).await;
            }
            Err(error) => self.complain(&error),
        }
    }

    async fn edit(&mut self) {
        let Some(open) = &mut self.open else { return };
        // Keys that were meant for the editor may still be coming.
        open.shown_at = None;
        match editor::edit(&open.ask, open.edit.as_ref().unwrap_or(open.ask.arguments())).await {
            Ok(edited) if edited == *open.ask.arguments() => self.complain(&anyhow!("nothing was changed")),
            Ok(edited) => {
                open.edit = Some(edited);
                // An edit is always confirmed, so this wishes for nothing yet.
                open.approve(Reply { arguments: open.edit.clone(), ..Reply::new(Decision::Approve) });
            }
            Err(error) => self.complain(&error),
        }
    }

    fn complain(&mut self, error: &anyhow::Error) {
        self.complaint = Some(Line::of(Style::Bad, &format!("askd: {error:#}")));
    }
}
