//! The ask on the screen, and what each key does to it. Keys can answer no other.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use askd_core::json::Json;
use askd_core::model::answer::Decision;
use askd_core::model::grant::{GrantTerms, Scope};
use askd_core::model::limits::NOTE_CHARS;
use askd_core::present::{Size, View};

use super::input::Key;
use crate::client::Client;
use crate::terminal::answer::{Reply, check_grant};
use crate::terminal::line::{Line, Style};
use crate::terminal::record::{Ask, Record};
use crate::terminal::{Sheet, choices, drawing};

/// A key that comes sooner than this after an ask, or a confirmation, appears was not meant for it. Each such key starts the time
/// again, and it is longer than a keyboard takes to repeat, so a key that is held down answers one ask.
const SETTLING: Duration = Duration::from_millis(700);

/// Laying out more would keep the keys waiting.
const MAX_LINES: usize = 20_000;
const MAX_BYTES: usize = 500_000;

pub(super) enum Step {
    Reading,
    Reason,
    Mode(Reply),
    /// With the choices for the questions so far.
    Questions(Vec<Vec<String>>),
    Confirm(Reply),
    /// Someone has edited the action while it was open.
    Changed,
}

/// What a key asks the watch to do.
pub(super) enum Wish {
    Send(Reply),
    Edit,
    Next,
    Previous,
    Quit,
}

pub(super) struct Open {
    pub(super) ask: Ask,
    /// What became of it while it was open. It stays until the person moves on.
    pub(super) fate: Option<String>,
    pub(super) step: Step,
    pub(super) typed: String,
    /// Kept, so that one that was refused can be mended.
    pub(super) edit: Option<Json<'static>>,
    /// The count to which this watch has added an approval.
    pub(super) approved: Option<String>,
    pub(super) page: Page,
    /// The end of its action and binding has been on the screen.
    pub(super) is_read: bool,
    /// `None` until it is first drawn.
    pub(super) shown_at: Option<Instant>,
}

/// The part of the screen that scrolls.
#[derive(Default)]
pub(super) struct Page {
    /// With the width that it was made for.
    pub(super) sheet: Option<(usize, Sheet)>,
    pub(super) top: usize,
    pub(super) height: usize,
}

impl Open {
    pub(super) fn new(ask: Ask) -> Self {
        let (typed, page, approved) = Default::default();
        Self {
            ask,
            fate: None,
            step: Step::Reading,
            typed,
            edit: None,
            approved,
            page,
            is_read: false,
            shown_at: None,
        }
    }

    /// Takes the ask as it is after a vote. If that was an edit, whatever was under way was for another action.
    pub(super) fn update(&mut self, ask: Ask) {
        if ask.digest != self.ask.digest {
            self.go_to(Step::Changed);
            self.is_read = false;
        }
        (self.ask, self.page.sheet) = (ask, None);
    }

    /// Takes in its `resolved` frame, which names only the last of several approvers.
    pub(super) async fn end(&mut self, client: &Client, frame: Record<'_>) {
        self.fate = Some(frame.fate());
        if (self.is_superseded(frame) || self.ask.brief.count.is_some())
            && let Ok(ended) = Ask::fetch(client, self.ask.brief.id).await
        {
            self.end_as(ended);
        }
    }

    /// Takes in the whole ask as it has `ended`.
    pub(super) fn end_as(&mut self, ended: Ask) {
        self.fate = Some(ended.record().fate());
        let shows_its_votes = self.ask.brief.count.is_some() && ended.digest == self.ask.digest;
        if self.is_superseded(ended.record()) || shows_its_votes {
            self.update(ended);
        }
    }

    /// The action that is shown must not stay above the fate of another.
    fn is_superseded(&self, ended: Record<'_>) -> bool {
        let answered = ended.part("answer").and_then(|answer| answer.optional("digest"));
        let was_edited = self.ask.editor().is_some() || ended.edit().is_some();
        was_edited && answered != Some(self.ask.digest.as_str())
    }

    pub(super) fn has_approved(&self) -> bool {
        self.approved.is_some() && self.approved == self.ask.brief.count
    }

    pub(super) fn is_settled(&self) -> bool {
        self.shown_at.is_some_and(|at| at.elapsed() >= SETTLING)
    }

    fn check_settled(&mut self) -> Result<()> {
        if !self.is_settled() {
            self.shown_at = None;
            bail!("that key came just as this appeared, so it did nothing");
        }
        Ok(())
    }

    fn go_to(&mut self, step: Step) {
        if matches!(step, Step::Confirm(_) | Step::Changed) || matches!(self.step, Step::Changed) {
            self.shown_at = None;
        }
        (self.step, self.page.sheet, self.page.top) = (step, None, 0);
        self.typed.clear();
    }

    /// What the present step is about.
    pub(super) fn sheet(&self) -> Sheet {
        let mut sheet = Sheet::new();
        match (&self.step, &self.ask.shown.view) {
            (Step::Questions(chosen), View::Questions(all)) => {
                drawing::question(&mut sheet, &all[chosen.len()])
            }
            (Step::Mode(_), View::Plan { modes, .. }) => drawing::modes(&mut sheet, modes),
            (Step::Confirm(reply), _) => {
                reply.draw(&mut sheet, &self.ask);
                if reply.arguments.is_none() {
                    self.body(&mut sheet);
                }
            }
            _ => self.body(&mut sheet),
        }
        sheet
    }

    fn body(&self, sheet: &mut Sheet) {
        let size = Size::of(&self.ask.json);
        if size.lines <= MAX_LINES && size.bytes <= MAX_BYTES {
            return drawing::body(sheet, &self.ask);
        }
        let advice =
            format!("This is too long to show here. Read it with: askd show {} | less", self.ask.short_id());
        sheet.line(Line::of(Style::Warning, &advice)).essential_rows = usize::MAX;
    }

    pub(super) fn press(&mut self, key: Key) -> Result<Option<Wish>> {
        let is_typing = matches!(self.step, Step::Reason | Step::Mode(_) | Step::Questions(_));
        let (top, leaf) = (self.page.top, self.page.height.saturating_sub(1).max(1));
        match key {
            Key::Char(character) | Key::Pasted(character) if is_typing => {
                ensure!(
                    self.typed.chars().count() < NOTE_CHARS,
                    "that is all that fits: {NOTE_CHARS} characters"
                );
                self.typed.push(character);
            }
            Key::Backspace => drop(self.typed.pop()),
            Key::PageDown | Key::Char(' ') => self.page.top = top.saturating_add(leaf),
            Key::PageUp | Key::Char('b') => self.page.top = top.saturating_sub(leaf),
            Key::Home => self.page.top = 0,
            Key::End => self.page.top = usize::MAX,
            // The person may still be typing a reason, with a `q` or an Enter in it.
            _ if matches!(self.step, Step::Changed) && !self.is_settled() => self.shown_at = None,
            Key::Char('q') => return Ok(Some(Wish::Quit)),
            _ if matches!(self.step, Step::Reading) => return self.command(key),
            Key::Escape => self.go_to(Step::Reading),
            Key::Enter => return self.enter(),
            _ => {}
        }
        Ok(None)
    }

    fn command(&mut self, key: Key) -> Result<Option<Wish>> {
        let letter = match key {
            Key::Down | Key::Char('j') => return Ok(Some(Wish::Next)),
            Key::Enter if self.fate.is_some() => return Ok(Some(Wish::Next)),
            Key::Up | Key::Char('k') => return Ok(Some(Wish::Previous)),
            Key::Char(letter) if self.fate.is_none() => letter,
            _ => return Ok(None),
        };
        self.check_settled()?;
        let approval = Reply::new(Decision::Approve);
        match (letter, &self.ask.shown.view) {
            ('a', _) if self.has_approved() => bail!("your approval is counted already"),
            ('a', View::Questions(_)) => self.go_to(Step::Questions(Vec::new())),
            ('a', _) => return Ok(self.approve(approval)),
            ('d', _) => self.step = Step::Reason,
            ('e', _) => {
                ensure!(self.ask.editable, "the agent does not allow this ask to be edited");
                return Ok(Some(Wish::Edit));
            }
            ('s' | 'A', _) => {
                let scope = if letter == 's' { Scope::Session } else { Scope::Always };
                check_grant(&self.ask, scope)?;
                let terms = GrantTerms { scope, ttl_seconds: scope.default_ttl_seconds(), max_uses: None };
                self.go_to(Step::Confirm(Reply { grant: Some(terms), ..approval }));
            }
            _ => {}
        }
        Ok(None)
    }

    pub(super) fn approve(&mut self, reply: Reply) -> Option<Wish> {
        if matches!(&self.ask.shown.view, View::Plan { modes, .. } if !modes.is_empty()) {
            self.go_to(Step::Mode(reply));
            return None;
        }
        self.send_if_seen(reply)
    }

    /// One key is enough only for what the person has had before their eyes.
    fn send_if_seen(&mut self, reply: Reply) -> Option<Wish> {
        if self.is_read && reply.arguments.is_none() {
            return Some(Wish::Send(reply));
        }
        self.go_to(Step::Confirm(reply));
        None
    }

    fn enter(&mut self) -> Result<Option<Wish>> {
        let reply = match (&self.step, &self.ask.shown.view) {
            (Step::Confirm(reply), _) => {
                let reply = reply.clone();
                self.check_settled()?;
                reply
            }
            (Step::Changed, _) => {
                self.go_to(Step::Reading);
                return Ok(None);
            }
            (Step::Reason, _) => Reply { reason: Some(self.typed.clone()), ..Reply::new(Decision::Deny) },
            (Step::Mode(reply), View::Plan { modes, .. }) => {
                let choose = || choices::numbered(modes, &self.typed).context("that is not a mode's number");
                let mode = (!self.typed.is_empty()).then(choose).transpose()?.cloned();
                return Ok(self.send_if_seen(Reply { mode, ..reply.clone() }));
            }
            (Step::Questions(so_far), View::Questions(all)) => {
                let mut chosen = so_far.clone();
                chosen.push(choices::from_typing(&all[so_far.len()], &self.typed)?);
                if chosen.len() < all.len() {
                    self.go_to(Step::Questions(chosen));
                    return Ok(None);
                }
                Reply { answers: Some(choices::to_json(all, chosen)), ..Reply::new(Decision::Approve) }
            }
            _ => return Ok(None),
        };
        Ok(Some(Wish::Send(reply)))
    }
}
