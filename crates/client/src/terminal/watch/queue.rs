//! The pending asks, oldest first, as the stream tells of them.

use anyhow::Result;
use uuid::Uuid;

use crate::client::{self, Client};
use crate::terminal::record::{Ask, Brief, Record};

/// A larger ask is fetched when it is opened, so that thousands of them take little memory.
const MAX_KEPT_BYTES: usize = 8 << 10;

pub(super) struct Waiting {
    pub(super) brief: Brief,
    text: Option<String>,
    /// The count to which this watch has added an approval.
    pub(super) approved: Option<String>,
}

impl Waiting {
    pub(super) fn is_approved(&self) -> bool {
        self.approved.is_some() && self.approved == self.brief.count
    }

    pub(super) async fn load(&self, client: &Client) -> Result<Ask> {
        match &self.text {
            Some(text) => Ask::read(client::parse(text.as_bytes())?),
            None => Ask::fetch(client, self.brief.id).await,
        }
    }
}

#[derive(Default)]
pub(super) struct Queue {
    pub(super) asks: Vec<Waiting>,
    /// The stream is connected and has caught up.
    pub(super) is_current: bool,
}

impl Queue {
    /// An ask comes again with each vote, and keeps its place.
    pub(super) fn add(&mut self, text: String) -> Result<()> {
        let brief = Brief::read(Record(&client::parse(text.as_bytes())?))?;
        let text = (text.len() <= MAX_KEPT_BYTES).then_some(text);
        match self.position(brief.id) {
            Some(at) => (self.asks[at].brief, self.asks[at].text) = (brief, text),
            None => self.asks.push(Waiting { brief, text, approved: None }),
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, id: Uuid) {
        if let Some(at) = self.position(id) {
            self.asks.remove(at);
        }
    }

    pub(super) fn position(&self, id: Uuid) -> Option<usize> {
        self.asks.iter().position(|ask| ask.brief.id == id)
    }

    /// Where `ask` is, or would be if it were still pending.
    pub(super) fn place_of(&self, ask: &Brief) -> Result<usize, usize> {
        self.position(ask.id)
            .ok_or_else(|| self.asks.partition_point(|it| it.brief.created_at <= ask.created_at))
    }
}
