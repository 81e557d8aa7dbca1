//! Reading what a person types or pipes in.

use std::io::{self, BufRead as _, IsTerminal as _, Read as _, Write as _};

use anyhow::{Context as _, Result, ensure};
use askd_core::model::Secret;
use nix::sys::termios::{LocalFlags, SetArg, SpecialCharacterIndices, tcgetattr, tcsetattr};

use super::flush_input;

const MAX_SECRET_BYTES: usize = 4096;
const CTRL_C: u8 = 3;

pub(super) fn has_person() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub(super) fn read_line(prompt: &str) -> Result<String> {
    // What was typed before the prompt was shown is not an answer to it.
    flush_input();
    io::stderr().write_all(prompt.as_bytes())?;
    let mut line = String::new();
    ensure!(io::stdin().read_line(&mut line)? > 0, "the input ended, so nothing was sent");
    Ok(line)
}

pub(super) fn confirm(question: &str) -> Result<bool> {
    Ok(matches!(read_line(&format!("{question} [y/N] "))?.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Reads a key or a token from standard input. A terminal shows the prompt, and not what is typed.
pub fn read_secret(prompt: &str) -> Result<Secret> {
    let mut bytes = Vec::new();
    if io::stdin().is_terminal() {
        bytes = read_unechoed(prompt).context("cannot read from the terminal")?;
        ensure!(!bytes.contains(&CTRL_C), "interrupted, so nothing was sent");
    } else {
        io::stdin()
            .take(MAX_SECRET_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .context("cannot read standard input")?;
    }
    let text = str::from_utf8(&bytes).ok().map(|text| text.trim_start_matches('\u{feff}').trim());
    ensure!(text != Some(""), "standard input was empty, so nothing was sent");
    let is_one_secret = |text: &&str| bytes.len() <= MAX_SECRET_BYTES && !text.contains(char::is_control);
    text.filter(is_one_secret)
        .map(Secret::new)
        .context("standard input must hold only the secret, as one line of UTF-8")
}

/// Ctrl-C ends the line instead of sending a signal, so that the echo is always switched on again.
fn read_unechoed(prompt: &str) -> io::Result<Vec<u8>> {
    let before = tcgetattr(io::stdin())?;
    let mut quiet = before.clone();
    quiet.local_flags.remove(LocalFlags::ECHO | LocalFlags::ISIG);
    quiet.control_chars[SpecialCharacterIndices::VEOL as usize] = CTRL_C;
    tcsetattr(io::stdin(), SetArg::TCSANOW, &quiet)?;
    let _ = io::stderr().write_all(prompt.as_bytes());
    let line = io::stdin().lock().fill_buf().map(<[u8]>::to_vec);
    tcsetattr(io::stdin(), SetArg::TCSAFLUSH, &before)?;
    let _ = writeln!(io::stderr());
    line
}
