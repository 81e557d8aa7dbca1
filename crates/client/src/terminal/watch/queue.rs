//! The pending asks that the stream has reported, oldest first.

use std::collections::HashSet;

use anyhow::Result;
use askd_core::api::Ask;
use uuid::Uuid;

use crate::client::Client;
use crate::terminal::ask_view::{AskRow, AskView};
use crate::terminal::viewer::{Standing, Viewer};

/// A larger ask is fetched only when it is opened, so that thousands of them take little memory.
const MAX_CACHED_BYTES: usize = 8 << 10;

pub(super) struct Entry {
    pub(super) row: AskRow,
    cached: Option<Box<Ask>>,
    pub(super) standing: Standing,
}

impl Entry {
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
    /// The pending asks that are not listed, because the person cannot answer them.
    pub(super) others: HashSet<Uuid>,
    /// Whether the stream is connected and has caught up.
    pub(super) is_current: bool,
}

impl Queue {
    /// Adds an ask, or updates it in place. The stream sends an ask again after each vote, and when it escalates.
    pub(super) fn add(&mut self, ask: Box<Ask>, size_bytes: usize, viewer: &Viewer) {
        if !viewer.watches(&ask) {
            self.remove(ask.id);
            self.others.insert(ask.id);
            return;
        }
        self.others.remove(&ask.id);
        let (row, standing, index) = (AskRow::new(&ask), viewer.standing(&ask), self.search(&ask));
        let entry = Entry { row, standing, cached: (size_bytes <= MAX_CACHED_BYTES).then_some(ask) };
        match index {
            Ok(at) => self.asks[at] = entry,
            Err(at) => self.asks.insert(at, entry),
        }
    }

    pub(super) fn remove(&mut self, id: Uuid) {
        self.others.remove(&id);
        if let Some(at) = self.position(id) {
            self.asks.remove(at);
        }
    }

    /// The first ask that waits for the person's answer. The search begins at `start`, and wraps around.
    pub(super) fn next_to_answer(&self, start: usize) -> Option<usize> {
        let start = start.min(self.asks.len());
        (start..self.asks.len()).chain(0..start).find(|at| self.asks[*at].standing == Standing::ShouldAnswer)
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
