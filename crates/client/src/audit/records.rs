//! Splitting an export, or a page of events, into records, in bounded memory.
//!
//! An export has one JSON object on each line. The split is made where an object closes, not where a line ends,
//! so that an export still verifies after a formatter or another system's editor has rewritten it.

use std::io::{self, BufRead};

use askd_core::json::{self, Json};

use super::MAX_NESTING;

/// An event has a few hundred bytes. Only a key's `only` filter can make one large.
pub(super) const MAX_RECORD_BYTES: usize = 4 << 20;

/// A piece of text that should be one event or a checkpoint.
pub(super) struct Record<'a> {
    pub(super) bytes: &'a [u8],
    /// The line on which the record begins, if it is from a file.
    pub(super) line: Option<u64>,
    /// Whether the file ends in the middle of the record.
    pub(super) unfinished: bool,
}

impl<'a> Record<'a> {
    /// An error continues a sentence whose subject is the record.
    pub(super) fn parse(&self) -> Result<Json<'a>, String> {
        if self.bytes.len() > MAX_RECORD_BYTES {
            return Err(format!("is over the limit of {MAX_RECORD_BYTES} bytes"));
        }
        json::parse_bytes(self.bytes, MAX_NESTING)
            .map_err(|error| format!("is not strict JSON ({error} of the record)"))
    }
}

pub(super) struct Records<R> {
    input: R,
    buffer: Vec<u8>,
    line: u64,
}

impl<R: BufRead> Records<R> {
    /// Refuses a file that has been re-encoded or compressed, because that is not a sign of tampering.
    pub(super) fn new(mut input: R) -> io::Result<Self> {
        let advice = match input.fill_buf()? {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
                "it is UTF-16; convert it to UTF-8, or export with --output"
            }
            [0x1f, 0x8b, ..]
            | [0x28, 0xb5, 0x2f, 0xfd, ..]
            | [0xfd, b'7', b'z', ..]
            | [b'P', b'K', 3, 4, ..] => "it is compressed; unpack it first",
            start => {
                let mark = if start.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
                input.consume(mark);
                return Ok(Self { input, buffer: Vec::new(), line: 1 });
            }
        };
        Err(io::Error::new(io::ErrorKind::InvalidData, advice))
    }

    pub(super) fn next(&mut self) -> io::Result<Option<Record<'_>>> {
        // The end of an over-long record may never come, so nothing is read after one.
        if self.buffer.len() > MAX_RECORD_BYTES {
            return Ok(None);
        }
        self.buffer.clear();
        self.scan(|byte| !matches!(byte, b' ' | b'\t' | b'\r' | b'\n'), false)?;
        let (line, mut frame) = (self.line, Frame::default());
        let closed = self.scan(|byte| frame.ends_with(byte), true)?;
        let unfinished =
            !closed && frame.depth > 0 && self.line == line && self.buffer.len() <= MAX_RECORD_BYTES;
        Ok((!self.buffer.is_empty()).then_some(Record { bytes: &self.buffer, line: Some(line), unfinished }))
    }

    /// Reads until `stop` holds, and returns whether it did. With `keep`, it stores what it read, including that byte.
    fn scan(&mut self, mut stop: impl FnMut(u8) -> bool, keep: bool) -> io::Result<bool> {
        while self.buffer.len() <= MAX_RECORD_BYTES {
            let available = self.input.fill_buf()?;
            if available.is_empty() {
                break;
            }
            let found = available.iter().position(|byte| stop(*byte));
            let taken = &available[..found.map_or(available.len(), |at| at + usize::from(keep))];
            self.line += taken.iter().filter(|byte| **byte == b'\n').count() as u64;
            if keep {
                self.buffer.extend_from_slice(taken);
            }
            let length = taken.len();
            self.input.consume(length);
            if found.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Takes the nested objects out of an object without parsing them, and leaves each one's index in its place.
pub(super) fn extract_nested(text: &str) -> (String, Vec<&str>) {
    let (mut outer, mut nested) = (String::new(), Vec::new());
    let (mut frame, mut from) = (Frame::default(), 0);
    for (at, byte) in text.bytes().enumerate() {
        let before = frame.depth;
        frame.ends_with(byte);
        match (before, frame.depth) {
            (1, 2) => {
                outer.extend([&text[from..at], &nested.len().to_string()]);
                from = at;
            }
            (2, 1) => {
                nested.push(&text[from..=at]);
                from = at + 1;
            }
            _ => {}
        }
    }
    (outer + &text[from..], nested)
}

/// Finds the end of an object, or else of the line. It leaves checking the JSON to the parser.
#[derive(Default)]
struct Frame {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Frame {
    fn ends_with(&mut self, byte: u8) -> bool {
        let escaped = std::mem::take(&mut self.escaped);
        match byte {
            b'\n' => return self.in_string || self.depth == 0,
            _ if escaped => {}
            b'"' => self.in_string = !self.in_string,
            b'\\' => self.escaped = self.in_string,
            b'{' if !self.in_string => self.depth += 1,
            b'}' if !self.in_string => {
                self.depth = self.depth.saturating_sub(1);
                return self.depth == 0;
            }
            _ => {}
        }
        false
    }
}
