//! Short ids. They are an id's last digits, because the first digits of a UUIDv7 are a time, which ids share.

use anyhow::{Result, bail, ensure};
use uuid::Uuid;

const DIGITS: usize = 8;
const MAX_CANDIDATES_SHOWN: usize = 5;

pub(super) fn short(id: Uuid) -> String {
    ending(id, DIGITS)
}

fn ending(id: Uuid, digits: usize) -> String {
    id.simple().to_string().split_off(32 - digits)
}

/// Each id's ending, long enough to tell it from the others.
pub(super) fn shorten(ids: Vec<Uuid>) -> impl Fn(Uuid) -> String {
    let backwards = |id: Uuid| id.as_u128().reverse_bits();
    let mut sorted: Vec<_> = ids.into_iter().map(backwards).collect();
    sorted.sort_unstable();
    move |id| {
        let own = backwards(id);
        let at = sorted.partition_point(|other| *other < own);
        let neighbours = sorted.iter().skip(at.saturating_sub(1)).take(3).filter(|other| **other != own);
        let shared = neighbours.map(|other| (other ^ own).leading_zeros() as usize / 4).max();
        ending(id, DIGITS.max(shared.unwrap_or(0) + 1))
    }
}

/// An id as a person typed it.
pub(super) enum Typed {
    Whole(Uuid),
    Ending(String),
}

impl Typed {
    pub(super) fn read(text: &str) -> Result<Self> {
        if let Ok(id) = Uuid::try_parse(text) {
            return Ok(Self::Whole(id));
        }
        let digits = text.replace('-', "").to_ascii_lowercase();
        // The text is not repeated: it may be a key's secret, given in place of its id.
        ensure!(
            (DIGITS..32).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "that is not an id; give a whole one, or at least its last {DIGITS} hex digits"
        );
        Ok(Self::Ending(digits))
    }
}

/// The one id among `ids` that has this ending. `what` is the kind of thing that they are.
pub(super) fn only_match(what: &str, digits: &str, mut ids: Vec<Uuid>) -> Result<Uuid> {
    ids.retain(|id| ending(*id, digits.len()) == digits);
    ids.sort_unstable();
    ids.dedup();
    match ids[..] {
        [id] => Ok(id),
        [] => bail!("no {what} has an id that ends in {digits}; check it, or give the whole id"),
        _ => {
            let some: Vec<_> = ids.iter().take(MAX_CANDIDATES_SHOWN).map(Uuid::to_string).collect();
            bail!("{digits} is ambiguous: {} ids end in it, such as {}", ids.len(), some.join(", "))
        }
    }
}
