//! Key presses, from a terminal's bytes. No part of an escape sequence or of a paste is taken for a key.

const ESCAPE: u8 = 0x1b;
/// Longer than any key's sequence.
const MAX_SEQUENCE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Key {
    Char(char),
    /// Text for a prompt, and never a command.
    Pasted(char),
    Enter,
    Escape,
    Backspace,
    Up,
    Down,
    PageUp,
    PageDown,
    Home,
    End,
}

#[derive(Default)]
pub(super) struct Decoder {
    /// The start of a character or a sequence.
    partial: Vec<u8>,
    is_pasting: bool,
}

impl Decoder {
    /// No bytes means that a moment has passed, which is how Esc is told from the start of a sequence.
    pub(super) fn decode(&mut self, bytes: &[u8]) -> Vec<Key> {
        if bytes.is_empty() && self.partial == [ESCAPE] && !self.is_pasting {
            self.partial.clear();
            return vec![Key::Escape];
        }
        bytes.iter().filter_map(|byte| self.take(*byte)).collect()
    }

    fn take(&mut self, byte: u8) -> Option<Key> {
        if byte == ESCAPE {
            self.partial.clear();
        }
        self.partial.push(byte);
        let key = match &self.partial[..] {
            // The last is how a Linux console begins F1 to F5.
            [ESCAPE] | [ESCAPE, b'[' | b'O'] | [ESCAPE, b'[', b'['] => return None,
            [ESCAPE, b'[', .., 0x20..0x40] if self.partial.len() < MAX_SEQUENCE => return None,
            [ESCAPE, b'[', b'2', b'0', edge @ (b'0' | b'1'), b'~'] => {
                self.is_pasting = *edge == b'0';
                None
            }
            [ESCAPE, _, name @ ..] => match name {
                _ if self.is_pasting => None,
                b"A" => Some(Key::Up),
                b"B" => Some(Key::Down),
                b"5~" => Some(Key::PageUp),
                b"6~" => Some(Key::PageDown),
                b"H" | b"1~" => Some(Key::Home),
                b"F" | b"4~" => Some(Key::End),
                _ => None,
            },
            text => match str::from_utf8(text).map(|text| text.chars().next()) {
                Err(error) if error.error_len().is_none() => return None,
                Ok(Some(character)) if self.is_pasting => Some(Key::Pasted(character)),
                Ok(Some('\r' | '\n')) => Some(Key::Enter),
                Ok(Some('\u{7f}' | '\u{8}')) => Some(Key::Backspace),
                Ok(Some(character)) if !character.is_control() => Some(Key::Char(character)),
                _ => None,
            },
        };
        self.partial.clear();
        key
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_and_characters_may_come_a_byte_at_a_time() {
        let mut decoder = Decoder::default();
        let bytes = "\x1b[A\x1b[1;5A\x1b[[A\x1baé\x1b[200~a\r\x1b[201~\r".bytes();
        let keys: Vec<_> = bytes.flat_map(|byte| decoder.decode(&[byte])).collect();
        assert_eq!(keys, [Key::Up, Key::Char('é'), Key::Pasted('a'), Key::Pasted('\r'), Key::Enter]);
        assert_eq!([decoder.decode(b"\x1b"), decoder.decode(b"")], [vec![], vec![Key::Escape]]);
    }
}
