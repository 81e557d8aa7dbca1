//! Reading a server's checkpoint, keys and log.

use anyhow::{Context as _, Result, ensure};
use askd_core::api::Page;
use askd_core::json;
use reqwest::StatusCode;
use serde::Deserialize;

use super::checkpoint::Envelope;
use super::keys::PublicKeys;
use super::records::extract_nested;
use crate::client::{Client, Error, MAX_PAGE_ITEMS};

pub async fn current_checkpoint(client: &Client) -> Result<Envelope> {
    let body = client.checkpoint().send_raw().await?;
    let envelope = json::from_bytes::<Envelope>(&body).ok().filter(|envelope| envelope.seq >= 0);
    envelope
        .context("the server's reply contains no checkpoint; check that --url or ASKD_URL is askd's address")
}

pub async fn published_keys(client: &Client) -> Result<PublicKeys> {
    let body = client.public_keys().send_raw().await?;
    PublicKeys::parse(&body)
        .context("the server publishes no key; check that --url or ASKD_URL is askd's address")
}

/// A range of the log, which is read page by page.
pub(super) struct Pages<'a> {
    client: &'a Client,
    after: i64,
    last: i64,
    limit: u32,
}

impl<'a> Pages<'a> {
    /// Selects the events with `after < seq <= last`.
    pub(super) fn new(client: &'a Client, after: i64, last: i64) -> Self {
        Self { client, after, last, limit: MAX_PAGE_ITEMS }
    }

    /// Gives `take` each event of the next page exactly as the server wrote it, because a damaged event is evidence.
    /// Returns false once there are no more.
    pub(super) async fn next(&mut self, mut take: impl FnMut(&str) -> Result<()>) -> Result<bool> {
        if self.after >= self.last {
            return Ok(false);
        }
        let body = self.fetch().await?;
        let events = split_page(&body).context("the server's reply contains no page of events")?;
        for &(seq, event) in &events {
            ensure!(seq > self.after, "the server sent seq {seq} as coming after seq {}", self.after);
            self.after = seq;
            if seq > self.last {
                break;
            }
            take(event)?;
        }
        Ok(!events.is_empty())
    }

    /// One damaged or huge row makes its whole page fail, so the page size is halved until that row is found.
    async fn fetch(&mut self) -> Result<bytes::Bytes> {
        loop {
            let limit = self.limit.min((self.last - self.after).try_into().unwrap_or(u32::MAX));
            let error = match self.client.events(Some(self.after), None).page(None, limit).send_raw().await {
                Ok(body) => {
                    self.limit = MAX_PAGE_ITEMS.min(2 * self.limit);
                    return Ok(body);
                }
                Err(
                    error @ (Error::TooLarge
                    | Error::Refused { status: StatusCode::INTERNAL_SERVER_ERROR, .. }),
                ) => error,
                Err(error) => return Err(error.into()),
            };
            if limit == 1 {
                let seq = self.after + 1;
                return Err(error)
                    .context(format!("the server cannot read seq {seq}; its row may be damaged"));
            }
            self.limit = limit / 2;
        }
    }
}

/// Returns each event's seq and exact text. No parser may see an event's `data` here. askd's own would refuse the
/// whole page for one duplicate key, and serde_json would refuse a key that is named like its private ones.
fn split_page(body: &[u8]) -> Option<Vec<(i64, &str)>> {
    #[derive(Deserialize)]
    struct Numbered {
        seq: i64,
    }

    let (outer, nested) = extract_nested(str::from_utf8(body).ok()?);
    let page: Page<usize> = json::from_bytes(outer.as_bytes()).ok()?;
    let numbered = |index| {
        let event: &str = nested.get(index).copied()?;
        Some((json::from_bytes::<Numbered>(extract_nested(event).0.as_bytes()).ok()?.seq, event))
    };
    page.items.into_iter().map(numbered).collect()
}
