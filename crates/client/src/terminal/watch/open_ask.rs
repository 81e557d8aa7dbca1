//! The ask on the screen, and what each key does to it. Keys cannot answer any other ask.

use std::collections::VecDeque;

use anyhow::{Context as _, Result, bail, ensure};
use askd_core::api::{Answer, NewAnswer, Resolved};
use askd_core::json::JsonText;
use askd_core::model::binding::SESSION;
use askd_core::model::limits::NOTE_CHARS;
use askd_core::model::{Decision, GrantTerms, Kind, Pattern, Scope, Selection, State};
use askd_core::present::{self, Size, View};
use crossterm::event::KeyCode;

use super::tty::Input;
use crate::client::Client;
use crate::terminal::ask_view::AskView;
use crate::terminal::layout::Layout;
use crate::terminal::line::{Line, Style};
use crate::terminal::viewer::{Standing, Viewer};
use crate::terminal::{choices, drawing, now};

/// A key that is pressed within 0.7 s after an ask or a confirmation appears was not meant for it. Each such key
/// restarts the delay, which is longer than a keyboard takes to repeat, so a key that is held down answers one ask.
///
/// The delay is counted in the terminal's ticks, of which the first can come at once. Ticks do not add up while a write to
/// the terminal blocks or while keys wait to be read, so that time does not count.
const KEY_DELAY_TICKS: u32 = 8;

// A larger ask is not shown, because laying it out would hold up the keys.
const MAX_LINES: usize = 20_000;
const MAX_BYTES: usize = 500_000;

pub(super) enum Step {
    Reading,
    /// The person types the reason for a denial. This holds whether it is to stand for the session.
    Reason(bool),
    Mode(NewAnswer),
    /// This holds the answers to the questions so far.
    Questions(Vec<Selection>),
    Confirm(NewAnswer),
    /// Someone has edited the action while it was open.
    Changed,
}

/// What a key tells the watch to do.
pub(super) enum Command {
    Send(NewAnswer),
    /// Fetch the grants that the ask offers, and confirm one of this scope.
    Grant(Scope),
    Edit,
    Next,
    Previous,
    Quit,
}

pub(super) struct OpenAsk {
    pub(super) ask: AskView,
    /// How the ask ended while it was open. It stays on the screen until the person moves on.
    pub(super) ending: Option<String>,
    pub(super) step: Step,
    pub(super) typed: String,
    /// The person's last edit. It is kept so that they can correct it if the server refuses it.
    pub(super) edit: Option<JsonText>,
    /// The patterns that the grant being confirmed can have. The first is the one that it has.
    pub(super) patterns: VecDeque<Pattern>,
    pub(super) standing: Standing,
    pub(super) viewport: Viewport,
    /// Whether the end of the action and the binding has been on the screen.
    pub(super) is_read: bool,
    /// The ticks since the key delay began.
    pub(super) ticks_shown: u32,
}

/// The part of the screen that scrolls.
#[derive(Default)]
pub(super) struct Viewport {
    /// The cached layout, and the width that it was made for.
    pub(super) layout: Option<(usize, Layout)>,
    pub(super) top: usize,
    pub(super) height: usize,
}

impl OpenAsk {
    pub(super) fn new(ask: AskView, viewer: &Viewer) -> Self {
        let standing = viewer.standing(&ask);
        let ending = (ask.state != State::Pending).then(|| ask.ending());
        let (typed, edit, patterns, viewport, is_read, ticks_shown) = Default::default();
        Self {
            ask,
            ending,
            step: Step::Reading,
            typed,
            edit,
            patterns,
            standing,
            viewport,
            is_read,
            ticks_shown,
        }
    }

    /// Replaces the ask after a vote. If the vote was an edit, the step under way was for another action, and ends.
    pub(super) fn update(&mut self, ask: AskView) {
        if ask.shown_digest != self.ask.shown_digest {
            self.go_to(Step::Changed);
            self.is_read = false;
        }
        (self.ask, self.viewport.layout) = (ask, None);
    }

    /// Applies the ask's `resolved` frame. That names only the last of several approvers, so the ask may be fetched.
    pub(super) async fn resolve(&mut self, client: &Client, frame: &Resolved) {
        self.ending = Some(present::ending_of_frame(frame, now()));
        if (self.is_superseded(frame.answer.as_ref()) || !self.ask.votes.is_empty())
            && let Ok(ended) = AskView::fetch(client, self.ask.id).await
        {
            self.end(ended);
        }
    }

    pub(super) fn end(&mut self, ended: AskView) {
        self.ending = Some(ended.ending());
        let shows_its_votes = !self.ask.votes.is_empty() && ended.shown_digest == self.ask.shown_digest;
        if self.is_superseded(ended.answer.as_ref()) || ended.proposed.is_some() || shows_its_votes {
            self.update(ended);
        }
    }

    /// Whether the answer may be for another action than the one on the screen, which must then not stay there.
    fn is_superseded(&self, answer: Option<&Answer>) -> bool {
        let edited_digest = answer.and_then(|answer| answer.digest);
        (self.ask.proposed.is_some() || edited_digest.is_some())
            && edited_digest != Some(self.ask.shown_digest)
    }

    /// Judges the ask again, after a change to it or to the person. Any step under way ends if they may no longer answer.
    pub(super) fn review(&mut self, viewer: &Viewer) {
        let before = std::mem::replace(&mut self.standing, viewer.standing(&self.ask));
        if (before == Standing::CannotAnswer) != (self.standing == Standing::CannotAnswer) {
            self.ticks_shown = 0;
            if !matches!(self.step, Step::Changed) {
                self.go_to(Step::Reading);
            }
        }
    }

    fn takes_answers(&self) -> bool {
        self.ending.is_none() && self.standing != Standing::CannotAnswer
    }

    /// An answer that carries the digest of the action on the screen, so that it cannot apply to any other.
    pub(super) fn answer(&self, decision: Decision) -> NewAnswer {
        NewAnswer::new(decision, self.ask.shown_digest)
    }

    pub(super) fn is_past_key_delay(&self) -> bool {
        self.ticks_shown >= KEY_DELAY_TICKS
    }

    fn check_key_delay(&mut self) -> Result<()> {
        if !self.is_past_key_delay() {
            self.ticks_shown = 0;
            bail!("that key was pressed just as this appeared, so it did nothing");
        }
        Ok(())
    }

    fn go_to(&mut self, step: Step) {
        if matches!(step, Step::Confirm(_) | Step::Changed) || matches!(self.step, Step::Changed) {
            self.ticks_shown = 0;
        }
        (self.step, self.viewport.layout, self.viewport.top) = (step, None, 0);
        self.typed.clear();
    }

    /// Lays out what the current step shows.
    pub(super) fn layout(&self) -> Layout {
        let mut layout = Layout::new();
        match (&self.step, &self.ask.form) {
            (Step::Questions(so_far), View::Questions(all)) => {
                drawing::question(&mut layout, &all[so_far.len()])
            }
            (Step::Mode(_), View::Plan { modes, .. }) => drawing::modes(&mut layout, modes),
            (Step::Confirm(answer), _) => {
                drawing::edit_and_grant(&mut layout, &self.ask, answer);
                if answer.arguments.is_none() {
                    self.body(&mut layout);
                }
            }
            _ => self.body(&mut layout),
        }
        layout
    }

    fn body(&self, layout: &mut Layout) {
        let size = JsonText::of(&*self.ask).map(|whole| Size::of(&whole));
        if size.is_ok_and(|size| size.lines <= MAX_LINES && size.bytes <= MAX_BYTES) {
            return drawing::body(layout, &self.ask);
        }
        let advice =
            format!("This is too long to show here. Read it with: askd show {} | less", self.ask.short_id());
        layout.line(Line::of(Style::Warning, &advice)).essential_rows = usize::MAX;
    }

    pub(super) fn handle_input(&mut self, input: Input) -> Result<Option<Command>> {
        let is_typing = matches!(self.step, Step::Reason(_) | Step::Mode(_) | Step::Questions(_));
        let (top, page) = (self.viewport.top, self.viewport.height.saturating_sub(1).max(1));
        match input {
            Input::Paste(text) if is_typing => self.type_text(text.chars())?,
            Input::Key(KeyCode::Char(character)) if is_typing => self.type_text([character])?,
            Input::Key(KeyCode::Backspace) => drop(self.typed.pop()),
            Input::Key(KeyCode::PageDown | KeyCode::Char(' ')) => {
                self.viewport.top = top.saturating_add(page)
            }
            Input::Key(KeyCode::PageUp | KeyCode::Char('b')) => self.viewport.top = top.saturating_sub(page),
            Input::Key(KeyCode::Home) => self.viewport.top = 0,
            Input::Key(KeyCode::End) => self.viewport.top = usize::MAX,
            // The person may still be typing a reason that has a `q` or an Enter in it.
            _ if matches!(self.step, Step::Changed) && !self.is_past_key_delay() => self.ticks_shown = 0,
            Input::Key(KeyCode::Char('q')) => return Ok(Some(Command::Quit)),
            Input::Key(key) if matches!(self.step, Step::Reading) => return self.press_while_reading(key),
            Input::Key(KeyCode::Tab) if self.patterns.len() > 1 => {
                if let Step::Confirm(NewAnswer { grant: Some(terms), .. }) = &self.step {
                    self.patterns.rotate_left(1);
                    self.confirm_grant(terms.scope);
                }
            }
            Input::Key(KeyCode::Esc) => self.go_to(Step::Reading),
            Input::Key(KeyCode::Enter) => return self.press_enter(),
            _ => {}
        }
        Ok(None)
    }

    fn type_text(&mut self, text: impl IntoIterator<Item = char>) -> Result<()> {
        let mut text = text.into_iter();
        self.typed.extend(text.by_ref().take(NOTE_CHARS.saturating_sub(self.typed.chars().count())));
        ensure!(text.next().is_none(), "the text cannot be longer than {NOTE_CHARS} characters");
        Ok(())
    }

    fn press_while_reading(&mut self, key: KeyCode) -> Result<Option<Command>> {
        let letter = match key {
            KeyCode::Down | KeyCode::Char('j') => return Ok(Some(Command::Next)),
            KeyCode::Enter if !self.takes_answers() => return Ok(Some(Command::Next)),
            KeyCode::Up | KeyCode::Char('k') => return Ok(Some(Command::Previous)),
            KeyCode::Char(letter) if self.takes_answers() => letter,
            _ => return Ok(None),
        };
        self.check_key_delay()?;
        let approval = self.answer(Decision::Approve);
        match (letter, &self.ask.form) {
            ('a', _) if self.standing == Standing::HasApproved => {
                bail!("your approval has been counted already")
            }
            ('a', View::Questions(_)) => self.go_to(Step::Questions(Vec::new())),
            ('a', _) => return Ok(self.approve(approval)),
            ('d', _) => self.step = Step::Reason(false),
            ('D', _) if self.may_deny_for_session() => self.step = Step::Reason(true),
            ('e', _) => {
                ensure!(self.ask.editable, "the agent does not allow this ask to be edited");
                return Ok(Some(Command::Edit));
            }
            ('s' | 'A', _) => {
                let scope = if letter == 's' { Scope::Session } else { Scope::Always };
                self.ask.check_grant(scope)?;
                return Ok(Some(Command::Grant(scope)));
            }
            _ => {}
        }
        Ok(None)
    }

    pub(super) fn may_deny_for_session(&self) -> bool {
        self.ask.kind == Kind::Approval && self.ask.binding.get(SESSION).is_some()
    }

    pub(super) fn confirm_grant(&mut self, scope: Scope) {
        let terms = GrantTerms { pattern: self.patterns.front().cloned(), ..GrantTerms::new(scope) };
        self.go_to(Step::Confirm(NewAnswer { grant: Some(terms), ..self.answer(Decision::Approve) }));
    }

    pub(super) fn approve(&mut self, answer: NewAnswer) -> Option<Command> {
        if matches!(&self.ask.form, View::Plan { modes, .. } if !modes.is_empty()) {
            self.go_to(Step::Mode(answer));
            return None;
        }
        self.send_if_seen(answer)
    }

    /// One key approves only what has been on the screen. Anything else needs a confirmation.
    fn send_if_seen(&mut self, answer: NewAnswer) -> Option<Command> {
        if self.is_read && answer.arguments.is_none() {
            return Some(Command::Send(answer));
        }
        self.go_to(Step::Confirm(answer));
        None
    }

    fn press_enter(&mut self) -> Result<Option<Command>> {
        let answer = match (&self.step, &self.ask.form) {
            (Step::Confirm(answer), _) => {
                let answer = answer.clone();
                self.check_key_delay()?;
                answer
            }
            (Step::Changed, _) => {
                self.go_to(Step::Reading);
                return Ok(None);
            }
            (Step::Reason(for_session), _) => NewAnswer {
                reason: Some(self.typed.clone()),
                for_session: for_session.then_some(true),
                ..self.answer(Decision::Deny)
            },
            (Step::Mode(answer), View::Plan { modes, .. }) => {
                let choose = || choices::numbered(modes, &self.typed).context("no mode has that number");
                let mode = (!self.typed.is_empty()).then(choose).transpose()?.cloned();
                return Ok(self.send_if_seen(NewAnswer { mode, ..answer.clone() }));
            }
            (Step::Questions(so_far), View::Questions(all)) => {
                let mut answers = so_far.clone();
                answers.push(choices::from_typing(&all[so_far.len()], &self.typed)?);
                if answers.len() < all.len() {
                    self.go_to(Step::Questions(answers));
                    return Ok(None);
                }
                NewAnswer { answers: Some(answers), ..self.answer(Decision::Approve) }
            }
            _ => return Ok(None),
        };
        Ok(Some(Command::Send(answer)))
    }
}
