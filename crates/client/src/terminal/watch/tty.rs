//! The terminal in raw mode. It is restored however `askd watch` ends.

use std::io::{self, IsTerminal as _, Write as _};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyCode, KeyModifiers};
use crossterm::terminal::{
    self, Clear, ClearType, DisableLineWrap, EnableLineWrap, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{Command as _, cursor, execute};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::terminal::line::Line;
use crate::terminal::{flush_input, has_colour};

/// The silence of the keyboard that makes a tick. A tick redraws the screen, and ends a burst of keys.
const TICK: Duration = Duration::from_millis(100);
const MAX_QUEUED_INPUTS: usize = 4096;

pub(super) enum Input {
    Key(KeyCode),
    /// Pasted text can fill in a prompt, but is never a command.
    Paste(String),
}

pub(super) struct Tty {
    /// `None` is a tick.
    inputs: mpsc::Receiver<Option<Input>>,
    reader: JoinHandle<Result<()>>,
    last_frame: String,
}

impl Tty {
    /// Ctrl-C sends no signal in raw mode, so it cancels `stop` instead.
    pub(super) fn open(stop: CancellationToken) -> Result<Self> {
        terminal::enable_raw_mode().context("cannot set up the terminal")?;
        flush_input();
        let (sender, inputs) = mpsc::channel(MAX_QUEUED_INPUTS);
        let reader = tokio::task::spawn_blocking(move || read(&sender, &stop));
        let tty = Self { inputs, reader, last_frame: String::new() };
        execute!(io::stdout(), EnterAlternateScreen, cursor::Hide, DisableLineWrap, EnableBracketedPaste)
            .context("cannot write to the terminal")?;
        Ok(tty)
    }

    /// Waits for input, and returns none if the next tick comes first. Dropping this future loses no input.
    pub(super) async fn inputs(&mut self) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        if self.inputs.recv_many(&mut inputs, MAX_QUEUED_INPUTS).await == 0 {
            (&mut self.reader).await?.context("cannot read from the terminal")?;
        }
        Ok(inputs.into_iter().flatten().collect())
    }

    /// Restores the terminal once nothing is reading from it any more, so that an editor can use it.
    pub(super) async fn close(mut self) {
        self.inputs.close();
        let _ = (&mut self.reader).await;
    }

    pub(super) fn draw(&mut self, rows: &[Line]) -> Result<()> {
        let (mut frame, colour, mut out) = (String::new(), has_colour(&io::stdout()), io::stdout());
        for (row, index) in rows.iter().zip(0..u16::MAX) {
            cursor::MoveTo(0, index).write_ansi(&mut frame)?;
            Clear(ClearType::UntilNewLine).write_ansi(&mut frame)?;
            row.write(&mut frame, colour);
        }
        if frame != self.last_frame {
            out.write_all(frame.as_bytes())
                .and_then(|()| out.flush())
                .context("cannot write to the terminal")?;
            self.last_frame = frame;
        }
        Ok(())
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        let _ =
            execute!(io::stdout(), DisableBracketedPaste, EnableLineWrap, cursor::Show, LeaveAlternateScreen);
        flush_input();
        let _ = terminal::disable_raw_mode();
    }
}

/// Reads until `inputs` is closed and the keyboard is silent. It has a thread of its own, so that Ctrl-C works even
/// while the watch is waiting for the server.
fn read(inputs: &mpsc::Sender<Option<Input>>, stop: &CancellationToken) -> Result<()> {
    // A slow link can split an escape sequence after its first byte. crossterm then reports Esc, and the rest of the
    // sequence or of a paste as ordinary keys. Those must not act, so the burst that follows Esc is dropped.
    let mut follows_escape = false;
    loop {
        if !event::poll(TICK)? {
            if inputs.is_closed() {
                return Ok(());
            }
            ensure!(io::stdin().is_terminal(), "it has hung up");
            follows_escape = false;
            if inputs.capacity() == MAX_QUEUED_INPUTS {
                let _ = inputs.try_send(None);
            }
            continue;
        }
        let input = match event::read()? {
            Event::Paste(text) => Input::Paste(text.replace('\r', "\n")),
            Event::Key(key) => match (key.modifiers, key.code) {
                (KeyModifiers::CONTROL, KeyCode::Char('c')) => {
                    stop.cancel();
                    continue;
                }
                (KeyModifiers::CONTROL, KeyCode::Char('h')) => Input::Key(KeyCode::Backspace),
                (KeyModifiers::CONTROL, KeyCode::Char('j')) => Input::Key(KeyCode::Enter),
                (_, KeyCode::Char(character)) if character.is_control() => continue,
                (KeyModifiers::NONE, code) | (KeyModifiers::SHIFT, code @ KeyCode::Char(_)) => {
                    Input::Key(code)
                }
                _ => continue,
            },
            _ => continue,
        };
        if !follows_escape {
            follows_escape = matches!(input, Input::Key(KeyCode::Esc));
            let _ = inputs.blocking_send(Some(input));
        }
    }
}
