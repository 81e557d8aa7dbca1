//! Reading a server's checkpoint, keys and log.

use anyhow::{Context as _, Result, ensure};
use askd_core::json::{self, Json};
use reqwest::StatusCode;

use super::checkpoint::Envelope;
use super::keys::PublicKeys;
use super::records::hollow;
use super::{MAX_NESTING, integer};
use crate::client::{Client, Failure};

const PAGE_EVENTS: i64 = 1000;

pub async fn current_checkpoint(client: &Client) -> Result<Envelope> {
    let body = client.get_patiently("/v1/checkpoint").await?;
    let envelope = serde_json::from_slice::<Envelope>(&body).ok().filter(|envelope| envelope.seq >= 0);
    envelope.context("the server's answer is no checkpoint; check that --url or ASKD_URL is askd's address")
}

pub async fn published_keys(client: &Client) -> Result<PublicKeys> {
    let body = client.get_patiently("/.well-known/jwks.json").await?;
    PublicKeys::parse(&body)
        .context("the server publishes no key; check that --url or ASKD_URL is askd's address")
}

/// A stretch of the log, read page by page.
pub(super) struct Pages<'a> {
    client: &'a Client,
    after: i64,
    last: i64,
    limit: i64,
}

impl<'a> Pages<'a> {
    /// The events with `after < seq <= last`.
    pub(super) fn new(client: &'a Client, after: i64, last: i64) -> Self {
        Self { client, after, last, limit: PAGE_EVENTS }
    }

    /// Hands on each event of the next page as the server wrote it, since a damaged one is evidence.
    /// Returns false once there are no more.
    pub(super) async fn next(&mut self, mut take: impl FnMut(&str) -> Result<()>) -> Result<bool> {
        if self.after >= self.last {
            return Ok(false);
        }
        let body = self.fetch().await?;
        let events = split_page(&body).context("the server's answer is no page of events")?;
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

    /// One damaged or huge row spoils its whole page. Smaller and smaller pages close in on it.
    async fn fetch(&mut self) -> Result<bytes::Bytes> {
        loop {
            let limit = self.limit.min(self.last - self.after);
            let path = format!("/v1/events?after={}&limit={limit}", self.after);
            let error = match self.client.get_patiently(&path).await {
                Ok(body) => {
                    self.limit = PAGE_EVENTS.min(2 * self.limit);
                    return Ok(body);
                }
                Err(error) => error,
            };
            match error.downcast_ref() {
                Some(
                    Failure::TooLarge | Failure::Refused { status: StatusCode::INTERNAL_SERVER_ERROR, .. },
                ) => {}
                _ => return Err(error),
            }
            if limit == 1 {
                let seq = self.after + 1;
                return Err(
                    error.context(format!("the server cannot read seq {seq}; its row may be damaged"))
                );
            }
            self.limit = limit / 2;
        }
    }
}

/// Each event's seq and text. No parser may see an event's `data` here: ours would refuse the whole page for
/// one duplicate key, and serde_json for a key named like its own private ones.
fn split_page(body: &[u8]) -> Option<Vec<(i64, &str)>> {
    let (shell, nested) = hollow(std::str::from_utf8(body).ok()?);
    let page = json::parse(&shell, MAX_NESTING).ok()?;
    let Json::Array(items) = page.get("items")? else { return None };
    let numbered = |index: &Json<'_>| {
        let event = *nested.get(usize::try_from(index.as_integer()?).ok()?)?;
        Some((integer(&json::parse(&hollow(event).0, MAX_NESTING).ok()?, "seq")?, event))
    };
    items.iter().map(numbered).collect()
}
