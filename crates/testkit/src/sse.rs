//! The wire format of Server-Sent Events.

use std::io::BufRead;

/// Splits a stream's bytes into frames. It copies no frame, because the benchmark's timings include it.
#[derive(Default)]
pub struct SseBuffer {
    bytes: Vec<u8>,
    /// Where the next frame starts.
    start: usize,
    /// How far the search for that frame's end has got.
    end: usize,
}

impl SseBuffer {
    pub fn push(&mut self, chunk: &[u8]) {
        self.bytes.drain(..self.start);
        (self.start, self.end) = (0, self.end - self.start);
        self.bytes.extend_from_slice(chunk);
    }

    /// Whether a whole frame has arrived.
    pub fn has_frame(&mut self) -> bool {
        while !self.bytes[self.start..self.end].ends_with(b"\n\n") {
            let Ok(line @ 1..) = (&self.bytes[self.end..]).skip_until(b'\n') else { return false };
            self.end += line;
        }
        true
    }

    pub fn next_frame(&mut self) -> Option<&str> {
        let start = self.has_frame().then(|| std::mem::replace(&mut self.start, self.end))?;
        Some(str::from_utf8(&self.bytes[start..self.end]).expect("a UTF-8 frame"))
    }
}

/// The values of a frame's lines that have this field name.
pub(crate) fn sse_fields<'a>(frame: &'a str, name: &str) -> impl DoubleEndedIterator<Item = &'a str> {
    let values = frame.lines().filter_map(move |line| line.strip_prefix(name)?.strip_prefix(':'));
    values.map(|value| value.strip_prefix(' ').unwrap_or(value))
}

pub fn sse_field<'a>(frame: &'a str, name: &str) -> Option<&'a str> {
    sse_fields(frame, name).next()
}
