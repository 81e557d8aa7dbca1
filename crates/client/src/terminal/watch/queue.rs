//! The pending asks that the stream has reported, oldest first.

use anyhow::Result;
use askd_core::api::Ask;
use uuid::Uuid;

use crate::client::Client;
use crate::terminal::ask_view::{AskRow, AskView, VoteRound, vote_round};

/// A larger ask is fetched only when it is opened, so that thousands of them take little memory.
const MAX_CACHED_BYTES: usize = 8 << 10;

pub(super) struct Entry {
    pub(super) row: AskRow,
    cached: Option<Box<Ask>>,
    round: Option<VoteRound>,
    /// The round of votes to which this watch has added an approval.
    pub(super) approved_in: Option<VoteRound>,
}

impl Entry {
    pub(super) fn has_approved(&self) -> bool {
        self.approved_in.is_some() && self.approved_in == self.round
    }

    pub(super) async fn load(&self, client: &Client) -> Result<AskView> {
        match &self.cached {
            Some(ask) => Ok(AskView::new(Ask::clone(ask))),
            None => AskView::fetch(client, self.row.id).await,
        }
    }
}

#[derive(Default)]
pub(super) struct Queue {
    pub(super) asks: Vec<Entry>,
    /// Whether the stream is connected and has caught up.
    pub(super) is_current: bool,
}

impl Queue {
    /// Adds an ask, or updates it in place. The stream sends an ask again after each vote.
    pub(super) fn add(&mut self, ask: Box<Ask>, size_bytes: usize) {
        let (row, round) = (AskRow::new(&ask), vote_round(&ask));
        let entry =
            Entry { row, round, cached: (size_bytes <= MAX_CACHED_BYTES).then_some(ask), approved_in: None };
        match self.position(entry.row.id) {
            Some(at) => self.asks[at] = Entry { approved_in: self.asks[at].approved_in.take(), ..entry },
            None => self.asks.push(entry),
        }
    }

    pub(super) fn remove(&mut self, id: Uuid) {
        if let Some(at) = self.position(id) {
            self.asks.remove(at);
        }
    }

    pub(super) fn position(&self, id: Uuid) -> Option<usize> {
        self.asks.iter().position(|entry| entry.row.id == id)
    }

    /// The index of `ask`, or as an error the index that it would have if it were still pending.
    pub(super) fn search(&self, ask: &Ask) -> Result<usize, usize> {
        self.position(ask.id)
            .ok_or_else(|| self.asks.partition_point(|it| it.row.created_at <= ask.created_at))
    }
}
