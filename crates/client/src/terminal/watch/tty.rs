//! The terminal, taken over for `watch` and given back however that ends.

use std::io::{self, Write as _};

use anyhow::{Context as _, Result};
use nix::errno::Errno;
use nix::sys::termios::{
    self, _POSIX_VDISABLE, LocalFlags, SetArg, SpecialCharacterIndices as Special, Termios,
};
use tokio::task::JoinHandle;

use super::input::{Decoder, Key};
use crate::terminal::has_colour;
use crate::terminal::line::Line;

/// The other screen, no cursor, no wrapping, and pasted text marked as such.
const TAKE: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
const GIVE_BACK: &str = "\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";

pub(super) struct Tty {
    original: Termios,
    reading: Option<JoinHandle<nix::Result<Vec<u8>>>>,
    decoder: Decoder,
    drawn: String,
}

impl Tty {
    pub(super) fn take() -> Result<Self> {
        let original = termios::tcgetattr(io::stdin()).context("cannot read the terminal's settings")?;
        let tty = Self { original, reading: None, decoder: Decoder::default(), drawn: String::new() };
        let mut raw = tty.original.clone();
        raw.local_flags.remove(LocalFlags::ICANON | LocalFlags::ECHO | LocalFlags::IEXTEN);
        // A read gives up after a tenth of a second. Ctrl-C still interrupts, but no key suspends or kills.
        raw.control_chars[Special::VMIN as usize] = 0;
        raw.control_chars[Special::VTIME as usize] = 1;
        raw.control_chars[Special::VSUSP as usize] = _POSIX_VDISABLE;
        raw.control_chars[Special::VQUIT as usize] = _POSIX_VDISABLE;
        termios::tcsetattr(io::stdin(), SetArg::TCSAFLUSH, &raw).context("cannot set up the terminal")?;
        write(TAKE)?;
        Ok(tty)
    }

    /// The keys of the next tenth of a second, or sooner. No read is under way once this has returned, so
    /// the terminal can then be lent to an editor. Dropping this future loses nothing.
    pub(super) async fn keys(&mut self) -> Result<Vec<Key>> {
        let bytes = self.reading.get_or_insert_with(|| tokio::task::spawn_blocking(read)).await?;
        self.reading = None;
        Ok(self.decoder.decode(&bytes.context("cannot read the terminal")?))
    }

    pub(super) fn draw(&mut self, rows: &[Line]) -> Result<()> {
        let (mut frame, colour) = (String::new(), has_colour(&io::stdout()));
        for (at, row) in rows.iter().enumerate() {
            frame.push_str(&format!("\x1b[{};1H\x1b[K", at + 1));
            row.write(&mut frame, colour);
        }
        if frame != self.drawn {
            write(&frame)?;
            self.drawn = frame;
        }
        Ok(())
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        let _ = write(GIVE_BACK);
        let _ = termios::tcsetattr(io::stdin(), SetArg::TCSAFLUSH, &self.original);
    }
}

fn read() -> nix::Result<Vec<u8>> {
    let mut buffer = [0; 4096];
    match nix::unistd::read(io::stdin(), &mut buffer) {
        // A terminal that has hung up reads as empty too, but has no settings.
        Ok(0) | Err(Errno::EINTR) => termios::tcgetattr(io::stdin()).map(|_| Vec::new()),
        read => Ok(buffer[..read?].to_vec()),
    }
}

fn write(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).context("cannot write to the terminal")
}
