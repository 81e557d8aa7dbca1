//! Captures a child process's output. The last lines stay in memory for error messages, and all of it can go to a log
//! file of bounded size.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::task::JoinHandle;

use super::lock::private_file;

const MAX_FILE_BYTES: u64 = 1 << 20;
const TAIL_BYTES: usize = 4096;
const TAIL_LINES: usize = 15;
/// How long to wait for the end of the output. A grandchild may hold the pipe open after the child has ended.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// The end of a child's output. It is kept in memory, because a full disk is one of the failures that it has to
/// explain.
pub(super) struct Tail {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Tail {
    pub(super) fn follow(
        pipe: Option<impl AsyncRead + Unpin + Send + 'static>,
        log: Option<PathBuf>,
    ) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&bytes);
        let reader = tokio::spawn(async move {
            let Some(mut pipe) = pipe else { return };
            let mut buffer = vec![0; 16 * 1024];
            while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
                let chunk = buffer[..count].to_vec();
                keep_end(&mut kept.lock(), &chunk);
                if let Some(log) = log.clone() {
                    // A log that cannot be written must not stall the database on a full pipe.
                    let _ = tokio::task::spawn_blocking(move || append(log, &chunk)).await;
                }
            }
        });
        Self { bytes, reader }
    }

    /// Returns the last lines. Call it once the child has ended.
    pub(super) async fn finish(&mut self) -> String {
        if !self.reader.is_finished() {
            let _ = tokio::time::timeout(DRAIN_TIMEOUT, &mut self.reader).await;
        }
        let text = String::from_utf8_lossy(&self.bytes.lock()).into_owned();
        let lines: Vec<&str> = text.lines().collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
    }
}

fn keep_end(kept: &mut Vec<u8>, chunk: &[u8]) {
    kept.extend_from_slice(chunk);
    kept.drain(..kept.len().saturating_sub(TAIL_BYTES));
}

fn append(log: PathBuf, chunk: &[u8]) -> io::Result<()> {
    if fs::metadata(&log).is_ok_and(|file| file.len() + chunk.len() as u64 > MAX_FILE_BYTES) {
        fs::rename(&log, log.with_extension("log.1"))?;
    }
    private_file().append(true).open(log)?.write_all(chunk)
}
