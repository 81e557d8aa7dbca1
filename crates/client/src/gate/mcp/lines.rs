//! Reading and writing lines on pipes. Each pipe has a thread, because standard input and output are blocking.

use std::io::{self, BufRead as _, BufReader, Read, Write};
use std::thread;

use tokio::sync::{mpsc, oneshot};

pub(in crate::gate) const MAX_LINE_BYTES: usize = 32 << 20;
const MAX_QUEUED_LINES: usize = 4;

/// A line over [`MAX_LINE_BYTES`] was skipped.
pub(in crate::gate) struct TooLong;

/// Takes lines without their line feed. The pipe closes when the last sender is dropped.
pub(super) type LineSender = mpsc::Sender<Vec<u8>>;
/// Gives lines without their line feed.
pub(super) type LineReceiver = mpsc::Receiver<Result<Vec<u8>, TooLong>>;

pub(super) fn read(pipe: impl Read + Send + 'static) -> io::Result<LineReceiver> {
    let (sender, receiver) = mpsc::channel(MAX_QUEUED_LINES);
    let mut pipe = BufReader::new(pipe);
    thread::Builder::new().spawn(move || -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            if pipe.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
                return Ok(());
            }
            line.pop_if(|last| *last == b'\n');
            let is_whole = line.len() <= MAX_LINE_BYTES;
            if sender.blocking_send(if is_whole { Ok(line) } else { Err(TooLong) }).is_err() {
                return Ok(());
            }
            if !is_whole {
                pipe.skip_until(b'\n')?;
            }
        }
    })?;
    Ok(receiver)
}

/// The returned receiver completes when everything has been written, or nothing more can be.
pub(super) fn write(
    mut pipe: impl Write + Send + 'static,
) -> io::Result<(LineSender, oneshot::Receiver<()>)> {
    let (sender, mut receiver) = mpsc::channel::<Vec<u8>>(MAX_QUEUED_LINES);
    let (done, finished) = oneshot::channel();
    thread::Builder::new().spawn(move || -> io::Result<()> {
        let _dropped_at_the_end = done;
        while let Some(mut line) = receiver.blocking_recv() {
            line.push(b'\n');
            pipe.write_all(&line)?;
            pipe.flush()?;
        }
        Ok(())
    })?;
    Ok((sender, finished))
}
