//! Replaces a credential in a reply with asterisks, however its punctuation is escaped. The length stays the same, so
//! that a `Content-Length` still holds.

/// What follows a place in a text.
enum Found {
    Secret {
        length: usize,
    },
    /// The text ends within what may be the secret.
    Start,
    Nothing,
}

/// Masks each secret. Returns where the text's end may be the start of one, or else the text's length.
pub(super) fn mask(text: &mut [u8], secrets: &[Vec<u8>]) -> usize {
    let mut unfinished = text.len();
    for secret in secrets {
        let starts: Vec<_> = memchr::memchr3_iter(secret[0], b'%', b'\\', text).collect();
        for at in starts {
            match find(&text[at..], secret) {
                Found::Secret { length } => text[at..at + length].fill(b'*'),
                Found::Start => unfinished = unfinished.min(at),
                Found::Nothing => {}
            }
        }
    }
    unfinished
}

fn find(text: &[u8], secret: &[u8]) -> Found {
    let mut length = 0;
    for &byte in secret {
        let rest = &text[length..];
        let may_be_escaped = !byte.is_ascii_alphanumeric() && matches!(rest.first(), Some(b'%' | b'\\'));
        let escapes = may_be_escaped
            .then(|| [format!("%{byte:02x}"), format!("\\u{byte:04x}"), format!("\\{}", char::from(byte))]);
        let fits = |escape: &String| {
            escape.bytes().zip(rest).all(|(ours, theirs)| ours.eq_ignore_ascii_case(theirs))
        };
        length += match (escapes.into_iter().flatten().find(fits), rest.first()) {
            (Some(escape), _) if escape.len() <= rest.len() => escape.len(),
            (Some(_), _) | (None, None) => return Found::Start,
            (None, Some(next)) if *next == byte => 1,
            _ => return Found::Nothing,
        };
    }
    Found::Secret { length }
}
