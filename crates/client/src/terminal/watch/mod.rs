//! `askd watch`: a live list of the pending asks, which a person answers by pressing keys.
//!
//! Keys act on the open ask. The stream never replaces that ask with another: only the person does, by answering it or
//! moving away. If someone edits it, the person must acknowledge the edit before they can answer.

mod feed;
mod log;
mod open_ask;
mod queue;
mod screen;
mod tty;

use std::io::{self, IsTerminal as _};

use anyhow::{Result, anyhow};
use askd_core::api::{Ask, NewAnswer};
use askd_core::model::{Decision, Filter, State};
use crossterm::event::KeyCode;
use feed::{Feed, FeedEvent};
use open_ask::{Command, OpenAsk};
use queue::Queue;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tty::{Input, Tty};

use super::ask_view::AskView;
use super::line::{Line, Style};
use super::viewer::{Viewer, Whose};
use super::{answer, editor, supports_escapes, window_size};
use crate::client::{Client, StreamEvent};

/// Runs until the person quits or `stop` is cancelled.
pub async fn run(
    client: &Client,
    filter: &Filter,
    whose: Whose,
    json: bool,
    stop: CancellationToken,
) -> Result<()> {
    let whose = if json && whose == Whose::Default { Whose::All } else { whose };
    let Some(opened) = stop.run_until_cancelled(Feed::open(client, filter, whose)).await else {
        return Ok(());
    };
    let (mut feed, viewer) = opened?;
    if json || !io::stdin().is_terminal() || !supports_escapes(&io::stdout()) {
        return stop.run_until_cancelled(log::run(feed, viewer, json)).await.unwrap_or(Ok(()));
    }
    let mut quit = signal(SignalKind::quit())?;
    let mut watch = Watch {
        client,
        viewer,
        queue: Queue::default(),
        open: None,
        last_answer: Line::default(),
        error: None,
    };
    loop {
        let mut tty = Tty::open(stop.clone())?;
        let exit = tokio::select! {
            () = stop.cancelled() => Exit::Quit,
            _ = quit.recv() => Exit::Quit,
            exit = watch.run(&mut tty, &mut feed) => exit?,
        };
        let Exit::Edit = exit else { return Ok(()) };
        tty.close().await;
        watch.edit().await;
    }
}

/// Why the watch leaves its screen.
enum Exit {
    Quit,
    Edit,
}

struct Watch<'a> {
    client: &'a Client,
    viewer: Viewer,
    queue: Queue,
    open: Option<OpenAsk>,
    last_answer: Line,
    /// Why the last key failed.
    error: Option<Line>,
}

impl Watch<'_> {
    async fn run(&mut self, tty: &mut Tty, feed: &mut Feed) -> Result<Exit> {
        loop {
            if self.open.is_none() && self.queue.is_current {
                self.open_at(self.queue.next_to_answer(0).unwrap_or(0)).await;
            }
            let Self { queue, open, last_answer, error, .. } = self;
            tty.draw(&screen::draw(queue, open.as_mut(), last_answer, error.as_ref(), window_size()))?;
            // This loop ends ten times a second even if no key is pressed, which redraws the screen.
            let inputs = loop {
                tokio::select! {
                    biased;
                    inputs = tty.inputs() => break inputs?,
                    event = feed.next() => self.handle_event(event?).await?,
                }
            };
            if let Some(open) = self.open.as_mut().filter(|_| inputs.is_empty()) {
                open.ticks_shown = open.ticks_shown.saturating_add(1);
            }
            for input in inputs {
                if let Some(exit) = self.handle_input(input).await {
                    return Ok(exit);
                }
            }
        }
    }

    async fn handle_event(&mut self, event: FeedEvent) -> Result<()> {
        let frame = match event {
            FeedEvent::Frame(frame) => frame,
            FeedEvent::Disconnected => {
                self.queue.is_current = false;
                return Ok(());
            }
            FeedEvent::Changed(viewer) => {
                self.viewer = *viewer;
                return Ok(());
            }
        };
        match frame.parse()? {
            StreamEvent::Reset => self.queue = Queue::default(),
            StreamEvent::Pending(ask) => {
                if let Some(open) = self.open.as_mut().filter(|open| open.ask.id == ask.id) {
                    open.update(AskView::new(Ask::clone(&ask)));
                    open.review(&self.viewer);
                }
                self.queue.add(ask, frame.data.len(), &self.viewer);
            }
            StreamEvent::Resolved(resolved) => {
                self.queue.remove(resolved.id);
                if let Some(open) = self.open.as_mut().filter(|open| open.ask.id == resolved.id) {
                    open.resolve(self.client, &resolved).await;
                }
            }
            StreamEvent::Ready => {
                self.queue.is_current = true;
                // A snapshot leaves out the asks that were resolved in the meantime, and does not say how they ended.
                let is_pending = |id| self.queue.position(id).is_some() || self.queue.others.contains(&id);
                let is_gone = |open: &OpenAsk| open.ending.is_none() && !is_pending(open.ask.id);
                if let Some(open) = self.open.as_mut().filter(|open| is_gone(open)) {
                    match AskView::fetch(self.client, open.ask.id).await {
                        Ok(ended) => open.end(ended),
                        Err(_) => open.ending = Some(open.ask.ending()),
                    }
                }
            }
            StreamEvent::Other => {}
        }
        Ok(())
    }

    async fn handle_input(&mut self, input: Input) -> Option<Exit> {
        self.error = None;
        let Some(open) = &mut self.open else {
            return matches!(input, Input::Key(KeyCode::Char('q'))).then_some(Exit::Quit);
        };
        let (index, last) = (self.queue.search(&open.ask), self.queue.asks.len().saturating_sub(1));
        match (open.handle_input(input), index) {
            (Ok(Some(Command::Quit)), _) => return Some(Exit::Quit),
            (Ok(Some(Command::Edit)), _) => return Some(Exit::Edit),
            (Ok(Some(Command::Send(answer))), _) => self.send(&answer).await,
            (Ok(Some(Command::Grant(scope))), _) => match self.client.grant_choices(open.ask.id).send().await
            {
                Ok(choices) => {
                    open.patterns = choices.items.into_iter().map(|choice| choice.pattern).collect();
                    open.confirm_grant(scope);
                }
                Err(error) => self.show_error(&error.into()),
            },
            (Ok(Some(Command::Next)), Ok(at)) if at < last => self.open_at(at + 1).await,
            (Ok(Some(Command::Next)), Err(at)) => self.open_at(at.min(last)).await,
            (Ok(Some(Command::Previous)), Ok(at @ 1..) | Err(at)) => self.open_at(at.saturating_sub(1)).await,
            (Ok(_), _) => {}
            (Err(error), _) => self.show_error(&error),
        }
        None
    }

    async fn open_at(&mut self, index: usize) {
        let Some(entry) = self.queue.asks.get(index) else {
            self.open = None;
            return;
        };
        match entry.load(self.client).await {
            Ok(ask) => self.open = Some(OpenAsk::new(ask, &self.viewer)),
            Err(error) => self.show_error(&error),
        }
    }

    /// After a failure, the step and whatever was typed stay on the screen, so that they can be sent again.
    async fn send(&mut self, answer: &NewAnswer) {
        let Some(open) = &self.open else { return };
        let ask = match self.client.answer(open.ask.id, answer).send().await {
            Ok(reply) => reply.ask,
            Err(error) => return self.show_error(&answer::explain(error)),
        };
        self.last_answer = answer::confirmation(answer, &ask);
        let index = self.queue.search(&ask);
        if ask.state != State::Pending {
            let (Ok(index) | Err(index)) = index;
            self.queue.remove(ask.id);
            self.open = None;
            let index = index.min(self.queue.asks.len().saturating_sub(1));
            return self.open_at(self.queue.next_to_answer(index).unwrap_or(index)).await;
        }
        // The ask needs more votes. Move on to the next one that this person has not approved, if there is one.
        let open = self.open.insert(OpenAsk::new(AskView::new(ask), &self.viewer));
        let Ok(index) = index else { return };
        self.queue.asks[index].standing = open.standing;
        if let Some(next) = self.queue.next_to_answer(index) {
            self.open_at(next).await;
        }
    }

    async fn edit(&mut self) {
        let Some(open) = &mut self.open else { return };
        // Keys that were meant for the editor may still be arriving.
        open.ticks_shown = 0;
        let current = open.ask.current().0;
        match editor::edit(&open.ask, open.edit.as_ref().unwrap_or(current)).await {
            Ok(edited) if edited == *current => self.show_error(&anyhow!("nothing was changed")),
            Ok(edited) => {
                open.edit = Some(edited);
                // An edit always needs a confirmation, so this returns no command yet.
                open.approve(NewAnswer { arguments: open.edit.clone(), ..open.answer(Decision::Approve) });
            }
            Err(error) => self.show_error(&error),
        }
    }

    fn show_error(&mut self, error: &anyhow::Error) {
        self.error = Some(Line::of(Style::Bad, &format!("askd: {error:#}")));
    }
}
