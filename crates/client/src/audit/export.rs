//! Writing an export. The first line is the checkpoint, and each later line is one event.
//!
//! The checkpoint comes first so that a file that has lost its end still says how long it was.

use std::fs;
use std::io::{self, BufWriter, IsTerminal as _, Write};
use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use tokio::signal::unix::{SignalKind, signal};

use super::progress::Progress;
use super::remote::{Pages, current_checkpoint};
use crate::client::Client;

const BUFFER_BYTES: usize = 64 * 1024;

/// Copies the log to a file, or to standard output. Returns how many of the checkpoint's events were missing.
pub async fn export(client: &Client, output: Option<&Path>) -> Result<i64> {
    match output {
        Some(path) => {
            to_file(client, path).await.with_context(|| format!("cannot export to {}", path.display()))
        }
        // If the events go to the terminal, a progress line there would be mixed up with them.
        None => {
            copy(client, io::stdout(), !io::stdout().is_terminal()).await.context("the export is incomplete")
        }
    }
}

async fn to_file(client: &Client, path: &Path) -> Result<i64> {
    // The rename must replace neither a link nor a device.
    let is_special = fs::metadata(path).is_ok_and(|existing| !existing.is_file());
    ensure!(!is_special, "it is not a regular file; name one, or leave out --output to use standard output");
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().context("the path does not name a file")?;

    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut draft =
        tempfile::Builder::new().prefix(".askd-export-").suffix(".partial").tempfile_in(folder)?;
    // Returning drops the draft, which removes it.
    let missing = tokio::select! {
        missing = copy(client, draft.as_file_mut(), true) => missing?,
        _ = interrupt.recv() => bail!("the export was interrupted"),
        _ = terminate.recv() => bail!("the export was terminated"),
    };
    draft.as_file().sync_all()?;
    draft.persist(&path).map_err(|failed| failed.error)?;
    Ok(missing)
}

async fn copy(client: &Client, out: impl Write, show_progress: bool) -> Result<i64> {
    let checkpoint = current_checkpoint(client).await?;
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    write_line(&mut out, &checkpoint.to_line())?;

    let mut progress = Progress::start("Exported", checkpoint.seq, show_progress);
    let mut pages = Pages::new(client, 0, checkpoint.seq);
    let mut write = |event: &str| {
        write_line(&mut out, event)?;
        progress.advance();
        Ok(())
    };
    while pages.next(&mut write).await? {}
    out.flush()?;
    Ok(progress.remaining())
}

/// Writes valid JSON as one line that is safe on a terminal, with the same value. Such JSON has line breaks
/// and tabs only between its tokens, and the other controls only inside its strings.
pub(super) fn write_line(out: &mut impl Write, json: &str) -> io::Result<()> {
    let mut written = 0;
    for (at, found) in json.match_indices(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')) {
        out.write_all(&json.as_bytes()[written..at])?;
        written = at + found.len();
        for character in found.chars().filter(|character| *character > ' ') {
            write!(out, "\\u{:04x}", u32::from(character))?;
        }
    }
    out.write_all(&json.as_bytes()[written..])?;
    out.write_all(b"\n")
}
