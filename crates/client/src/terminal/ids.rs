//! Short ids. A short id is an id's last digits, because a UUIDv7 begins with a time, which many ids share.

use anyhow::{Result, bail, ensure};
use askd_core::api::Page;
use serde::Deserialize;
use uuid::Uuid;

use crate::client::Call;

const DIGITS: usize = 8;
const MAX_CANDIDATES_SHOWN: usize = 5;

pub(super) fn short(id: Uuid) -> String {
    suffix(id, DIGITS)
}

fn suffix(id: Uuid, digits: usize) -> String {
    id.simple().to_string().split_off(32 - digits)
}

/// Returns a function that gives each id a suffix that is long enough to tell it from the others.
pub(super) fn shorten(ids: Vec<Uuid>) -> impl Fn(Uuid) -> String {
    let backwards = |id: Uuid| id.as_u128().reverse_bits();
    let mut sorted: Vec<_> = ids.into_iter().map(backwards).collect();
    sorted.sort_unstable();
    move |id| {
        let own = backwards(id);
        let at = sorted.partition_point(|other| *other < own);
        let neighbours = sorted.iter().skip(at.saturating_sub(1)).take(3).filter(|other| **other != own);
        let shared = neighbours.map(|other| (other ^ own).leading_zeros() as usize / 4).max();
        suffix(id, DIGITS.max(shared.unwrap_or(0) + 1))
    }
}

/// An id as a person typed it.
pub(super) enum IdArgument {
    Whole(Uuid),
    Suffix(String),
}

impl IdArgument {
    pub(super) fn parse(text: &str) -> Result<Self> {
        if let Ok(id) = Uuid::try_parse(text) {
            return Ok(Self::Whole(id));
        }
        let digits = text.replace('-', "").to_ascii_lowercase();
        // The error does not repeat the text, because it may be a key's secret that was given in place of its id.
        ensure!(
            (DIGITS..32).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "that is not an id; give a whole one, or at least its last {DIGITS} hex digits"
        );
        Ok(Self::Suffix(digits))
    }
}

/// The id that a person's `text` stands for. Each of `lists` is a list to search, and how many of its pages to read.
pub(super) async fn resolve<T>(what: &str, text: &str, lists: &[(Call<Page<T>>, usize)]) -> Result<Uuid> {
    let digits = match IdArgument::parse(text)? {
        IdArgument::Whole(id) => return Ok(id),
        IdArgument::Suffix(digits) => digits,
    };
    let mut ids = Vec::new();
    for (call, max_pages) in lists {
        ids.extend(list(call, *max_pages).await?.items);
    }
    only_match(what, &digits, ids)
}

/// The ids in the first pages of a list.
pub(super) async fn list<T>(call: &Call<Page<T>>, max_pages: usize) -> Result<Page<Uuid>> {
    #[derive(Deserialize)]
    struct Item {
        id: Uuid,
    }

    Ok(call.read_as::<Page<Item>>().collect(max_pages, |item| item.id).await?)
}

/// The one id among `ids` that ends in `digits`. `what` names the kind of thing that has these ids.
pub(super) fn only_match(what: &str, digits: &str, mut ids: Vec<Uuid>) -> Result<Uuid> {
    ids.retain(|id| suffix(*id, digits.len()) == digits);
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
